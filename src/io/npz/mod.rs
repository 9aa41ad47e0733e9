//! The zip of NumPy arrays that `scipy.sparse.save_npz` writes.

mod archive;
mod read;
mod write;

pub(super) use read::Source;
pub(super) use write::write;
