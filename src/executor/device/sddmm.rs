//! Updates of stored entries from dense operands: by supernodes where rows share columns, and otherwise by segments.

use super::copy::copy_dense;
use super::product::segments::{SEGMENT, Segments};
use super::product::supernodes::Supernodes;
use super::product::{Update, aligned_width, update_args};
use super::program::GROUP;
use super::{Device, source};
use crate::Result;
use crate::error::ensure;
use crate::executor::{Buffer, Layout, Strided, StridedMut, op};

/// The segments that each eight items take in turn.
const ROUNDS: usize = 4;
/// The most fours that supernodes take. With more they would read the left factor too often.
const MOST_SUPERNODED: usize = 32;

pub(crate) fn sddmm(device: &Device, op: op::Sddmm<'_>) -> Result<()> {
    let (pattern, len, mut update) = (op.pattern, op.left.cols(), Update::blend(op.blend, op.values.into()));
    ensure!(
        row_fits(len.saturating_add(3), op.left),
        Overflow,
        "factors with {len} inner elements are too long for one product"
    );
    let fours = len.div_ceil(4);
    let (mut left_copy, mut right_copy) = (None, None);
    let (left, right) = (in_fours(device, op.left, &mut left_copy)?, in_fours(device, op.right, &mut right_copy)?);
    let (lanes, sum_size) = (fours.next_power_of_two().min(SEGMENT), update.alpha.element().size());
    if lanes == SEGMENT
        && fours <= MOST_SUPERNODED
        && sum_size <= 8
        && let Some(supernodes) = Supernodes::of(device, pattern, len * left.element().size())?
    {
        return by_supernodes(device, pattern, supernodes, [left, right], &mut update);
    }
    let segments = Segments::of(device, pattern)?;
    // Long factors get few rounds, so that the rows in use by all groups fit the shared cache.
    let (rounds, loads, resident) = if lanes == SEGMENT { (ROUNDS / 2, 8, 4) } else { (ROUNDS, 4, 6) };
    let settings = [
        ("SEGMENT", SEGMENT.into()),
        ("LANES", lanes.into()),
        ("ROUNDS", rounds.into()),
        ("MOST_LOADS", loads.into()),
        ("RESIDENT_GROUPS", (resident * 4 / sum_size.max(4)).into()),
    ];
    let program = update.program(
        device,
        source!("product.cl", "fours.cl", "segments.cl", "sddmm.cl"),
        [left.element(), left.element(), pattern.word()],
        &settings,
    );
    let args = update_args![
        update,
        left,
        right,
        fours as u32,
        segments.len(),
        &segments.rows,
        &segments.starts,
        pattern.columns
    ];
    program.launch("multiply_segments", segments.len().div_ceil(rounds * GROUP / SEGMENT), GROUP, args)
}

fn by_supernodes(
    device: &Device,
    pattern: op::PatternRef<'_>,
    supernodes: &Supernodes,
    [left, right]: [Strided<'_>; 2],
    update: &mut Update<'_>,
) -> Result<()> {
    let fours = left.cols().div_ceil(4);
    // Registers hold 32 bytes of each row.
    let held = fours.div_ceil(SEGMENT).min(8 / update.alpha.element().size().max(4));
    let settings = [
        ("LANES", SEGMENT.into()),
        ("TURNS", 1usize.into()),
        ("HEIGHT", supernodes.height.into()),
        ("HELD", held.into()),
        ("ONE_PASS", (fours <= held * SEGMENT).into()),
        ("IS_EVEN", fours.is_multiple_of(held * SEGMENT).into()),
        ("RESIDENT_GROUPS", [4, 3, 2, 2][supernodes.height - 1].into()),
    ];
    let source = source!("product.cl", "fours.cl", "supernode.cl", "turns.cl", "sddmm_supernodes.cl");
    let program = update.program(device, source, [left.element(), left.element(), pattern.word()], &settings);
    supernodes.launch(program, pattern, [SEGMENT, 1, 1], update_args![update, left, right, fours as u32])
}

/// The kernel counts the bytes from row to row in 32 bits.
fn row_fits(stride: usize, factor: Strided<'_>) -> bool {
    stride.saturating_mul(factor.element().size()) <= u32::MAX as usize
}

/// The factor with rows of aligned groups of four: itself, or else a copy padded with zeros.
fn in_fours<'a>(device: &Device, factor: Strided<'a>, copy: &'a mut Option<Buffer>) -> Result<Strided<'a>> {
    let (rows, cols, (down, across)) = (factor.rows(), factor.cols(), factor.strides());
    if cols == 0 || (across == 1 && aligned_width(factor, 4) == 4 && row_fits(down, factor)) {
        return Ok(factor);
    }
    let layout = Layout::row_major(rows, cols.next_multiple_of(4));
    let allocate = if layout.cols == cols { Device::allocate } else { Device::zeros };
    let copy = copy.insert(allocate(device, factor.element(), layout.span()?)?);
    copy_dense(device, factor, StridedMut::new(copy.array_mut(), layout)?.block(0..rows, 0..cols)?)?;
    Strided::new(copy.array(), layout)
}

pub(crate) fn add_dense(device: &Device, op: op::AddDense<'_>) -> Result<()> {
    let (pattern, dense, mut update) = (op.pattern, op.dense, Update::blend(op.blend, op.values.into()));
    let (segments, types) = (Segments::of(device, pattern)?, [dense.element(), dense.element(), pattern.word()]);
    let program = update.program(
        device,
        source!("product.cl", "segments.cl", "add_dense.cl"),
        types,
        &[("SEGMENT", SEGMENT.into()), ("ROUNDS", ROUNDS.into())],
    );
    let args = update_args![update, dense, segments.len(), &segments.rows, &segments.starts, pattern.columns];
    program.launch("add_dense", segments.len().div_ceil(ROUNDS * GROUP / SEGMENT), GROUP, args)
}
