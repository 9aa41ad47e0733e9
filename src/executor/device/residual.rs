use super::{Device, args, source};
use crate::executor::op;
use crate::{ElementType, Result};

pub(crate) fn residual(device: &Device, mut op: op::Residual<'_>) -> Result<()> {
    let (pattern, rows, [matrix, vectors]) = (op.pattern, op.r.array().len(), [op.values, op.x].map(|of| of.element()));
    let real = if op::Residual::is_double(matrix, vectors) { ElementType::F64 } else { ElementType::F32 };
    let defines = [("A", matrix.into()), ("T", vectors.into()), ("R", real.into()), ("W", pattern.word().into())];
    let (offsets, columns) = (pattern.offsets, pattern.columns);
    let args = args![rows, op.size as u32, offsets, columns, op.values, op.conjugate, op.x, &mut op.r, &mut op.scales];
    device.program(source!("residual.cl"), &defines).for_each("residual", rows, args)
}
