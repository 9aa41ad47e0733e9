//! Eigenpairs and singular values.

#[path = "../common/mod.rs"]
mod common;

mod files;
mod pairs;
mod singular;

use sparsile::{Complex, Csr, Dense, Exec, Float, Result, Triplets, Value};

type Entries<T> = Vec<(usize, usize, T)>;

fn matrix<T: Float>(exec: &Exec, (rows, cols): (usize, usize), entries: Entries<T>) -> Result<Csr<T>> {
    let mut triplets = Triplets::new(rows, cols)?;
    triplets.extend(entries)?;
    triplets.to_csr()?.to(exec)
}

fn diagonal<T: Float>(exec: &Exec, values: impl IntoIterator<Item = f64>) -> Result<Csr<T>> {
    Csr::from_diagonal(Vec::<T>::from_iter(values.into_iter().map(Value::convert)))?.to(exec)
}

fn laplacian(exec: &Exec, nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Csr<f64>> {
    let entries = edges.into_iter().flat_map(|(a, b)| [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)]);
    matrix(exec, (nodes, nodes), entries.collect())
}

/// A sparse unitary matrix: two layers of rotations of random pairs.
fn unitary<T: Float>(size: usize, random: &mut fastrand::Rng) -> Result<Csr<T>> {
    let mut layer = || {
        let mut order = Vec::from_iter(0..size);
        random.shuffle(&mut order);
        let entries = order.chunks(2).flat_map(|pair| {
            let ([a, b], (sine, cosine)) = ([pair[0], pair[pair.len() - 1]], (6.0 * random.f64()).sin_cos());
            let sine = Complex::from_polar(sine, if T::TYPE.is_complex() { random.f64() } else { 0.0 });
            let rotation = [(a, a, cosine.into()), (b, b, cosine.into()), (a, b, sine), (b, a, -sine.conj())];
            if a == b {
                vec![(a, a, T::ONE)]
            } else {
                rotation.map(|(row, col, value)| (row, col, value.convert())).into()
            }
        });
        matrix(&Exec::reference(), (size, size), entries.collect())
    };
    layer()?.multiply(&layer()?)
}

fn on_host<T: Float>(block: &Dense<T>) -> Result<Vec<Complex<f64>>> {
    Ok(block.to_vec()?.into_iter().map(Value::convert).collect())
}

/// Asserts that `X^H Y` is the identity.
#[track_caller]
fn assert_orthonormal<T: Float>(x: &Dense<T>, y: &Dense<T>, tolerance: f64) -> Result<()> {
    let (cols, x, y) = (x.cols(), on_host(x)?, on_host(y)?);
    for (a, b) in (0..cols * cols).map(|at| (at / cols, at % cols)) {
        let dot: Complex<f64> = x.chunks(cols).zip(y.chunks(cols)).map(|(x, y)| x[a].conj() * y[b]).sum();
        assert!((dot - f64::from(a == b)).norm() <= tolerance, "columns {a} and {b} have the product {dot}");
    }
    Ok(())
}

/// The norm of each column of `Y - X diag(values)`.
fn misses<T: Float>(y: &Dense<T>, x: &Dense<T>, values: &[f64]) -> Result<Vec<f64>> {
    let (x, y, cols) = (on_host(x)?, on_host(y)?, values.len());
    let squares = |col: usize| (col..x.len()).step_by(cols).map(|at| (y[at] - x[at] * values[col]).norm_sqr()).sum();
    Ok((0..cols).map(squares).map(f64::sqrt).collect())
}

#[track_caller]
fn assert_near<R: Copy + Into<f64>>(found: &[R], expected: &[f64], tolerance: f64) {
    let found = Vec::from_iter(found.iter().map(|&value| value.into()));
    let is_near = found.iter().zip(expected).all(|(found, expected): (&f64, _)| (found - expected).abs() <= tolerance);
    assert!(is_near && found.len() == expected.len(), "{found:?} are not {expected:?}");
}

/// The slower executors take only the first.
fn seeds(exec: &Exec, all: u64) -> std::ops::Range<u64> {
    0..if exec.name().starts_with("rayon") { all } else { 1 }
}
