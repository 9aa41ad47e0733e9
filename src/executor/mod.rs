//! Where kernels run: the [`Executor`] trait, its four implementations, and what a fifth needs.

pub mod device;
pub mod op;

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "opencl")]
mod opencl;
mod rayon;
mod reference;

mod discover;
mod dispatch;
mod memory;
mod rehearsal;
mod threads;

#[cfg(feature = "cuda")]
pub use cuda::Cuda;
pub use discover::{Listing, list};
pub use dispatch::{Backend, Exec, Executor, Reference};
pub use memory::{Array, ArrayMut, Buffer, HostDense, HostDenseMut, Strided, StridedMut};
#[cfg(feature = "opencl")]
pub use opencl::OpenCl;
pub use threads::Rayon;

pub(crate) use memory::{Layout, Memo, Recycling, reserved, zeroed};
pub(crate) use op::{Evaluator, RowOrder, Source, Trace, available_memory};
pub(crate) use rayon::dense_product::tile;
pub(crate) use rehearsal::Rehearsal;
pub(crate) use threads::host::Threads;
pub(crate) use threads::instructions::{Vectorized, Vectors, lanes, prefetch};
pub(crate) use threads::tasks::{Disjoint, share};
