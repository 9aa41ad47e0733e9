//! Sparse with dense operands, and working inside a caller's pipeline.

#[path = "../common/mod.rs"]
mod common;
mod pipeline;
mod products;
mod updates;

use sparsile::conformance::{sddmm, spmm};
use sparsile::{Dense, Exec, Result, Scalar};

common::beside_the_reference!(spmm, sddmm);

/// The dense matrix with these rows.
fn matrix<T: Scalar, const N: usize>(exec: &Exec, rows: &[[T; N]]) -> Result<Dense<T>> {
    Dense::from_rows(rows.len(), N, rows.concat())?.to(exec)
}
