use super::{Device, args, source};
use crate::executor::op;
use crate::{ElementType, Result};

pub(crate) fn row_shares(device: &Device, mut op: op::RowShares<'_>) -> Result<()> {
    let (pattern, real) = (op.pattern, if op.is_double() { ElementType::F64 } else { ElementType::F32 });
    let defines = [("T", op.shares.array().element().into()), ("R", real.into()), ("W", pattern.word().into())];
    let args = args![pattern.rows(), pattern.nnz(), pattern.offsets, op.groups.is_some(), op.groups, &mut op.shares];
    device.program(source!("shares.cl"), &defines).for_each("row_shares", pattern.nnz(), args)
}
