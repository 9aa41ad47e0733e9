//! Triangular solves and ILU(0), in the order of a [`Schedule`].

mod ilu;
mod schedule;

pub(crate) use ilu::incomplete_lu;
pub(crate) use schedule::analyse_triangle;

use super::Rayon;
use crate::executor::{HostDenseMut, op};
use crate::index::Word;
use crate::{Float, Result};
use schedule::{BUNDLE, Schedule};

/// Columns that are solved at once, if they lie side by side.
const WIDE: usize = 4;

pub(crate) fn triangular_solve<T: Float, W: Word>(threads: &Rayon, op: op::TriangularSolve<'_>) -> Result<()> {
    let (schedule, values) = (op.layout.schedule.get::<Schedule<W>>()?, op.values.host::<T>()?);
    let (b, x): (_, HostDenseMut<'_, T>) = (op.b.map(|b| b.host::<T>()).transpose()?, op.x.host()?);
    let (layout, has_pivots) = (x.layout(), !op.layout.triangle.is_unit());
    // SAFETY: a row of `x` is written only with its chunk, and read by others only once that step is done. The code
    // has been made for a pattern of as many rows, and a slot for each value.
    schedule.run(threads, layout.cols, &|_, chunk, step| unsafe {
        match (step, b) {
            (Some(step), _) => {
                let (code, values) = (&chunk.code[step.code.clone()], values[step.slots.clone()].as_ptr());
                let (stride, wide) =
                    (layout.row_stride, if layout.col_stride == 1 { layout.cols / WIDE * WIDE } else { 0 });
                for first in (0..wide).step_by(WIDE).map(|col| x.pointer(0, col)) {
                    solve::<T, W, WIDE, false>(code, values, has_pivots, first, stride);
                }
                for first in (wide..layout.cols).map(|col| x.pointer(0, col)) {
                    match stride {
                        1 => solve::<T, W, 1, true>(code, values, has_pivots, first, 1),
                        _ => solve::<T, W, 1, false>(code, values, has_pivots, first, stride),
                    }
                }
            }
            // Read in order, `b` comes into the cache sooner than it would level by level.
            (None, Some(b)) if layout.is_row_major() && b.layout().is_row_major() => {
                let first = chunk.rows.start;
                x.pointer(first, 0).copy_from_nonoverlapping(b.pointer(first, 0), chunk.rows.len() * layout.cols);
            }
            (None, Some(b)) => {
                chunk
                    .rows
                    .clone()
                    .for_each(|row| (0..layout.cols).for_each(|col| *x.pointer(row, col) = b.get(row, col)));
            }
            (None, None) => {}
        }
    });
    Ok(())
}

/// Solves some bundles in place, for `N` columns that lie side by side.
///
/// # Safety
/// `code` must be whole bundles, and `values` their slots. Their rows of `x` must be the caller's alone, and nobody
/// may be writing the others that they read.
#[inline(never)]
unsafe fn solve<T: Float, W: Word, const N: usize, const IS_PLAIN: bool>(
    code: &[W],
    mut values: *const T,
    has_pivots: bool,
    x: *mut T,
    stride: usize,
) {
    let std::ops::Range { start: mut code, end } = code.as_ptr_range();
    // SAFETY: the caller vouches for all that is read and written.
    unsafe {
        let x = |row: W| x.add(row.to_usize() * if IS_PLAIN { 1 } else { stride }).cast::<[T; N]>();
        let subtract =
            |sum: &mut [T; N], value: T, known: [T; N]| (0..N).for_each(|col| sum[col] -= value * known[col]);
        let divide = |sum: &mut [T; N], pivot: T| (0..N).for_each(|col| sum[col] = sum[col].over(pivot));
        let finish = |row: W, mut sum: [T; N], code: &mut *const W, values: &mut *const T| {
            let len = code.read().to_usize();
            for k in 0..len {
                subtract(&mut sum, *values.add(k), *x(*code.add(k + 1)));
            }
            if has_pivots {
                divide(&mut sum, *values.add(len));
            }
            *x(row) = sum;
            (*code, *values) = (code.add(len + 1), values.add(len + usize::from(has_pivots)));
        };
        while code < end {
            let header = *code;
            if header == W::MISSING {
                let row = *code.add(1);
                code = code.add(2);
                finish(row, *x(row), &mut code, &mut values);
                continue;
            }
            let rows = code.add(1).cast::<[W; BUNDLE]>().read();
            let mut sums = [[T::ZERO; N]; BUNDLE];
            (0..BUNDLE).for_each(|lane| sums[lane] = *x(rows[lane]));
            code = code.add(1 + BUNDLE);
            for _ in 0..header.to_usize() / 2 {
                (0..BUNDLE).for_each(|lane| subtract(&mut sums[lane], *values.add(lane), *x(*code.add(lane))));
                (code, values) = (code.add(BUNDLE), values.add(BUNDLE));
            }
            if header.to_usize() % 2 == 1 {
                (0..BUNDLE).for_each(|lane| finish(rows[lane], sums[lane], &mut code, &mut values));
                continue;
            }
            if has_pivots {
                (0..BUNDLE).for_each(|lane| divide(&mut sums[lane], *values.add(lane)));
                values = values.add(BUNDLE);
            }
            (0..BUNDLE).for_each(|lane| *x(rows[lane]) = sums[lane]);
        }
    }
}
