use super::program::bits_of;
use super::{Device, args, source};
use crate::Result;
use crate::executor::op;
use crate::executor::{Strided, StridedMut};

/// The side of the square that a group transposes through local memory.
const SQUARE: usize = 32;

pub(crate) fn copy(device: &Device, op: op::CopyDense<'_>) -> Result<()> {
    copy_dense(device, op.source, op.target)
}

pub(super) fn copy_dense(device: &Device, source: Strided<'_>, mut target: StridedMut<'_>) -> Result<()> {
    if target.strided().runs_down() {
        return copy_dense(device, source.transposed(), target.transposed());
    }
    let defines = [("T", bits_of(source.element()).into()), ("SQUARE", SQUARE.into())];
    let (rows, cols, program) = (source.rows(), source.cols(), device.program(source!("copy.cl"), &defines));
    if source.element().size() == 0 {
        return Ok(());
    }
    if source.runs_down() && rows.min(cols) >= SQUARE / 2 {
        let squares = rows.div_ceil(SQUARE) * cols.div_ceil(SQUARE);
        return program.launch("copy_across", squares, super::program::GROUP, args![rows, cols, source, &mut target]);
    }
    program.for_each("copy_along", rows * cols, args![rows, cols, source, &mut target])
}
