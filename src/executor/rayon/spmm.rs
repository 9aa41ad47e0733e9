//! A CSR matrix times a dense matrix, with vector lanes across the dense columns.

use super::Rayon;
use super::copy::copy_dense;
use super::instructions::{Vectorized, Vectors, lanes, prefetch};
use super::long_rows::{LongSum, PIECE};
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
/// How many entries ahead rows of `x` are asked for.
const AHEAD: usize = 16;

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

/// Room for one panel of an input that is not stored by rows, kept so that later calls allocate nothing.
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
                let kernel = ShortRows { job: self, first: row, offsets, cols, sums: &mut sums[..ours.len()] };
                self.threads.vectorized::<K::C, _>(kernel);
                sums
            };
            let add = |a: [K::C; PANEL], b: [K::C; PANEL]| lanes(|lane| K::S::add(a[lane], b[lane]));
            let threads = (self.strategy != Strategy::Classical).then_some(self.threads);
            let long = LongSum { zero: [K::S::ZERO; PANEL], add, piece: &piece, threads, weight: weight(ours.len()) };
            sums[ours.clone()].copy_from_slice(&long.of(self.pattern.row(row))[..ours.len()]);
        }
    }

    /// Sums up to [`PIECE`] entries for the `N` columns of `x` from `col` on.
    ///
    /// # Safety
    /// The entries and the columns must exist.
    #[inline(always)]
    unsafe fn panel<const N: usize>(&self, entries: Range<usize>, col: usize, vectors: impl Vectors) -> [K::C; N] {
        let (columns, x, stride) = (self.pattern.columns, self.x.pointer(0, col), self.x.layout().row_stride);
        let (mut totals, mut first) = ([K::S::ZERO; N], entries.start);
        while first < entries.end {
            let mut sums = [K::S::ZERO; N];
            for entry in first..entries.end.min(first + RUN) {
                // SAFETY: the entries exist, their columns are rows of `x`, and those have no gaps.
                let (value, row, later) = unsafe {
                    let row = |entry: usize| x.add(columns.get_unchecked(entry).to_usize() * stride);
                    let later = row((entry + AHEAD).min(columns.len() - 1));
                    (*self.values.get_unchecked(entry), row(entry).cast::<[K::X; N]>().read(), later)
                };
                (0..N).step_by(64 / size_of::<K::X>()).for_each(|lane| prefetch(later.wrapping_add(lane)));
                prefetch(later.wrapping_add(N - 1));
                let [value]: [K::C; 1] = vectors.widen([if self.conjugate { value.conjugate() } else { value }]);
                let row: [K::C; N] = vectors.widen(row);
                sums = lanes(|lane| K::S::add(sums[lane], K::S::mul(value, row[lane])));
            }
            totals = lanes(|lane| K::S::add(totals[lane], sums[lane]));
            first += RUN;
        }
        totals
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
}

impl<K: ProductTypes> Vectorized for ShortRows<'_, K> {
    #[inline(always)]
    fn run(self, vectors: impl Vectors) {
        let Self { job, first, offsets, cols, sums } = self;
        let width = cols.len();
        for (row, (ends, sums)) in (first..).zip(offsets.windows(2).zip(sums.chunks_exact_mut(width))) {
            let entries = ends[0].to_usize() - job.pattern.base..ends[1].to_usize() - job.pattern.base;
            if entries.len() > PIECE || !job.output.wants(row) {
                continue;
            }
            let mut done = 0;
            // The last panel reaches back over columns that are done, if that saves a pass.
            macro_rules! panel {
                ($lanes:expr) => {{
                    let at = done.min(width - $lanes);
                    // SAFETY: the entries are the pattern's, and the panel lies within `cols`.
                    let panel = unsafe { job.panel::<{ $lanes }>(entries.clone(), cols.start + at, vectors) };
                    sums[at..at + $lanes].copy_from_slice(&panel);
                    done = at + $lanes;
                }};
            }
            while done < width {
                match width - done {
                    9.. if width >= PANEL => panel!(PANEL),
                    5.. if width >= 8 => panel!(8),
                    3.. if width >= 4 => panel!(4),
                    3 => panel!(3),
                    _ => panel!(2),
                }
            }
        }
    }
}
