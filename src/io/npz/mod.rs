//! The zip of NumPy arrays that `scipy.sparse.save_npz` writes, and such an array alone.

mod archive;
#[cfg(feature = "mpi")]
mod batches;
mod npy;
mod read;
mod write;

pub(super) use npy::Npy;
pub(super) use read::Source;
pub(super) use write::write;
