//! Updates of stored entries from dense operands, with vector lanes along the inner dimension.

use super::Rayon;
use super::copy::copy_dense;
use super::instructions::{LANES, Vectorized, Vectors, lanes, prefetch};
use super::output::blend;
use super::rows::row_parts;
use super::tasks::{Disjoint, share};
use crate::executor::op::{self, Factor, HostPattern};
use crate::executor::{ArrayMut, HostDense, Layout, Strided, StridedMut, zeroed};
use crate::index::Word;
use crate::semiring::PlusTimes;
use crate::{Result, Scalar};
use std::ops::Range;

/// How many entries ahead rows of the right factor are asked for, and the most bytes of each.
const AHEAD: usize = 8;
const AHEAD_BYTES: usize = 512;

pub(crate) fn sddmm<T: Scalar, X: Scalar, C: Scalar, W: Word>(threads: &Rayon, op: op::Sddmm<'_>) -> Result<()> {
    let (pattern, values) = (op.pattern.host::<W>()?, op.values.host::<T>()?);
    let (mut left_copy, mut right_copy) = (Vec::new(), Vec::new());
    let (left, right) =
        (in_vectors::<X>(threads, op.left, &mut left_copy)?, in_vectors(threads, op.right, &mut right_copy)?);
    let (alpha, beta, len) = (op.blend.alpha.typed::<C>()?, op.blend.beta.typed()?, values.len());
    assert!((left.layout().rows, right.layout().rows, len) == (pattern.rows(), pattern.cols, pattern.columns.len()));
    assert!(left.layout().cols == right.layout().cols);
    let (tasks, values) = (threads.tasks_for(len.saturating_mul(1 + op.left.cols() / LANES)), Disjoint::new(values));
    threads.for_each(tasks, &|task| {
        let entries = share(len, task, tasks);
        // SAFETY: the shares do not overlap.
        let values = unsafe { values.slice(entries.clone()) };
        threads.vectorized::<C, _>(Dots { pattern, left, right, alpha, beta, entries, values });
    });
    Ok(())
}

/// The factor with rows of whole vectors that have no gaps: itself, or else a copy padded with zeros.
fn in_vectors<'a, X: Scalar>(threads: &Rayon, factor: Strided<'a>, copy: &'a mut Vec<X>) -> Result<HostDense<'a, X>> {
    let (rows, cols) = (factor.rows(), factor.cols());
    if cols == 0 || (cols.is_multiple_of(LANES) && factor.strides().1 == 1) {
        return factor.host();
    }
    let layout = Layout::row_major(rows, cols.next_multiple_of(LANES));
    *copy = zeroed(layout.span()?)?;
    let target = StridedMut::new(ArrayMut::from(&mut copy[..]), layout)?.block(0..rows, 0..cols)?;
    copy_dense::<X>(threads, factor.host()?, target.host()?);
    Strided::new(copy[..].into(), layout)?.host()
}

/// A share of the entries. The factors fit the pattern, and their rows are whole vectors with no gaps.
struct Dots<'a, T, X, C, W> {
    pattern: HostPattern<'a, W>,
    left: HostDense<'a, X>,
    right: HostDense<'a, X>,
    alpha: Factor<C>,
    beta: Factor<C>,
    entries: Range<usize>,
    values: &'a mut [T],
}

impl<T: Scalar, X: Scalar, C: Scalar, W: Word> Vectorized for Dots<'_, T, X, C, W> {
    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        let Self { pattern, left, right, alpha, beta, entries, values } = self;
        let (len, columns) = (left.layout().cols, pattern.columns);
        let asked = (0..len.min(AHEAD_BYTES / size_of::<X>())).step_by(64 / size_of::<X>());
        for (row, part) in row_parts(pattern.offsets, entries.clone()) {
            for entry in part {
                let later = right.pointer(columns[(entry + AHEAD).min(columns.len() - 1)].to_usize(), 0);
                asked.clone().for_each(|at| prefetch(later.wrapping_add(at)));
                let rows = [left.pointer(row, 0), right.pointer(columns[entry].to_usize(), 0)];
                // SAFETY: both rows exist, and each is `len` elements in whole vectors.
                let dot = unsafe { dot(rows, len, vectors) };
                blend::<C, PlusTimes, T>(alpha, dot, beta, &mut values[entry - entries.start]);
            }
        }
    }
}

/// # Safety
/// Both must point at `len` elements, which is a multiple of [`LANES`].
#[inline(always)]
unsafe fn dot<X: Scalar, C: Scalar>(rows: [*const X; 2], len: usize, vectors: impl Vectors) -> C {
    let products = |at: usize| {
        // SAFETY: `at` is a multiple of the lanes below `len`.
        let (a, b) =
            unsafe { (rows[0].add(at).cast::<[X; LANES]>().read(), rows[1].add(at).cast::<[X; LANES]>().read()) };
        vectors.mul::<C, PlusTimes>(vectors.widen(a), vectors.widen(b))
    };
    let pairs = |a: [C; LANES], b: [C; LANES]| -> [C; LANES] {
        lanes(|lane| {
            if lane < LANES / 2 {
                a[2 * lane].plus(a[2 * lane + 1])
            } else {
                b[2 * lane - LANES].plus(b[2 * lane + 1 - LANES])
            }
        })
    };
    let (zeros, mut at) = ([C::ZERO; LANES], 0);
    let mut sums = zeros;
    while at + 4 * LANES <= len {
        let first = pairs(products(at), products(at + LANES));
        sums =
            vectors.add::<C, PlusTimes>(sums, pairs(first, pairs(products(at + 2 * LANES), products(at + 3 * LANES))));
        at += 4 * LANES;
    }
    if at < len {
        let second = if at + LANES < len { products(at + LANES) } else { zeros };
        let third = if at + 2 * LANES < len { pairs(products(at + 2 * LANES), zeros) } else { zeros };
        sums = vectors.add::<C, PlusTimes>(sums, pairs(pairs(products(at), second), third));
    }
    let four = |at: usize| sums[at].plus(sums[at + 1]).plus(sums[at + 2].plus(sums[at + 3]));
    four(0).plus(four(4))
}

pub(crate) fn add_dense<T: Scalar, X: Scalar, C: Scalar, W: Word>(threads: &Rayon, op: op::AddDense<'_>) -> Result<()> {
    let (pattern, dense) = (op.pattern.host::<W>()?, op.dense.host::<X>()?);
    let (alpha, beta) = (op.blend.alpha.typed::<C>()?, op.blend.beta.typed()?);
    threads.for_chunks(op.values.host::<T>()?, |entries, values| {
        for (row, part) in row_parts(pattern.offsets, entries.clone()) {
            for (value, column) in values[part.start - entries.start..].iter_mut().zip(&pattern.columns[part]) {
                blend::<C, PlusTimes, T>(alpha, dense.get(row, column.to_usize()).convert(), beta, value);
            }
        }
    });
    Ok(())
}
