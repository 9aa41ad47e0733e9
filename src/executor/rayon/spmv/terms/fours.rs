//! Four runs at a time, for `f32`, whose long rows would wait for their sums and not for memory. Terms are multiplied
//! along each run and then transposed, so that each lane adds up one run in its own order.

use super::super::analysis::IN_ORDER;
use super::{MATRIX_AHEAD, PLAIN, Rows, Terms};
use crate::executor::op::{ProductTypes, RUN};
use crate::executor::rayon::long_rows::PIECE;
use crate::executor::threads::instructions::{lanes, prefetch, prefetch_all};
use crate::semiring::Semiring;
use crate::{ElementType, Index, Value};
use std::arch::x86_64::*;
use std::mem::transmute_copy as cast;
use std::ops::Range;

impl<K: ProductTypes> Terms<'_, K> {
    /// # Safety
    /// As for [`Self::sum_rows`], and [`Self::has_fours`] must hold, with no gaps in `x`.
    #[target_feature(enable = "avx2,f16c")]
    pub(super) unsafe fn fours(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) {
        let (Rows { offsets, base, .. }, mut ahead) = (rows, rows.first_ahead(order.is_some()));
        let (fours, rest) = order.unwrap_or(&IN_ORDER[..offsets.len() - 1]).as_chunks::<4>();
        for (at, four) in fours.iter().enumerate() {
            prefetch(offsets.as_ptr_range().end.wrapping_add(4 * at));
            prefetch(sums.as_ptr_range().end.wrapping_add(4 * at));
            self.prefetch_x::<PLAIN>(ahead);
            // SAFETY: the caller vouches for the rows, their entries and their places in `sums`.
            unsafe {
                let offset =
                    |lane: usize, side: usize| offsets.get_unchecked(usize::from(four[lane]) + side).to_usize();
                let starts: [usize; 4] = lanes(|lane| offset(lane, 0) - base);
                let totals = self.four_rows(&mut ahead, starts, lanes(|lane| offset(lane, 1) - offset(lane, 0)));
                (0..4).for_each(|lane| *sums.get_unchecked_mut(usize::from(four[lane])) = totals[lane]);
            }
        }
        // SAFETY: these are some of the caller's rows.
        unsafe { self.rows::<PLAIN>(rows, Some(rest), sums) }
    }

    /// The sums of four rows, which go side by side as far as the shortest does.
    ///
    /// # Safety
    /// As for [`Self::four_runs`], with each row's own length.
    #[inline(always)]
    unsafe fn four_rows(&self, ahead: &mut usize, starts: [usize; 4], lens: [usize; 4]) -> [K::C; 4] {
        let common = lens[0].min(lens[1]).min(lens[2].min(lens[3])).min(PIECE);
        // SAFETY: every entry lies in its row, and `K::C` is `f32`.
        unsafe {
            let (mut totals, mut done) = (_mm_setzero_ps(), 0);
            while common - done >= RUN {
                totals = _mm_add_ps(totals, self.four_runs(ahead, starts, done..done + RUN));
                done += RUN;
            }
            let sums = self.four_runs(ahead, starts, done..common);
            let [mut whole, totals, sums]: [[K::C; 4]; 3] = cast(&[_mm_add_ps(totals, sums), totals, sums]);
            for lane in 0..4 {
                if lens[lane] > common {
                    let row = starts[lane]..starts[lane] + lens[lane];
                    whole[lane] = self.finish_row(*ahead, row, common, (totals[lane], sums[lane]));
                    *ahead += lens[lane] - common;
                }
            }
            whole
        }
    }

    /// The sum of a row whose first `done` entries gave a `total` of whole runs, and the `sum` of the rest.
    ///
    /// # Safety
    /// As for [`Self::row`].
    #[inline(always)]
    unsafe fn finish_row(&self, ahead: usize, row: Range<usize>, done: usize, (total, mut sum): (K::C, K::C)) -> K::C {
        let (columns, end) = (self.columns.as_ptr(), row.end.min(row.start + done.next_multiple_of(RUN)));
        // SAFETY: the caller vouches for the entries.
        unsafe {
            if row.len() > PIECE {
                return self.sum_long(row);
            }
            self.prefetch_matrix::<PLAIN>(ahead);
            let mut column = columns.add(row.start + done);
            while column != columns.add(end) {
                sum = K::S::add(sum, self.term::<PLAIN>(column.offset_from_unsigned(columns)));
                column = moved(column, 1);
            }
            let total = K::S::add(total, sum);
            if end == row.end { total } else { self.piece::<PLAIN>(total, ahead, end..row.end) }
        }
    }

    /// The sums of the entries `within` four rows. It asks for as many from `ahead` on, and moves that.
    ///
    /// # Safety
    /// Those entries must exist, and their columns be rows of `x`. The rest is as for [`Self::fours`].
    #[inline(always)]
    unsafe fn four_runs(&self, ahead: &mut usize, starts: [usize; 4], within: Range<usize>) -> __m128 {
        let (values, columns, x) = (self.values.as_ptr(), self.columns.as_ptr(), self.x_at::<PLAIN>(0));
        let (mut values, mut columns) = (values.wrapping_add(within.start), columns.wrapping_add(within.start));
        // SAFETY: the caller vouches for the entries and the instructions.
        unsafe {
            let mut sums = _mm_setzero_ps();
            for _ in 0..within.len() / 4 {
                let along = |run: usize| {
                    let inputs = widen(lanes(|at| *x.add(column(columns.add(starts[run]), at))));
                    _mm_mul_ps(widen(lanes(|at| *values.add(starts[run] + at))), inputs)
                };
                let (mut a, mut b, mut c, mut d) = (along(0), along(1), along(2), along(3));
                _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                sums = _mm_add_ps(_mm_add_ps(_mm_add_ps(_mm_add_ps(sums, a), b), c), d);
                prefetch_all::<_, 16>(self.values.as_ptr().wrapping_add(*ahead + MATRIX_AHEAD));
                prefetch_all::<_, 16>(self.columns.as_ptr().wrapping_add(*ahead + MATRIX_AHEAD));
                (values, columns, *ahead) = (moved(values, 4), moved(columns, 4), *ahead + 16);
            }
            for _ in 0..within.len() % 4 {
                let inputs = widen(lanes(|run| *x.add((*columns.add(starts[run])).to_usize())));
                sums = _mm_add_ps(sums, _mm_mul_ps(widen(lanes(|run| *values.add(starts[run]))), inputs));
                self.prefetch_matrix::<PLAIN>(*ahead);
                (values, columns, *ahead) = (moved(values, 1), moved(columns, 1), *ahead + 4);
            }
            sums
        }
    }
}

/// # Safety
/// The processor must have F16C.
#[inline(always)]
unsafe fn widen<T: Value>(values: [T; 4]) -> __m128 {
    // SAFETY: four `f16` have the size of an `i64`, and the caller vouches for the instruction.
    unsafe {
        match T::TYPE {
            ElementType::F16 => _mm_cvtph_ps(_mm_cvtsi64_si128(cast(&values))),
            _ => _mm_setr_ps(values[0].convert(), values[1].convert(), values[2].convert(), values[3].convert()),
        }
    }
}

/// Moves a pointer and hides where it came from. Otherwise the compiler unrolls its loop, or keeps a pointer for each
/// run, more than there are registers.
#[inline(always)]
fn moved<T>(pointer: *const T, by: usize) -> *const T {
    let mut pointer = pointer.wrapping_add(by);
    // SAFETY: it has no instructions.
    unsafe { std::arch::asm!("/* {0} */", inout(reg) pointer, options(pure, readonly, nostack, preserves_flags)) };
    pointer
}

/// # Safety
/// There must be a column at `at` after `first`, and one at `at ^ 1`.
#[inline(always)]
unsafe fn column<W: Index>(first: *const W, at: usize) -> usize {
    // SAFETY: the caller vouches for the columns. Loads are what is scarce, so narrow ones come in pairs.
    unsafe {
        if size_of::<W>() == 8 {
            return (*first.add(at)).to_usize();
        }
        (first.add(at & !1).cast::<u64>().read_unaligned() >> (at % 2 * 32)) as u32 as usize
    }
}
