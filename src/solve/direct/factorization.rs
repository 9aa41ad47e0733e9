//! What Cholesky and LU share: keeping factors with their matrix, solving with them, and refining.

use super::device::OnDevice;
use crate::error::{ensure, error};
use crate::factor::{Analysis, Factors, Settings, ensure_finite, ensure_hermitian};
use crate::order::{self, lists::Lists};
use crate::solve::operator::check;
use crate::solve::{LinearOperator, Solver};
use crate::{
    Csr, Dense, DenseView, DenseViewMut, Error, Exec, Float, Index, Operand, OperandMut, Result, Value, Vector,
};
use crate::{expr, vector};
use num_traits::Float as _;
use std::sync::{Arc, OnceLock};

/// The columns that are worked on at once.
const COLUMNS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::solve) enum System {
    Plain,
    Transposed,
    Adjoint,
}

/// A matrix, and its values where the host can read them.
#[derive(Clone)]
pub(in crate::solve) struct OnHost<T, I> {
    matrix: Csr<T, I>,
    values: Vector<T>,
}

impl<T: Float, I: Index> OnHost<T, I> {
    pub fn new(matrix: Csr<T, I>) -> Result<Self> {
        Ok(Self { values: matrix.values().to(Exec::host())?, matrix })
    }

    pub fn exec(&self) -> &Exec {
        self.matrix.exec()
    }

    fn checked(&self, pattern: &Lists, is_lu: bool) -> Result<&[T]> {
        let values = self.values.as_slice()?;
        ensure_finite(pattern, values)?;
        if is_lu { Ok(values) } else { ensure_hermitian(pattern, values).map(|()| values) }
    }

    /// An analysis that has not yet tried nested dissection.
    pub fn analyse(&self, is_lu: bool, settings: Settings) -> Result<Analysis<T>> {
        let (pattern, threshold) = (order::square(self.matrix.pattern())?, settings.threshold);
        ensure!(
            threshold > 0.0 && threshold <= 1.0,
            Invalid,
            "the pivot threshold must be above 0 and at most 1, not {threshold}"
        );
        let values = self.checked(&pattern, is_lu)?;
        Analysis::new(&self.matrix.exec().host_threads(), pattern, values, is_lu, settings)
    }

    #[inline(never)]
    pub fn analyse_regular(&self, is_lu: bool, settings: Settings) -> Result<Analysis<T>> {
        let mut analysis = self.analyse(is_lu, settings)?;
        analysis.ensure_matched(self.values.as_slice()?)?;
        analysis.improve(&self.matrix.exec().host_threads()).map(|()| analysis)
    }
}

pub(in crate::solve) struct Factorization<T: Float, I: Index> {
    source: OnHost<T, I>,
    pub analysis: Arc<Analysis<T>>,
    /// Missing only if the host's memory ran out both for new values and for the old ones.
    host: Option<Factors<T>>,
    /// For the matrix and for its transpose.
    device: [OnceLock<OnDevice<T, I>>; 2],
}

/// A column's solution.
pub(in crate::solve) struct Refined<T> {
    pub x: Vector<T>,
    /// Whether refinement came to rest, so that `x` is right but for its own rounding.
    pub is_settled: bool,
    /// `|r| / |b|`, unless it is settled.
    residual: f64,
    /// `|D r| / |x|`, where `D` scales each row to norm 1, unless it is settled. Stable factors keep it near rounding.
    pub backward_error: f64,
    /// The last correction, against `x`.
    step: f64,
}

impl<T: Float, I: Index> Factorization<T, I> {
    /// The analysis must be of these values. LU's factors may be those of a singular matrix.
    #[inline(never)]
    pub fn new(source: OnHost<T, I>, analysis: Arc<Analysis<T>>) -> Result<Self> {
        let host = Factors::new(&source.matrix.exec().host_threads(), analysis, source.values.as_slice()?)?;
        Ok(Self::with_factors(source, host))
    }

    fn with_factors(source: OnHost<T, I>, host: Factors<T>) -> Self {
        Self { source, analysis: host.analysis.clone(), host: Some(host), device: Default::default() }
    }

    pub fn ensure_regular(&self) -> Result<()> {
        self.host()?.ensure_regular(self.source.values.as_slice()?)
    }

    /// Refuses a singular matrix, and puts the factors of any other on its executor.
    #[inline(never)]
    pub fn regular(self) -> Result<Self> {
        self.ensure_regular().and_then(|()| self.uploaded())
    }

    fn uploaded(self) -> Result<Self> {
        self.on_device(false).map(drop).map(|()| self)
    }

    #[inline(never)]
    pub fn with_analysis(source: OnHost<T, I>, analysis: &Arc<Analysis<T>>) -> Result<Self> {
        let pattern = order::square(source.matrix.pattern())?;
        let is_same = pattern.starts == analysis.pattern.starts && pattern.ids == analysis.pattern.ids;
        ensure!(is_same, WrongPattern, "the analysis was made for another pattern than the matrix has");
        source.checked(&pattern, analysis.is_lu())?;
        Self::following(source, analysis)?.uploaded()
    }

    fn following(source: OnHost<T, I>, analysis: &Arc<Analysis<T>>) -> Result<Self> {
        Self::or_anew(Self::new(source.clone(), analysis.clone()).map(Some), source, analysis)
    }

    /// Takes what an old analysis gave, unless its matching and scales may be why that failed.
    fn or_anew(attempt: Result<Option<Self>>, source: OnHost<T, I>, old: &Analysis<T>) -> Result<Self> {
        let factors = match attempt?.filter(|factors| !old.is_lu() || factors.ensure_regular().is_ok()) {
            Some(factors) => factors,
            None => Self::new(source.clone(), source.analyse_regular(old.is_lu(), old.settings)?.into())?,
        };
        factors.ensure_regular().map(|()| factors)
    }

    #[inline(never)]
    pub fn refactor(&mut self, source: OnHost<T, I>) -> Result<()> {
        self.source.matrix.pattern().ensure_same(source.matrix.pattern(), "the matrix")?;
        let (threads, values) =
            (self.exec().host_threads(), source.checked(&self.analysis.pattern, self.analysis.is_lu())?);
        self.device = Default::default();
        let attempt = self.host.take().map_or(Ok(None), |old| old.refactor(&threads, values));
        let attempt = attempt.map(|host| host.map(|host| Self::with_factors(source.clone(), host)));
        let outcome = Self::or_anew(attempt, source, &self.analysis).and_then(Self::uploaded).map(|new| *self = new);
        if outcome.is_err() {
            // A device may be what ran out, so it gets them at their next use.
            self.host = Self::following(self.source.clone(), &self.analysis).ok().and_then(|old| old.host);
        }
        outcome
    }

    pub fn host(&self) -> Result<&Factors<T>> {
        self.host.as_ref().ok_or_else(|| error!(OutOfMemory, "the factors were lost when memory ran out; refactor"))
    }

    /// The least pivot, against the entries.
    pub fn weakest(&self) -> Result<f64> {
        Ok(self.host()?.weakest(self.source.values.as_slice()?).0)
    }

    /// The error that blames that pivot.
    pub fn singular(&self) -> Error {
        self.host().and_then(|host| Ok(host.singular(self.source.values.as_slice()?))).unwrap_or_else(|cause| cause)
    }

    fn on_device(&self, is_transposed: bool) -> Result<Option<&OnDevice<T, I>>> {
        let known = &self.device[usize::from(is_transposed)];
        // Made outside the lock, since parallel work under one can deadlock Rayon.
        if !self.exec().is_host() && known.get().is_none() {
            let made = OnDevice::new(self.exec(), self.host()?, is_transposed)?;
            known.get_or_init(|| made);
        }
        Ok(known.get())
    }

    /// Solves once, with no refinement.
    #[inline(never)]
    pub fn substitute(&self, system: System, b: DenseView<'_, T>, mut x: DenseViewMut<'_, T>) -> Result<()> {
        check(self.exec(), self.shape(), b, x.as_dense())?;
        let (conjugates, is_transposed) = (system == System::Adjoint && T::TYPE.is_complex(), system != System::Plain);
        let conjugated = conjugates.then(|| expr::map(&b, |b| b.conj())).transpose()?;
        let b = conjugated.as_ref().map_or(b, Dense::view);
        if let Some(device) = self.on_device(is_transposed)? {
            for cols in (0..b.cols()).step_by(COLUMNS).map(|first| first..b.cols().min(first + COLUMNS)) {
                let solved = device.solve(b.block(0..b.rows(), cols.clone())?)?;
                x.reborrow().block(0..b.rows(), cols)?.copy_from(&solved)?;
            }
        } else {
            let (threads, x) = (self.exec().host_threads(), x.reborrow().strided.host()?);
            self.host()?.solve(&threads, b.strided.host()?, x, is_transposed)?;
        }
        if conjugates { expr::update(&mut x, (), |x, ()| x.conj()) } else { Ok(()) }
    }

    /// Solves for each column, and corrects it while the corrections shrink. Columns share only the passes.
    pub fn refine(
        &self,
        system: System,
        b: DenseView<'_, T>,
        each: &mut dyn FnMut(usize, Refined<T>) -> Result<()>,
    ) -> Result<()> {
        let (exec, rows, matrix, epsilon) = (self.exec(), b.rows(), &self.source.matrix, T::Real::epsilon().into());
        let a =
            [matrix.view(), matrix.t(), matrix.h()].into_iter().nth(system as usize).unwrap_or_else(|| matrix.view());
        let (mut r, mut scales) = (Vector::zeros(exec, rows)?, Vector::zeros(exec, rows)?);
        let by_columns = |cols: usize| Dense::<T>::unwritten(exec, cols, rows).map(Dense::into_transpose);
        let norm = |x: &Vector<T>| vector::norm(x).map(Into::<f64>::into);
        for cols in (0..b.cols()).step_by(COLUMNS).map(|first| first..b.cols().min(first + COLUMNS)) {
            let (mut residuals, mut steps, mut open) = (by_columns(cols.len())?, by_columns(cols.len())?, Vec::new());
            self.substitute(system, b.block(0..rows, cols.clone())?, steps.view_mut()?)?;
            for (at, col) in cols.enumerate() {
                let x = steps.view().column(at)?.to_vector()?;
                open.push((col, Refined { x, is_settled: false, residual: 0.0, backward_error: 0.0, step: 1.0 }));
            }
            while !open.is_empty() {
                for (at, (col, refined)) in open.iter_mut().enumerate() {
                    r.copy_from(&b.column(*col)?)?;
                    let size = norm(&r)?;
                    a.residual(&refined.x, [&mut r, &mut scales])?;
                    refined.residual = norm(&r)? / size;
                    residuals.view_mut()?.column(at)?.copy_from(&r)?;
                    expr::update(&mut r, &scales, |r, scale| r * scale)?;
                    refined.backward_error = norm(&r)? / norm(&refined.x)?;
                }
                let used = 0..open.len();
                self.substitute(
                    system,
                    residuals.view().block(0..rows, used.clone())?,
                    steps.view_mut()?.block(0..rows, used)?,
                )?;
                for (at, (col, mut refined)) in std::mem::take(&mut open).into_iter().enumerate() {
                    let (correction, size) = (steps.view().column(at)?, norm(&refined.x)?);
                    let step: f64 = vector::norm(&correction)?.into();
                    let (step, before) = (if step == 0.0 { 0.0 } else { step / size }, refined.step);
                    let is_gaining = step <= before / 2.0 && size.is_finite();
                    if is_gaining {
                        vector::axpy(T::ONE, &correction, &mut refined.x)?;
                    }
                    // Corrections shrink by a steady factor, which tells the size of the next one. That is not relied on
                    // while the residual is large, since a singular part may hide among larger unknowns.
                    let is_near = refined.residual <= Solver::<T>::DEFAULT_TOLERANCE.sqrt();
                    refined.is_settled = size.is_finite()
                        && (step <= epsilon || (is_gaining && is_near && step * (step / before) <= epsilon / 64.0));
                    refined.step = step;
                    if is_gaining && !refined.is_settled { open.push((col, refined)) } else { each(col, refined)? }
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn solve(&self, system: System, b: DenseView<'_, T>) -> Result<Dense<T>> {
        let mut x = Dense::unwritten(self.exec(), self.shape().0, b.cols())?;
        check(self.exec(), self.shape(), b, x.view())?;
        self.refine(system, b, &mut |col, refined| {
            if refined.is_settled || refined.residual <= Solver::<T>::DEFAULT_TOLERANCE {
                return x.view_mut()?.column(col)?.copy_from(&refined.x);
            }
            ensure!(
                vector::norm(&b.column(col)?)?.is_finite(),
                Invalid,
                "b holds NaN or infinity, or is too large to have a norm"
            );
            ensure!(vector::norm(&refined.x)?.is_finite(), Overflow, "the solution overflows {}", T::TYPE);
            Err(self.singular())
        })?;
        Ok(x)
    }

    pub fn condition_estimate(&self) -> Result<f64> {
        let (factors, len) = (self.host()?, self.shape().0);
        // Scaled, so that the squares do not overflow. `hypot` differs between systems.
        let modulus = |value: T| {
            let (re, im) = value.to_number().parts();
            let (large, small) = (re.abs().max(im.abs()), re.abs().min(im.abs()));
            if small > 0.0 { large * (1.0 + (small / large) * (small / large)).sqrt() } else { large }
        };
        let (mut sums, pattern) = (vec![0.0; len], &self.analysis.pattern);
        pattern
            .ids
            .iter()
            .zip(self.source.values.as_slice()?)
            .for_each(|(&col, &value)| sums[col as usize] += modulus(value));
        let solve = |x: &mut [T], is_transposed| {
            let (b, threads) = (x.to_vec(), self.exec().host_threads());
            factors.solve(&threads, b.as_dense().strided.host()?, x.as_dense_mut()?.strided.host()?, is_transposed)
        };
        let gain = |x: &mut [T]| {
            let before: f64 = x.iter().copied().map(modulus).sum();
            solve(x, false).map(|()| x.iter().copied().map(modulus).sum::<f64>() / before)
        };
        // Climbs to the column of the inverse that is locally the largest.
        let (mut x, mut best) = (vec![T::ONE; len], 0.0);
        for _ in 0..5 * len.min(1) {
            let found = gain(&mut x)?;
            if found <= best {
                break;
            }
            best = found;
            x.iter_mut()
                .for_each(|x| *x = if *x == T::ZERO { T::ONE } else { x.conjugate().over(modulus(*x).convert()) });
            solve(&mut x, true)?;
            let steepest = (0..len).max_by(|&a, &b| modulus(x[a]).total_cmp(&modulus(x[b]))).unwrap_or(0);
            x.fill(T::ZERO);
            x[steepest] = T::ONE;
        }
        // A vector of alternating signs catches the matrices that mislead the climb.
        let alternating =
            |at: usize| ((1.0 + at as f64 / len as f64) * if at.is_multiple_of(2) { 1.0 } else { -1.0 }).convert();
        Ok(best.max(gain(&mut Vec::from_iter((0..len).map(alternating)))?) * sums.into_iter().fold(0.0, f64::max))
    }
}

impl<T: Float, I: Index> LinearOperator<T> for Factorization<T, I> {
    fn exec(&self) -> &Exec {
        self.source.matrix.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.source.matrix.rows(), self.source.matrix.cols())
    }

    fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.substitute(System::Plain, b.as_dense(), crate::OperandMut::as_dense_mut(x)?)
    }

    fn is_fixed(&self) -> bool {
        true
    }
}
