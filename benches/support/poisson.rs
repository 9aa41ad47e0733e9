//! The problem that solvers are timed on: CG on a 3-D Poisson matrix, with a right side of ones.

use sparsile::generate::Family;
use sparsile::solve::{Jacobi, LinearOperator, Method, Solver, from_fn};
use sparsile::{Csr, Result, Vector};
use std::time::Duration;

/// The scale of [`Family::Poisson`] with this many unknowns along a side.
pub fn scale(side: usize) -> f64 {
    (side as f64 / 200.0).powi(3)
}

pub fn matrix(side: usize) -> Result<Csr<f64>> {
    Family::Poisson.matrix(scale(side))
}

/// `a` behind a closure, where a solver cannot pack it.
pub fn in_place(a: &impl LinearOperator<f64>) -> impl LinearOperator<f64> {
    from_fn(a.exec(), a.shape().0, |x, y| a.apply(x, y))
}

/// The time of a whole solve over its iterations, and its `x`. So the allocation of work vectors and
/// the checks of the true residual count against us.
pub fn iteration(
    a: &dyn LinearOperator<f64>,
    jacobi: Option<&Jacobi<f64>>,
    iterations: usize,
) -> Result<(Duration, Vec<f64>)> {
    let (exec, rows) = (a.exec(), a.shape().0);
    let (b, mut x) = (Vector::filled(exec, rows, 1.0)?, Vector::zeros(exec, rows)?);
    let solver = Solver::new(Method::Cg).tolerance(0.0).max_iterations(iterations);
    let mut solver = jacobi.into_iter().fold(solver, |solver, jacobi| solver.preconditioner(jacobi));
    let time = median_solve(|| {
        x.view_mut()?.fill(0.0)?;
        exec.time(|| solver.solve(a, &b, &mut x).map(|report| assert_eq!(report.iterations(), iterations)))
    })?;
    Ok((time / iterations as u32, x.to_vec()?))
}

/// The median of three, after one that warms up. The count is fixed, so that ranks stay in step.
pub fn median_solve(mut solve: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    solve()?;
    let mut times = [solve()?, solve()?, solve()?];
    times.sort();
    Ok(times[1])
}
