//! Newton-Krylov on the Bratu problem, `-Δu = λ exp(u)` on the unit square with `u = 0` around it.
//!
//! `cargo run --release --example bratu -- [EXECUTOR] [SIDE]`
//!
//! The residual and the Jacobian are expressions, so no vector leaves the executor.

use sparsile::solve::{Jacobi, Method, Solver};
use sparsile::{Csr, Exec, Result, Triplets, Vector, expr, vector};

const LAMBDA: f64 = 6.0;

/// The five-point Laplacian on `side` by `side` inner points, without its factor `1 / h²`.
fn laplacian(side: usize) -> Result<Csr<f64>> {
    let mut list = Triplets::new(side * side, side * side)?;
    for point in 0..side * side {
        list.extend([(point, point, 4.0)])?;
        let neighbours = [(point % side > 0).then(|| point - 1), point.checked_sub(side)];
        list.extend(neighbours.into_iter().flatten().flat_map(|other| [(point, other, -1.0), (other, point, -1.0)]))?;
    }
    list.to_csr()
}

/// The solution, and the norm of the residual before each step.
fn newton(exec: &Exec, side: usize) -> Result<(Vector<f64>, Vec<f64>)> {
    let (laplacian, weight) = (laplacian(side)?.to(exec)?, LAMBDA / ((side + 1) * (side + 1)) as f64);
    let mut u = Vector::<f64>::zeros(exec, side * side)?;
    let (mut jacobian, mut residual, mut step, mut norms) = (laplacian.clone(), u.clone(), u.clone(), Vec::new());
    for _ in 0..20 {
        laplacian.mul_into(&u, &mut residual)?;
        expr::update(&mut residual, &u, |diffusion, u| diffusion - weight * u.exp())?;
        norms.push(vector::norm(&residual)?);
        let progress = norms[norms.len() - 1] / norms[0];
        if progress < 1e-9 {
            break;
        }
        let inputs = (&laplacian, expr::by_row(&u), expr::row(), expr::column());
        expr::update(&mut jacobian, inputs, |_, (a, u, row, column)| row.eq(column).select(a - weight * u.exp(), a))?;

        // Early steps need little accuracy, and tightening it with the residual keeps convergence quadratic.
        step.view_mut()?.fill(0.0)?;
        let mut solver =
            Solver::new(Method::Cg).preconditioner(Jacobi::new(&jacobian)?).tolerance(0.01 * progress.max(1e-6));
        let report = solver.solve(&jacobian, &residual, &mut step)?;
        assert!(report.converged(), "{report}");
        vector::axpy(-1.0, &step, &mut u)?;
    }
    Ok((u, norms))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let exec: Exec = arguments.next().as_deref().unwrap_or("rayon").parse()?;
    let side = arguments.next().as_deref().unwrap_or("255").parse::<std::num::NonZeroU16>()?.get().into();
    let (u, norms) = newton(&exec, side)?;
    for (step, norm) in norms.iter().enumerate() {
        println!("step {step} on {exec}: residual {norm:.3e}");
    }
    println!("the peak is {}", expr::max(&u, |u| u)?.ok_or("the grid is empty")?.0);
    Ok(())
}

#[cfg(test)]
#[path = "../tests/common/mod.rs"]
mod common;

#[cfg(test)]
fn it_finds_the_known_peak(exec: &Exec) -> Result<()> {
    let ((u, norms), (expected, expected_norms)) = (newton(exec, 31)?, newton(&Exec::reference(), 31)?);
    // SciPy's `newton_krylov` on the same grid.
    assert!((u.get(31 * 31 / 2)? - 0.7969498614).abs() < 1e-8 && norms.len() <= 7, "{norms:?}");
    assert_eq!((u.to_vec()?, norms), (expected.to_vec()?, expected_norms));
    Ok(())
}

#[cfg(test)]
common::on_every_executor!(it_finds_the_known_peak);
