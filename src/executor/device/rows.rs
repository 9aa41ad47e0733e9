//! Between a pattern's offsets and a row id for each entry.

use super::program::Program;
use super::{Device, args, source};
use crate::Result;
use crate::executor::{Array, Buffer};

fn program<'a>(device: &'a Device, indices: Array<'_>) -> Program<'a> {
    device.program(source!("rows.cl"), &[("W", indices.element().unsigned().into())])
}

/// The row of the first entry of each tile of `size`, and last that of the last entry, which must exist.
pub(super) fn tile_rows(device: &Device, offsets: Array<'_>, nnz: usize, size: usize) -> Result<Buffer> {
    let tiles = nnz.div_ceil(size);
    let mut rows = device.allocate(offsets.element().unsigned(), tiles + 1)?;
    let args = args![tiles, size, offsets.len() - 1, nnz, offsets, &mut rows];
    program(device, offsets).for_each("find_tile_rows", tiles + 1, args).map(|()| rows)
}

/// The offsets of `rows` rows whose entries have these ascending row ids.
pub(super) fn offsets_of(device: &Device, ids: Array<'_>, rows: usize) -> Result<Buffer> {
    let mut offsets = device.allocate(ids.element().unsigned(), rows + 1)?;
    program(device, ids).for_each("find_offsets", rows + 1, args![rows, ids.len(), ids, &mut offsets])?;
    Ok(offsets)
}
