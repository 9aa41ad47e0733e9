//! Four runs at a time, so that no sum waits for the one before. Terms are multiplied along each run and then
//! transposed, so that each lane adds up one run in its own order.

use super::super::analysis::{IN_ORDER, LONGEST_SORTED, STRETCH};
use super::{MATRIX_AHEAD, PLAIN, Rows, Terms, X_AHEAD};
use crate::executor::op::{ProductTypes, RUN};
use crate::executor::rayon::long_rows::PIECE;
use crate::executor::threads::instructions::four::Four;
use crate::executor::threads::instructions::{lanes, prefetch, prefetch_all};
use crate::semiring::Semiring;
use crate::{ElementType, Index};
use std::ops::Range;

/// The elements of `x` that four rows out of order ask for. Their neighbours fill in the rest.
const X_PER_FOUR: usize = 4;

pub(super) const fn has_type(element: ElementType) -> bool {
    matches!(element, ElementType::F32 | ElementType::F64)
}

impl<K: ProductTypes> Terms<'_, K> {
    /// Whether the functions here may be called, given [`has_type`].
    #[inline(always)]
    pub(super) fn takes_fours(&self) -> bool {
        self.x.layout().row_stride == 1 && Four::<K::C>::serves::<K::S>(self.instructions)
    }

    /// # Safety
    /// As for [`Self::sum_rows`], and [`Self::takes_fours`] must hold.
    #[target_feature(enable = "avx2,f16c")]
    pub(super) unsafe fn fours(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) {
        let Rows { offsets, base, prefetches, .. } = rows;
        let (mut ahead, is_shuffled) = (offsets[0].to_usize() - base, prefetches && order.is_some());
        if is_shuffled {
            ahead += (offsets[offsets.len() - 1] - offsets[0]).to_usize().min(STRETCH);
        }
        let (mut entries, end) = (self.entries(base, ahead), self.columns.as_ptr_range().end);
        let last_asking = if is_shuffled { end.wrapping_sub(X_PER_FOUR) } else { std::ptr::null() };
        let (fours, rest) = order.unwrap_or(&IN_ORDER[..offsets.len() - 1]).as_chunks::<4>();
        let mut next_window = (offsets.as_ptr_range().end, sums.as_ptr_range().end);
        for four in fours {
            prefetch(next_window.0);
            prefetch(next_window.1);
            next_window = (next_window.0.wrapping_add(4), next_window.1.wrapping_add(4));
            // SAFETY: the caller vouches for the rows, their entries and their places in `sums`. Other columns are
            // read only before the end.
            unsafe {
                let offset =
                    |lane: usize, side: usize| offsets.get_unchecked(usize::from(four[lane]) + side).to_usize();
                let starts: [usize; 4] = lanes(|lane| offset(lane, 0));
                let len = offset(0, 1) - starts[0];
                let later = entries.later_columns.wrapping_sub(MATRIX_AHEAD - X_AHEAD);
                if later <= last_asking {
                    (0..X_PER_FOUR).for_each(|at| prefetch(entries.x.wrapping_add((*later.add(at)).to_usize())));
                }
                let totals = match len <= RUN && (1..4).all(|lane| offset(lane, 1) - starts[lane] == len) {
                    true => entries.sum_runs(starts, len).to_array(),
                    false => self.four_rows(&mut entries, base, starts, lanes(|lane| offset(lane, 1) - starts[lane])),
                };
                let four = &*settled(four);
                (0..4).for_each(|lane| *sums.get_unchecked_mut(usize::from(four[lane])) = totals[lane]);
            }
        }
        // SAFETY: these are some of the caller's rows.
        unsafe { self.rows::<PLAIN>(Rows { prefetches: false, ..rows }, Some(rest), sums) }
    }

    /// The sums of four rows, which go side by side as far as the shortest does.
    ///
    /// # Safety
    /// As for [`Entries::sum_runs`], with each row's own length. `entries` must count from `base`.
    #[inline(always)]
    unsafe fn four_rows(
        &self,
        entries: &mut Entries<K>,
        base: usize,
        starts: [usize; 4],
        lens: [usize; 4],
    ) -> [K::C; 4] {
        let common = lens[0].min(lens[1]).min(lens[2].min(lens[3])).min(LONGEST_SORTED);
        let (mut totals, mut done) = (Four::<K::C>::ZERO, 0);
        // SAFETY: every entry lies in its row.
        unsafe {
            while common - done >= RUN {
                let run = Entries {
                    values: entries.values.wrapping_add(done),
                    columns: entries.columns.wrapping_add(done),
                    ..*entries
                };
                totals = totals.plus({ run }.sum_runs(starts, RUN));
                entries.skip(4 * RUN);
                done += RUN;
            }
            let sums = entries.sum_runs(lanes(|lane| starts[lane] + done), common - done);
            let (mut whole, totals, sums) = (totals.plus(sums).to_array(), totals.to_array(), sums.to_array());
            for lane in 0..4 {
                if lens[lane] > common {
                    let (row, ahead) =
                        (starts[lane] - base..starts[lane] - base + lens[lane], entries.later_columns.addr());
                    let ahead = (ahead - self.columns.as_ptr().addr()) / size_of::<K::W>() - MATRIX_AHEAD;
                    whole[lane] = self.finish_row(row, common, (totals[lane], sums[lane]), ahead);
                    entries.skip(lens[lane] - common);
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
    unsafe fn finish_row(&self, row: Range<usize>, done: usize, (total, mut sum): (K::C, K::C), ahead: usize) -> K::C {
        let end = row.end.min(row.start + done.next_multiple_of(RUN));
        // SAFETY: the caller vouches for the entries.
        unsafe {
            if row.len() > PIECE {
                return self.long::<PLAIN>(row);
            }
            let (mut column, stop) = (self.columns.as_ptr().add(row.start + done), self.columns.as_ptr().add(end));
            while column != stop {
                let entry = column.offset_from_unsigned(self.columns.as_ptr());
                sum = K::S::add(sum, self.term::<PLAIN>(entry));
                prefetch(self.values.as_ptr().wrapping_add(ahead + MATRIX_AHEAD + entry - (row.start + done)));
                column = settled(column.add(1));
            }
            let total = K::S::add(total, sum);
            if end == row.end {
                total
            } else {
                self.piece::<PLAIN>(total, ahead + end - (row.start + done), end..row.end)
            }
        }
    }

    #[inline(always)]
    fn entries(&self, base: usize, ahead: usize) -> Entries<K> {
        let (values, columns, later) = (self.values.as_ptr(), self.columns.as_ptr(), ahead + MATRIX_AHEAD);
        Entries {
            values: values.wrapping_sub(base),
            columns: columns.wrapping_sub(base),
            x: self.x_at::<PLAIN>(0),
            later_values: values.wrapping_add(later),
            later_columns: columns.wrapping_add(later),
        }
    }
}

/// Where the entries count from, and which to ask for next. Those move at the pace that entries are used.
struct Entries<K: ProductTypes> {
    values: *const K::A,
    columns: *const K::W,
    x: *const K::X,
    later_values: *const K::A,
    later_columns: *const K::W,
}

impl<K: ProductTypes> Entries<K> {
    #[inline(always)]
    fn skip(&mut self, len: usize) {
        (self.later_values, self.later_columns) =
            (self.later_values.wrapping_add(len), self.later_columns.wrapping_add(len));
    }

    #[inline(always)]
    fn prefetch<const LEN: usize>(&mut self) {
        prefetch_all::<_, LEN>(self.later_values);
        prefetch_all::<_, LEN>(self.later_columns);
        self.skip(LEN);
    }

    /// # Safety
    /// Each run must have `len` entries from its start, whose columns are rows of `x`. [`Terms::takes_fours`] must hold.
    #[inline(always)]
    unsafe fn sum_runs(&mut self, starts: [usize; 4], len: usize) -> Four<K::C> {
        let (mut values, mut columns, x) = (self.values, self.columns, self.x);
        let (mut sums, width) = (Four::ZERO, Four::<K::C>::WIDTH);
        let stop = columns.wrapping_add(len / width * width);
        // SAFETY: every entry lies in its run, and every column is a row of `x`.
        unsafe {
            while columns != stop {
                sums = sums.plus_products(
                    #[inline(always)]
                    |run, at| {
                        (
                            *values.wrapping_add(starts[run]).add(at),
                            *x.add(column(columns.wrapping_add(starts[run]), at)),
                        )
                    },
                );
                (values, columns) = (settled(values.wrapping_add(width)), settled(columns.wrapping_add(width)));
                if width == 2 { self.prefetch::<8>() } else { self.prefetch::<16>() }
            }
            for _ in 0..len % width {
                let inputs = Four::widen(lanes(|run| *x.add((*columns.wrapping_add(starts[run])).to_usize())));
                sums = sums.plus(Four::widen(lanes(|run| *values.wrapping_add(starts[run]))).times(inputs));
                (values, columns) = (settled(values.wrapping_add(1)), settled(columns.wrapping_add(1)));
                self.prefetch::<4>();
            }
        }
        sums
    }
}

/// Hides where a pointer came from. Otherwise the compiler keeps one for each run, more than there are registers.
#[inline(always)]
fn settled<T>(mut pointer: *const T) -> *const T {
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
