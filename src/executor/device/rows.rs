//! Between a pattern's offsets and a row id for each entry.

use super::program::{GROUP, Program};
use super::{Device, args, source};
use crate::executor::{Array, ArrayMut, Buffer, op};
use crate::{ElementType, Result};

/// Entries for each item of `expand_rows`.
const ITEMS: usize = 8;

fn program<'a>(device: &'a Device, indices: Array<'_>) -> Program<'a> {
    device.program(source!("rows.cl"), &[("W", indices.element().unsigned().into()), ("ITEMS", ITEMS.into())])
}

/// The row of each of the `nnz` entries that `offsets` describe.
pub(super) fn row_ids(device: &Device, offsets: Array<'_>, nnz: usize) -> Result<Buffer> {
    let mut ids = device.allocate(offsets.element().unsigned(), nnz)?;
    write_row_ids(device, offsets, ids.array_mut()).map(|()| ids)
}

fn write_row_ids(device: &Device, offsets: Array<'_>, mut ids: ArrayMut<'_>) -> Result<()> {
    let nnz = ids.array().len();
    if nnz == 0 {
        return Ok(());
    }
    let first_rows = tile_rows(device, offsets, nnz, GROUP * ITEMS)?;
    program(device, offsets).launch(
        "expand_rows",
        first_rows.len() - 1,
        GROUP,
        args![nnz, offsets, &first_rows, &mut ids],
    )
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

pub(crate) fn sequence(device: &Device, mut op: op::Sequence<'_>) -> Result<()> {
    let (program, len) = (program(device, op.target.array()), op.target.array().len());
    program.for_each("count_up", len, args![len, &mut op.target])
}

pub(crate) fn expand_rows(device: &Device, op: op::RowIds<'_>) -> Result<()> {
    write_row_ids(device, op.offsets, op.target)
}

pub(crate) fn subtract_ids(device: &Device, mut op: op::SubtractIds<'_>) -> Result<()> {
    let (len, as_flags) = (op.left.len(), op.target.array().element() == ElementType::Bool);
    program(device, op.left).for_each("subtract_ids", len, args![len, op.left, op.right, as_flags, &mut op.target])
}
