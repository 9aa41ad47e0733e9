//! Other crates' types, each behind the feature of its name.
//!
//! Sparse matrices and graphs convert with `TryFrom`, which checks them. Dense arrays need no
//! conversion: they are [operands](crate::Operand) on the host. The modules hold only trait
//! implementations and an example.
//!
//! Borrowing and lending never copy. A move copies only what it must: arrays that are on a device or shared with a
//! clone, indices of another width than nalgebra's `usize`, or the other storage order.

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
