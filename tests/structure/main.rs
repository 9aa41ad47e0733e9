//! Structural operations and compressed columns, on every executor.

#[path = "../common/mod.rs"]
mod common;

mod compose;
mod convert;
mod csc;
mod lookup;
mod model;
mod plans;
mod scale;
mod select;

use sparsile::conformance::{structure, structure_types};

common::beside_the_reference!(structure, structure_types);
