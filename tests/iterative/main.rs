//! Triangular solves, the preconditioners that stand on them, and MINRES, LSMR and null spaces.

#[path = "../common/mod.rs"]
mod common;

mod incomplete;
mod methods;
mod triangular;

use common::beside_the_reference;
use sparsile::conformance::triangles;
use sparsile::{Csr, Exec, Result, Triplets};

beside_the_reference!(triangles);

/// The five-point Laplacian of a square grid, with `diagonal` on its diagonal, or else the number of neighbours.
fn grid(exec: &Exec, side: usize, diagonal: Option<f64>) -> Result<Csr<f64>> {
    let mut entries = Triplets::new(side * side, side * side)?;
    for (row, x, y) in (0..side * side).map(|row| (row, row % side, row / side)) {
        let steps = [(x > 0, -1), (x + 1 < side, 1), (y > 0, -(side as isize)), (y + 1 < side, side as isize)];
        let others = Vec::from_iter(steps.iter().filter(|step| step.0).map(|step| row.wrapping_add_signed(step.1)));
        entries.extend(others.iter().map(|&col| (row, col, -1.0)))?;
        entries.extend([(row, row, diagonal.unwrap_or(others.len() as f64))])?;
    }
    entries.to_csr()?.to(exec)
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let far = found
        .iter()
        .zip(expected)
        .map(|(found, expected)| (found - expected).abs() <= tolerance)
        .position(|is_near| !is_near);
    assert!(far.is_none(), "element {far:?} is {:?}", far.map(|at| (found[at], expected[at])));
}
