//! The zip of NumPy arrays that `scipy.sparse.save_npz` writes.

mod archive;
#[cfg(feature = "mpi")]
mod batches;
mod read;
mod write;

pub(super) use read::Source;
pub(super) use write::write;
