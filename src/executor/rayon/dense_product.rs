//! A task takes a block of the result, chunk by chunk. Within that, a few rows of `A` stay in the
//! first cache while panels of `B` pass, and a tile of sums stays in registers.
//!
//! A complex product is a real one with twice the columns and twice the terms.

use super::Rayon;
use super::instructions::{Vectorized, Vectors, lanes, prefetch};
use super::output::blend;
use super::tasks::share;
use crate::executor::op::{self, CHUNK, Factor};
use crate::executor::{HostDense, HostDenseMut, reserved};
use crate::semiring::PlusTimes;
use crate::{Float, Result};
use std::ops::Range;

/// The rows of a tile.
const ROWS: usize = 6;
/// The most rows, and bytes of a row, in a block.
const BLOCK: (usize, usize) = (40 * ROWS, 1024);

struct Product<'a, T> {
    a: HostDense<'a, T>,
    conjugates_a: bool,
    b: HostDense<'a, T>,
    alpha: Factor<T>,
    beta: Factor<T>,
    c: HostDenseMut<'a, T>,
}

pub(crate) fn dense_product<T: Float>(threads: &Rayon, op: op::DenseProduct<'_>) -> Result<()> {
    let (rows, cols, terms, slab) = (op.a.rows(), op.b.cols(), op.a.cols(), op.slab);
    let (a, b, c, alpha, beta) = (op.a.host()?, op.b.host()?, op.c.host()?, op.alpha.typed()?, op.beta.typed()?);
    let product = Product::<T> { a, conjugates_a: op.conjugates_a, b, alpha, beta, c };
    let (slabs, width) = (product.c.layout().rows / rows, BLOCK.1 / size_of::<T>());
    let tasks =
        threads.tasks_in_loops((rows * cols).saturating_mul(terms + 4) / 16 + (rows + cols).saturating_mul(terms) / 4);
    // A small result is cut finer, so that every thread gets a share.
    let parts = tasks.min(threads.threads()).div_ceil(slabs * cols.div_ceil(width));
    let height = rows.div_ceil(rows.div_ceil(BLOCK.0).next_multiple_of(parts)).next_multiple_of(ROWS);
    let (down, across) = (rows.div_ceil(height), cols.div_ceil(width));
    let tasks = tasks.min(slabs * down * across);
    threads.try_for_each(tasks, &|task| {
        // Panels of `B`, rows of `A`, and the sums of the chunks so far.
        let (parts, chunk) = (size_of::<T>() / size_of::<T::Real>(), terms.min(CHUNK));
        let padded = (parts * cols.min(width)).next_multiple_of(32);
        let lens = [parts * chunk * padded, parts * chunk * ROWS, height * padded];
        let mut scratch = reserved::<T::Real>(lens.iter().sum::<usize>() + 16)?;
        let panels = scratch.as_mut_ptr().wrapping_add(scratch.as_ptr().align_offset(64).min(16));
        let scratch = [panels, panels.wrapping_add(lens[0]), panels.wrapping_add(lens[0] + lens[1])];
        for number in share(slabs * down * across, task, tasks) {
            let part = |number: usize, size: usize, len: usize| number * size..len.min((number + 1) * size);
            let (own, top) = (number / (down * across), number / (down * across) * rows);
            let (rows, cols) = (part(number % down, height, rows), part(number / down % across, width, cols));
            let block = Block { product: &product, rows, cols, terms: part(own, slab, terms), top, scratch, padded };
            threads.vectorized::<T::Real, _>(block);
        }
        Ok(())
    })
}

/// A block that one task owns, with scratch space for it.
struct Block<'a, T: Float> {
    product: &'a Product<'a, T>,
    rows: Range<usize>,
    cols: Range<usize>,
    terms: Range<usize>,
    /// The row at which the slab's results start.
    top: usize,
    scratch: [*mut T::Real; 3],
    /// The reals in a row of the sums.
    padded: usize,
}

impl<T: Float> Vectorized for Block<'_, T> {
    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        // Two registers across.
        match (vectors.are_wide() && size_of::<T>() * self.cols.len() > 64, size_of::<T::Real>()) {
            (false, 8) if size_of::<T>() * self.cols.len() <= 32 => self.multiply::<4>(),
            (false, 8) => self.multiply::<8>(),
            (true, 4) => self.multiply::<32>(),
            _ => self.multiply::<16>(),
        }
    }
}

impl<T: Float> Block<'_, T> {
    const PARTS: usize = size_of::<T>() / size_of::<T::Real>();

    #[inline(always)]
    fn multiply<const N: usize>(&self) {
        let (Product { a, b, c, .. }, [panels, strip, sums]) = (self.product, self.scratch);
        let (width, is_real, is_short) = (Self::PARTS * self.cols.len(), Self::PARTS == 1, self.terms.len() <= CHUNK);
        // Copying an operand pays only if it is read often, or cannot be read where it lies.
        let reads_b =
            is_real && b.layout().col_stride == 1 && width.is_multiple_of(N) && b.layout().row_stride <= 8 * N.max(8);
        let reads_a =
            is_real && ((a.layout().col_stride <= 8 * N || width <= N) && width <= 8 * N || a.layout().col_stride == 1);
        let writes_c = is_real && is_short && c.layout().col_stride == 1;
        for first in self.terms.clone().step_by(CHUNK).chain(self.terms.is_empty().then_some(0)) {
            let terms = first..self.terms.end.min(first + CHUNK);
            let depth = Self::PARTS * terms.len();
            if !reads_b {
                self.copy_panels::<N>(terms.clone());
            }
            for row in self.rows.clone().step_by(ROWS) {
                // The last tile repeats its last row.
                let height = ROWS.min(self.rows.end - row);
                let (mut left, mut step) = ([strip.cast_const(); ROWS], ROWS);
                for (at, left) in left.iter_mut().enumerate() {
                    *left =
                        if reads_a { a.pointer(row + at.min(height - 1), first).cast() } else { left.wrapping_add(at) };
                }
                if reads_a {
                    step = a.layout().col_stride
                } else {
                    self.copy_strip(row..row + height, terms.clone())
                }
                for col in (0..width).step_by(N) {
                    let right = match reads_b {
                        true => (b.pointer(first, self.cols.start + col).cast(), b.layout().row_stride),
                        false => (panels.wrapping_add(col * depth).cast_const(), N),
                    };
                    let is_direct = writes_c && col + N <= width;
                    let (target, down) = match is_direct {
                        true => (c.pointer(self.top + row, self.cols.start + col).cast(), c.layout().row_stride),
                        false => (sums.wrapping_add((row - self.rows.start) * self.padded + col), self.padded),
                    };
                    (0..ROWS).for_each(|at| prefetch(target.wrapping_add(at * down + N - 1)));
                    // SAFETY: the tile's rows, terms and columns lie in the operands, or in their copies.
                    // Its sums lie in the scratch space, or in this block of the result.
                    unsafe {
                        // A thin product waits for `A`, unless that is asked for at the pace of its use.
                        let tile = match reads_a && col == 0 && width <= 2 * N {
                            false => tile::<_, N>((left, step), right, depth, |_| ()),
                            true if step > 1 => tile((left, step), right, depth, |term| {
                                prefetch(left[ROWS - 1].wrapping_add((term + 4 * ROWS) * step))
                            }),
                            true => {
                                let (later, stride) =
                                    (left[0].wrapping_add(3 * ROWS * a.layout().row_stride), a.layout().row_stride);
                                let pace = (ROWS * stride / depth.max(1)).min(2 * ROWS);
                                tile((left, step), right, depth, |term| prefetch(later.wrapping_add(term * pace)))
                            }
                        };
                        let (alpha, beta) = match (is_direct, first > self.terms.start) {
                            (true, _) => (real(self.product.alpha), real(self.product.beta)),
                            (false, follows) => (Factor::One, if follows { Factor::One } else { Factor::Zero }),
                        };
                        for (at, sums) in tile.into_iter().enumerate() {
                            if at < height {
                                store(sums, alpha, beta, target.add(at * down).cast());
                            }
                        }
                    }
                }
            }
        }
        self.finish(if writes_c { width / N * N } else { 0 });
    }

    /// Copies `terms` of `B` as panels of `N` reals across, padded with zeros.
    #[inline(always)]
    fn copy_panels<const N: usize>(&self, terms: Range<usize>) {
        let (b, count) = (self.product.b, N / Self::PARTS);
        let mut line = self.scratch[0].cast::<[T::Real; N]>();
        for first in self.cols.clone().step_by(count) {
            let (len, across) = (count.min(self.cols.end - first), b.layout().col_stride);
            for term in terms.clone() {
                let start = b.pointer(term, first);
                prefetch(b.pointer(term + 8, first + count - 1));
                // SAFETY: these elements are in the block, and the panels have room for it.
                unsafe {
                    let parts = |lane: usize| {
                        if lane / Self::PARTS < len { *start.add(lane / Self::PARTS * across) } else { T::ZERO }.parts()
                    };
                    if Self::PARTS == 2 {
                        line.write(lanes(|lane| if lane % 2 == 0 { parts(lane).0 } else { parts(lane).1 }));
                        line.add(1).write(lanes(|lane| if lane % 2 == 0 { -parts(lane).1 } else { parts(lane).0 }));
                    } else if (len, across) == (N, 1) {
                        line.write(start.cast::<[T::Real; N]>().read());
                    } else {
                        line.write(lanes(|lane| parts(lane).0));
                    }
                    line = line.add(Self::PARTS);
                }
            }
        }
    }

    /// Copies `terms` of a tile's rows of `A`, term after term.
    #[inline(always)]
    fn copy_strip(&self, rows: Range<usize>, terms: Range<usize>) {
        let (Product { a, conjugates_a, .. }, mut line) = (self.product, self.scratch[1].cast::<[T::Real; ROWS]>());
        for term in terms {
            prefetch(a.pointer(rows.end + ROWS, term));
            // SAFETY: these elements are in the block, and the strip has room for them.
            unsafe {
                let values: [T; ROWS] = lanes(|at| *a.pointer(rows.start + at.min(rows.len() - 1), term));
                line.write(lanes(|at| values[at].parts().0));
                if Self::PARTS == 2 {
                    line.add(1)
                        .write(lanes(|at| if *conjugates_a { -values[at].parts().1 } else { values[at].parts().1 }));
                }
                line = line.add(Self::PARTS);
            }
        }
    }

    /// Writes the block's columns from `first` on, from their sums.
    #[inline(never)]
    fn finish(&self, first: usize) {
        let Product { alpha, beta, c, .. } = self.product;
        for (at, row) in self.rows.clone().enumerate().filter(|_| first < self.cols.len()) {
            for col in first..self.cols.len() {
                // SAFETY: the block is this task's, and all these sums were written.
                unsafe {
                    let sum = self.scratch[2].add(at * self.padded).cast::<T>().add(col).read();
                    blend::<T, PlusTimes, T>(
                        *alpha,
                        sum,
                        *beta,
                        &mut *c.pointer(self.top + row, self.cols.start + col),
                    );
                }
            }
        }
    }
}

fn real<T: Float>(factor: Factor<T>) -> Factor<T::Real> {
    match factor {
        Factor::Zero => Factor::Zero,
        Factor::One => Factor::One,
        Factor::Other(factor) => Factor::Other(factor.parts().0),
    }
}

/// Calls `beside` with each term.
///
/// # Safety
/// Each row must have `depth` reals, and the panel as many lines, each their step apart.
#[inline(always)]
pub(crate) unsafe fn tile<R: Float + num_traits::Float, const N: usize>(
    (rows, step): ([*const R; ROWS], usize),
    (panel, down): (*const R, usize),
    depth: usize,
    beside: impl Fn(usize),
) -> [[R; N]; ROWS] {
    let mut sums = [[R::ZERO; N]; ROWS];
    for term in 0..depth {
        beside(term);
        // SAFETY: the caller vouches for these.
        unsafe {
            let line = panel.add(term * down).cast::<[R; N]>().read();
            macro_rules! rows {
                ($($row:literal)*) => {$(
                    let factor = *rows[$row].add(term * step);
                    sums[$row] = lanes(|lane| factor.mul_add(line[lane], sums[$row][lane]));
                )*};
            }
            rows!(0 1 2 3 4 5);
        }
    }
    sums
}

/// # Safety
/// The target must be the caller's, and hold numbers unless `beta` is zero.
#[inline(always)]
unsafe fn store<R: Float, const N: usize>(sums: [R; N], alpha: Factor<R>, beta: Factor<R>, target: *mut [R; N]) {
    // Sums start from zero, which turns a chunk's -0 into 0.
    let sums: [R; N] = lanes(|lane| sums[lane] + R::ZERO);
    let new = if let Factor::Other(alpha) = alpha { lanes(|lane| alpha * sums[lane]) } else { sums };
    // SAFETY: the caller vouches for the target.
    unsafe {
        target.write(match beta {
            Factor::Zero => new,
            Factor::One => lanes(|lane| new[lane] + (*target)[lane]),
            Factor::Other(beta) => lanes(|lane| new[lane] + beta * (*target)[lane]),
        });
    }
}
