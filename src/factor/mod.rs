//! Complete factors on the host: Cholesky, and LU with threshold pivoting. The order of every sum follows from the
//! matrix alone, so the bits are the same on any number of threads.

mod analysis;
mod blocks;
mod checks;
mod dense;
mod multifrontal;
mod panel;
mod plan;
mod rows;
mod update;

pub(crate) use analysis::Analysis;
pub(crate) use checks::{ensure_finite, ensure_hermitian};

use crate::error::{ensure, error};
use crate::executor::{HostDense, HostDenseMut, Layout, Threads, available_memory, lanes, reserved, zeroed};
use crate::order::Ordering;
use crate::order::lists::select;
use crate::order::matching::{row_scale, size};
use crate::order::minimum_degree::column_amd;
use crate::{Error, Float, Result, Value};
use blocks::Blocks;
use multifrontal::Job;
use rows::{Refusal, Rows};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub ordering: Ordering,
    pub threshold: f64,
    pub max_bytes: Option<u64>,
    /// Whether a symmetric pattern may keep a weak diagonal.
    pub may_delay: bool,
    /// Whether this is the last resort, which takes no scales from the matching, and bears any growth.
    pub is_careful: bool,
}

impl Settings {
    /// A front holds few of a column's rows, so a threshold near 1 would delay nearly every pivot.
    pub fn careful(self) -> Self {
        Self { threshold: self.threshold.max(0.2), may_delay: false, is_careful: true, ..self }
    }
}

/// Where every row's largest entry is near 1, a pivot this small is what rounding left of a zero.
#[inline(always)]
fn tiny<T: Float>() -> f64 {
    2.0 * <T::Real as num_traits::Float>::epsilon().into()
}

/// There, refinement might not make up for pivots that grow to this.
#[inline(always)]
fn huge<T: Float>() -> f64 {
    tiny::<T>().sqrt().recip()
}

#[inline(always)]
fn scaled<T: Float>(value: T, factor: T::Real) -> T {
    T::from_parts(value.parts().0 * factor, value.parts().1 * factor)
}

/// The memory that a factorization may take.
struct Budget {
    element: u64,
    bytes: OnceLock<u64>,
}

impl Budget {
    fn of<T>(settings: Settings) -> Self {
        Self { element: size_of::<T>() as u64, bytes: settings.max_bytes.map_or_else(OnceLock::new, OnceLock::from) }
    }

    fn ensure(&self, elements: u64) -> Result<()> {
        /// Below this, asking the system costs a noticeable part of the work.
        const WORTH_ASKING: u64 = 64 << 20;
        let bytes = elements.saturating_mul(self.element);
        if bytes >= WORTH_ASKING || self.bytes.get().is_some() {
            let most = *self.bytes.get_or_init(|| available_memory().unwrap_or(u64::MAX));
            let [needed, available] = [bytes, most].map(|bytes| bytes as f64 / f64::from(1 << 20));
            ensure!(
                bytes <= most,
                OutOfMemory,
                "not enough memory for the factors: they take {needed:.1} MiB, and {available:.1} MiB is available"
            );
        }
        Ok(())
    }
}

enum Failure {
    /// Cholesky's pivot for this row is not positive.
    Pivot(u32),
    Overflow,
    Delays,
    Other(Error),
}

impl From<Error> for Failure {
    fn from(cause: Error) -> Self {
        Self::Other(cause)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Pivot(row) => error!(
                Singular,
                "the pivot of row {row} is not positive, so the matrix is singular or not positive definite"
            ),
            Failure::Overflow | Failure::Delays => error!(Overflow, "a number overflowed in the factors"),
            Failure::Other(cause) => cause,
        }
    }
}

/// The scale of each row, and the scaled values.
type Scaled<'a, T> = (Vec<<T as Float>::Real>, Cow<'a, [T]>);

enum Numeric<T> {
    Rows(Rows<T>),
    Blocks(Blocks<T>),
}

/// `L U`, or `L L^H`, is the matrix with its rows and columns scaled and then taken in these orders.
pub(crate) struct Factors<T: Float> {
    pub analysis: Arc<Analysis<T>>,
    numeric: Numeric<T>,
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
    /// By the matrix's own rows. Cholesky has none.
    row_scales: Vec<T::Real>,
}

impl<T: Float> Factors<T> {
    /// LU goes on past a singular matrix's zero pivots: see [`Self::ensure_regular`]. Where many pivots are delayed, or
    /// some grow, it starts over with a new analysis.
    pub fn new(threads: &Threads, analysis: Arc<Analysis<T>>, values: &[T]) -> Result<Self> {
        let (row_scales, entries) = Self::scale(&analysis, values)?;
        if let Some(numeric) = Self::by_rows(&analysis, &entries)? {
            let (rows, cols) = (numeric.rows.clone(), numeric.cols.clone());
            return Ok(Self { analysis, numeric: Numeric::Rows(numeric), rows, cols, row_scales });
        } else if let Some(factors) = Self::by_fronts(threads, analysis.clone(), (row_scales, &entries), Vec::new())? {
            return Ok(factors);
        }
        let settings = match analysis.matched.as_ref().is_some_and(|matched| matched.delays) {
            true => Settings { may_delay: false, ..analysis.settings },
            false => analysis.settings.careful(),
        };
        Self::new(
            threads,
            Analysis::complete(threads, analysis.pattern.clone(), values, true, settings)?.into(),
            values,
        )
    }

    /// Factors new values in the same memory. There are no factors if the old pivots or scales no longer serve.
    pub fn refactor(self, threads: &Threads, values: &[T]) -> Result<Option<Self>> {
        let ((row_scales, entries), analysis) = (Self::scale(&self.analysis, values)?, self.analysis);
        match self.numeric {
            Numeric::Rows(mut rows) => {
                let threshold = analysis.settings.threshold.powi(2);
                let is_stable = rows.refactor((&analysis.pattern, &entries), analysis.singletons(), threshold);
                Ok(is_stable.then_some(Self { analysis, numeric: Numeric::Rows(rows), row_scales, ..self }))
            }
            Numeric::Blocks(old) => Self::by_fronts(threads, analysis, (row_scales, &entries), old.into_store()),
        }
    }

    fn scale<'a>(analysis: &Analysis<T>, values: &'a [T]) -> Result<Scaled<'a, T>> {
        let Some(matched) = &analysis.matched else { return Ok((Vec::new(), values.into())) };
        let (pattern, col_scales) = (&analysis.pattern, &matched.col_scales[..]);
        let (mut row_scales, mut entries) = (reserved(pattern.len())?, reserved(values.len())?);
        for ends in pattern.starts.windows(2) {
            let (cols, values) = (&pattern.ids[ends[0]..ends[1]], &values[ends[0]..ends[1]]);
            let scale = row_scale(cols, values, col_scales);
            entries.extend(
                cols.iter().zip(values).map(|(&col, &value)| scaled(scaled(value, col_scales[col as usize]), scale)),
            );
            row_scales.push(scale);
        }
        Ok((row_scales, entries.into()))
    }

    /// LU row by row, if that takes less time than fronts would.
    fn by_rows(analysis: &Analysis<T>, entries: &[T]) -> Result<Option<Rows<T>>> {
        let Some(matched) = analysis.matched.as_ref().filter(|matched| matched.unmatched == 0) else { return Ok(None) };
        let (pattern, settings, expected) = (&analysis.pattern, analysis.settings, analysis.entries());
        // Fronts take about as long as this many multiply-adds on rows, and fill in a pattern's mirror image.
        let fronts = 12.0 * expected as f64 + analysis.flops() / 30.0;
        let is_unsymmetric = matched.symmetry < 0.5;
        if matched.delays || analysis.tree.flops() > fronts * if is_unsymmetric { 4.0 } else { 1.0 } {
            return Ok(None);
        }
        let work = 3.0 * fronts;
        if Budget::of::<T>(settings).ensure(4 * expected).is_err() {
            return Ok(None);
        }
        let factor = |cols: Vec<u32>, singletons| {
            let order = (select(&matched.rows, &cols), cols, singletons);
            Rows::new((pattern, entries), order, settings.threshold, (work as usize, expected as usize))
        };
        let outcome = factor(analysis.tree.order.clone(), analysis.singletons());
        let has_filled =
            outcome.as_ref().map_or_else(|why| *why == Refusal::TooMuchWork, |rows| rows.entries() > 2 * expected);
        if !has_filled || settings.ordering != Ordering::Automatic {
            return Ok(outcome.ok());
        }
        // The degrees in `A A^T` bound the fill whichever columns the pivots lie in.
        let other = factor(column_amd(&pattern.selected(&matched.rows).transposed(pattern.len()), pattern.len())?, 0);
        Ok([outcome, other].into_iter().flatten().min_by_key(Rows::entries))
    }

    fn by_fronts(
        threads: &Threads,
        analysis: Arc<Analysis<T>>,
        (row_scales, values): (Vec<T::Real>, &[T]),
        mut store: Vec<T>,
    ) -> Result<Option<Self>> {
        /// Fewer operations than this are done before the pool has woken.
        const SHARED: f64 = 1e7;
        let (budget, singletons) = (&Budget::of::<T>(analysis.settings), analysis.singletons());
        let (plan, matched) = (analysis.plan(budget)?, analysis.matched.as_ref());
        if store.is_empty() {
            budget.ensure(plan.elements)?;
            store = zeroed(plan.offsets[plan.parents.len()])?;
        } else if let Some(available) = (plan.elements > 1 << 23).then(available_memory).flatten() {
            budget.bytes.get_or_init(|| available + size_of_val(&store[..]) as u64);
        }
        let alone = threads.alone();
        let threads = if analysis.flops() + 1e3 * plan.parents.len() as f64 > SHARED { threads } else { &alone };
        let threshold = matched.map(|_| analysis.settings.threshold);
        let limits_delays = matched.is_some_and(|matched| matched.delays);
        let fronts = match (Job { threads, plan, singletons, values, threshold, limits_delays, budget }).run(&mut store)
        {
            Err(Failure::Delays | Failure::Overflow) if !analysis.settings.is_careful => return Ok(None),
            outcome => outcome?,
        };
        let blocks = match matched {
            Some(_) => Blocks::lu(plan, store, fronts, (singletons, values)),
            None => Blocks::cholesky(plan, store),
        };
        let [rows, cols] = [&blocks.rows, &blocks.cols].map(|places| select(&plan.order, places));
        let rows = matched.map_or(rows.clone(), |matched| select(&matched.rows, &rows));
        let is_sound = |pivot: T| size(pivot) < huge::<T>() || (size(pivot) == f64::INFINITY && blocks.null.is_some());
        let has_grown = analysis.is_lu() && !analysis.settings.is_careful && !blocks.pivots().into_iter().all(is_sound);
        Ok((!has_grown).then_some(Self { analysis, numeric: Numeric::Blocks(blocks), rows, cols, row_scales }))
    }

    pub fn is_lu(&self) -> bool {
        self.analysis.is_lu()
    }

    /// Whether `U` has the unit diagonal, and not `L`.
    pub fn has_unit_upper(&self) -> bool {
        matches!(self.numeric, Numeric::Rows(_))
    }

    /// The scales of the rows and of the columns, in the order of the pivots. Cholesky has none.
    pub fn scales(&self) -> Option<[Vec<T::Real>; 2]> {
        let matched = self.analysis.matched.as_ref()?;
        Some([select(&self.row_scales, &self.rows), select(&matched.col_scales, &self.cols)])
    }

    pub fn entries(&self) -> u64 {
        match &self.numeric {
            Numeric::Rows(rows) => rows.entries(),
            Numeric::Blocks(blocks) => blocks.entries(),
        }
    }

    /// Visits the entries of `L` and `U` with the diagonal once, or of Cholesky's `L`. Each row's come in order.
    pub fn for_each(&self, visit: impl FnMut(usize, usize, T)) {
        match &self.numeric {
            Numeric::Rows(rows) => rows.for_each(visit),
            Numeric::Blocks(blocks) => blocks.for_each(visit),
        }
    }

    /// Writes `A^-1 B`, or if `is_transposed` `A^-T B`, to `x`. A thread takes four columns in one pass over the factors.
    pub fn solve(
        &self,
        threads: &Threads,
        b: HostDense<'_, T>,
        x: HostDenseMut<'_, T>,
        is_transposed: bool,
    ) -> Result<()> {
        let (Layout { rows, cols, .. }, failure) = (x.layout(), OnceLock::new());
        assert!(rows == self.rows.len());
        let width = if cols <= threads.count().min(2) || matches!(self.numeric, Numeric::Rows(_)) { 1 } else { 4 };
        let threads = if rows < 1 << 10 { &threads.alone() } else { threads };
        threads.for_each(cols.div_ceil(width), &|task| {
            let (own, solve) =
                (task * width..cols.min((task + 1) * width), [Self::solve_some::<1>, Self::solve_some::<4>]);
            // SAFETY: the columns are this task's, and `x` has a row for each pivot.
            if let Err(cause) = unsafe { solve[usize::from(own.len() > 1)](self, b, &x, own, is_transposed) } {
                failure.get_or_init(|| cause);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// # Safety
    /// `x` must have a row for each pivot, and these columns, which nobody else may use meanwhile.
    unsafe fn solve_some<const W: usize>(
        &self,
        b: HostDense<'_, T>,
        x: &HostDenseMut<'_, T>,
        own: Range<usize>,
        is_transposed: bool,
    ) -> Result<()> {
        let mut elements = reserved::<T>(W * self.rows.len())?;
        let col_scales = self.analysis.matched.as_ref().map_or(&[][..], |matched| &matched.col_scales);
        let (rows, cols) = ((&self.rows, &self.row_scales[..]), (&self.cols, col_scales));
        let ((sources, before), (targets, after)) = if is_transposed { (cols, rows) } else { (rows, cols) };
        let scale = |value: T, scales: &[T::Real], id: u32| {
            scales.get(id as usize).map_or(value, |&scale| value * scale.convert::<T>())
        };
        for &id in sources {
            let value = |lane: usize| scale(b.get(id as usize, (own.start + lane).min(own.end - 1)), before, id);
            elements.extend(lanes::<T, W>(value));
        }
        match &self.numeric {
            Numeric::Rows(rows) => rows.solve(&mut elements, is_transposed),
            Numeric::Blocks(blocks) => {
                // `L^H x = y` is `L^T conj(x) = conj(y)`.
                let conjugate = |work: &mut [T], is_due: bool| {
                    if is_due && !self.is_lu() && T::TYPE.is_complex() {
                        work.iter_mut().for_each(|value| *value = value.conjugate());
                    }
                };
                conjugate(&mut elements, is_transposed);
                blocks.forward(elements.as_chunks_mut::<W>().0, is_transposed);
                conjugate(&mut elements, true);
                blocks.backward(elements.as_chunks_mut::<W>().0, !is_transposed);
                conjugate(&mut elements, !is_transposed);
            }
        }
        for (&id, values) in targets.iter().zip(elements.as_chunks::<W>().0) {
            for (col, &value) in own.clone().zip(values) {
                // SAFETY: the targets are rows, and the caller vouches for the column.
                unsafe { x.pointer(id as usize, col).write(scale(value, after, id)) };
            }
        }
        Ok(())
    }
}
