//! A CSR matrix times a dense matrix: by supernodes where rows share columns, and otherwise by tiles. An operand that
//! is not stored by rows goes through a copy.

use super::product::long_rows::LongRows;
use super::product::supernodes::Supernodes;
use super::product::tiles::Tiles;
use super::product::{PIECE, Update, aligned_width, update_args, with_compact};
use super::program::GROUP;
use super::{Device, source};
use crate::error::ensure;
use crate::executor::op::{self, PatternRef, RUN};
use crate::executor::{Array, Strided};
use crate::{ElementType, Result};

/// The widest load, in bytes.
const WIDEST_LOAD: usize = 16;
/// The items that share a row, and that number where neighbours in the output lie down a column.
/// Up to twice as many do, where that saves a slab.
const LANES: usize = 16;
const LANES_DOWN: usize = 4;
/// If no row is longer, and most are far shorter, subwarps take whole rows. Otherwise they share the runs
/// of all rows that have several.
const EVEN_ROW: usize = 8 * RUN;

/// The sizes of tiles. The least holds one piece of a row.
const TILES: [usize; 3] = [3072, 1280, PIECE + RUN];

pub(crate) fn spmm(device: &Device, op: op::Spmm<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let (pattern, cols, mut update) = (op.pattern, op.product.x.cols(), Update::new(&op.product, op.y));
    if cols == 0 {
        return Ok(());
    }
    let long_rows = LongRows::of(device, pattern)?;
    let mut partials = long_rows.partials(device, pattern, &update)?;
    // The kernel counts the bytes from row to row in 32 bits.
    let fits = |stride: usize| stride.saturating_mul(op.product.x.element().size()) <= u32::MAX as usize;
    ensure!(fits(cols), Overflow, "{cols} dense columns are too many for one product; multiply them in blocks");
    let usable = op.product.x.strides().1 == 1 && fits(op.product.x.strides().0);
    with_compact(device, op.product.x, usable, |x| {
        let (sum_size, y) = (update.alpha.element().size(), update.y.strided());
        let fits = |tile, width| local_bytes(tile, width, sum_size, pattern.word()) <= device.static_local_memory();
        let widest = (WIDEST_LOAD / x.element().size().max(sum_size / 2)).min(8);
        let width = aligned_width(x, if fits(TILES[2], widest) { widest } else { 1 });
        // Slabs of columns run one after another, so that the rows of `x` in use stay in the cache.
        let slabs = (cols / width / if y.strides().1 == 1 { LANES } else { LANES_DOWN }).max(1);
        let lanes = (cols / width).div_ceil(slabs);
        let packs_y = aligned_width(y, width) == width && y.strides().1 == 1;
        if y.strides().1 == 1
            && sum_size <= 8
            && let Some(supernodes) = Supernodes::of(device, pattern, cols * x.element().size())?
        {
            return by_supernodes(device, (pattern, op.values), supernodes, (x, width), (&mut update, packs_y));
        }
        // Small tiles keep the wide rows in use by all groups few.
        let is_narrow = lanes <= LANES_DOWN && sum_size.max(pattern.word().size()) <= 4;
        let tiles = if is_narrow && fits(TILES[0], width) {
            Tiles::of::<1, { TILES[0] }>(device, pattern)?
        } else if fits(TILES[1], width) {
            Tiles::of::<1, { TILES[1] }>(device, pattern)?
        } else {
            Tiles::of::<1, { TILES[2] }>(device, pattern)?
        };
        let has_wide = long_rows.longest > EVEN_ROW || pattern.nnz() > pattern.rows() * (EVEN_ROW / 2);
        let settings = [
            ("TILE", tiles.size.into()),
            ("WIDTH", width.into()),
            ("NARROW_ROW", if has_wide { RUN } else { EVEN_ROW }.into()),
            ("IS_C64", (update.alpha.element() == ElementType::C64).into()),
            ("HAS_WIDE", has_wide.into()),
            ("RESIDENT_GROUPS", if width * sum_size > WIDEST_LOAD { 4 } else { 5 }.into()),
        ];
        let types = [op.values.element(), x.element(), pattern.word()];
        let program =
            update.program(device, source!("product.cl", "widths.cl", "tiles.cl", "spmm.cl"), types, &settings);
        let (offsets, columns, tiles_len) = (pattern.offsets, pattern.columns, tiles.len() as u32);
        let args = update_args![
            update,
            x,
            cols,
            lanes as u32,
            packs_y,
            &tiles.records,
            tiles_len,
            offsets,
            columns,
            op.values,
            partials.as_mut()
        ];
        program.launch("multiply_tiles", tiles.len().saturating_mul(slabs), GROUP, args)
    })?;
    long_rows.finish(device, pattern, partials, &mut update)
}

/// At least what spmm.cl keeps in local memory: a tile's entries, the sums of runs, and its lists of wide rows.
fn local_bytes(tile: usize, width: usize, sum_size: usize, word: ElementType) -> usize {
    let entry = sum_size.next_multiple_of(word.size()) + word.size();
    (tile + 2) * entry.next_multiple_of(8) + (GROUP + 64) * width * sum_size + tile * 5 / 8 + 128
}

/// Each item takes `width` columns.
fn by_supernodes(
    device: &Device,
    (pattern, values): (PatternRef<'_>, Array<'_>),
    supernodes: &Supernodes,
    (x, width): (Strided<'_>, usize),
    (update, packs_y): (&mut Update<'_>, bool),
) -> Result<()> {
    let (cols, items) = (x.cols(), x.cols() / width);
    let lanes = if items <= 2 * LANES { items.next_power_of_two() } else { LANES };
    let (slabs, turns) = (items.div_ceil(lanes), if supernodes.height > 1 { 2 } else { 4 });
    let is_plain = update.flags == 0 && packs_y && cols == lanes * width && x.strides().0 == cols;
    // The most groups that leave each item the registers for its sums and loads.
    let is_large = width * update.alpha.element().size() > WIDEST_LOAD || pattern.word().size() == 8;
    let resident = ([5, 4, 3, 2][supernodes.height - 1] - usize::from(is_large)).max(2);
    let settings = [
        ("WIDTH", width.into()),
        ("LANES", lanes.into()),
        ("TURNS", turns.into()),
        ("HEIGHT", supernodes.height.into()),
        ("HAS_RUNS", supernodes.has_runs.into()),
        ("IS_PLAIN", is_plain.into()),
        ("RESIDENT_GROUPS", resident.into()),
    ];
    let source = source!("product.cl", "widths.cl", "supernode.cl", "turns.cl", "spmm_supernodes.cl");
    let program = update.program(device, source, [values.element(), x.element(), pattern.word()], &settings);
    let args = update_args![update, x, cols, packs_y, slabs as u32, values];
    supernodes.launch(program, pattern, [lanes, turns, slabs], args)
}
