use super::check::FirstFault;
use super::{Device, args, source};
use crate::executor::op;
use crate::{ElementType, Result};

pub(crate) fn cast(device: &Device, mut op: op::Cast<'_>) -> Result<Option<usize>> {
    let (from, to, len) = (op.source.element(), op.target.array().element(), op.source.len());
    let is_integer =
        |element| matches!(element, ElementType::Unit | ElementType::Bool | ElementType::I32 | ElementType::I64);
    let defines = [
        ("T", from.into()),
        ("U", to.into()),
        ("FROM_INTEGER", is_integer(from).into()),
        ("TO_INTEGER", is_integer(to).into()),
    ];
    let mut fault = FirstFault::new(device)?;
    device.program(source!("cast.cl"), &defines).for_each(
        "cast",
        len,
        args![len, op.source, &mut op.target, &mut fault.0],
    )?;
    fault.position()
}

pub(crate) fn cast_indices(device: &Device, mut op: op::CastIndices<'_>) -> Result<()> {
    let defines = [("V", op.source.element().unsigned().into()), ("W", op.target.array().element().unsigned().into())];
    let len = op.source.len();
    device.program(source!("cast_indices.cl"), &defines).for_each(
        "cast_indices",
        len,
        args![len, op.source, op.base, &mut op.target],
    )
}
