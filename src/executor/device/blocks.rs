//! Block CSR: conversions both ways, and the product with a vector.

use super::product::{Update, update_args, with_compact};
use super::program::{Program, TEAM};
use super::{Device, args, source};
use crate::executor::op::{self, BlocksRef, MovedPattern, NewPattern};
use crate::{ElementType, Result};

fn program(device: &Device, word: ElementType) -> Program<'_> {
    device.program(source!("blocks.cl"), &[("W", word.into())])
}

pub(crate) fn to_blocks(device: &Device, op: op::CsrToBlocks<'_>) -> Result<MovedPattern> {
    let (pattern, size, word, nnz) = (op.pattern, op.size, op.pattern.word(), op.pattern.nnz());
    let (program, rows) = (program(device, word), device.steps().row_ids(pattern.offsets, nnz)?);
    let (mut block_rows, mut block_columns) = (device.allocate(word, nnz)?, device.allocate(word, nnz)?);
    program.for_each(
        "name_blocks",
        nnz,
        args![nnz, size, &rows, pattern.columns, &mut block_rows, &mut block_columns],
    )?;
    let shape = (pattern.rows() / size, pattern.cols / size);
    let blocks = super::compress::compressed(device, shape, block_rows.array(), block_columns.array())?.structure;
    let count = blocks.columns.len() as u64;
    let elements = op.capacity.ensure(count.saturating_mul(size as u64).saturating_mul(size as u64))?;
    let mut positions = if word == ElementType::U32 {
        device.filled(elements, u32::MAX)?
    } else {
        device.filled(elements, u64::MAX)?
    };
    let args = args![nnz, size, &rows, pattern.columns, &blocks.offsets, &blocks.columns, &mut positions];
    program.for_each("place_in_blocks", nnz, args)?;
    Ok(MovedPattern::new(blocks, positions))
}

pub(crate) fn from_blocks(device: &Device, op: op::BlocksToCsr<'_>) -> Result<MovedPattern> {
    let (BlocksRef { pattern, size }, word) = (op.blocks, op.blocks.pattern.word());
    let (program, rows, nnz) = (program(device, word), pattern.rows() * size, pattern.nnz() * size * size);
    let mut offsets = device.allocate(word, rows + 1)?;
    program.for_each("expand_offsets", rows + 1, args![rows, size, pattern.offsets, &mut offsets])?;
    let (mut columns, mut positions) = (device.allocate(word, nnz)?, device.steps().row_ids(offsets.array(), nnz)?);
    let args = args![nnz, size, pattern.offsets, pattern.columns, &offsets, &mut columns, &mut positions];
    program.for_each("expand_blocks", nnz, args)?;
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

pub(crate) fn block_spmv(device: &Device, op: op::BlockSpmv<'_>) -> Result<()> {
    let (BlocksRef { pattern, size }, mut update) = (op.blocks, Update::new(&op.product, op.y));
    with_compact(device, op.product.x, op.product.x.as_array().is_some(), |x| {
        let (rows, types) = (pattern.rows() * size, [op.values.element(), x.element(), pattern.word()]);
        let program = update.program(device, source!("product.cl", "block_spmv.cl"), types, &[("SIZE", size.into())]);
        let args = update_args![update, x, rows, pattern.offsets, pattern.columns, op.values];
        program.for_teams("multiply_blocks", rows.div_ceil(TEAM), args)
    })
}
