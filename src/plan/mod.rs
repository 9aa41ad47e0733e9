//! Products, conditions and samplers that are prepared once, and reused for any values.

mod dirichlet;
mod galerkin;
mod pack;
pub(crate) mod sample;
mod spgeam;
mod spgemm;

pub use dirichlet::Dirichlet;
pub use galerkin::*;
pub use pack::Packed;
pub use spgeam::*;
pub use spgemm::*;
