//! Where kernels run: the [`Executor`] trait, its four implementations, and what a fifth needs.

pub mod device;
pub mod op;

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "opencl")]
mod opencl;
mod rayon;
mod reference;

mod array;
mod arrays;
mod buffer;
mod discover;
mod exec;
#[cfg(any(feature = "faer", feature = "nalgebra", feature = "ndarray"))]
mod foreign;
mod host;
mod memo;
mod strided;
mod trace;

pub use self::rayon::Rayon;
pub use array::{Array, ArrayMut};
pub use buffer::Buffer;
#[cfg(feature = "cuda")]
pub use cuda::Cuda;
pub use discover::{Listing, list};
pub use exec::Exec;
pub use op::Executor;
#[cfg(feature = "opencl")]
pub use opencl::OpenCl;
pub use reference::Reference;
pub use strided::{HostDense, HostDenseMut, Strided, StridedMut};

pub(crate) use arrays::RowOrder;
pub(crate) use host::{reserved, zeroed};
pub(crate) use memo::Memo;
pub(crate) use strided::Layout;
pub(crate) use trace::{Source, Trace};

/// The built-in kernels and memory that an executor stands on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Backend<'a> {
    /// Plain serial loops on host memory.
    Reference,
    /// Tuned, parallel kernels on host memory.
    Rayon(&'a Rayon),
    /// Kernels compiled at run time, on a device's memory.
    Device(&'a device::Device),
}
