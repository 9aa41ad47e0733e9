//! Rows of one length, four at a time. Terms are multiplied along each row and then transposed, so that
//! each lane adds up one row in its own order. Only `f32` arithmetic gains: `f64` waits for memory.

use super::super::analysis::{IN_ORDER, WINDOW};
use super::{PLAIN, Rows, Terms, X_PER_ROW};
use crate::executor::op::{ProductTypes, RUN};
use crate::executor::rayon::long_rows::PIECE;
use crate::executor::threads::instructions::four::Four;
use crate::executor::threads::instructions::lanes;
use crate::{Element, ElementType, Index, Value};

impl<K: ProductTypes> Terms<'_, K> {
    /// [`Self::sum_rows`], if these rows gain by it. Returns whether they did.
    ///
    /// # Safety
    /// As for [`Self::sum_rows`].
    #[inline(always)]
    pub(super) unsafe fn try_fours(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) -> bool {
        // The mean length that repays matching the rows. One by one, each `f16` must also be widened.
        let least = if K::A::TYPE == ElementType::F16 { 4 } else { 12 };
        let (offsets, count) = (rows.offsets, rows.offsets.len() - 1);
        if const { matches!(K::C::TYPE, ElementType::F32) }
            && rows.is_even
            && self.x.layout().row_stride == 1
            && (offsets[count] - offsets[0]).to_usize() >= least * count
            && Four::serves::<K::S>(self.instructions)
        {
            // SAFETY: the caller's promise is passed on, and the rest was checked.
            unsafe { self.fours(rows, order, sums) };
            return true;
        }
        false
    }

    /// # Safety
    /// As for [`Self::sum_rows`]. `x` must have no gaps, and [`Four::serves`] must hold.
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn fours(&self, rows: Rows<'_, K::W>, order: Option<&[u8]>, sums: &mut [K::C]) {
        let Rows { offsets, base, .. } = rows;
        // SAFETY: it is asked only for the two ends of rows that the caller vouches for.
        let start = |row: usize| unsafe { offsets.get_unchecked(row) }.to_usize() - base;
        let length = |row: usize| start(row + 1) - start(row);
        let mut ahead = if order.is_some() { self.prefetch_next_window(rows) } else { start(0) };
        let (mut rest, mut singles, mut count) = (order.unwrap_or(&IN_ORDER[..offsets.len() - 1]), [0; WINDOW], 0);
        while let Some(&row) = rest.first() {
            let len = length(row.into());
            let four = rest.first_chunk::<4>().map(|four| four.map(usize::from));
            if let Some(four) = four.filter(|four| len <= PIECE && four[1..].iter().all(|&row| length(row) == len)) {
                if order.is_some() {
                    self.prefetch_x::<PLAIN, { 4 * X_PER_ROW }>(ahead);
                }
                // SAFETY: the caller vouches for the rows, their entries and their places in `sums`.
                unsafe {
                    let totals = self.four_rows(lanes(|lane| start(four[lane])), len, ahead);
                    (0..4).for_each(|lane| *sums.get_unchecked_mut(four[lane]) = totals[lane].convert());
                }
                (rest, ahead) = (&rest[4..], ahead + 4 * len);
            } else {
                (0..len.min(PIECE)).step_by(RUN).for_each(|at| self.prefetch_matrix::<RUN>(ahead + at));
                singles[count] = row;
                (rest, ahead, count) = (&rest[1..], ahead + len, count + 1);
            }
        }
        // SAFETY: these are some of the caller's rows.
        unsafe { self.rows::<PLAIN>(Rows { prefetches: false, ..rows }, Some(&singles[..count]), sums) }
    }

    /// The sums of four rows. As many entries are prefetched, counted from `ahead`.
    ///
    /// # Safety
    /// As for [`Self::fours`]. Each row must have `len` entries from its start.
    #[inline(always)]
    unsafe fn four_rows(&self, starts: [usize; 4], len: usize, ahead: usize) -> [f32; 4] {
        let (values, columns, x) = (self.values.as_ptr(), self.columns.as_ptr(), self.x_at::<PLAIN>(0));
        let (mut totals, mut at) = (Four::ZERO, 0);
        // SAFETY: every entry lies in its row, and every column is a row of `x`.
        unsafe {
            while at < len {
                let (mut sums, end) = (Four::ZERO, len.min(at + RUN));
                while at + 4 <= end {
                    self.prefetch_matrix::<16>(ahead + 4 * at);
                    let mut along_rows = [Four::ZERO; 4];
                    for (terms, start) in along_rows.iter_mut().zip(starts) {
                        let columns = four_columns(columns.add(start + at));
                        let inputs = Four::widen(lanes(|lane| *x.add(columns[lane])));
                        *terms = Four::widen(values.add(start + at).cast::<[K::A; 4]>().read()).times(inputs);
                    }
                    for terms in Four::transpose(along_rows) {
                        sums = sums.plus(terms);
                    }
                    at += 4;
                }
                self.prefetch_matrix::<12>(ahead + 4 * at);
                while at < end {
                    let inputs = Four::widen(lanes(|lane| *x.add((*columns.add(starts[lane] + at)).to_usize())));
                    sums = sums.plus(Four::widen(lanes(|lane| *values.add(starts[lane] + at))).times(inputs));
                    at += 1;
                }
                totals = totals.plus(sums);
            }
        }
        totals.to_array()
    }
}

/// # Safety
/// There must be four columns at `first`.
#[inline(always)]
unsafe fn four_columns<W: Index>(first: *const W) -> [usize; 4] {
    // SAFETY: the caller vouches for the columns. Loads are what is scarce, so narrow ones come in pairs.
    unsafe {
        if size_of::<W>() == 8 {
            return lanes(|lane| (*first.add(lane)).to_usize());
        }
        let [low, high] = [0, 2].map(|at| first.add(at).cast::<u64>().read_unaligned() as usize);
        [low as u32 as usize, low >> 32, high as u32 as usize, high >> 32]
    }
}
