use super::{Device, args, source};
use crate::Result;
use crate::executor::op::{self, MAX_INVERTED_BLOCK};

pub(crate) fn block_inverse(device: &Device, mut op: op::BlockInverse<'_>) -> Result<()> {
    let (pattern, element) = (op.pattern, op.values.element());
    let defines = [
        ("T", element.into()),
        ("R", element.real().into()),
        ("W", pattern.word().into()),
        // Most blocks are single entries, and those compile much sooner.
        ("MAX_SIZE", if op.size == 1 { 1 } else { MAX_INVERTED_BLOCK }.into()),
    ];
    let (rows, size, offsets, columns) = (pattern.rows(), op.size, pattern.offsets, pattern.columns);
    let args =
        args![rows, size as u32, offsets, columns, op.values, &mut op.offsets, &mut op.columns, &mut op.inverses];
    let program = device.program(source!("float.cl", "block_inverse.cl"), &defines);
    program.for_each("block_inverse", rows.div_ceil(size).max(1), args)
}
