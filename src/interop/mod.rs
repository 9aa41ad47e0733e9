//! Other crates' types, each behind the feature of its name.
//!
//! Sparse matrices and graphs convert with `TryFrom`, which checks them. Dense arrays need no
//! conversion: they are [operands](crate::Operand) on the host. The modules hold only trait
//! implementations and an example.

#[cfg(feature = "faer")]
pub mod faer;
#[cfg(feature = "nalgebra")]
pub mod nalgebra;
#[cfg(feature = "nalgebra-sparse")]
pub mod nalgebra_sparse;
#[cfg(feature = "ndarray")]
pub mod ndarray;
#[cfg(feature = "petgraph")]
pub mod petgraph;
#[cfg(feature = "serde")]
pub mod serde;
#[cfg(feature = "sprs")]
pub mod sprs;

#[cfg(any(feature = "faer", feature = "nalgebra", feature = "ndarray"))]
mod dense;
