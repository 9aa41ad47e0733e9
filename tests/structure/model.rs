//! Seeded matrices, stored both ways, against the same operations on a dense table.

use crate::common::on_every_executor;
use sparsile::generate::random_values;
use sparsile::{Csr, Dense, Exec, Permutation, Result, ScaledPermutation, Vector};

on_every_executor!(agrees_with_a_table);

/// `len` numbers below `bound`.
fn draw(len: usize, bound: usize, seed: u64) -> Result<Vec<usize>> {
    Ok(random_values::<f64>(len, seed)?.iter().map(|value| (value.to_bits() >> 20) as usize % bound).collect())
}

fn table(rows: usize, cols: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..rows * cols).map(|at| element(at / cols, at % cols)).collect()
}

fn agrees_with_a_table(exec: &Exec) -> Result<()> {
    for (seed, (rows, cols)) in (0..).step_by(10).zip([(1, 1), (1, 9), (7, 1), (6, 6), (5, 300), (40, 23)]) {
        let elements = Vec::from_iter(draw(rows * cols, 14, seed)?.iter().map(|&value| value.saturating_sub(6) as f64));
        let at = |row: usize, col: usize| elements[row * cols + col];
        let by_rows = Csr::<f64>::from_dense(&Dense::from_rows(rows, cols, elements.clone())?.to(exec)?)?;
        let list = |ids: &[usize]| Vector::from_iter(ids.iter().map(|&id| id as i32)).to(exec);
        let (some_rows, some_cols) = (draw(rows + 2, rows, seed + 1)?, draw(cols + 2, cols, seed + 2)?);
        let (keys, mut order) = (draw(cols, 1000, seed + 3)?, Vec::from_iter(0..cols));
        order.sort_by_key(|&col| keys[col]);
        let factors = Vector::from_iter((1..=cols).map(|factor| factor as f64)).to(exec)?;
        let scaled = ScaledPermutation::new(Permutation::new(list(&order)?)?, factors.clone())?;

        macro_rules! check {
            (|$a:ident| $result:expr, $expected:expr) => {{
                let ($a, expected) = (&by_rows, $expected);
                assert_eq!($result.to_dense()?.to_vec()?, expected, "{rows}x{cols} by rows");
                let $a = &by_rows.to_csc()?;
                assert_eq!($result.to_dense()?.to_vec()?, expected, "{rows}x{cols} by columns");
            }};
        }
        let kept =
            |keep: &dyn Fn(usize, usize) -> bool| table(rows, cols, |r, c| if keep(r, c) { at(r, c) } else { 0.0 });
        check!(|a| a.transpose()?, table(cols, rows, |r, c| at(c, r)));
        check!(
            |a| a.select(&list(&some_rows)?, &list(&some_cols)?)?,
            table(rows + 2, cols + 2, |r, c| at(some_rows[r], some_cols[c]))
        );
        check!(|a| a.select(rows / 2.., ..cols / 2)?, table(rows - rows / 2, cols / 2, |r, c| at(rows / 2 + r, c)));
        check!(|a| a.lower(1)?, kept(&|r, c| c <= r + 1));
        check!(|a| a.upper(-2)?, kept(&|r, c| c + 2 >= r));
        check!(|a| a.prune(3.0)?, kept(&|r, c| at(r, c) > 3.0));
        check!(|a| a.permute(.., &scaled)?, table(rows, cols, |r, c| (c + 1) as f64 * at(r, order[c])));
        check!(
            |a| a.plus_identity(0.5, 2.0)?,
            table(rows, cols, |r, c| 2.0 * at(r, c) + if r == c { 0.5 } else { 0.0 })
        );
        check!(|a| a.to_triplets()?.to_csr()?, elements.clone());
        check!(
            |a| {
                let mut a = a.clone();
                a.scale_columns(&factors).map(|()| a)?
            },
            table(rows, cols, |r, c| (c + 1) as f64 * at(r, c))
        );
    }
    Ok(())
}
