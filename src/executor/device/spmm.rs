use super::product::long_rows::LongRows;
use super::product::tiles::Tiles;
use super::product::{Update, update_args, with_compact};
use super::program::GROUP;
use super::{Device, source};
use crate::Result;
use crate::error::ensure;
use crate::executor::{Strided, op};

/// The widest load, in bytes.
const WIDEST_LOAD: usize = 16;
/// The most items that share a row.
const MOST_LANES: usize = 16;
/// In a tile, one crew sums a row of up to this many entries.
const NARROW_ROW: usize = 96;

pub(crate) fn spmm(device: &Device, op: op::Spmm<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let (pattern, cols, mut update) = (op.pattern, op.product.x.cols(), Update::new(&op.product, op.y));
    if cols == 0 {
        return Ok(());
    }
    let long_rows = LongRows::of(device, pattern)?;
    // A tile's entries must fit in local memory.
    let tiles = match update.alpha.element().size().max(pattern.word().size()) {
        ..=4 => Tiles::of::<true, 3072>(device, pattern)?,
        _ => Tiles::of::<true, 1280>(device, pattern)?,
    };
    let mut partials = long_rows.partials(device, pattern, &update)?;
    // The kernel counts the bytes from row to row in 32 bits.
    let fits = |stride: usize| stride.saturating_mul(op.product.x.element().size()) <= u32::MAX as usize;
    ensure!(fits(cols), Overflow, "{cols} dense columns are too many for one product; multiply them in blocks");
    let usable = op.product.x.strides().1 == 1 && fits(op.product.x.strides().0);
    with_compact(device, op.product.x, usable, |x| {
        let widest = WIDEST_LOAD / x.element().size().max(update.alpha.element().size() / 2);
        let width = aligned_width(x, widest.min(8));
        // Slabs of columns run one after another, so that the rows of `x` in use stay in the cache.
        let slabs = (cols / width).div_ceil(MOST_LANES);
        let lanes = (cols / width).div_ceil(slabs);
        let packs_y = aligned_width(update.y.strided(), width) == width && update.y.strided().strides().1 == 1;
        let settings = [("TILE", tiles.size.into()), ("WIDTH", width.into()), ("NARROW_ROW", NARROW_ROW.into())];
        let types = [op.values.element(), x.element(), pattern.word()];
        let program = update.program(device, source!("product.cl", "tiles.cl", "spmm.cl"), types, &settings);
        let has_wide = long_rows.longest > NARROW_ROW;
        let args = update_args![
            update,
            x,
            cols,
            lanes as u32,
            packs_y,
            &tiles.records,
            tiles.len() as u32,
            has_wide,
            pattern.offsets,
            pattern.columns,
            op.values,
            partials.as_mut()
        ];
        program.launch("multiply_tiles", tiles.len().saturating_mul(slabs), GROUP, args)
    })?;
    long_rows.finish(device, pattern, partials, &mut update)
}

/// The most elements, up to the power of two `widest`, that every row can be read in steps of.
pub(super) fn aligned_width(dense: Strided<'_>, widest: usize) -> usize {
    let address = dense.span().device_memory().map_or(0, |(_, offset)| offset / dense.element().size());
    1 << (address | dense.cols() | dense.strides().0 | widest).trailing_zeros()
}
