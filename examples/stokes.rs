//! Stokes flow: a system made of blocks, preconditioned by a nested solve.
//!
//! `cargo run --release --example stokes -- [EXECUTOR] [CELLS]`
//!
//! On the unit square, `-Δu + ∇p = f` and `∇·u = 0`, with `u = 0` on the walls. Velocities lie on the faces of
//! a staggered grid and pressures in its cells, which gives
//!
//! ```text
//! [ A   G ] [u]   [f]
//! [ G^T 0 ] [p] = [0]
//! ```
//!
//! The Schur complement `-G^T A^-1 G` is close to `-I`, so `[A G; 0 -I]` is a preconditioner whose quality does
//! not depend on the grid. Applying it takes a solve with `A`, for which a rough one by CG will do. All vectors
//! stay on the executor.

use sparsile::solve::{self, Blocks, Jacobi, Method, Report, Solver};
use sparsile::{Exec, Result, Triplets, Vector};
use std::f64::consts::PI;

/// A face between two cells. `along` counts in the direction of its velocity, and `across` in the other.
#[derive(Clone, Copy)]
struct Face {
    axis: usize,
    along: usize,
    across: usize,
}

impl Face {
    /// The exact velocity, and the force that causes it with the pressure `cos(πx) cos(πy)`.
    fn velocity_and_force(self, h: f64) -> (f64, f64) {
        let (s, t) = (PI * h * self.along as f64, PI * h * (self.across as f64 + 0.5));
        let swirl = if self.axis == 0 { PI } else { -PI } * (2.0 * t).sin();
        (swirl * s.sin() * s.sin(), 2.0 * PI * PI * swirl * (1.0 - 2.0 * (2.0 * s).cos()) - PI * s.sin() * t.cos())
    }
}

/// Returns the largest error of a velocity, the report, and the solution.
fn simulate(exec: &Exec, cells: usize) -> Result<(f64, Report, Vec<f64>)> {
    let (h, sizes) = (1.0 / cells as f64, [2 * (cells - 1) * cells, cells * cells]);
    let face = |id: usize| Face { axis: 2 * id / sizes[0], along: 1 + id / cells % (cells - 1), across: id % cells };

    let (mut a, mut g) = (Triplets::new(sizes[0], sizes[0])?, Triplets::new(sizes[0], sizes[1])?);
    for id in 0..sizes[0] {
        let Face { axis, along, across } = face(id);
        // Beyond a wall that it runs along, a velocity is the opposite of that inside.
        let below_or_above = [(across > 0).then(|| id - 1), (across + 1 < cells).then(|| id + 1)];
        a.extend(
            below_or_above.map(|other| other.map_or((id, id, 1.0 / (h * h)), |other| (id, other, -1.0 / (h * h)))),
        )?;
        let behind_or_ahead = [(along > 1).then(|| id - cells), (along + 1 < cells).then(|| id + cells)];
        a.extend(behind_or_ahead.into_iter().flatten().map(|other| (id, other, -1.0 / (h * h))))?;
        a.extend([(id, id, 4.0 / (h * h))])?;
        let cell = |along: usize| if axis == 0 { along + cells * across } else { across + cells * along };
        g.extend([(id, cell(along), 1.0 / h), (id, cell(along - 1), -1.0 / h)])?;
    }
    let (a, g): (sparsile::Csr<f64>, sparsile::Csr<f64>) = (a.to_csr()?.to(exec)?, g.to_csr()?.to(exec)?);
    let forces = (0..sizes[0]).map(|id| face(id).velocity_and_force(h).1);
    let b = Vector::from_iter(forces.chain(std::iter::repeat_n(0.0, sizes[1]))).to(exec)?;

    let blocks = || Blocks::new(exec, &sizes, &sizes);
    let stokes = blocks()?.with(0, 0, &a)?.with(0, 1, &g)?.with(1, 0, g.t())?;

    // [A G; 0 -I]^-1 = [A^-1 0; 0 -I] [I G; 0 I]
    let times = |factor: f64, len: usize| Vector::filled(exec, len, factor).map(solve::diagonal);
    let nested = Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?).tolerance(1e-2).approximate_inverse(&a);
    let preconditioner = solve::product(
        blocks()?.with(0, 0, nested)?.with(1, 1, times(-1.0, sizes[1])?)?,
        blocks()?.with(0, 0, times(1.0, sizes[0])?)?.with(0, 1, &g)?.with(1, 1, times(1.0, sizes[1])?)?,
    )?;

    let mut x = Vector::zeros(exec, b.len())?;
    let report = Solver::new(Method::Gmres).preconditioner(preconditioner).solve(&stokes, &b, &mut x)?;
    let x = x.into_vec()?;
    let errors = (0..sizes[0]).map(|id| (x[id] - face(id).velocity_and_force(h).0).abs());
    Ok((errors.fold(0.0, f64::max), report, x))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let exec: Exec = arguments.next().as_deref().unwrap_or("rayon").parse()?;
    let cells = usize::from(arguments.next().as_deref().unwrap_or("64").parse::<u16>()?).max(2);
    for cells in [cells, 2 * cells] {
        let (error, report, _) = simulate(&exec, cells)?;
        println!("{cells}x{cells} cells on {exec}: {report}; largest error of a velocity {error:.3e}");
    }
    Ok(())
}

#[cfg(test)]
#[path = "../tests/common/mod.rs"]
mod common;

#[cfg(test)]
fn the_error_is_of_second_order(exec: &Exec) -> Result<()> {
    let (coarse, fine) = (simulate(exec, 8)?, simulate(exec, 16)?);
    assert!([coarse.1, fine.1].iter().all(|report| report.converged() && report.iterations() < 25), "{}", fine.1);
    assert!(fine.0 < 0.05 && (3.6..4.4).contains(&(coarse.0 / fine.0)), "{} and {}", coarse.0, fine.0);
    assert!(fine == simulate(&Exec::reference(), 16)?);
    Ok(())
}

#[cfg(test)]
common::on_every_executor!(the_error_is_of_second_order);
