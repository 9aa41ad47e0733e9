//! The Matrix Market exchange format.

mod banner;
mod read;
mod write;

pub(super) use read::Source;
#[cfg(feature = "mpi")]
pub(super) use write::write_banner;
pub(super) use write::{LONGEST_ENTRY, write_array, write_coordinate, write_lines};
