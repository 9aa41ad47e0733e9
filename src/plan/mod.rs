//! Work on patterns that is done once and reused for any values.

mod assembly;
mod dirichlet;
mod entry_map;
mod galerkin;
mod lookup;
mod pack;
pub(crate) mod sample;
mod spgeam;
mod spgemm;

pub use assembly::AssemblyPlan;
pub use dirichlet::Dirichlet;
pub use entry_map::EntryMap;
pub use galerkin::*;
pub use lookup::{Lookup, LookupKind};
pub use pack::Packed;
pub use spgeam::*;
pub use spgemm::*;
