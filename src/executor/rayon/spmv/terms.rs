//! Sums of a row's terms, one row at a time. Each entry costs three loads, and little else may be added.
//!
//! A product and a sum may not be fused or reordered, so what is left to gain is in branches, in sums that wait for
//! each other, and in memory. Hardware gathers are slower than plain loads.

#[cfg(target_arch = "x86_64")]
mod fours;

use super::super::Rayon;
use super::super::instructions::{CACHE_LINE, Instructions, prefetch, prefetch_all};
use super::super::long_rows::{LongSum, PIECE, Sharing};
use crate::executor::HostDense;
use crate::executor::op::{ProductTypes, RUN};
use crate::semiring::Semiring;
use crate::{Index, Value};
use std::ops::Range;

/// How many entries ahead `x` is asked for, and the matrix, which must be there first.
const X_AHEAD: usize = 128;
const MATRIX_AHEAD: usize = 768;
/// The elements of `x` that each row asks for. Neighbouring rows fill in the rest, and more would
/// cost loads that the sums need.
const X_PER_ROW: usize = 2;
/// Rows up to this long take straight code, as setting up a loop would cost more than their terms.
const FEW: usize = 3;

/// How a loop reads `x`.
type Reads = u8;
const STRIDED: Reads = 0;
const PLAIN: Reads = 1;
/// Nearly every read would miss the cache, so each term asks for the one [`SCATTERED_AHEAD`] later.
const SCATTERED: Reads = 2;
const SCATTERED_AHEAD: usize = 64;

/// Rows that follow each other. Row `r` has the entries `offsets[r] - base..offsets[r + 1] - base`.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, W> {
    pub offsets: &'a [W],
    pub base: usize,
    /// Whether the matrix is too large for the near caches, so that prefetching pays.
    pub prefetches: bool,
    /// Whether their columns lie all over a large `x`.
    pub is_scattered: bool,
}

/// The terms `a x` of some entries.
pub(in super::super) struct Terms<'a, K: ProductTypes> {
    columns: &'a [K::W],
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    conjugate: bool,
    instructions: Instructions,
    sharing: Option<Sharing<'a>>,
}

impl<'a, K: ProductTypes> Terms<'a, K> {
    #[inline]
    pub fn new(
        columns: &'a [K::W],
        values: &'a [K::A],
        x: HostDense<'a, K::X>,
        conjugate: bool,
        (threads, splits): (&'a Rayon, bool),
    ) -> Self {
        assert!(columns.len() == values.len());
        let sharing = splits.then_some(Sharing { threads, entries: columns.len() });
        Self { columns, values, x, conjugate, instructions: threads.instructions, sharing }
    }

    /// Sets `sums[row]` for each row in `order`, or else for all `rows`.
    ///
    /// # Safety
    /// `order` must name only those rows, `sums` must have a place for each, and their entries must
    /// exist and have columns that are rows of `x`.
    #[inline]
    pub(super) unsafe fn sum_rows(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if const { fours::has_type(<K::C as crate::Element>::TYPE) } && self.takes_fours() && !rows.is_scattered {
                return self.fours(rows, order, sums);
            }
            match self.x.layout().row_stride {
                1 if rows.is_scattered => self.rows::<SCATTERED>(rows, order, sums),
                1 => self.rows::<PLAIN>(rows, order, sums),
                _ => self.rows::<STRIDED>(rows, order, sums),
            }
        }
    }

    /// The sum of one row of any length.
    ///
    /// # Safety
    /// The entries must exist, and their columns must be rows of `x`.
    pub unsafe fn sum_long(&self, entries: Range<usize>) -> K::C {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if self.x.layout().row_stride == 1 { self.long::<PLAIN>(entries) } else { self.long::<STRIDED>(entries) }
        }
    }

    /// # Safety
    /// As for [`Self::sum_long`].
    #[inline(never)]
    unsafe fn long<const READS: Reads>(&self, entries: Range<usize>) -> K::C {
        // SAFETY: pieces lie within `entries`.
        let piece = |entries: Range<usize>| unsafe { self.piece::<READS>(K::S::ZERO, entries.start, entries) };
        LongSum { zero: K::S::ZERO, add: K::S::add, piece: &piece, sharing: self.sharing, weight: 1 }.of(entries)
    }

    /// # Safety
    /// As for [`Self::sum_rows`].
    #[inline(never)]
    unsafe fn rows<const READS: Reads>(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) {
        let Rows { offsets, base, prefetches, .. } = rows;
        let start = |offset: &K::W| offset.to_usize() - base;
        let Some(order) = order else {
            for (sum, ends) in sums.iter_mut().zip(offsets.windows(2)) {
                let entries = start(&ends[0])..start(&ends[1]);
                // SAFETY: the caller vouches for the entries.
                *sum = unsafe { self.row::<READS>(prefetches, entries.start, entries) };
            }
            return;
        };
        let mut ahead = self.prefetch_next_window(rows);
        for row in order.iter().map(|&row| usize::from(row)) {
            if prefetches {
                self.prefetch_x::<READS, X_PER_ROW>(ahead);
            }
            // SAFETY: the caller vouches for the row and its entries.
            unsafe {
                let (first, end) = (start(offsets.get_unchecked(row)), start(offsets.get_unchecked(row + 1)));
                *sums.get_unchecked_mut(row) = self.row::<READS>(prefetches, ahead, first..end);
                ahead += end - first;
            }
        }
    }

    /// Rows out of order hide the stream from the hardware, so what follows them is asked for: the offsets
    /// here, and the entries from the one returned, at the pace that these are used.
    #[inline(always)]
    fn prefetch_next_window(&self, Rows { offsets, base, prefetches, .. }: Rows<'_, K::W>) -> usize {
        if prefetches {
            (0..offsets.len()).step_by(CACHE_LINE / size_of::<K::W>()).for_each(|at| {
                prefetch(offsets.as_ptr_range().end.wrapping_add(at));
            });
        }
        offsets[offsets.len() - 1].to_usize() - base
    }

    /// The sum of a row. As many entries are prefetched, counted from `ahead`.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(always)]
    unsafe fn row<const READS: Reads>(&self, prefetches: bool, ahead: usize, entries: Range<usize>) -> K::C {
        let len = entries.end - entries.start;
        // SAFETY: the caller vouches for the entries.
        unsafe {
            if len <= FEW {
                if prefetches {
                    self.prefetch_matrix::<1>(ahead);
                }
                let mut sum = K::S::ZERO;
                for at in 0..FEW {
                    if at == len {
                        break;
                    }
                    sum = K::S::add(sum, self.term::<READS>(entries.start + at));
                }
                return sum;
            }
            if len > RUN {
                return if len > PIECE {
                    self.long::<READS>(entries)
                } else {
                    self.piece::<READS>(K::S::ZERO, ahead, entries)
                };
            }
            if prefetches {
                self.prefetch_matrix::<1>(ahead);
                if len * size_of::<K::A>().max(size_of::<K::W>()) > CACHE_LINE {
                    self.prefetch_matrix::<RUN>(ahead);
                }
            }
            self.run::<READS>(entries)
        }
    }

    /// Adds the runs of up to [`PIECE`] entries to `total`. Whole runs go in pairs, to keep two chains of additions busy.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(never)]
    unsafe fn piece<const READS: Reads>(&self, mut total: K::C, mut ahead: usize, entries: Range<usize>) -> K::C {
        const STEP: usize = 8;
        let Range { start: mut first, end } = entries;
        // SAFETY: every run lies within `entries`.
        unsafe {
            while end - first >= 2 * RUN {
                let (mut left, mut right) = (K::S::ZERO, K::S::ZERO);
                for step in (0..RUN).step_by(STEP) {
                    self.prefetch_matrix::<{ 2 * STEP }>(ahead + 2 * step);
                    for entry in (0..STEP).map(|at| first + step + at) {
                        left = K::S::add(left, self.term::<READS>(entry));
                        right = K::S::add(right, self.term::<READS>(entry + RUN));
                    }
                }
                total = K::S::add(K::S::add(total, left), right);
                (first, ahead) = (first + 2 * RUN, ahead + 2 * RUN);
            }
            while first < end {
                self.prefetch_matrix::<RUN>(ahead);
                total = K::S::add(total, self.run::<READS>(first..end.min(first + RUN)));
                (first, ahead) = (first + RUN, ahead + RUN);
            }
        }
        total
    }

    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(always)]
    unsafe fn run<const READS: Reads>(&self, entries: Range<usize>) -> K::C {
        // For `f16`, a fold would stay a call.
        let mut sum = K::S::ZERO;
        for entry in entries {
            // SAFETY: the caller vouches for the entries.
            sum = K::S::add(sum, unsafe { self.term::<READS>(entry) });
        }
        sum
    }

    /// # Safety
    /// The entry must exist, and its column must be a row of `x`.
    #[inline(always)]
    unsafe fn term<const READS: Reads>(&self, entry: usize) -> K::C {
        if READS == SCATTERED
            && let Some(column) = self.columns.get(entry + SCATTERED_AHEAD)
        {
            prefetch(self.x_at::<READS>(column.to_usize()));
        }
        // SAFETY: the caller vouches for both positions.
        let (value, x) = unsafe {
            (*self.values.get_unchecked(entry), *self.x_at::<READS>(self.columns.get_unchecked(entry).to_usize()))
        };
        let value = if self.conjugate { value.conjugate() } else { value };
        K::S::mul(self.instructions.widen(value), self.instructions.widen(x))
    }

    #[inline(always)]
    fn x_at<const READS: Reads>(&self, column: usize) -> *const K::X {
        if READS == STRIDED { self.x.pointer(column, 0) } else { self.x.pointer(0, 0).wrapping_add(column) }
    }

    /// Asks for the inputs of `LEN` entries, some way after `entry`.
    #[inline(always)]
    fn prefetch_x<const READS: Reads, const LEN: usize>(&self, entry: usize) {
        if let Some(later) = self.columns.get(entry + X_AHEAD..entry + X_AHEAD + LEN) {
            later.iter().for_each(|column| prefetch(self.x_at::<READS>(column.to_usize())));
        }
    }

    /// Asks for `LEN` entries, some way after `entry`.
    #[inline(always)]
    fn prefetch_matrix<const LEN: usize>(&self, entry: usize) {
        prefetch_all::<_, LEN>(self.values.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
        prefetch_all::<_, LEN>(self.columns.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
    }
}
