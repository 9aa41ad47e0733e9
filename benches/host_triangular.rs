//! Triangular solves beside MKL, in `f64`, with the two triangles that ILU(0) has.

mod host_peers;
mod support;

use clap::Parser;
use host_peers::{Mkl, mkl};
use sparsile::solve::{Incomplete, LinearOperator, Triangle, Triangular};
use sparsile::{Csr, Exec, Result, Vector, generate};
use std::time::Duration;
use support::{Cell, Table, ensure_close, median, once, triangles};

fn main() -> Result<()> {
    let (triangles::Options { args, solves }, exec) = (Parser::parse(), Exec::default());
    if solves {
        return triangles::whole_solves(&args, &exec, 0.125);
    }
    let mkl = Mkl::load()?;
    println!("{}; {} threads\n", mkl.version()?, rayon::current_num_threads());
    for &set in &args.sets {
        let headers = ["MKL", "Sparsile", "ratio", "MKL's analysis", "ours", "ILU(0) update"];
        let mut table = Table::new(format!("A solve with each triangle, {set}"), headers);
        for input in triangles::inputs(&args, set, 0.25, 12e6)? {
            let input = input?;
            let a = triangles::dominant(&input, &exec)?;
            let lower = compare(&mkl, &a.lower(0)?, Triangle::UnitLower, mkl::UNIT_LOWER)?;
            let upper = compare(&mkl, &a.upper(0)?, Triangle::Upper, mkl::UPPER)?;
            let [peer, ours, their_analysis, analysis] = [0, 1, 2, 3].map(|at| lower[at] + upper[at]);
            // Eliminating hubs with each other takes minutes.
            let update = match input.name == "rmat" || input.name == "dense" {
                true => Cell::Text("-".into()),
                false => {
                    let mut factors = Incomplete::ilu0().factor(&a)?;
                    Cell::Time(once(&exec, || factors.update(&a))?.1)
                }
            };
            let [their_analysis, analysis] = [their_analysis, analysis].map(Cell::Time);
            let ratio = Cell::speedup(peer, ours);
            table.row(&input.name, [Cell::Time(peer), Cell::Time(ours), ratio, their_analysis, analysis, update]);
        }
        args.show(&table)?;
    }
    Ok(())
}

/// The times of MKL's solve, with its analysis or without, and of ours; and of the two analyses.
fn compare(mkl: &Mkl, a: &Csr<f64>, triangle: Triangle, description: mkl::Description) -> Result<[Duration; 4]> {
    let (exec, b) = (a.exec(), Vector::from(generate::random_values::<f64>(a.rows(), 1)?));
    let (mut x, mut theirs) = (Vector::zeros(exec, a.rows())?, Vector::zeros(exec, a.rows())?);
    let (inverse, analysis) = once(exec, || Triangular::new(a, triangle))?;
    let ours = median(exec, || inverse.apply(&b, &mut x))?;
    let mut matrix = mkl.matrix(a)?;
    let plain = host_peers::median(matrix.solve(description, b.as_slice()?, theirs.as_mut_slice()?)?)?;
    let ((), their_analysis) = once(exec, || matrix.optimize_solve(description))?;
    let peer = host_peers::median(matrix.solve(description, b.as_slice()?, theirs.as_mut_slice()?)?)?;
    ensure_close("the solution", x.as_slice()?, theirs.as_slice()?, 1e-10)?;
    Ok([peer.min(plain), ours, their_analysis, analysis])
}
