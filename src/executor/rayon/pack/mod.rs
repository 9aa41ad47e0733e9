//! The packed layout: blocks of rows, each a short program over slices of eight lanes.

mod build;
mod format;
mod multiply;
mod values;

pub(crate) use build::pack;
pub(crate) use multiply::packed_spmv;
pub(crate) use values::pack_values;
