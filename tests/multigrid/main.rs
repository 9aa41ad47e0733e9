//! Algebraic multigrid: its bits, its iterations, and the matrices that it should survive.

#[path = "../common/mod.rs"]
mod common;

mod awkward;
mod iterations;
mod operator;

use sparsile::generate::Family;
use sparsile::solve::{Method, Multigrid, MultigridOptions, Solver};
use sparsile::{Csr, Exec, Float, Result, Triplets, Value, Vector};

fn scale(side: usize) -> f64 {
    (side as f64 / 200.0).powi(3)
}

/// One of the five problems, and its hierarchy.
fn problem(exec: &Exec, family: Family, side: usize) -> Result<(Csr<f64>, Multigrid<f64>)> {
    let a = family.matrix(scale(side))?.to(exec)?;
    let modes = family.near_null(scale(side), 0..a.rows())?.map(|modes| modes.to(exec)).transpose()?;
    let multigrid =
        Multigrid::with_options(&a, &modes.iter().fold(MultigridOptions::new(), MultigridOptions::near_null))?;
    Ok((a, multigrid))
}

fn method_for(family: Family) -> Method {
    if family == Family::Convection { Method::BiCgStab } else { Method::Cg }
}

/// The iterations that `b` takes, and the solution. The residual is checked here, apart from the solver's verdict.
#[track_caller]
fn solve<T: Float>(a: &Csr<T>, multigrid: &Multigrid<T>, method: Method, b: &[T]) -> Result<(usize, Vec<T>)> {
    let (mut x, tolerance) = (Vector::zeros(a.exec(), a.rows())?, Solver::<T>::DEFAULT_TOLERANCE);
    let mut solver = Solver::new(method).max_iterations(200).preconditioner(multigrid);
    let report = solver.solve(a, &Vector::from_slice(a.exec(), b)?, &mut x)?;
    assert!(report.converged(), "{report}\n{multigrid}");
    let size = |value: T| value.to_number().parts().0.hypot(value.to_number().parts().1);
    let residual = a.mul(&x)?.to_vec()?.into_iter().zip(b).map(|(ax, &b)| size(ax - b)).fold(0.0, f64::hypot);
    assert!(residual <= 2.0 * tolerance * b.iter().map(|&b| size(b)).fold(0.0, f64::hypot), "{residual}");
    Ok((report.iterations(), x.to_vec()?))
}

/// The iterations for a right side of ones, with default settings.
#[track_caller]
fn iterations<T: Float>(a: &Csr<T>, method: Method) -> Result<usize> {
    let multigrid = Multigrid::new(a)?;
    assert!(multigrid.operator_complexity() <= 1.8, "{multigrid}");
    Ok(solve(a, &multigrid, method, &vec![T::ONE; a.rows()])?.0)
}

/// The matrix with these entries, repeats summed.
fn assemble<T: Float>(rows: usize, entries: impl IntoIterator<Item = (usize, usize, T)>) -> Result<Csr<T>> {
    let mut triplets = Triplets::new(rows, rows)?;
    triplets.extend(entries)?;
    triplets.to_csr()
}

/// The matrix of what `change` makes of each entry.
fn changed<T: Float>(a: &Csr<f64>, mut change: impl FnMut(usize, usize, f64) -> Option<T>) -> Result<Csr<T>> {
    let (rows, cols, values) = a.to(&Exec::default())?.to_triplets()?.into_arrays();
    let entries = rows.into_vec()?.into_iter().zip(cols.into_vec()?).zip(values.into_vec()?);
    let entries = entries.map(|((row, col), value)| (row as usize, col as usize, value));
    assemble(a.rows(), entries.filter_map(|(row, col, value)| Some((row, col, change(row, col, value)?))))
}

/// A graph's Laplacian, with `ground` added to the diagonal.
fn laplacian(
    rows: usize,
    edges: impl IntoIterator<Item = (usize, usize, f64)>,
    ground: impl Fn(usize) -> f64,
) -> Result<Csr<f64>> {
    let entries = edges.into_iter().flat_map(|(a, b, w)| [(a, a, w), (b, b, w), (a, b, -w), (b, a, -w)]);
    assemble(rows, entries.chain((0..rows).map(|row| (row, row, ground(row)))))
}

/// The edges of a cube of points, with the weight that `weigh` gives for their ends and their axis.
fn grid(side: usize, weigh: impl Fn(usize, usize, usize) -> f64) -> Vec<(usize, usize, f64)> {
    let steps = (0..side.pow(3)).flat_map(|from| (0..3).map(move |axis| (from, axis, side.pow(axis as u32))));
    let inside = steps.filter(|&(from, _, stride)| from / stride % side + 1 < side);
    inside.map(|(from, axis, stride)| (from, from + stride, weigh(from, from + stride, axis))).collect()
}

fn wavy<T: Float>(len: usize) -> Vec<T> {
    (0..len).map(|at| ((at * at % 17) as f64 - 7.5).convert()).collect()
}
