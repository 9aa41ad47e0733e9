//! Chains of random operations, against the same on a dense table. Each step takes the matrix as the
//! last left it, with all that was kept about it.

use crate::common::on_every_executor;
use crate::model::{Table, either};
use crate::operands::WIDTH;
use sparsile::{Csr, Dense, Exec, MulOptions, Permutation, Result, SpgeamOptions, SpgeamPlan, SpgemmAlgorithm};
use sparsile::{SpgemmOptions, SpgemmPlan, Strategy, Triplets, UnsortedCsr, Vector};
use std::ops::Range;

on_every_executor!(
    a_few,
    #[ignore = "slow"]
    many
);

fn a_few(exec: &Exec) -> Result<()> {
    run(exec, 0..if exec.is_host() { 20 } else { 6 }, 40)
}

fn many(exec: &Exec) -> Result<()> {
    run(exec, 100..200, 40).and_then(|()| run(exec, 200..220, 300))
}

/// Changes the matrix, and returns what it should now be.
type Step = fn(&mut Chain, &Table) -> Result<Table>;

const STEPS: [(&str, Step); 14] = [
    ("transpose", transpose),
    ("permute", permute),
    ("select", select),
    ("cut", cut),
    ("add", add),
    ("multiply", multiply),
    ("multiply in a mask", multiply_in_a_mask),
    ("scale", scale),
    ("shift", shift),
    ("filter", filter),
    ("convert", convert),
    ("shuffle and sort", shuffle_and_sort),
    ("sddmm", sddmm),
    ("multiply dense", multiply_dense),
];

fn run(exec: &Exec, seeds: Range<u64>, side: usize) -> Result<()> {
    for seed in seeds {
        let mut chain = Chain { random: fastrand::Rng::with_seed(seed), side, a: Csr::empty(exec, 0, 0)? };
        let (mut model, mut history, mut names) = (Table::new(0, 0, |_, _| None), Vec::new(), Vec::new());
        for _ in 0..24 {
            // Little can go wrong in a long chain of empty matrices.
            if chain.a.nnz() < 3 && chain.random.bool() {
                let (rows, cols) = (chain.side(), chain.side());
                (model, chain.a) = chain.operand(rows, cols)?;
            }
            let (name, step) = STEPS[chain.random.usize(..STEPS.len())];
            names.push(name);
            let context = format!("seed {seed}, {names:?}");
            // A clone that is kept makes the next write copy; with none, it is in place.
            history.extend(chain.random.bool().then(|| (model.clone(), chain.a.clone())));
            model = step(&mut chain, &model).map_err(|cause| cause.within(&context))?;
            assert!(table_of(&chain.a)? == model, "{context}");
            if model.entries().iter().any(|entry| entry.2.abs() > 1e6) {
                model = model.map(|_, _, value| value.map(|value| value.clamp(-3.0, 3.0)));
                chain.a.values_mut()?.copy_from(&Vec::from_iter(model.entries().iter().map(|entry| entry.2)))?;
            }
        }
        for (model, a) in history {
            assert!(table_of(&a)? == model, "seed {seed}: a later step changed an earlier matrix");
        }
    }
    Ok(())
}

/// Also checks that the arrays are in order.
fn table_of(matrix: &Csr<f64>) -> Result<Table> {
    let (offsets, columns) = (matrix.pattern().offsets().to_vec()?, matrix.pattern().column_ids().to_vec()?);
    let (values, mut next) = (matrix.values().to_vec()?, 0);
    let table = Table::new(matrix.rows(), matrix.cols(), |row, col| {
        let is_stored = (offsets[row]..offsets[row + 1]).contains(&(next as i32)) && columns[next] == col as i32;
        next += usize::from(is_stored);
        is_stored.then(|| values[next - 1])
    });
    assert!(next == values.len() && offsets[matrix.rows()] == next as i32, "the pattern is not valid");
    Ok(table)
}

struct Chain {
    random: fastrand::Rng,
    /// The most rows or columns of a new operand.
    side: usize,
    a: Csr<f64>,
}

impl Chain {
    fn side(&mut self) -> usize {
        if self.random.u8(..12) == 0 { self.random.usize(..2) } else { self.random.usize(..=self.side) }
    }

    fn factor(&mut self) -> f64 {
        self.random.choice([-2.0, -1.0, 1.0, 3.0]).unwrap()
    }

    fn operand(&mut self, rows: usize, cols: usize) -> Result<(Table, Csr<f64>)> {
        let (table, mut list) = (Table::random(&mut self.random, rows, cols), Triplets::new(rows, cols)?);
        list.extend(table.entries())?;
        Ok((table, list.to_csr()?.to(self.a.exec())?))
    }

    fn dense(&mut self, rows: usize, cols: usize) -> Result<(Table, Dense<f64>)> {
        let table = Table::new(rows, cols, |_, _| Some(self.random.i32(-3..4).into()));
        let dense = Dense::from_rows(rows, cols, table.elements())?.to(self.a.exec())?;
        Ok((table, dense))
    }

    fn list(&self, ids: &[usize]) -> Result<Vector<i32>> {
        Vector::from_iter(ids.iter().map(|&id| id as i32)).to(self.a.exec())
    }
}

fn transpose(chain: &mut Chain, model: &Table) -> Result<Table> {
    chain.a = match chain.random.u8(..3) {
        0 => chain.a.transpose()?,
        1 => chain.a.pattern().transpose()?.apply(&chain.a)?,
        _ => chain.a.to_csc()?.into_transpose(),
    };
    Ok(model.transposed())
}

fn permute(chain: &mut Chain, model: &Table) -> Result<Table> {
    let [rows, cols] = [model.rows, model.cols].map(|len| {
        let mut order = Vec::from_iter(0..len);
        chain.random.shuffle(&mut order);
        order
    });
    chain.a = chain.a.permute(&Permutation::new(chain.list(&rows)?)?, &Permutation::new(chain.list(&cols)?)?)?;
    Ok(model.selected(&rows, &cols))
}

fn select(chain: &mut Chain, model: &Table) -> Result<Table> {
    let [rows, cols] = [model.rows, model.cols].map(|len| {
        let count = if len == 0 { 0 } else { chain.side() };
        Vec::from_iter((0..count).map(|_| chain.random.usize(..len)))
    });
    chain.a = chain.a.select(&chain.list(&rows)?, &chain.list(&cols)?)?;
    Ok(model.selected(&rows, &cols))
}

/// Ranges of the transposed view.
fn cut(chain: &mut Chain, model: &Table) -> Result<Table> {
    let [rows, cols] =
        [model.cols, model.rows].map(|len| chain.random.usize(..=len / 3)..len - chain.random.usize(..=len / 3));
    chain.a = chain.a.t().select(rows.clone(), cols.clone())?;
    Ok(model.transposed().selected(&Vec::from_iter(rows), &Vec::from_iter(cols)))
}

fn add(chain: &mut Chain, model: &Table) -> Result<Table> {
    let ((other, b), alpha, beta) = (chain.operand(model.cols, model.rows)?, chain.factor(), chain.factor());
    let options = SpgeamOptions::new().alpha(alpha).beta(beta);
    match chain.random.u8(..3) {
        0 => chain.a = chain.a.add_with(b.t(), &options)?,
        1 => {
            let plan = SpgeamPlan::new(&chain.a, b.t())?;
            let a = std::mem::replace(&mut chain.a, plan.zeros()?);
            plan.add_with(&a, b.t(), &mut chain.a, &options)?;
        }
        _ => {
            chain.a = chain.a.multiply_entries(b.t())?;
            return Ok(model.map(|row, col, value| Some(value? * other.at(col, row)?)));
        }
    }
    Ok(model.map(|row, col, value| either(value.map(|a| alpha * a), other.at(col, row).map(|b| beta * b))))
}

fn multiply(chain: &mut Chain, model: &Table) -> Result<Table> {
    use SpgemmAlgorithm::{Automatic, Dense, Hash, Heap};
    let (cols, algorithm) = (chain.side(), chain.random.choice([Automatic, Heap, Hash, Dense]).unwrap());
    let ((other, b), options) = (chain.operand(model.cols, cols)?, SpgemmOptions::new().algorithm(algorithm));
    if chain.random.bool() {
        chain.a = chain.a.multiply_with(&b, &options)?;
    } else {
        let plan = SpgemmPlan::with_options(&chain.a, &b, &options)?;
        let a = std::mem::replace(&mut chain.a, plan.zeros()?);
        plan.multiply_into(&a, &b, &mut chain.a)?;
    }
    Ok(model.times(&other))
}

/// `Aᵀ A`, inside or outside a mask.
fn multiply_in_a_mask(chain: &mut Chain, model: &Table) -> Result<Table> {
    let ((flags, mask), is_inside) = (chain.operand(model.cols, model.cols)?, chain.random.bool());
    let options = SpgemmOptions::new();
    let options = if is_inside { options.mask(mask.pattern()) } else { options.mask_complement(mask.pattern()) };
    chain.a = chain.a.t().multiply_with(&chain.a, &options)?;
    Ok(model.transposed().times(model).map(|row, col, sum| sum.filter(|_| flags.at(row, col).is_some() == is_inside)))
}

fn scale(chain: &mut Chain, model: &Table) -> Result<Table> {
    let ((left, rows), (right, cols)) = (chain.dense(model.rows, 1)?, chain.dense(model.cols, 1)?);
    let factor = chain.factor();
    chain.a.scale(factor)?;
    chain.a.scale_rows(rows.elements())?;
    chain.a.scale_columns(cols.elements())?;
    Ok(model.map(|row, col, value| Some(value? * factor * left.at(row, 0)? * right.at(col, 0)?)))
}

fn shift(chain: &mut Chain, model: &Table) -> Result<Table> {
    let (alpha, beta) = (chain.factor(), chain.factor());
    let diagonal = Vec::from_iter((0..model.rows.min(model.cols)).map(|at| model.at(at, at).unwrap_or(0.0)));
    assert_eq!(chain.a.diagonal()?.to_vec()?, diagonal);
    chain.a = chain.a.plus_identity(alpha, beta)?;
    Ok(model.map(|row, col, value| either(value.map(|value| beta * value), (row == col).then_some(alpha))))
}

fn filter(chain: &mut Chain, model: &Table) -> Result<Table> {
    let (kind, limit) = (chain.random.u8(..3), chain.random.i64(-3..4));
    chain.a = match kind {
        0 => chain.a.lower(limit)?,
        1 => chain.a.upper(limit)?,
        _ => chain.a.prune(limit.abs() as f64)?,
    };
    Ok(model.map(|row, col, value| {
        let diagonal = col as i64 - row as i64;
        value.filter(|value| [diagonal <= limit, diagonal >= limit, value.abs() > limit.abs() as f64][kind as usize])
    }))
}

fn convert(chain: &mut Chain, model: &Table) -> Result<Table> {
    match chain.random.u8(..5) {
        0 => chain.a = chain.a.to_csc()?.to_csr()?,
        1 => chain.a = chain.a.to_triplets()?.to_csr()?,
        2 => chain.a = chain.a.cast::<f32>()?.cast_index::<i64>()?.cast_index::<i32>()?.cast()?,
        3 => {
            chain.a = Csr::from_dense(&chain.a.to_dense()?)?;
            return Ok(model.map(|_, _, value| value.filter(|&value| value != 0.0)));
        }
        _ => {
            chain.a = chain.a.select(..model.rows / 3 * 3, ..model.cols / 3 * 3)?.to_block_csr(3)?.to_csr()?;
            return Ok(Table::new(model.rows / 3 * 3, model.cols / 3 * 3, |row, col| {
                let is_stored = (0..9).any(|at| model.at(row / 3 * 3 + at / 3, col / 3 * 3 + at % 3).is_some());
                is_stored.then(|| model.at(row, col).unwrap_or(0.0))
            }));
        }
    }
    Ok(model.clone())
}

/// Builds the matrix from its entries, each twice and in any order within its row.
fn shuffle_and_sort(chain: &mut Chain, model: &Table) -> Result<Table> {
    let mut entries = model.entries().repeat(2);
    chain.random.shuffle(&mut entries);
    entries.sort_by_key(|entry| entry.0);
    let offsets = Vec::from_iter((0..=model.rows).map(|row| entries.partition_point(|entry| entry.0 < row)));
    let columns = chain.list(&Vec::from_iter(entries.iter().map(|entry| entry.1)))?;
    let values = Vector::from_iter(entries.iter().map(|entry| entry.2)).to(chain.a.exec())?;
    chain.a = UnsortedCsr::new(model.rows, model.cols, chain.list(&offsets)?, columns, values)?.to_csr()?;
    Ok(model.map(|_, _, value| Some(2.0 * value?)))
}

fn sddmm(chain: &mut Chain, model: &Table) -> Result<Table> {
    let len = chain.random.usize(1..=WIDTH);
    let ((left, u), (right, v)) = (chain.dense(model.rows, len)?, chain.dense(len, model.cols)?);
    let (alpha, beta, product) = (chain.factor(), chain.factor(), left.times(&right));
    chain.a.sddmm(alpha, &u, &v, beta)?;
    Ok(model.map(|row, col, value| Some(alpha * product.at(row, col)? + beta * value?)))
}

/// Products with a vector and a dense matrix, both ways round. The matrix stays as it is.
fn multiply_dense(chain: &mut Chain, model: &Table) -> Result<Table> {
    use Strategy::{Automatic, Classical, LoadBalance, MergePath};
    for (is_transposed, width) in [(false, 1), (true, 1), (chain.random.bool(), WIDTH)] {
        let table = if is_transposed { model.transposed() } else { model.clone() };
        let ((input, x), (old, mut y)) = (chain.dense(table.cols, width)?, chain.dense(table.rows, width)?);
        let (alpha, beta) = (chain.factor(), chain.factor() + 1.0);
        let strategy =
            chain.random.choice([None, Some(Automatic), Some(Classical), Some(LoadBalance), Some(MergePath)]);
        let (a, options) =
            (if is_transposed { chain.a.t() } else { chain.a.view() }, MulOptions::new().alpha(alpha).beta(beta));
        match strategy.flatten() {
            Some(strategy) => a.mul_with(&x, &mut y, &options.strategy(strategy))?,
            None => a.pack()?.mul_with(&x, &mut y, &options)?,
        }
        let product = table.times(&input);
        let expected = old.map(|row, col, old| Some(alpha * product.at(row, col).unwrap_or(0.0) + beta * old?));
        assert_eq!(y.to_vec()?, expected.elements(), "{strategy:?}, transposed: {is_transposed}");
    }
    Ok(model.clone())
}
