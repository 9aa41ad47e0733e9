//! Sums of a row's terms, one row at a time. Each entry costs three loads, and little else may be added.
//!
//! A product and a sum may not be fused or reordered, but the processor overlaps the sums of neighbouring rows if it
//! guesses where each ends. Hardware gathers are slower than plain loads.

#[cfg(target_arch = "x86_64")]
mod fours;

use super::super::Rayon;
use super::super::instructions::{Instructions, prefetch, prefetch_all};
use super::super::long_rows::{LongSum, PIECE, Sharing};
use super::analysis::STRETCH;
use crate::executor::HostDense;
use crate::executor::op::{ProductTypes, RUN};
use crate::semiring::{PlusTimes, Semiring};
use crate::{Element, ElementType, Index, Value};
use std::any::TypeId;
use std::ops::Range;

/// How many entries ahead `x` is asked for, and the matrix, which must be there first.
const X_AHEAD: usize = 192;
const MATRIX_AHEAD: usize = 512;
/// The entries that are asked for at once.
const STEP: usize = 8;

/// How a loop reads `x`.
type Reads = u8;
const STRIDED: Reads = 0;
const PLAIN: Reads = 1;
/// All is in a near cache, so nothing is asked for.
const CACHED: Reads = 2;
/// Nearly every read would miss the cache, so each term asks for the one [`SCATTERED_AHEAD`] later.
const SCATTERED: Reads = 3;
const SCATTERED_AHEAD: usize = 64;

/// Rows that follow each other. Row `r` has the entries `offsets[r] - base..offsets[r + 1] - base`.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, W> {
    pub offsets: &'a [W],
    pub base: usize,
    pub bound: Bound,
}

/// What bounds the speed of some rows.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    /// Instructions, since the matrix fits the near caches.
    Instructions,
    /// Reading the matrix, so prefetching pays.
    Streams,
    /// Reading columns that lie all over a large `x`.
    Scatter,
    /// The sums of long rows, which can go four at a time.
    Sums,
}

impl<W: Index> Rows<'_, W> {
    /// The entry from which to prefetch. Rows out of order hide the streams from the hardware, so what follows them is
    /// asked for at the pace of use.
    #[inline(always)]
    fn first_ahead(self, is_sorted: bool) -> usize {
        let [first, end] = [0, self.offsets.len() - 1].map(|row| self.offsets[row].to_usize() - self.base);
        if is_sorted { end.min(first + STRETCH) } else { first }
    }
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

    /// Whether long rows can go four at a time.
    #[inline(always)]
    pub(super) fn has_fours(instructions: Instructions) -> bool {
        let is_plain = K::C::TYPE == ElementType::F32 && TypeId::of::<K::S>() == TypeId::of::<PlusTimes>();
        is_plain && instructions != Instructions::Portable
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
            match (self.x.layout().row_stride, rows.bound) {
                #[cfg(target_arch = "x86_64")]
                (1, Bound::Sums)
                    if const { matches!(K::C::TYPE, ElementType::F32) } && Self::has_fours(self.instructions) =>
                {
                    self.fours(rows, order, sums)
                }
                (1, Bound::Scatter) => self.rows::<SCATTERED>(rows, order, sums),
                (1, Bound::Instructions) => self.rows::<CACHED>(rows, order, sums),
                (1, Bound::Streams | Bound::Sums) => self.rows::<PLAIN>(rows, order, sums),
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
        let Rows { offsets, base, .. } = rows;
        let start = |offset: &K::W| offset.to_usize() - base;
        let mut ahead = rows.first_ahead(order.is_some());
        let Some(order) = order else {
            for (sum, end) in sums.iter_mut().zip(offsets[1..].iter().map(start)) {
                self.prefetch_x::<READS>(ahead);
                // SAFETY: the caller vouches for the entries.
                *sum = unsafe { self.row::<READS, RUN>(ahead, ahead..end) };
                ahead = end;
            }
            return;
        };
        let next_window = (offsets.as_ptr_range().end, sums.as_ptr_range().end);
        for (at, rows) in order.chunks(STEP).enumerate() {
            prefetch(next_window.0.wrapping_add(at * STEP));
            prefetch(next_window.1.wrapping_add(at * STEP));
            for row in rows.iter().map(|&row| usize::from(row)) {
                self.prefetch_x::<READS>(ahead);
                // SAFETY: the caller vouches for the row and its entries.
                unsafe {
                    let (first, end) = (start(offsets.get_unchecked(row)), start(offsets.get_unchecked(row + 1)));
                    *sums.get_unchecked_mut(row) = self.row::<READS, { 2 * STEP }>(ahead, first..end);
                    ahead += end - first;
                }
            }
        }
    }

    /// The sum of a row that is likely to have up to `SHORT` entries. As many are prefetched, counted from `ahead`.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(always)]
    unsafe fn row<const READS: Reads, const SHORT: usize>(&self, ahead: usize, entries: Range<usize>) -> K::C {
        // SAFETY: the caller vouches for the entries.
        unsafe {
            match entries.end - entries.start {
                len if len <= SHORT => self.run::<READS, SHORT>(ahead, entries.start, len),
                ..=PIECE => self.piece::<READS>(K::S::ZERO, ahead, entries),
                _ => self.sum_long(entries),
            }
        }
    }

    /// Adds the runs of up to [`PIECE`] entries to `total`.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(never)]
    unsafe fn piece<const READS: Reads>(&self, mut total: K::C, mut ahead: usize, entries: Range<usize>) -> K::C {
        let Range { start: mut first, end } = entries;
        // SAFETY: every run lies within `entries`.
        unsafe {
            while end - first > RUN {
                total = K::S::add(total, self.run::<READS, RUN>(ahead, first, RUN));
                (first, ahead) = (first + RUN, ahead + RUN);
            }
            K::S::add(total, self.run::<READS, RUN>(ahead, first, end - first))
        }
    }

    /// The sum of up to `MOST` terms. It is straight code with an exit before each, since a loop would take more
    /// instructions to set up than a short row has, and a loop with a remainder would be guessed wrongly twice.
    ///
    /// # Safety
    /// As for [`Self::term`], for `len` entries from `first` on.
    #[inline(always)]
    unsafe fn run<const READS: Reads, const MOST: usize>(&self, ahead: usize, first: usize, len: usize) -> K::C {
        let mut sum = K::S::ZERO;
        macro_rules! steps {
            ($($step:literal)*) => {$(if const { $step * STEP < MOST } {
                self.prefetch_matrix::<READS>(ahead + $step * STEP);
                for at in $step * STEP..($step + 1) * STEP {
                    if at == len {
                        return sum;
                    }
                    // SAFETY: the caller vouches for the entries.
                    sum = K::S::add(sum, unsafe { self.term::<READS>(first + at) });
                }
            })*};
        }
        if const { matches!(READS, PLAIN | CACHED) && matches!(K::C::TYPE, ElementType::F32 | ElementType::F64) } {
            steps!(0 1 2 3);
        } else {
            // Elsewhere the terms cost more than the loop, and this keeps build times down.
            self.prefetch_matrix::<READS>(ahead);
            if len > STEP {
                (1..MOST / STEP).for_each(|step| self.prefetch_matrix::<READS>(ahead + step * STEP));
            }
            for entry in first..first + len {
                // SAFETY: as above.
                sum = K::S::add(sum, unsafe { self.term::<READS>(entry) });
            }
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

    /// Asks for the inputs of two entries, some way after `entry`. Neighbouring rows fill in the rest, and more
    /// would cost loads that the sums need.
    #[inline(always)]
    fn prefetch_x<const READS: Reads>(&self, entry: usize) {
        if READS == PLAIN
            && let Some(later) = self.columns.get(entry + X_AHEAD..entry + X_AHEAD + 2)
        {
            later.iter().for_each(|column| prefetch(self.x_at::<READS>(column.to_usize())));
        }
    }

    /// Asks for a step of entries, some way after `entry`.
    #[inline(always)]
    fn prefetch_matrix<const READS: Reads>(&self, entry: usize) {
        if READS != CACHED {
            prefetch_all::<_, STEP>(self.values.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
            prefetch_all::<_, STEP>(self.columns.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
        }
    }
}
