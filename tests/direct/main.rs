//! Orderings, complete factors, and the solve with no options.

mod automatic;
#[path = "../common/mod.rs"]
mod common;
mod factors;
mod orders;

use sparsile::{Complex, Csr, Float, Result, Triplets};

type C = Complex<f64>;

/// A grid with these sides. Each point has `entry(axis, is_forward)` toward its neighbours.
fn grid<T: Float>(sides: &[usize], diagonal: T, mut entry: impl FnMut(usize, bool) -> T) -> Result<Csr<T>> {
    let len = sides.iter().product();
    let (mut list, mut step) = (Triplets::new(len, len)?, 1);
    list.extend((0..len).map(|at| (at, at, diagonal)))?;
    for (axis, &side) in sides.iter().enumerate() {
        for at in (0..len).filter(|at| at / step % side + 1 < side) {
            list.extend([(at, at + step, entry(axis, true)), (at + step, at, entry(axis, false))])?;
        }
        step *= side;
    }
    list.to_csr()
}

fn poisson(sides: &[usize]) -> Result<Csr<f64>> {
    grid(sides, 2.0 * sides.len() as f64, |_, _| -1.0)
}

fn from_entries<T: Float>(len: usize, entries: impl IntoIterator<Item = (usize, usize, T)>) -> Result<Csr<T>> {
    let mut list = Triplets::new(len, len)?;
    list.extend(entries)?;
    list.to_csr()
}

fn size<T: Float>(value: T) -> f64 {
    let (re, im) = value.to_number().parts();
    re.hypot(im)
}

/// Oettli and Prager's: by how much of itself each entry of `A` and `b` must move for `x` to be exact.
fn backward_error<T: Float>(a: &Csr<T>, x: &[T], b: &[T]) -> Result<f64> {
    let mut rows = Vec::from_iter(b.iter().map(|&b| (b, size(b))));
    for (row, col, value) in a.to(&Default::default())?.entries()? {
        rows[row] = (rows[row].0 - value * x[col], rows[row].1 + size(value * x[col]));
    }
    assert!(x.iter().all(|&x| size(x).is_finite()));
    Ok(rows.into_iter().map(|(residual, scale)| size(residual) / scale).fold(0.0, f64::max))
}

/// Small integers, so that a matrix of such gives an exact `b`.
fn known<T: Float>(len: usize) -> Vec<T> {
    (0..len).map(|at| T::from_number(sparsile::Number::Complex((at % 7 + 1) as f64, (at % 3) as f64))).collect()
}

fn bits<T: Float>(x: &[T]) -> Vec<(u64, u64)> {
    x.iter().map(|x| x.to_number().parts()).map(|(re, im)| (re.to_bits(), im.to_bits())).collect()
}

/// The lines of `expected.tsv` of the public systems, with the path first.
fn systems() -> Vec<Vec<String>> {
    let Some(folder) = common::data("systems") else { return Vec::new() };
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let fields = |line: &str| format!("{}/{line}", folder.display()).split('\t').map(String::from).collect();
    table.lines().skip(1).map(fields).collect()
}
