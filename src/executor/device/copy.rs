use super::program::{Program, bits_of};
use super::{Device, args, source};
use crate::executor::op::{self, Constant};
use crate::executor::{Strided, StridedMut};
use crate::{ElementType, Result};

/// The side of the square that a group transposes through local memory.
const SQUARE: usize = 32;

fn program(device: &Device, element: ElementType) -> Program<'_> {
    device.program(source!("copy.cl"), &[("T", bits_of(element).into()), ("SQUARE", SQUARE.into())])
}

/// Whether neighbours in memory lie along a column.
fn runs_down(dense: Strided<'_>) -> bool {
    dense.cols() > 1 && dense.rows() > 1 && dense.strides().0 < dense.strides().1
}

pub(crate) fn copy(device: &Device, op: op::CopyDense<'_>) -> Result<()> {
    copy_dense(device, op.source, op.target)
}

pub(super) fn copy_dense(device: &Device, source: Strided<'_>, mut target: StridedMut<'_>) -> Result<()> {
    if runs_down(target.strided()) {
        return copy_dense(device, source.transposed(), target.transposed());
    }
    let (rows, cols, program) = (source.rows(), source.cols(), program(device, source.element()));
    if source.element().size() == 0 {
        return Ok(());
    }
    if runs_down(source) && rows.min(cols) >= SQUARE / 2 {
        let squares = rows.div_ceil(SQUARE) * cols.div_ceil(SQUARE);
        return program.launch("copy_across", squares, super::program::GROUP, args![rows, cols, source, &mut target]);
    }
    program.for_each("copy_along", rows * cols, args![rows, cols, source, &mut target])
}

pub(crate) fn fill(device: &Device, mut op: op::Fill<'_>) -> Result<()> {
    fill_with(device, op.value, &mut op.target)
}

pub(super) fn fill_with(device: &Device, value: Constant, target: &mut StridedMut<'_>) -> Result<()> {
    if runs_down(target.strided()) {
        return fill_with(device, value, &mut target.reborrow().transposed());
    }
    let (rows, cols) = (target.strided().rows(), target.strided().cols());
    let count = if value.element().size() == 0 { 0 } else { rows * cols };
    program(device, value.element()).for_each("fill", count, args![rows, cols, value, target])
}
