//! The packed layout: slices of 32 lanes, stored step by step so that a team's loads coalesce.
//!
//! A slice is 32 short rows, or one piece of a longer row with a run for each lane. `slices.cl` has
//! the encodings.

mod hot;
mod layout;

use super::gather::gathered;
use super::product::long_rows::LongRows;
use super::product::{Update, resident_groups, update_args, with_compact};
use super::program::{TEAM, bits_of};
use super::{Device, args, source};
use crate::Result;
use crate::executor::op::{self, PackedLayout, RUN};
use layout::Slices;

pub(crate) fn pack(device: &Device, op: op::Pack<'_>) -> Result<PackedLayout> {
    LongRows::of(device, op.pattern)?;
    let slices = Slices::new(device, op.pattern, op.element)?;
    let slots = slices.slots;
    Ok(PackedLayout::new(slices, slots))
}

pub(crate) fn pack_values(device: &Device, mut op: op::PackValues<'_>) -> Result<()> {
    let (slices, pattern) = (op.layout.get::<Slices>()?, op.pattern);
    let defines = [
        ("A", bits_of(op.values.element()).into()),
        ("W", pattern.word().into()),
        ("WIDE", slices.wide.into()),
        ("RUN", RUN.into()),
    ];
    let args = args![
        slices.count,
        slices.pieces_len,
        &slices.headers,
        &slices.lanes,
        &slices.pieces,
        pattern.offsets,
        op.values,
        &mut op.packed
    ];
    device.program(source!("slices.cl", "pack_values.cl"), &defines).for_teams("pack_values", slices.count, args)
}

pub(crate) fn packed_spmv(device: &Device, op: op::PackedSpmv<'_>) -> Result<()> {
    let (slices, pattern, mut update) = (op.layout.get::<Slices>()?, op.pattern, Update::new(&op.product, op.y));
    let long_rows = LongRows::of(device, pattern)?;
    let mut partials = long_rows.partials(device, pattern, &update)?;
    with_compact(device, op.product.x, op.product.x.as_array().is_some(), |x| {
        let hot_x = slices.hot.as_ref().map(|hot| gathered(device, x.span(), hot.columns.array())).transpose()?;
        let settings = [
            ("WIDE", slices.wide.into()),
            ("HAS_HOT", hot_x.is_some().into()),
            ("AHEAD", 4.into()),
            ("RESIDENT_GROUPS", resident_groups(&update).into()),
        ];
        let types = [op.packed.element(), x.element(), pattern.word()];
        let program = update.program(device, source!("product.cl", "slices.cl", "packed_spmv.cl"), types, &settings);

        let piece_groups = slices.pieces_len.div_ceil(device.teams());
        let groups = piece_groups + (slices.count - slices.pieces_len) / device.teams();
        // Pieces are slow, so the last starts a little before the end.
        let piece_share = ((piece_groups as u64) << 32).div_ceil((groups - groups / 16).max(piece_groups + 1) as u64);
        let hot_len = hot_x.as_ref().map_or(0, |hot| hot.len());
        let args = update_args![
            update,
            x,
            hot_x.as_ref(),
            hot_len as u32,
            slices.pieces_len as u32,
            piece_groups as u32,
            piece_share as u32,
            &slices.headers,
            &slices.lanes,
            &slices.pieces,
            pattern.offsets,
            &slices.lists,
            op.packed,
            partials.as_mut()
        ];
        program.launch("multiply_slices", groups, device.teams() * TEAM, args)
    })?;
    long_rows.finish(device, pattern, partials, &mut update)
}
