//! What the comparisons of sparse products share.

use crate::support::{Args, Cell, Input, Set, ensure_close, median, once};
use sparsile::generate::Family;
use sparsile::{Csr, Error, ErrorKind, Exec, Result, SpgemmPlan, vector};
use std::time::Duration;

#[derive(clap::Parser)]
pub struct Products {
    #[command(flatten)]
    pub args: Args,
    /// The products
    #[arg(long, value_delimiter = ',', default_value = "square")]
    pub products: Vec<Product>,
}

/// The inputs of `set`. R-MAT, whose square is nearly dense, gets a quarter of the scale.
pub fn inputs(args: &Args, set: Set, scale: f64) -> impl Iterator<Item = Result<Input>> {
    args.inputs(set, scale).map(move |input| match input? {
        Input { name, .. } if name == Family::Rmat.to_string() => {
            Ok(Input::generated(name, Family::Rmat.pattern(args.scale.unwrap_or(scale) / 4.0)?))
        }
        input => Ok(input),
    })
}

/// What to multiply.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Product {
    /// `A A`, or `A` times its explicit transpose if it is not square
    Square,
    /// `A P`, for a smoothed aggregation `P`
    Prolonged,
    /// `Pᵀ (A P)`
    Galerkin,
}

impl Product {
    /// The two factors, if the input has such a product.
    pub fn factors(self, input: &Input) -> Result<Option<[Csr<f64>; 2]>> {
        let a = input.matrix::<f64>()?;
        Ok(match (self, a.rows() == a.cols()) {
            (Self::Square, true) => Some([a.clone(), a]),
            (Self::Square, false) => Some([a.clone(), a.transpose()?]),
            (_, false) => None,
            (_, true) => {
                let p = a.multiply(&aggregates(&a)?)?;
                Some(if self == Self::Prolonged { [a, p] } else { [p.transpose()?, a.multiply(&p)?] })
            }
        })
    }
}

/// A one in each row, in the column of its aggregate. A row whose neighbours are all free starts an aggregate
/// of them; the others join a neighbour's.
fn aggregates(a: &Csr<f64>) -> Result<Csr<f64>> {
    let ((offsets, columns), rows) = (a.pattern().as_slices()?, a.rows());
    let neighbours =
        |row: usize| columns[offsets[row] as usize..offsets[row + 1] as usize].iter().map(|&id| id as usize);
    let (mut roots, mut count) = (vec![None; rows], 0);
    for row in 0..rows {
        if neighbours(row).chain([row]).all(|other| roots[other].is_none()) {
            neighbours(row).chain([row]).for_each(|other| roots[other] = Some(count));
            count += 1;
        }
    }
    let owners = Vec::from_iter(
        (0..rows).filter_map(|row| roots[row].or_else(|| neighbours(row).find_map(|other| roots[other]))),
    );
    Csr::new(rows, count as usize, Vec::from_iter(0..=rows as i32), owners, vec![1.0; rows])
}

/// The number of multiplications in `A B`.
pub fn terms([a, b]: &[Csr<f64>; 2]) -> Result<usize> {
    let offsets = b.pattern().as_slices()?.0;
    Ok(a.pattern().as_slices()?.1.iter().map(|&row| (offsets[row as usize + 1] - offsets[row as usize]) as usize).sum())
}

/// `A B`, or `None` after saying that it is too large.
pub fn product(name: &str, [a, b]: &[Csr<f64>; 2]) -> Result<Option<Csr<f64>>> {
    match a.multiply(b) {
        Err(cause) if matches!(cause.kind(), ErrorKind::Overflow | ErrorKind::OutOfMemory) => {
            println!("{name} is left out: {cause}\n");
            Ok(None)
        }
        product => product.map(Some),
    }
}

/// The time to make a plan, the time of a product with it, and that product's gain over `full`.
pub fn planned(exec: &Exec, [a, b]: &[Csr<f64>; 2], full: Duration) -> Result<[Cell; 3]> {
    drop(SpgemmPlan::new(a, b)?);
    let (plan, set_up) = once(exec, || SpgemmPlan::new(a, b))?;
    let mut c = plan.zeros()?;
    let time = median(exec, || plan.multiply_into(a, b, &mut c))?;
    Ok([Cell::Time(set_up), Cell::Time(time), Cell::speedup(full, time)])
}

/// Fails unless a peer's result has our pattern, and our values but for the order of its sums.
pub fn ensure_agrees(peer: &str, ours: &Csr<f64>, theirs: &Csr<f64>) -> Result<()> {
    if !ours.pattern().same_as(theirs.pattern())? {
        return Err(Error::new(
            ErrorKind::Conformance,
            format!("{peer} gives {theirs:?}, which differs from {ours:?}"),
        ));
    }
    // This stays on the device: results have up to half a billion entries.
    let mut difference = theirs.values().clone();
    vector::axpy(-1.0, ours.values(), &mut difference)?;
    let (error, size) = (vector::norm(&difference)?, vector::norm(ours.values())?);
    ensure_close(peer, &[size], &[size + error], 1e-12)
}
