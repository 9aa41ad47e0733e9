//! A CSR matrix times a vector, in place or with a table of the most used inputs.
//!
//! `Classical` needs no analysis. The other strategies cut the entries into tiles, and a long row's pieces are added
//! by a second kernel or, in a small matrix, by the last group to arrive.

use super::launch::{Arg, joined};
use super::product::long_rows::LongRows;
use super::product::tiles::Tiles;
use super::product::{PIECE, Update, update_args, with_compact};
use super::program::{GROUP, TEAM};
use super::{Device, args, source};
use crate::executor::memory::ARRIVALS;
use crate::executor::op::{self, PatternRef, RUN};
use crate::executor::{Array, Strided};
use crate::{ElementType, Result, Strategy};

const TILE: usize = 2048;
/// For sums that are too wide for local memory to hold a whole tile of them.
const SMALL_TILE: usize = 1280;
/// In a tile, one item sums a row of up to this many entries.
const NARROW_ROW: usize = 96;
/// One item adds up this many pieces sooner than a second kernel starts.
const FEW_PIECES: usize = 64;
/// With the partitions' scratch space. Local memory comes out of the cache, whose rest must hold the reads under way.
const TABLE_BYTES: usize = 163 << 10;
/// The tiles that a group with a table works on at once. Each has its own barrier, which takes warps.
const PARTITIONS: usize = 4;

pub(crate) fn spmv(device: &Device, op: op::Spmv<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let (pattern, values, mut update) = (op.pattern, op.values, Update::new(&op.product, op.y));
    // Sums of rows repeat one input, and then tiles need not read the columns.
    let repeats = op.product.x.strides().0 == 0 && op.strategy != Strategy::Classical;
    with_compact(device, op.product.x, repeats || op.product.x.as_array().is_some(), |x| {
        let sum = update.alpha.element();
        let tiles = match op.strategy {
            Strategy::Classical => return by_rows(device, pattern, values, x, &mut update),
            Strategy::LoadBalance => tiles_for::<0>(device, pattern, sum)?,
            _ => tiles_for::<1>(device, pattern, sum)?,
        };
        by_tiles(device, pattern, (Columns::Plain, values), x, &mut update, tiles)
    })
}

/// The largest tiles whose terms, of the type `sum`, fit local memory.
pub(super) fn tiles_for<'a, const ROW_WORK: usize>(
    device: &Device,
    pattern: PatternRef<'a>,
    sum: ElementType,
) -> Result<&'a Tiles> {
    match scratch_bytes(TILE, sum.size()) <= device.static_local_memory() {
        true => Tiles::of::<ROW_WORK, TILE>(device, pattern),
        false => Tiles::of::<ROW_WORK, SMALL_TILE>(device, pattern),
    }
}

/// A few lanes share each short row, and a whole team each long one.
fn by_rows(
    device: &Device,
    pattern: PatternRef<'_>,
    values: Array<'_>,
    x: Strided<'_>,
    update: &mut Update<'_>,
) -> Result<()> {
    let rows = pattern.rows();
    let lanes = (pattern.nnz() / rows.max(1) / 6).checked_ilog2().map_or(1, |bits| 1usize << bits).min(8);
    let types = [values.element(), x.element(), pattern.word()];
    let program = update.program(device, source!("product.cl", "spmv_rows.cl"), types, &[]);
    let args = update_args![update, x, rows, lanes.ilog2(), pattern.offsets, pattern.columns, values];
    program.for_teams("multiply_rows", rows.div_ceil(TEAM / lanes), args)
}

/// The numbers that a product finds its inputs by.
pub(super) enum Columns<'a> {
    Plain,
    /// Places in an `x` that has the most used elements first.
    ByUse(Array<'a>),
}

pub(super) fn by_tiles(
    device: &Device,
    pattern: PatternRef<'_>,
    (columns, values): (Columns<'_>, Array<'_>),
    x: Strided<'_>,
    update: &mut Update<'_>,
    tiles: &Tiles,
) -> Result<()> {
    let long_rows = LongRows::of(device, pattern)?;
    let mut partials = long_rows.partials(device, pattern, update)?;
    // Only devices with warps promise that one group can see another's writes.
    let finishes = partials.is_some()
        && device.has_warps()
        && pattern.nnz() <= ARRIVALS * PIECE
        && long_rows.longest <= FEW_PIECES * PIECE;
    let arrivals = Arg::Private(if finishes { device.0.pool.arrivals()? } else { 0 });
    let (sum_size, has_wide) = (update.alpha.element().size(), long_rows.longest > NARROW_ROW);
    let (columns, table) = match columns {
        Columns::Plain => (pattern.columns, None),
        Columns::ByUse(places) => (places, table_len(device, x, sum_size)),
    };
    // All that fit, if the sums leave them the registers.
    let resident = match update.alpha.element() {
        ElementType::C64 => 3,
        ElementType::C32 => 5,
        _ if sum_size == 8 => 6,
        _ => 8,
    };
    let settings = [
        ("TILE", tiles.size.into()),
        ("NARROW_ROW", NARROW_ROW.into()),
        ("ONE_INPUT", (x.strides().0 == 0).into()),
        ("FINISHES", finishes.into()),
        ("PARTITIONS", table.map_or(0, |_| PARTITIONS).into()),
        ("SCRATCH_BYTES", scratch_bytes(tiles.size, sum_size).into()),
        ("RESIDENT_GROUPS", resident.into()),
    ];
    let types = [values.element(), x.element(), pattern.word()];
    let source = match table {
        Some(_) => source!("product.cl", "tiles.cl", "tile_sums.cl", "spmv_table.cl"),
        None => source!("product.cl", "tiles.cl", "tile_sums.cl", "spmv_tiles.cl"),
    };
    let program = update.program(device, source, types, &settings);
    let args = update_args![
        update,
        x,
        &tiles.records,
        has_wide,
        pattern.offsets,
        columns,
        values,
        partials.as_mut(),
        arrivals
    ];
    if let Some(len) = table {
        let args = joined(&[args, args![tiles.len(), len as u32, Arg::Local(TABLE_BYTES)]]);
        let groups = device.properties().compute_units.min(tiles.len().div_ceil(PARTITIONS));
        program.launch("multiply_tiles", groups, PARTITIONS * GROUP, &args)?;
    } else {
        program.launch("multiply_tiles", tiles.len(), GROUP, args)?;
    }
    long_rows.finish(device, pattern, partials.filter(|_| !finishes), update)
}

/// At least the size of a `Scratch`: the terms of a tile, spread out, and its list of wide rows.
fn scratch_bytes(tile: usize, sum_size: usize) -> usize {
    (tile + tile / RUN) * sum_size + 512
}

/// How much of the head of `x` one large group on each compute unit keeps in local memory, if that pays.
fn table_len(device: &Device, x: Strided<'_>, sum_size: usize) -> Option<usize> {
    let len = TABLE_BYTES.saturating_sub(PARTITIONS * scratch_bytes(TILE, sum_size)) / x.element().size();
    let pays = device.has_warps() && sum_size <= 8 && device.properties().local_memory >= TABLE_BYTES;
    pays.then_some(len.min(x.rows()))
}
