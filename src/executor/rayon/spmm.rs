//! A CSR matrix times a dense matrix, with vector lanes across the dense columns.

use super::Rayon;
use super::copy::copy_dense;
use super::instructions::{
    STREAMED_BYTES, Vectorized, Vectors, can_stream, finish_streaming, lanes, prefetch, prefetch_all, stream,
};
use super::long_rows::{LongSum, PIECE, Sharing};
use super::output::Output;
use super::partition::rows_of_task;
use crate::executor::op::{self, HostPattern, Product, ProductTypes, RUN};
use crate::executor::{ArrayMut, HostDense, Layout, StridedMut, zeroed};
use crate::semiring::Semiring;
use crate::{Index, Result, Strategy, Value};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The most columns whose sums are kept in registers.
const PANEL: usize = 16;
/// The sums that are finished together, and the most columns among them.
const TILE: usize = 2048;
const TILE_COLS: usize = 256;
/// How many entries ahead rows of `x` are asked for, and the matrix, which must be there first.
const X_AHEAD: usize = 48;
const MATRIX_AHEAD: usize = 384;
/// How many rows ahead the sums are asked for, and the inputs of rows that look alike.
const SUMS_AHEAD: usize = 8;

pub(crate) fn spmm<K: ProductTypes>(threads: &Rayon, mut op: op::Spmm<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let (x, rows) = (op.product.x, op.pattern.rows());
    if x.strides().1 == 1 && x.cols() > 1 {
        return multiply::<K>(threads, &op.pattern, op.values.host()?, &op.product, op.strategy, op.y);
    }
    // A copy of `x` pays only if its rows are used more than once.
    if x.cols() <= 2 || op.pattern.nnz() <= x.rows() {
        return (0..x.cols()).try_for_each(|col| {
            let product = Product { x: x.block(0..x.rows(), col..col + 1)?, ..op.product };
            let (y, host) = (op.y.reborrow().block(0..rows, col..col + 1)?, op::Spmv::host::<K>());
            let (pattern, values, strategy) = (op.pattern, op.values, op.strategy);
            super::spmv::spmv::<K>(threads, op::Spmv { pattern, values, product, strategy, y, host })
        });
    }
    let kept = op.pattern.memo.get_or_make(|| Ok(RowMajorCopy::<K::X>::default()))?;
    let lock = || kept.0.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut copy, len) = (std::mem::take(&mut *lock()), x.rows().saturating_mul(x.cols().min(PANEL)));
    if copy.len() < len {
        copy = zeroed(len)?;
    }
    let panels = x.cols().div_ceil(PANEL);
    for panel in 0..panels {
        let cols = super::tasks::share(x.cols(), panel, panels);
        let mut by_rows = StridedMut::new(ArrayMut::from(&mut copy[..]), Layout::row_major(x.rows(), cols.len()))?;
        copy_dense::<K::X>(threads, x.block(0..x.rows(), cols.clone())?.host()?, by_rows.reborrow().host()?);
        let (product, y) = (Product { x: by_rows.strided(), ..op.product }, op.y.reborrow().block(0..rows, cols)?);
        multiply::<K>(threads, &op.pattern, op.values.host()?, &product, op.strategy, y)?;
    }
    *lock() = copy;
    Ok(())
}

/// Space for one panel of an input that is not stored by rows, kept so that later calls allocate nothing.
#[derive(Default)]
struct RowMajorCopy<X>(Mutex<Vec<X>>);

/// The product with an input of two or more columns whose rows have no gaps.
fn multiply<K: ProductTypes>(
    threads: &Rayon,
    pattern: &op::PatternRef<'_>,
    values: &[K::A],
    product: &Product<'_>,
    strategy: Strategy,
    y: StridedMut<'_>,
) -> Result<()> {
    let (pattern, x, width) = (pattern.host::<K::W>()?, product.x.host()?, product.x.cols());
    assert!(width > 1 && product.x.strides().1 == 1 && values.len() == pattern.columns.len());
    let output = Output::new(product, y)?;
    let job = Job::<K> { threads, strategy, pattern, values, x, conjugate: product.conjugate, output };
    let tasks = threads.tasks_for((pattern.rows() + values.len()).saturating_mul(weight(width)));
    threads.for_each(tasks, &|task| {
        let (rows, mut tile) = (rows_of_task(pattern.offsets, strategy, task, tasks), None::<[K::C; TILE]>);
        let (groups, height) = (width.div_ceil(TILE_COLS), TILE / width.min(TILE_COLS));
        for first in rows.clone().step_by(height) {
            for group in 0..groups {
                let (rows, cols) = (first..rows.end.min(first + height), super::tasks::share(width, group, groups));
                // SAFETY: the block lies inside `y`, and each row belongs to one task.
                unsafe { job.output.write((rows.clone(), cols.clone()), &mut tile, |sums| job.sum(rows, cols, sums)) };
            }
        }
    });
    Ok(())
}

/// The work of one entry, next to that in a product with a vector.
fn weight(width: usize) -> usize {
    1 + width / 4
}

/// Operands whose shapes were checked.
struct Job<'a, K: ProductTypes> {
    threads: &'a Rayon,
    strategy: Strategy,
    pattern: HostPattern<'a, K::W>,
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    conjugate: bool,
    output: Output<'a, K>,
}

impl<K: ProductTypes> Job<'_, K> {
    /// Writes the sums of a block of two or more columns, row after row.
    fn sum(&self, rows: Range<usize>, cols: Range<usize>, sums: &mut [K::C]) {
        let offsets = &self.pattern.offsets[rows.start..=rows.end];
        self.threads.vectorized::<K::C, _>(ShortRows {
            job: self,
            first: rows.start,
            offsets,
            cols: cols.clone(),
            streams: self.output.is_direct(&cols)
                && self.pattern.rows() * cols.len() > STREAMED_BYTES / size_of::<K::C>(),
            sums,
        });
        if self.pattern.start(rows.end) - self.pattern.start(rows.start) > PIECE {
            for (row, sums) in rows.zip(sums.chunks_mut(cols.len())) {
                if self.pattern.row(row).len() > PIECE && self.output.wants(row) {
                    self.sum_long(row, cols.start, sums);
                }
            }
        }
    }

    fn sum_long(&self, row: usize, first_col: usize, sums: &mut [K::C]) {
        let panels = sums.len().div_ceil(PANEL);
        for panel in 0..panels {
            let ours = super::tasks::share(sums.len(), panel, panels);
            let piece = |entries: Range<usize>| {
                let offsets = &[entries.start, entries.end].map(|at| K::W::from_usize(self.pattern.base + at));
                let (cols, mut sums) = (first_col + ours.start..first_col + ours.end, [K::S::ZERO; PANEL]);
                let kernel =
                    ShortRows { job: self, first: row, offsets, cols, sums: &mut sums[..ours.len()], streams: false };
                self.threads.vectorized::<K::C, _>(kernel);
                sums
            };
            let add = |a: [K::C; PANEL], b: [K::C; PANEL]| lanes(|lane| K::S::add(a[lane], b[lane]));
            let sharing = (self.strategy != Strategy::Classical)
                .then_some(Sharing { threads: self.threads, entries: self.values.len() });
            let long = LongSum { zero: [K::S::ZERO; PANEL], add, piece: &piece, sharing, weight: weight(ours.len()) };
            sums[ours.clone()].copy_from_slice(&long.of(self.pattern.row(row))[..ours.len()]);
        }
    }
}

/// Sums the wanted rows that have at most [`PIECE`] entries.
struct ShortRows<'a, K: ProductTypes> {
    job: &'a Job<'a, K>,
    /// The row that `offsets` starts with.
    first: usize,
    offsets: &'a [K::W],
    /// Two or more columns of `x`.
    cols: Range<usize>,
    sums: &'a mut [K::C],
    /// Whether the sums are the output itself, and too many to stay in the cache.
    streams: bool,
}

impl<K: ProductTypes> Vectorized for ShortRows<'_, K> {
    #[inline(always)]
    fn run(mut self, vectors: impl Vectors) {
        let (width, mut done) = (self.cols.len(), 0);
        while done < width {
            done = match width - done {
                9.. if width >= PANEL => self.panel::<PANEL>(done, vectors),
                5.. if width >= 8 => self.panel::<8>(done, vectors),
                3.. if width >= 4 => self.panel::<4>(done, vectors),
                3 => self.panel::<3>(done, vectors),
                _ => self.panel::<2>(done, vectors),
            };
        }
    }
}

impl<K: ProductTypes> ShortRows<'_, K> {
    /// Sums `N` columns after those that are `done`, and returns how many then are. The last panel reaches
    /// back over some that are done, which saves a pass.
    #[inline(always)]
    fn panel<const N: usize>(&mut self, done: usize, vectors: impl Vectors) -> usize {
        let Job { pattern, values, x, conjugate, ref output, .. } = *self.job;
        let width = self.cols.len();
        let (at, columns, mut previous) = (done.min(width - N), pattern.columns, None);
        let streams = self.streams && width == N && can_stream::<_, N>(self.sums.as_ptr());
        let (first_x, stride) = (x.pointer(0, self.cols.start + at), x.layout().row_stride);
        // SAFETY: every use is for an entry of the pattern, whose column is a row of `x`.
        let row_of = |entry: usize| unsafe { first_x.add(columns.get_unchecked(entry).to_usize() * stride) };
        let add_term = std::convert::identity(
            #[inline(always)]
            |sums: [K::C; N], entry: usize| {
                // SAFETY: the entry exists, and the panel lies within a row of `x`, which has no gaps.
                let (value, row) = unsafe { (*values.get_unchecked(entry), row_of(entry).cast::<[K::X; N]>().read()) };
                let [value]: [K::C; 1] = vectors.widen([if conjugate { value.conjugate() } else { value }]);
                let row: [K::C; N] = vectors.widen(row);
                lanes(|lane| K::S::add(sums[lane], K::S::mul(value, row[lane])))
            },
        );
        for (row, (ends, sums)) in (self.first..).zip(self.offsets.windows(2).zip(self.sums.chunks_exact_mut(width))) {
            let (mut first, end) = (ends[0].to_usize() - pattern.base, ends[1].to_usize() - pattern.base);
            if end - first > PIECE || !output.wants(row) {
                continue;
            }
            if !streams {
                prefetch_all::<_, N>(sums.as_ptr().wrapping_add(SUMS_AHEAD * width + at));
            }
            // A row that seems to repeat or shift the last one's columns has little new to ask for.
            let is_alike = end - first > 3 && {
                let shape = [end - first, columns[first].to_usize(), columns[end - 1].to_usize()];
                let is_like = |last: [usize; 3]| {
                    shape[0] == last[0] && shape[1].abs_diff(last[1]) | shape[2].abs_diff(last[2]) <= 1
                };
                previous.replace(shape).is_some_and(is_like)
            };
            if is_alike {
                prefetch_all::<_, N>(row_of(end - 1).wrapping_add(SUMS_AHEAD * stride));
            }
            let (looks_ahead, mut totals) = (!is_alike && end + X_AHEAD <= columns.len(), [K::S::ZERO; N]);
            while first < end {
                let (run, mut sums) = (first..end.min(first + RUN), [K::S::ZERO; N]);
                prefetch_all::<_, RUN>(values.as_ptr().wrapping_add(first + MATRIX_AHEAD));
                prefetch_all::<_, RUN>(columns.as_ptr().wrapping_add(first + MATRIX_AHEAD));
                if looks_ahead {
                    for entry in run {
                        let later = row_of(entry + X_AHEAD);
                        prefetch_all::<_, N>(later);
                        prefetch(later.wrapping_add(N - 1));
                        sums = add_term(sums, entry);
                    }
                } else {
                    for entry in run {
                        sums = add_term(sums, entry);
                    }
                }
                totals = lanes(|lane| K::S::add(totals[lane], sums[lane]));
                first += RUN;
            }
            match streams {
                // SAFETY: the rows are not touched again before the fence below.
                true => unsafe { stream(totals, &mut sums[..N]) },
                false => sums[at..at + N].copy_from_slice(&totals),
            }
        }
        if streams {
            finish_streaming();
        }
        at + N
    }
}
