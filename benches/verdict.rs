//! What an exact verdict costs beside a whole solve by CG.

mod support;

use clap::Parser;
use sparsile::solve::{LinearOperator, Method, Solver};
use sparsile::{Exec, Result, Vector};
use support::poisson;

#[derive(Parser)]
struct Args {
    /// Unknowns along a side of each grid
    #[arg(long, value_delimiter = ',', default_value = "20,128")]
    sides: Vec<usize>,
    #[arg(long, default_value = "rayon")]
    executor: Exec,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Args { sides, executor: exec, .. } = Args::parse();
    for side in sides {
        let a = poisson::matrix(side)?.to(&exec)?;
        let (b, mut x) = (Vector::filled(&exec, a.rows(), 1.0)?, Vector::zeros(&exec, a.rows())?);
        for (name, a) in [("in place", &a as &dyn LinearOperator<f64>), ("packed", &a.pack()?)] {
            let (mut solver, mut iterations) = (Solver::new(Method::Cg), 0);
            let whole = poisson::median_solve(|| {
                x.view_mut()?.fill(0.0)?;
                exec.time(|| solver.solve(a, &b, &mut x).map(|report| iterations = report.iterations()))
            })?;
            // From the solution, a solve is all that it does besides iterating.
            let verdict = poisson::median_solve(|| {
                exec.time(|| {
                    solver.solve(a, &b, &mut x).map(|report| assert!(report.converged() && report.iterations() == 0))
                })
            })?;
            let share = 100.0 * verdict.div_duration_f64(whole);
            println!(
                "{side}^3 {name} on {exec}: {iterations} iterations in {whole:.2?}, of which the verdict {verdict:.2?}, {share:.1}%"
            );
        }
    }
    Ok(())
}
