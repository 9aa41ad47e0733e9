//! What the comparisons of sparse products share.

use crate::support::{Args, Cell, Input, Set, ensure_close, median, once};
use sparsile::generate::Family;
use sparsile::{Csr, Error, ErrorKind, Exec, Result, SpgemmPlan, vector};
use std::time::Duration;

/// The inputs of `set`. R-MAT, whose square is nearly dense, gets a quarter of the scale.
pub fn inputs(args: &Args, set: Set, scale: f64) -> impl Iterator<Item = Result<Input>> {
    args.inputs(set, scale).map(move |input| match input? {
        Input { name, .. } if name == Family::Rmat.to_string() => {
            Ok(Input { name, pattern: Family::Rmat.pattern(args.scale.unwrap_or(scale) / 4.0)? })
        }
        input => Ok(input),
    })
}

/// The factors of `A A`, or of `A` times its explicit transpose if it is not square.
pub fn factors(input: &Input) -> Result<[Csr<f64>; 2]> {
    let a = input.matrix::<f64>()?;
    let b = if a.rows() == a.cols() { a.clone() } else { a.transpose()? };
    Ok([a, b])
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
