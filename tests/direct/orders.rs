use crate::common::{assert_refused, on_every_executor, sparse};
use crate::{from_entries, poisson};
use sparsile::{Csr, ErrorKind, Exec, Pattern, Permutation, Result, order};

fn shuffled(a: &Csr<f64>, seed: u64) -> Result<Csr<f64>> {
    let mut ids = Vec::from_iter(0..a.rows() as i32);
    fastrand::Rng::with_seed(seed).shuffle(&mut ids);
    let order = Permutation::new(ids)?;
    a.permute(&order, &order)
}

type Order = fn(&Pattern) -> Result<Permutation>;
const ALL: [Order; 4] = [order::reverse_cuthill_mckee, order::amd, order::column_amd, order::nested_dissection];

fn reordered(a: &Csr<f64>, find: Order) -> Result<Pattern> {
    let order = find(a.pattern())?;
    Ok(a.permute(&order, &order)?.pattern().clone())
}

fn random(len: usize, entries: usize, random: &mut fastrand::Rng) -> Result<Csr<f64>> {
    from_entries(
        len,
        (0..entries).map(|_| (random.usize(..len), random.usize(..len), (40.0 * random.f64() - 20.0).exp())),
    )
}

#[test]
fn fill_equals_that_of_eliminating() -> Result<()> {
    let mut generator = fastrand::Rng::with_seed(1);
    for len in 1..60 {
        let a = random(len, generator.usize(..3 * len), &mut generator)?;
        let mut sets = Vec::from_iter((0..len).map(|row| 1u64 << row));
        a.entries()?.for_each(|(row, col, _)| sets[row.min(col)] |= 1 << row.max(col));
        for col in 0..len {
            let column = sets[col];
            (col + 1..len).filter(|row| column >> row & 1 == 1).for_each(|row| sets[row] |= column >> row << row);
        }
        assert_eq!(order::fill(a.pattern())?, sets.iter().map(|set| u64::from(set.count_ones())).sum());
    }
    Ok(())
}

#[test]
fn orders_do_their_jobs() -> Result<()> {
    let (chain, strip) = (shuffled(&poisson(&[5000])?, 1)?, shuffled(&poisson(&[10, 300])?, 2)?);
    assert_eq!(order::bandwidth(&reordered(&chain, ALL[0])?)?, 1);
    assert!(order::bandwidth(&reordered(&strip, ALL[0])?)? <= 11);
    assert_eq!(order::fill(&reordered(&chain, ALL[1])?)?, 9999);
    let cube = poisson(&[24; 3])?;
    let [band, degree, columns, dissection] = ALL.map(|find| order::fill(&reordered(&cube, find).unwrap()).unwrap());
    assert!(
        dissection * 10 < degree * 9 && degree < band && degree < columns,
        "{band} {degree} {columns} {dissection}"
    );
    assert!(columns < order::fill(cube.pattern())?);
    Ok(())
}

/// `Permutation::new` checks each result.
fn orders_take_any_graph(exec: &Exec) -> Result<()> {
    let mut generator = fastrand::Rng::with_seed(2);
    let star = from_entries(3000, (0..3000).map(|at| (0, at, 1.0)))?;
    let full = from_entries(350, (0..350 * 350).map(|at| (at / 350, at % 350, 1.0)))?;
    let blocks = poisson(&[20, 20])?.kron(&from_entries(3, (0..9).map(|at| (at / 3, at % 3, 1.0)))?)?;
    let scattered = [random(2000, 900, &mut generator)?, random(1000, 6000, &mut generator)?];
    for a in [from_entries(0, [])?, from_entries(1, [])?, from_entries(700, [])?, star, full, blocks]
        .iter()
        .chain(&scattered)
    {
        for find in ALL {
            assert_eq!(
                find(&a.pattern().to(exec)?)?.ids().to_vec()?,
                find(&a.pattern().to(&Exec::reference())?)?.ids().to_vec()?
            );
        }
    }
    let wide = sparse(exec, &[[1.0, 0.0, 1.0]])?;
    assert_eq!(order::column_amd(wide.pattern())?.len(), 3);
    assert_refused(order::amd(wide.pattern()), ErrorKind::Shape, "not square");
    Ok(())
}

on_every_executor!(orders_take_any_graph);

#[test]
fn matching_finds_the_largest_product() -> Result<()> {
    fn best(rows: &[Vec<f64>], used: u32) -> f64 {
        let Some((row, rest)) = rows.split_first() else { return 1.0 };
        let free = (0..row.len()).filter(|&col| used >> col & 1 == 0 && row[col] != 0.0);
        free.map(|col| row[col] * best(rest, used | 1 << col)).fold(0.0, f64::max)
    }
    let (mut generator, mut matched) = (fastrand::Rng::with_seed(3), 0);
    for len in (1..8).cycle().take(400) {
        let a = random(len, 4 * len, &mut generator)?;
        let most = best(&crate::common::dense(&a)?, 0);
        if most == 0.0 {
            assert_refused(order::matching(&a), ErrorKind::Singular, "singular");
            continue;
        }
        let (rows, cols) = order::matching(&a)?;
        let product: f64 = a.permute(rows.permutation(), ..)?.diagonal()?.to_vec()?.iter().product();
        assert!(product * 1.12f64.powi(len as i32) >= most, "{product} {most}");
        for (row, col, value) in a.permute(&rows, &cols)?.entries()? {
            assert!(value < 2.0 && (row != col || value >= 0.25), "{value}");
        }
        matched += 1;
    }
    assert!(matched > 200);
    Ok(())
}
