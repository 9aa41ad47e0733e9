//! The packed layout: blocks of rows, each a short program that sums them. See `format`.

mod build;
mod format;
mod multiply;
mod scratch;
mod slices;
mod steps;
mod sweeps;
mod values;

pub(crate) use build::pack;
pub(crate) use multiply::packed_spmv;
pub(crate) use values::{pack_values, unpack_values};
