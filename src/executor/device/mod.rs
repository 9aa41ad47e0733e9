//! What CUDA and OpenCL share: the code that compiles and launches the kernels.
//!
//! To run on another GPU API, implement [`Driver`] and wrap it in a [`Device`], which is an
//! [`Executor`](super::Executor).

pub(super) mod block_inverse;
pub(super) mod blocks;
pub(super) mod compact;
pub(super) mod compress;
pub(super) mod convert;
pub(super) mod copy;
pub(super) mod dense_product;
pub(super) mod dijkstra;
pub(super) mod gather;
pub(super) mod lookup;
pub(super) mod map;
pub(super) mod pack;
pub(super) mod residual;
pub(super) mod row_max;
pub(super) mod sample;
pub(super) mod scatter;
pub(super) mod sddmm;
pub(super) mod select;
pub(super) mod sort;
pub(super) mod spgeam;
pub(super) mod spgemm;
pub(super) mod spmm;
pub(super) mod spmv;
pub(super) mod transpose;
pub(super) mod triangular;
pub(super) mod walk;

#[cfg(any(feature = "cuda", feature = "opencl"))]
pub(super) mod disk_cache;

mod launch;
mod product;
mod program;
mod rows;
mod scan;

pub use super::memory::{Argument, Device, Dialect, Driver, Handle, HostMemory, Marker, Properties};

pub(crate) use super::memory::{Allocation, Transfer, lock};

use launch::args;
use program::source;
