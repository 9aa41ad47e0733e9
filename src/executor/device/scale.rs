//! Arithmetic on each value alone.

use super::check::FirstFault;
use super::rows::row_ids;
use super::{Device, args, source};
use crate::executor::op::{self, Constant, Factor};
use crate::{ElementType, Result};

pub(crate) fn scale(device: &Device, mut op: op::Scale<'_>) -> Result<()> {
    let (pattern, element) = (op.pattern, op.values.array().element());
    let (nnz, zero) = (pattern.nnz(), Constant::zero(element.compute()));
    let ids = (op.rows.is_some() || op.shift.is_some()).then(|| row_ids(device, pattern.offsets, nnz)).transpose()?;
    let factor = if let Factor::Other(factor) = op.factor { Some(factor) } else { None };
    let defines = [("T", element.into()), ("C", element.compute().into()), ("W", pattern.word().into())];
    #[rustfmt::skip]
    let args = args![
        nnz, ids.as_ref(), pattern.columns, op.rows.is_some(), op.rows, op.columns.is_some(), op.columns,
        op.factor == Factor::Zero, factor.is_some(), factor.unwrap_or(zero), op.shift.is_some(), op.shift.unwrap_or(zero),
        &mut op.values
    ];
    device.program(source!("scale.cl"), &defines).for_each("scale", nnz, args)
}

pub(crate) fn reciprocal(device: &Device, mut op: op::Reciprocal<'_>) -> Result<Option<usize>> {
    let (element, len, mut fault) = (op.source.element(), op.source.len(), FirstFault::new(device)?);
    let real = if matches!(element, ElementType::F64 | ElementType::C64) { ElementType::F64 } else { ElementType::F32 };
    let program = device.program(source!("reciprocal.cl"), &[("T", element.into()), ("R", real.into())]);
    program.for_each("reciprocal", len, args![len, op.source, &mut op.target, &mut fault.0])?;
    fault.position()
}
