//! The packed layout: slices of 32 lanes, stored step by step so that a team's loads coalesce.
//!
//! A slice is 32 short rows, or one piece of a longer row with a run for each lane. `slices.cl` has
//! the encodings.

mod hot;
mod layout;

use super::product::long_rows::LongRows;
use super::product::{Update, update_args, with_compact};
use super::program::{TEAM, bits_of};
use super::spmv::{Columns, by_tiles, tiles_for};
use super::{Device, args, source};
use crate::executor::op::{self, PackedLayout, PatternRef, RUN};
use crate::executor::{Array, ArrayMut, Strided};
use crate::{ElementType, Result};
use hot::HotColumns;
use layout::Slices;

/// The most slices that one team takes in turn.
const TURNS: usize = 4;

enum Layout {
    Sliced(Box<Slices>),
    /// Small matrices, scattered columns and very uneven rows gain nothing from slices, so the entries
    /// keep their order.
    Scattered(Option<HotColumns>),
}

pub(crate) fn pack(device: &Device, op: op::Pack<'_>) -> Result<PackedLayout> {
    LongRows::of(device, op.pattern)?;
    if !device.is_small(op.pattern.nnz())
        && let Some(slices) = Slices::new(device, op.pattern, op.element)?
    {
        let slots = slices.slots;
        return Ok(PackedLayout::new(Layout::Sliced(slices.into()), slots));
    }
    tiles_for::<true>(device, op.pattern, op.element)?;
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
    let Layout::Sliced(slices) = layout.get()? else {
        return target.copy_from(source);
    };
    let Slices { count, pieces_len, headers, lanes, pieces, .. } = &**slices;
    let defines = [("A", bits_of(source.element()).into()), ("W", pattern.word().into()), ("RUN", RUN.into())];
    let args = args![*count, *pieces_len, headers, lanes, pieces, pattern.offsets, source, &mut target];
    device.program(source!("slices.cl", "pack_values.cl"), &defines).for_teams(kernel, *count, args)
}

pub(crate) fn packed_spmv(device: &Device, op: op::PackedSpmv<'_>) -> Result<()> {
    let (layout, pattern, mut update) = (op.layout.get()?, op.pattern, Update::new(&op.product, op.y));
    with_compact(device, op.product.x, op.product.x.as_array().is_some(), |x| {
        let hot = match layout {
            Layout::Sliced(slices) => return by_slices(device, pattern, slices, op.packed, x, &mut update),
            Layout::Scattered(hot) => hot.as_ref(),
        };
        let tiles = tiles_for::<true>(device, pattern, update.alpha.element())?;
        let Some(hot) = hot else {
            return by_tiles(device, pattern, (Columns::Plain, op.packed), x, &mut update, tiles);
        };
        let (moved, columns) =
            (device.steps().gathered(x.span(), hot.order.array())?, Columns::ByUse(hot.places.array()));
        by_tiles(device, pattern, (columns, op.packed), moved.array().into(), &mut update, tiles)
    })
}

fn by_slices(
    device: &Device,
    pattern: PatternRef<'_>,
    slices: &Slices,
    values: Array<'_>,
    x: Strided<'_>,
    update: &mut Update<'_>,
) -> Result<()> {
    let long_rows = LongRows::of(device, pattern)?;
    let mut partials = long_rows.partials(device, pattern, update)?;
    // The most groups that leave each item the registers for its loads.
    let resident = match update.alpha.element() {
        ElementType::C64 => 2,
        ElementType::C32 => 4,
        sum => (if sum.size() == 8 { 5 } else { 6 }) - usize::from(pattern.word().size() == 8),
    };
    let settings = [("MOST_TURNS", TURNS.into()), ("RESIDENT_GROUPS", resident.into())];
    let types = [values.element(), x.element(), pattern.word()];
    let program = update.program(device, source!("product.cl", "slices.cl", "packed_spmv.cl"), types, &settings);

    let Slices { count, pieces_len, headers, lanes, pieces, lists, .. } = slices;
    let (piece_groups, batches) = (pieces_len.div_ceil(device.teams()), (count - pieces_len) / device.teams());
    // A small matrix needs all the groups that it can have.
    let turns = (batches / (device.properties().compute_units * 32)).clamp(1, TURNS);
    let groups = piece_groups + batches.div_ceil(turns);
    // Pieces are slow, so the last starts a little before the end.
    let piece_share = ((piece_groups as u64) << 32).div_ceil((groups - groups / 16).max(piece_groups + 1) as u64);
    let [pieces_len, piece_groups, batches, turns] =
        [*pieces_len, piece_groups, batches, turns].map(|count| count as u32);
    let args = update_args![
        update,
        x,
        pieces_len,
        piece_groups,
        piece_share as u32,
        batches,
        turns,
        headers,
        lanes,
        pieces,
        pattern.offsets,
        lists,
        values,
        partials.as_mut()
    ];
    program.launch("multiply_slices", groups, device.teams() * TEAM, args)?;
    long_rows.finish(device, pattern, partials, update)
}
