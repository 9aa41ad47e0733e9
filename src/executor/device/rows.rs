//! Between a pattern's offsets and a row id for each entry.

use super::program::{GROUP, Program};
use super::{Device, args, source};
use crate::Result;
use crate::executor::{Array, Buffer};

/// Entries for each item of `expand_rows`.
const ITEMS: usize = 8;

fn program<'a>(device: &'a Device, indices: Array<'_>) -> Program<'a> {
    device.program(source!("rows.cl"), &[("W", indices.element().unsigned().into()), ("ITEMS", ITEMS.into())])
}

/// The row of each of the `nnz` entries that `offsets` describe.
pub(super) fn row_ids(device: &Device, offsets: Array<'_>, nnz: usize) -> Result<Buffer> {
    let (program, word, tiles) = (program(device, offsets), offsets.element().unsigned(), nnz.div_ceil(GROUP * ITEMS));
    let (rows, mut ids, mut first_rows) =
        (offsets.len() - 1, device.allocate(word, nnz)?, device.allocate(word, tiles + 1)?);
    if nnz > 0 {
        program.for_each("find_tile_rows", tiles + 1, args![tiles, rows, nnz, offsets, &mut first_rows])?;
        program.launch("expand_rows", tiles, GROUP, args![nnz, offsets, &first_rows, &mut ids])?;
    }
    Ok(ids)
}

/// The offsets of `rows` rows whose entries have these ascending row ids.
pub(super) fn offsets_of(device: &Device, ids: Array<'_>, rows: usize) -> Result<Buffer> {
    let mut offsets = device.allocate(ids.element().unsigned(), rows + 1)?;
    program(device, ids).for_each("find_offsets", rows + 1, args![rows, ids.len(), ids, &mut offsets])?;
    Ok(offsets)
}
