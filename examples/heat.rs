//! The heat equation by finite elements: assemble, constrain, solve, refill and solve again.
//!
//! `cargo run --release --example heat -- [EXECUTOR] [CELLS]`
//!
//! On the unit square, `du/dt = k(t) Δu` with `k(t) = (1 + t) / 10`, so the matrix changes at every
//! step. The elements are bilinear, the steps are Crank-Nicolson, and the boundary takes its values
//! from the exact solution.

use sparsile::solve::{Jacobi, Method, Solver};
use sparsile::{AssemblyPlan, Dirichlet, Exec, Result, Vector, vector};
use std::f64::consts::PI;

const END: f64 = 0.5;

fn conductivity(t: f64) -> f64 {
    (1.0 + t) / 10.0
}

fn exact(x: f64, y: f64, t: f64) -> f64 {
    x + (PI * x).cos() * (PI * y).sin() * (-2.0 * PI * PI * (t + t * t / 2.0) / 10.0).exp()
}

/// Takes as many steps as there are cells along a side. Returns the largest error, and the iterations.
fn simulate(exec: &Exec, cells: usize) -> Result<(f64, usize)> {
    let (side, h, dt) = (cells + 1, 1.0 / cells as f64, END / cells as f64);
    let nodes = side * side;
    let exact_at = |node: usize, t: f64| exact((node % side) as f64 * h, (node / side) as f64 * h, t);

    // Each element gives 16 triplets. Its matrices are products of those of a line.
    let (mut rows, mut cols, mut mass, mut stiffness) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let line = |a: usize, b: usize| if a == b { (h / 3.0, 1.0 / h) } else { (h / 6.0, -1.0 / h) };
    for cell in 0..cells * cells {
        let node = |corner: usize| (cell % cells + corner % 2 + side * (cell / cells + corner / 2)) as i32;
        for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
            let ((mass_x, stiffness_x), (mass_y, stiffness_y)) = (line(a % 2, b % 2), line(a / 2, b / 2));
            rows.push(node(a));
            cols.push(node(b));
            mass.push(mass_x * mass_y);
            stiffness.push(stiffness_x * mass_y + mass_x * stiffness_y);
        }
    }
    let plan = AssemblyPlan::new(nodes, nodes, Vector::from(rows).to(exec)?, Vector::from(cols).to(exec)?)?;
    let (mass, stiffness) = (Vector::from(mass).to(exec)?, Vector::from(stiffness).to(exec)?);

    let boundary = Vec::from_iter((0..nodes).filter(|node| node % side % cells == 0 || node / side % cells == 0));
    let ids = Vector::from_iter(boundary.iter().map(|&node| node as i32)).to(exec)?;
    let mut conditions = Dirichlet::new(plan.pattern(), ids)?;

    let mut u = Vector::from_iter((0..nodes).map(|node| exact_at(node, 0.0))).to(exec)?;
    let (mut a, mut values, mut b) = (plan.assemble(&mass)?, mass.clone(), Vector::zeros(exec, nodes)?);
    let mut iterations = 0;
    for t in (1..=cells).map(|step| step as f64 * dt) {
        let mut assemble = |weight: f64, a: &mut _| {
            values.copy_from(&mass)?;
            vector::axpy(weight, &stiffness, &mut values)?;
            plan.assemble_into(&values, a)
        };
        // (M + k dt/2 K) u' = (M - k dt/2 K) u
        let weight = conductivity(t - dt / 2.0) * dt / 2.0;
        assemble(-weight, &mut a)?;
        a.mul_into(&u, &mut b)?;
        assemble(weight, &mut a)?;
        conditions.apply(
            &Vector::from_iter(boundary.iter().map(|&node| exact_at(node, t))).to(exec)?,
            &mut a,
            &mut b,
        )?;

        let report = Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?).tolerance(1e-13).solve(&a, &b, &mut u)?;
        assert!(report.converged(), "at t = {t}: {report}");
        iterations += report.iterations();
    }
    let errors = u.into_vec()?.into_iter().enumerate().map(|(node, u)| (u - exact_at(node, END)).abs());
    Ok((errors.fold(0.0, f64::max), iterations))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let exec: Exec = arguments.next().as_deref().unwrap_or("rayon").parse()?;
    let cells = arguments.next().as_deref().unwrap_or("64").parse::<std::num::NonZeroU16>()?.get().into();
    for cells in [cells, 2 * cells] {
        let (error, iterations) = simulate(&exec, cells)?;
        println!("{cells}x{cells} cells on {exec}: {iterations} iterations in all, largest error {error:.3e}");
    }
    Ok(())
}

#[cfg(test)]
#[path = "../tests/common/mod.rs"]
mod common;

#[cfg(test)]
fn the_error_is_of_second_order(exec: &Exec) -> Result<()> {
    let (coarse, fine) = (simulate(exec, 8)?, simulate(exec, 16)?);
    assert!(fine.0 < 1e-3 && (3.6..4.4).contains(&(coarse.0 / fine.0)), "{coarse:?} and {fine:?}");
    assert_eq!(fine, simulate(&Exec::reference(), 16)?);
    Ok(())
}

#[cfg(test)]
common::on_every_executor!(the_error_is_of_second_order);
