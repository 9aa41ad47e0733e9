use super::program::{GROUP, bits_of};
use super::{Device, args, source};
use crate::executor::{Array, ArrayMut, Buffer, op};
use crate::{ElementType, Result};

/// Elements for each item, so that enough loads are in flight.
const ITEMS: usize = 4;

pub(crate) fn gather(device: &Device, op: op::Gather<'_>) -> Result<()> {
    gather_into(device, op.source, op.positions, op.conjugate, op.target)
}

/// `source[positions[i]]` for each `i`, of values or indices.
pub(super) fn gathered(device: &Device, source: Array<'_>, positions: Array<'_>) -> Result<Buffer> {
    let mut target = device.allocate(source.element(), positions.len())?;
    gather_into(device, source, Some(positions), false, target.array_mut())?;
    Ok(target)
}

fn gather_into(
    device: &Device,
    source: Array<'_>,
    positions: Option<Array<'_>>,
    conjugate: bool,
    mut target: ArrayMut<'_>,
) -> Result<()> {
    let element = if conjugate { source.element() } else { bits_of(source.element()) };
    let word = positions.map_or(ElementType::U32, |positions| positions.element().unsigned());
    let defines =
        [("T", element.into()), ("W", word.into()), ("CONJUGATES", conjugate.into()), ("ITEMS", ITEMS.into())];
    let len = target.array().len();
    let args = args![len, source, positions.is_some(), positions, &mut target];
    device.program(source!("gather.cl"), &defines).launch("gather", len.div_ceil(GROUP * ITEMS), GROUP, args)
}
