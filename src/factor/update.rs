//! `C -= A B^T`, where nearly all the time of a large factorization goes.
//!
//! Up to four terms are a chain of fused multiply-adds from the element of `C`. More are cut into chunks, each a chain
//! from zero that is then subtracted. So the bits depend on neither tiles, threads nor instructions.

use super::panel::{Panel, View};
use crate::executor::{Threads, Vectorized, Vectors, lanes, prefetch, tile};
use crate::{Float, Scalar};
use num_traits::Float as _;
use std::cell::RefCell;

const FEW_TERMS: usize = 4;
/// The real terms in a chunk.
const CHUNK: usize = 256;
/// The columns of a tile.
const WIDTH: usize = 6;
/// The bytes of each column of `A` that stay in the second cache.
const HEIGHT: usize = 1024;
/// The most columns of `C` for which `B` is copied at once.
const SPAN: usize = 80 * WIDTH;
/// Fewer multiply-adds than this are not worth waking a thread for.
pub(super) const SHARED_WORK: usize = 1 << 19;

#[derive(Clone, Copy, Default)]
pub(super) struct Form {
    /// Whether `B` is conjugated.
    pub conjugates: bool,
    /// Whether only the lower triangle of `C` is needed. The rest is then left undefined.
    pub is_lower: bool,
    /// Whether the old `C` counts as zero.
    pub overwrites: bool,
}

thread_local! {
    /// For the copies of `A` and `B`.
    static SCRATCH: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn subtract<T: Float>(threads: &Threads, c: Panel<'_, T>, a: View<'_, T>, b: View<'_, T>, form: Form) {
    let (rows, cols, terms) = (c.rows, c.cols, a.cols);
    assert!((a.rows, b.rows, b.cols) == (rows, cols, terms) && a.is_by_columns());
    if rows * cols == 0 || (terms == 0 && !form.overwrites) {
        return;
    }
    let (work, skew) = (rows * cols * (terms + 8), if form.is_lower { 0 } else { cols });
    if cols <= SPAN && (threads.count() == 1 || work < 2 * SHARED_WORK) {
        return threads.vectorized::<T>(Block { c, a, b, form, skew });
    }
    // Blocks are as near to square as may be, since each copies its own operands.
    let wanted = (work / SHARED_WORK).clamp(1, 6 * threads.count() - 5);
    let side = (rows * cols / wanted).isqrt().max(16 * WIDTH);
    let width = cols.div_ceil(cols.div_ceil(side.min(SPAN))).next_multiple_of(WIDTH);
    let height = rows.div_ceil(wanted.div_ceil(cols.div_ceil(width))).next_multiple_of(32);
    let down = rows.div_ceil(height);
    threads.for_each(down * cols.div_ceil(width), &|task| {
        let (top, left) = (task % down * height, task / down * width);
        let (rows, cols) = (top.max(left.saturating_sub(skew))..rows.min(top + height), left..cols.min(left + width));
        if rows.start < rows.end {
            let (a, b, skew) =
                (a.part(rows.clone(), 0..terms), b.part(cols.clone(), 0..terms), skew + rows.start - left);
            // SAFETY: each task has a block of its own.
            threads.vectorized::<T>(Block { c: unsafe { c.alias(rows, cols) }, a, b, form, skew });
        }
    });
}

struct Block<'a, T> {
    c: Panel<'a, T>,
    a: View<'a, T>,
    b: View<'a, T>,
    form: Form,
    /// Column `j` is needed from row `j - skew` down.
    skew: usize,
}

impl<T: Float> Vectorized for Block<'_, T> {
    #[inline(always)]
    fn run(mut self, vectors: impl Vectors) {
        if self.a.cols <= FEW_TERMS {
            return self.chains();
        }
        let mut scratch = SCRATCH.take();
        // Two registers down.
        match (vectors.are_wide(), size_of::<T::Real>()) {
            (false, 8) => self.tiles::<8>(&mut scratch),
            (true, 4) => self.tiles::<32>(&mut scratch),
            _ => self.tiles::<16>(&mut scratch),
        }
        SCRATCH.set(scratch);
    }
}

impl<T: Float> Block<'_, T> {
    const PARTS: usize = size_of::<T>() / size_of::<T::Real>();

    /// The element of `B` at this place, which must be in it.
    #[inline(always)]
    unsafe fn factor(&self, col: usize, term: usize) -> T {
        // SAFETY: the caller vouches for the place.
        let factor = unsafe { *self.b.pointer(col, term) };
        if self.form.conjugates { factor.conjugate() } else { factor }
    }

    #[inline(always)]
    fn chains(&mut self) {
        for col in 0..self.c.cols {
            let first = self.chain::<8>(col.saturating_sub(self.skew), col);
            let first = self.chain::<4>(first, col);
            self.chain::<1>(first, col);
        }
    }

    /// Updates a column from `row` on, `N` rows at a time. Returns the first row that is left over.
    #[inline(always)]
    fn chain<const N: usize>(&mut self, mut row: usize, col: usize) -> usize {
        while row + N <= self.c.rows {
            // SAFETY: these rows and this column are in all three blocks, and the rows lie side by side.
            unsafe {
                let target = self.c.pointer(row, col).cast::<[T; N]>();
                let mut sums = if self.form.overwrites { [T::ZERO; N] } else { target.read() };
                for term in 0..self.a.cols {
                    let (a, b) = (self.a.pointer(row, term).cast::<[T; N]>().read(), self.factor(col, term));
                    sums = lanes(|lane| minus_product(sums[lane], a[lane], b));
                }
                target.write(sums);
            }
            row += N;
        }
        row
    }

    /// A complex product is a real one with twice the rows and twice the terms.
    #[inline(always)]
    fn tiles<const N: usize>(&mut self, scratch: &mut Vec<u64>) {
        let (rows, cols, terms) = (self.c.rows, self.c.cols, self.a.cols);
        let (step, height, depth) = (N / Self::PARTS, HEIGHT / size_of::<T>(), CHUNK.min(Self::PARTS * terms));
        let lens = [rows.min(height).div_ceil(step) * N * depth, cols.next_multiple_of(WIDTH) * depth];
        scratch.reserve((lens[0] + lens[1]) * size_of::<T::Real>() / 8 + 16);
        let panels = scratch.as_mut_ptr().wrapping_add(scratch.as_ptr().align_offset(64).min(8)).cast::<T::Real>();
        let strips = panels.wrapping_add(lens[0]);
        for first in (0..terms).step_by(CHUNK / Self::PARTS) {
            let terms = first..terms.min(first + CHUNK / Self::PARTS);
            let (depth, overwrites) = (Self::PARTS * terms.len(), self.form.overwrites && first == 0);
            // SAFETY: the scratch space has room for a chunk of `B`, and of `height` rows of `A`. Only rows
            // and columns of the blocks are read and written.
            unsafe {
                self.copy_strips(terms.clone(), strips.cast());
                for top in (0..rows).step_by(height) {
                    let bottom = rows.min(top + height);
                    self.copy_panels::<N>(top..bottom, terms.clone(), panels.cast());
                    for col in (0..cols.min(bottom + self.skew)).step_by(WIDTH) {
                        let strip = strips.add(col * depth).cast_const();
                        let strip = [0, 1, 2, 3, 4, 5].map(|at| strip.add(at));
                        let mut row = top + col.saturating_sub(self.skew + top) / step * step;
                        while row < bottom {
                            (0..WIDTH).for_each(|at| prefetch(self.c.pointer(row + step - 1, col + at)));
                            let panel = panels.add((row - top) * Self::PARTS * depth).cast_const();
                            let sums = tile::<_, N>((strip, WIDTH), (panel, N), depth, |_| ());
                            self.store(sums, (row, col), overwrites);
                            row += step;
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// The first element of the tile must be in `C`.
    #[inline(always)]
    unsafe fn store<const N: usize>(&self, sums: [[T::Real; N]; WIDTH], (row, col): (usize, usize), overwrites: bool) {
        let (len, width, zeros) = (Self::PARTS * (self.c.rows - row), self.c.cols - col, [T::Real::ZERO; N]);
        macro_rules! columns {
            ($($at:literal)*) => {$(
                let target = self.c.pointer(row, col + $at).cast::<T::Real>();
                // SAFETY: only elements of `C` are touched.
                unsafe {
                    if $at < width && len >= N {
                        let old = if overwrites { zeros } else { target.cast::<[T::Real; N]>().read() };
                        target.cast::<[T::Real; N]>().write(lanes(|lane| old[lane] - sums[$at][lane]));
                    } else if $at < width {
                        store_some(target, &{ sums[$at] }[..len], overwrites);
                    }
                }
            )*};
        }
        columns!(0 1 2 3 4 5);
    }

    /// # Safety
    /// The terms must be in `B`, and `line` must have room for them. The last strip repeats its last column.
    #[inline(always)]
    unsafe fn copy_strips(&self, terms: std::ops::Range<usize>, mut line: *mut [T::Real; WIDTH]) {
        let last = self.c.cols - 1;
        for col in (0..=last).step_by(WIDTH) {
            for term in terms.clone() {
                prefetch(self.b.pointer(col + 2 * WIDTH, term));
                // SAFETY: the caller vouches for both sides.
                unsafe {
                    let values: [T; WIDTH] = lanes(|at| self.factor(last.min(col + at), term));
                    line.write(lanes(|at| values[at].parts().0));
                    if Self::PARTS == 2 {
                        line.add(1).write(lanes(|at| values[at].parts().1));
                    }
                    line = line.add(Self::PARTS);
                }
            }
        }
    }

    /// # Safety
    /// The rows and terms must be in `A`, and `line` must have room for them. The last panel repeats its last row.
    #[inline(always)]
    unsafe fn copy_panels<const N: usize>(
        &self,
        rows: std::ops::Range<usize>,
        terms: std::ops::Range<usize>,
        mut line: *mut [T::Real; N],
    ) {
        for row in rows.clone().step_by(N / Self::PARTS) {
            let last = Self::PARTS * (rows.end - row) - 1;
            for term in terms.clone() {
                let start = self.a.pointer(row, term).cast::<T::Real>();
                prefetch(start.wrapping_add(2 * N));
                // SAFETY: the caller vouches for both sides.
                unsafe {
                    let values: [T::Real; N] = match last >= N - 1 {
                        true => start.cast::<[T::Real; N]>().read(),
                        false => lanes(|lane| *start.add(lane.min(last))),
                    };
                    line.write(values);
                    if Self::PARTS == 2 {
                        line.add(1)
                            .write(lanes(|lane| if lane % 2 == 0 { -values[lane + 1] } else { values[lane - 1] }));
                    }
                    line = line.add(Self::PARTS);
                }
            }
        }
    }
}

/// # Safety
/// The target must have as many elements as there are sums.
#[inline(never)]
unsafe fn store_some<R: Float>(target: *mut R, sums: &[R], overwrites: bool) {
    for (lane, &sum) in sums.iter().enumerate() {
        // SAFETY: the caller vouches for the target.
        unsafe { *target.add(lane) = if overwrites { R::ZERO } else { *target.add(lane) } - sum };
    }
}

/// `c - a b`, by fused multiply-adds.
#[inline(always)]
fn minus_product<T: Float>(c: T, a: T, b: T) -> T {
    let ((c_re, c_im), (a_re, a_im), (b_re, b_im)) = (c.parts(), a.parts(), b.parts());
    let re = (-a_re).mul_add(b_re, c_re);
    if size_of::<T>() == size_of::<T::Real>() {
        return T::from_parts(re, c_im);
    }
    T::from_parts(a_im.mul_add(b_im, re), (-a_re).mul_add(b_im, (-a_im).mul_add(b_re, c_im)))
}
