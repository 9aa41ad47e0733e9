//! Sums of a row's terms. One sum is a chain of additions, so four are kept going at a time: those
//! of four rows with as many runs, or of four runs of one row.

use super::super::Rayon;
use super::super::instructions::{lanes, prefetch};
use super::super::long_rows::{LongSum, PIECE};
use crate::executor::HostDense;
use crate::executor::op::{ProductTypes, RUN};
use crate::semiring::Semiring;
use crate::{Index, Value};
use std::ops::Range;

const LANES: usize = 4;
/// How many entries ahead `x` is asked for, and the matrix, which must be there first.
const X_AHEAD: usize = 128;
const MATRIX_AHEAD: usize = 384;

/// Prefetches entries in the order they are stored, at the pace they are used.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    entry: usize,
    with_x: bool,
}

impl Ahead {
    #[inline]
    pub fn of(entry: usize, with_x: bool) -> Self {
        Self { entry, with_x }
    }
}

/// The terms `a x` of some entries.
pub(in super::super) struct Terms<'a, K: ProductTypes> {
    columns: &'a [K::W],
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    conjugate: bool,
    /// Who shares a huge row, if it may be split.
    threads: Option<&'a Rayon>,
}

impl<K: ProductTypes> Clone for Terms<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: ProductTypes> Copy for Terms<'_, K> {}

impl<'a, K: ProductTypes> Terms<'a, K> {
    #[inline]
    pub fn new(
        columns: &'a [K::W],
        values: &'a [K::A],
        x: HostDense<'a, K::X>,
        conjugate: bool,
        threads: Option<&'a Rayon>,
    ) -> Self {
        assert!(columns.len() == values.len());
        Self { columns, values, x, conjugate, threads }
    }

    /// Sets `sums[row]` for each row in `order`, and prefetches as many entries from `ahead` on.
    ///
    /// # Safety
    /// For each of those rows, `sums` must have a place, and `offsets` less `base` must give entries
    /// whose columns are rows of `x`.
    #[inline]
    pub(super) unsafe fn sum_rows(&self, offsets: &[K::W], base: usize, order: &[u8], ahead: Ahead, sums: &mut [K::C]) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.x.layout().row_stride {
                1 => self.rows::<true>(offsets, base, order, ahead, sums),
                _ => self.rows::<false>(offsets, base, order, ahead, sums),
            }
        }
    }

    /// [`Self::sum_rows`], one row at a time, with every element of `x` prefetched.
    ///
    /// # Safety
    /// The same.
    #[inline(never)]
    pub(super) unsafe fn sum_scattered(self, offsets: &[K::W], base: usize, order: &[u8], sums: &mut [K::C]) {
        for row in order.iter().map(|&row| usize::from(row)) {
            let (mut first, end) = (offsets[row].to_usize() - base, offsets[row + 1].to_usize() - base);
            let mut total = K::S::ZERO;
            // SAFETY: the caller vouches for the row's entries.
            unsafe {
                if end - first > PIECE {
                    (total, first) = (self.sum_long(first..end), end);
                }
                while first < end {
                    let run = (first..end.min(first + RUN)).fold(K::S::ZERO, |sum, entry| {
                        if let Some(column) = self.columns.get(entry + X_AHEAD) {
                            prefetch(self.x_at::<false>(column.to_usize()));
                        }
                        K::S::add(sum, self.term::<false>(entry))
                    });
                    self.prefetch_matrix(first);
                    (total, first) = (K::S::add(total, run), first + RUN);
                }
            }
            sums[row] = total;
        }
    }

    /// The sum of one row of any length.
    ///
    /// # Safety
    /// The entries must exist, and their columns must be rows of `x`.
    #[inline(never)]
    pub unsafe fn sum_long(&self, entries: Range<usize>) -> K::C {
        // SAFETY: pieces lie within `entries`.
        let piece = |entries| unsafe {
            if self.x.layout().row_stride == 1 { self.piece::<true>(entries) } else { self.piece::<false>(entries) }
        };
        LongSum { zero: K::S::ZERO, add: K::S::add, piece: &piece, threads: self.threads, weight: 1 }.of(entries)
    }

    /// # Safety
    /// As for [`Self::sum_rows`]. `UNIT` says that `x` has no gaps.
    #[inline(never)]
    unsafe fn rows<const UNIT: bool>(
        self,
        offsets: &[K::W],
        base: usize,
        order: &[u8],
        mut ahead: Ahead,
        sums: &mut [K::C],
    ) {
        // SAFETY: the caller vouches for the rows, and every step below stays within one.
        unsafe {
            let start = |row: usize| offsets.get_unchecked(row).to_usize() - base;
            let alone = |row: usize| match start(row)..start(row + 1) {
                entries if entries.len() <= PIECE => self.piece::<UNIT>(entries),
                entries => self.sum_long(entries),
            };
            let (groups, rest) = order.as_chunks::<LANES>();
            for group in groups {
                let rows: [usize; LANES] = lanes(|lane| group[lane].into());
                let starts: [usize; LANES] = lanes(|lane| start(rows[lane]));
                let lens: [usize; LANES] = lanes(|lane| start(rows[lane] + 1) - starts[lane]);
                let len = lens[0];
                let group_sums = if lens.iter().fold(0, |differ, other| differ | (other ^ len)) == 0 && len <= RUN {
                    self.side_by_side::<UNIT>(starts, 0..len, &mut ahead)
                } else {
                    let (least, most) =
                        lens.iter().fold((len, len), |(least, most), &len| (least.min(len), most.max(len)));
                    let last_run = most.saturating_sub(1) / RUN * RUN;
                    if least >= last_run && most <= PIECE {
                        let mut totals = [K::S::ZERO; LANES];
                        for first in (0..last_run).step_by(RUN) {
                            let runs = self.side_by_side::<UNIT>(starts, first..first + RUN, &mut ahead);
                            totals = lanes(|lane| K::S::add(totals[lane], runs[lane]));
                        }
                        let runs = self.side_by_side::<UNIT>(starts, last_run..least, &mut ahead);
                        lanes(|lane| {
                            let rest = starts[lane] + least..starts[lane] + lens[lane];
                            ahead.entry += rest.len();
                            K::S::add(totals[lane], self.add_to::<UNIT>(runs[lane], rest))
                        })
                    } else {
                        ahead.entry += lens.iter().sum::<usize>();
                        lanes(|lane| alone(rows[lane]))
                    }
                };
                (0..LANES).for_each(|lane| *sums.get_unchecked_mut(rows[lane]) = group_sums[lane]);
            }
            rest.iter().for_each(|&row| *sums.get_unchecked_mut(usize::from(row)) = alone(row.into()));
        }
    }

    /// The sum of up to [`PIECE`] entries.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(never)]
    unsafe fn piece<const UNIT: bool>(&self, entries: Range<usize>) -> K::C {
        let (mut total, mut first, mut ahead) = (K::S::ZERO, entries.start, Ahead::of(entries.start, true));
        // SAFETY: every run lies within `entries`.
        unsafe {
            while entries.end - first >= LANES * RUN {
                let runs = self.side_by_side::<UNIT>(lanes(|lane| first + lane * RUN), 0..RUN, &mut ahead);
                total = runs.into_iter().fold(total, K::S::add);
                first += LANES * RUN;
            }
            while first < entries.end {
                total = K::S::add(total, self.add_to::<UNIT>(K::S::ZERO, first..entries.end.min(first + RUN)));
                first += RUN;
            }
        }
        total
    }

    /// For each lane, the sum of the entries that lie `steps` after its start.
    ///
    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(always)]
    unsafe fn side_by_side<const UNIT: bool>(
        &self,
        starts: [usize; LANES],
        steps: Range<usize>,
        ahead: &mut Ahead,
    ) -> [K::C; LANES] {
        let mut sums = [K::S::ZERO; LANES];
        for step in steps {
            self.prefetch_matrix(ahead.entry);
            if ahead.with_x
                && let Some(columns) = self.columns.get(ahead.entry + X_AHEAD..).and_then(<[_]>::first_chunk::<LANES>)
            {
                columns.iter().for_each(|column| prefetch(self.x_at::<UNIT>(column.to_usize())));
            }
            ahead.entry += LANES;
            // SAFETY: the caller vouches for the entries.
            sums = lanes(|lane| K::S::add(sums[lane], unsafe { self.term::<UNIT>(starts[lane] + step) }));
        }
        sums
    }

    /// # Safety
    /// As for [`Self::term`], for each entry.
    #[inline(always)]
    unsafe fn add_to<const UNIT: bool>(&self, sum: K::C, entries: Range<usize>) -> K::C {
        // SAFETY: the caller vouches for the entries.
        entries.fold(sum, |sum, entry| K::S::add(sum, unsafe { self.term::<UNIT>(entry) }))
    }

    /// # Safety
    /// The entry must exist, and its column must be a row of `x`. `UNIT` says that `x` has no gaps.
    #[inline(always)]
    unsafe fn term<const UNIT: bool>(&self, entry: usize) -> K::C {
        // SAFETY: the caller vouches for both positions.
        let (value, x) = unsafe {
            (*self.values.get_unchecked(entry), *self.x_at::<UNIT>(self.columns.get_unchecked(entry).to_usize()))
        };
        K::S::mul(if self.conjugate { value.conjugate() } else { value }.convert(), x.convert())
    }

    #[inline(always)]
    fn x_at<const UNIT: bool>(&self, column: usize) -> *const K::X {
        if UNIT { self.x.pointer(0, 0).wrapping_add(column) } else { self.x.pointer(column, 0) }
    }

    #[inline(always)]
    fn prefetch_matrix(&self, entry: usize) {
        prefetch(self.values.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
        prefetch(self.columns.as_ptr().wrapping_add(entry + MATRIX_AHEAD));
    }
}
