//! Runs diffsol on Sparsile and on faer, and fails if the results differ.

mod heat;
mod matrix;
mod solver;
mod tour;

use heat::Heat;
use matrix::Sparse;

type Faer = diffsol::FaerSparseMat<f64>;

/// The largest difference, over the largest expected value. It panics if that is above `limit`.
fn check(what: &str, found: &[f64], expected: &[f64], limit: f64) -> f64 {
    assert_eq!(found.len(), expected.len(), "{what}");
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let differences = found.iter().zip(expected).map(|(found, expected)| (found - expected).abs() / largest);
    differences.inspect(|&off| assert!(off <= limit, "{what}: off by {off:e}")).fold(0.0, f64::max)
}

fn main() -> Result<(), diffsol::DiffsolError> {
    check("the tour", &tour::tour::<Sparse>()?, &tour::tour::<Faer>()?, 1e-14);
    println!("| grid | steps, factorizations, solves | Sparsile | faer | difference | error |");
    for heat in [Heat { side: 16, axes: 2 }, Heat { side: 80, axes: 2 }, Heat { side: 16, axes: 3 }] {
        let (ours, faer) = (heat.integrate::<Sparse>(5)?, heat.integrate::<Faer>(5)?);
        let difference = check("against faer", &ours.u, &faer.u, 1e-9);
        let error = check("against the exact solution", &ours.u, &heat.exact(), 1e-5);
        let (Heat { side, axes }, counts) = (heat, ours.counts);
        assert_eq!(counts, faer.counts, "steps, factorizations and solves");
        let [ours, faer] = [ours, faer].map(|run| run.time.as_secs_f64() * 1e3);
        println!("| {side}^{axes} | {counts:?} | {ours:.1} ms | {faer:.1} ms | {difference:.0e} | {error:.0e} |");
    }
    Ok(())
}
