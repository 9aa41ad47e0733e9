use super::product::long_rows::LongRows;
use super::product::tiles::Tiles;
use super::product::{Update, update_args, with_compact};
use super::program::{GROUP, TEAM};
use super::{Device, source};
use crate::executor::op::{self, PatternRef};
use crate::executor::{Array, Strided};
use crate::{Result, Strategy};

pub(super) const TILE: usize = 2048;
/// In a tile, one item sums a row of up to this many entries.
const NARROW_ROW: usize = 96;

pub(crate) fn spmv(device: &Device, op: op::Spmv<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let (pattern, values, mut update) = (op.pattern, op.values, Update::new(&op.product, op.y));
    // Sums of rows repeat one input, and then tiles need not read the columns.
    let repeats = op.product.x.strides().0 == 0 && op.strategy != Strategy::Classical;
    with_compact(device, op.product.x, repeats || op.product.x.as_array().is_some(), |x| {
        let tiles = match op.strategy {
            Strategy::Classical => return by_rows(device, pattern, values, x, &mut update),
            Strategy::LoadBalance => Tiles::of::<false, TILE>(device, pattern)?,
            _ => Tiles::of::<true, TILE>(device, pattern)?,
        };
        by_tiles(device, pattern, (pattern.columns, values), x, &mut update, tiles)
    })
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

/// The `columns` may be other numbers than the pattern's, if `x` follows them.
pub(super) fn by_tiles(
    device: &Device,
    pattern: PatternRef<'_>,
    (columns, values): (Array<'_>, Array<'_>),
    x: Strided<'_>,
    update: &mut Update<'_>,
    tiles: &Tiles,
) -> Result<()> {
    let long_rows = LongRows::of(device, pattern)?;
    let mut partials = long_rows.partials(device, pattern, update)?;
    let types = [values.element(), x.element(), pattern.word()];
    let settings = [
        ("TILE", TILE.into()),
        ("NARROW_ROW", NARROW_ROW.into()),
        ("ONE_INPUT", (x.strides().0 == 0).into()),
        // All that fit, if the sums leave them the registers.
        ("RESIDENT_GROUPS", if update.alpha.element().size() <= 4 { 8 } else { 6 }.into()),
    ];
    let program = update.program(device, source!("product.cl", "tiles.cl", "spmv_tiles.cl"), types, &settings);
    let has_wide = long_rows.longest > NARROW_ROW;
    let args = update_args![update, x, &tiles.records, has_wide, pattern.offsets, columns, values, partials.as_mut()];
    program.launch("multiply_tiles", tiles.len(), GROUP, args)?;
    long_rows.finish(device, pattern, partials, update)
}
