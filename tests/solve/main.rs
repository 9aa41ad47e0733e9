//! Vector operations, assembly and solvers, on every executor.

#[path = "../common/mod.rs"]
mod common;

mod allocation;
mod assembly;
mod krylov;
mod operators;
mod vectors;
mod verdicts;

use sparsile::conformance::{solvers as solvers_conform, vectors as vectors_conform};
use sparsile::{Element, Exec, Result, Vector};

common::beside_the_reference!(vectors_conform, solvers_conform);

fn on<T: Element>(exec: &Exec, elements: &[T]) -> Result<Vector<T>> {
    Vector::from_slice(exec, elements)
}
