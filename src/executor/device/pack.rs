//! The packed layouts, and the choice between them.

mod hot;
mod slices;

use super::Device;
use super::product::long_rows::LongRows;
use super::product::{Update, with_compact};
use super::spmv::{Columns, by_tiles, tiles_for};
use crate::Result;
use crate::executor::op::{self, PackedLayout, PatternRef};
use crate::executor::{Array, ArrayMut};
use hot::HotColumns;
use slices::Slices;

enum Layout {
    Sliced(Box<Slices>),
    /// Small matrices and scattered columns gain nothing from slices, so the entries keep their order.
    Scattered(Option<HotColumns>),
}

pub(crate) fn pack(device: &Device, op: op::Pack<'_>) -> Result<PackedLayout> {
    LongRows::of(device, op.pattern)?;
    if !device.is_small(op.pattern.nnz())
        && let Some(slices) = Slices::new(device, op.pattern)?
    {
        let slots = slices.slots;
        return Ok(PackedLayout::new(Layout::Sliced(slices.into()), slots));
    }
    tiles_for::<1>(device, op.pattern, op.element)?;
    Ok(PackedLayout::new(Layout::Scattered(HotColumns::find(device, op.pattern)?), op.pattern.nnz()))
}

pub(crate) fn pack_values(device: &Device, op: op::PackValues<'_>) -> Result<()> {
    move_values(device, "pack_values", (op.pattern, op.layout), op.values, op.packed)
}

pub(crate) fn unpack_values(device: &Device, op: op::UnpackValues<'_>) -> Result<()> {
    move_values(device, "unpack_values", (op.pattern, op.layout), op.packed, op.values)
}

fn move_values(
    device: &Device,
    kernel: &'static str,
    (pattern, layout): (PatternRef<'_>, &PackedLayout),
    source: Array<'_>,
    mut target: ArrayMut<'_>,
) -> Result<()> {
    match layout.get()? {
        Layout::Sliced(slices) => slices.move_values(device, kernel, pattern, source, target),
        Layout::Scattered(_) => target.copy_from(source),
    }
}

pub(crate) fn packed_spmv(device: &Device, op: op::PackedSpmv<'_>) -> Result<()> {
    let (layout, pattern, mut update) = (op.layout.get()?, op.pattern, Update::new(&op.product, op.y));
    with_compact(device, op.product.x, op.product.x.as_array().is_some(), |x| {
        let hot = match layout {
            Layout::Sliced(slices) => return slices.multiply(device, pattern, op.packed, x, &mut update),
            Layout::Scattered(hot) => hot.as_ref(),
        };
        let tiles = tiles_for::<1>(device, pattern, update.alpha.element())?;
        let Some(hot) = hot else {
            return by_tiles(device, pattern, (Columns::Plain, op.packed), x, &mut update, tiles);
        };
        let (moved, columns) =
            (device.steps().gathered(x.span(), hot.order.array())?, Columns::ByUse(hot.places.array()));
        by_tiles(device, pattern, (columns, op.packed), moved.array().into(), &mut update, tiles)
    })
}
