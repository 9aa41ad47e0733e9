use super::program::{GROUP, bits_of};
use super::{Device, args, source};
use crate::executor::{Array, ArrayMut, Buffer, op};
use crate::{ElementType, Result};

/// Elements for each item, so that enough loads are in flight.
const ITEMS: usize = 4;

pub(crate) fn gather(device: &Device, op: op::Gather<'_>) -> Result<()> {
    gather_into(device, op.source, op.positions, op.conjugate, op.target)
}

pub(crate) fn gather_rows(device: &Device, mut op: op::GatherRows<'_>) -> Result<()> {
    /// The bytes of the widest load.
    const QUAD: usize = 16;
    let (source, element, len) = (op.source, op.source.element(), op.target.array().len());
    let packed = source.as_array().filter(|array| array.device_memory().is_some_and(|(_, before)| before == 0));
    if let (Some(source), 1) = (packed, source.cols()) {
        return gather_into(device, source, Some(op.ids), false, op.target);
    }
    let defines = [("T", bits_of(element).into()), ("W", op.ids.element().unsigned().into())];
    let (program, row_bytes) = (device.program(source!("gather_rows.cl"), &defines), source.cols() * element.size());
    match packed.filter(|_| row_bytes % QUAD == 0) {
        Some(source) => {
            let (len, cols) = (len * element.size() / QUAD, row_bytes / QUAD);
            program.for_each("gather_quads", len, args![len, cols, source, op.ids, &mut op.target])
        }
        None => program.for_each("gather_rows", len, args![len, source.cols(), source, op.ids, &mut op.target]),
    }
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
