//! The cycle, on packed matrices of the type `L`.
//!
//! Each level's rows are multiplied by the smoother's factors, and so is its residual. So the smoother reads no
//! diagonal, and all vectors are in the units of the solution, whatever those of the matrix are.

use super::galerkin::Galerkin;
use super::level::{Rows, number};
use super::spread::{Halo, Product, Spread};
use super::{MultigridLevel, smoother};
use crate::expr::{self, Expr, by_column, by_row, table};
use crate::solve::Collective;
use crate::solve::collective::Alone;
use crate::solve::system::least;
use crate::vector::Pass;
use crate::{Csr, Float, Index, Result, Vector};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A level in full precision, with its smoother's factors.
pub(super) struct Stage<T: Float, I: Index, S: Spread<I>> {
    pub rows: Rows<T, I, S>,
    pub factors: Vector<T>,
}

/// The levels, the transfers between them, and the inverse of the last if it has one.
pub(super) type Parts<'a, T, I, S> = (&'a [Stage<T, I, S>], &'a [Galerkin<T, I, S>], Option<&'a Csr<T, I>>);

pub(super) struct Cycle<T: Float, L: Float, I: Index> {
    /// Those of the finest level.
    factors: Vector<T>,
    coefficients: [f64; 2],
    steps: Vec<Step<L, I>>,
    /// Whether the last step holds an inverse in place of its matrix.
    is_inverted: bool,
    collective: Arc<dyn Collective<T>>,
    /// A call takes it out. Threads that find none make their own.
    work: Mutex<Option<Workspace<T, L>>>,
}

type Workspace<T, L> = (Vector<T>, Vec<Work<L>>);

struct Step<L: Float, I: Index> {
    rows: usize,
    a: Box<dyn Product<L, I>>,
    /// The restriction and the prolongator.
    transfer: Option<[Box<dyn Product<L, I>>; 2]>,
    is_repeated: bool,
}

struct Work<L> {
    b: Vector<L>,
    x: Vector<L>,
    spare: Vector<L>,
    /// Hold `b` and `x` between two visits.
    saved: Option<[Vector<L>; 2]>,
}

/// A level's scaled matrix, or the inverse of that.
fn matrix<T: Float, L: Float, I: Index, S: Spread<I>>(
    (stages, _, inverse): Parts<'_, T, I, S>,
    at: usize,
) -> Result<Csr<L, I>> {
    match inverse.filter(|_| at + 1 == stages.len()) {
        Some(inverse) => expr::map(inverse, |inverse| inverse.convert()),
        None => {
            expr::map((&stages[at].rows.a.global, by_row(&stages[at].factors)), |(a, factor)| (factor * a).convert())
        }
    }
}

/// The restriction from a level's scaled residual to the next one's.
fn restriction<T: Float, L: Float, I: Index, S: Spread<I>>(
    (stages, transfers, _): Parts<'_, T, I, S>,
    at: usize,
) -> Result<Csr<L, I>> {
    let r = &transfers[at].r;
    let inverses = r.halo.elements(&expr::map(&stages[at].factors, |factor| number::<T>(1.0) / factor)?)?;
    let inputs = (r.local.pattern(), &r.local, by_row(&stages[at + 1].factors), by_column(&inverses));
    Csr::from_pattern(r.global.pattern(), expr::map(inputs, |(_, r, left, right)| (left * (r * right)).convert::<L>())?)
}

impl<T: Float, L: Float, I: Index> Cycle<T, L, I> {
    /// Adds the time that each level takes to its set-up's.
    pub fn new<S: Spread<I>>(
        parts: Parts<'_, T, I, S>,
        levels: &mut [MultigridLevel],
        is_hermitian: bool,
    ) -> Result<Self> {
        let ((stages, transfers, inverse), mut steps) = (parts, Vec::new());
        for (at, Stage { rows: Rows { spread, .. }, factors }) in stages.iter().enumerate() {
            let start = Instant::now();
            let transfer = transfers.get(at).map(|Galerkin { p, coarse, .. }| {
                let r = coarse.product(&restriction(parts, at)?, spread)?;
                spread.product(&expr::map(p, |p| p.convert::<L>())?, coarse).map(|p| [r, p])
            });
            let (a, is_repeated) =
                (spread.product(&matrix(parts, at)?, spread)?, levels[at].visits > levels[at.max(1) - 1].visits);
            steps.push(Step { rows: factors.len(), a, transfer: transfer.transpose()?, is_repeated });
            levels[at].setup += start.elapsed();
        }
        let mut cycle = Self {
            factors: stages[0].factors.clone(),
            coefficients: smoother::coefficients(is_hermitian),
            steps,
            is_inverted: inverse.is_some(),
            collective: stages[0].rows.spread.collective().unwrap_or_else(|| Alone.share()),
            work: Mutex::new(None),
        };
        cycle.work = Mutex::new(Some(cycle.allocate()?));
        Ok(cycle)
    }

    pub fn update<S: Spread<I>>(&mut self, parts: Parts<'_, T, I, S>, is_hermitian: bool) -> Result<()> {
        for (at, step) in self.steps.iter_mut().enumerate() {
            step.a.update(&matrix(parts, at)?)?;
            step.transfer.iter_mut().try_for_each(|[r, _]| r.update(&restriction(parts, at)?))?;
        }
        (self.factors, self.coefficients) = (parts.0[0].factors.clone(), smoother::coefficients(is_hermitian));
        Ok(())
    }

    fn allocate(&self) -> Result<(Vector<T>, Vec<Work<L>>)> {
        let exec = self.factors.exec();
        let work = self.steps.iter().map(|step| {
            let zeros = || Vector::zeros(exec, step.rows);
            let saved = if step.is_repeated { Some([zeros()?, zeros()?]) } else { None };
            Ok(Work { b: zeros()?, x: zeros()?, spare: zeros()?, saved })
        });
        Ok((Vector::zeros(exec, 1)?, work.collect::<Result<_>>()?))
    }

    fn with_work<R>(&self, run: impl FnOnce(&mut Vector<T>, &mut [Work<L>]) -> Result<R>) -> Result<R> {
        let mut work = self.work.lock().ok().and_then(|mut kept| kept.take()).map_or_else(|| self.allocate(), Ok)?;
        let outcome = run(&mut work.0, &mut work.1);
        if let Ok(mut kept) = self.work.lock() {
            *kept = Some(work);
        }
        outcome
    }

    pub fn apply(&self, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        self.with_work(|norm, work| {
            // A narrower type has a narrower range, so it works on a vector of norm 1.
            let is_narrow = size_of::<L>() < size_of::<T>();
            if is_narrow {
                let mut pass = Pass::new();
                let scaled = pass.read(&self.factors)?.times(pass.read(r)?);
                self.collective.run(pass.norm(scaled, 0), norm)?;
            }
            let unit = |norm: expr::Table<T>| norm.get_or(Expr::from(0u32), T::ONE).re().max(number(least::<T>()));
            expr::update(&mut work[0].b, (r, &self.factors, table(&*norm)), |_, (r, factor, norm)| {
                if is_narrow { factor * r * (number::<T::Real>(1.0) / unit(norm)).convert() } else { factor * r }
                    .convert()
            })?;
            let needs_finish = self.visit(0, work)?;
            let Work { b, x, spare, .. } = &work[0];
            expr::update(z, (x, b, spare, table(&*norm)), |_, (x, b, image, norm)| {
                let x = if needs_finish { x + self.smoothed(b, image) } else { x }.convert::<T>();
                if is_narrow { x * unit(norm).convert() } else { x }
            })
        })
    }

    fn smoothed(&self, b: Expr<L>, image: Expr<L>) -> Expr<L> {
        b * number(self.coefficients[0]) + image * number(self.coefficients[1])
    }

    /// Solves for the `b` of the first of `work`, which it overwrites. Returns whether `x` still lacks what the
    /// smoother makes of `b` and `spare`, which the caller adds in a pass of its own.
    fn visit(&self, at: usize, work: &mut [Work<L>]) -> Result<bool> {
        let ([Work { b, x, spare, .. }, coarser @ ..], Step { a, transfer, .. }) = (work, &self.steps[at]) else {
            unreachable!("each level has work space")
        };
        if self.is_inverted && transfer.is_none() {
            return a.mul_add(L::ONE, b, L::ZERO, x).map(|()| false);
        }
        a.mul_add(L::ONE, b, L::ZERO, spare)?;
        expr::update((&mut *x, &mut *spare), &*b, |(_, image), b| (self.smoothed(b, image), b))?;
        if let Some([r, p]) = transfer {
            a.mul_add(-L::ONE, x, L::ONE, spare)?;
            r.mul_add(L::ONE, spare, L::ZERO, &mut coarser[0].b)?;
            self.solve(at + 1, coarser)?;
            p.mul_add(L::ONE, &coarser[0].x, L::ONE, x)?;
        }
        a.mul_add(-L::ONE, x, L::ONE, b)?;
        a.mul_add(L::ONE, b, L::ZERO, spare).map(|()| true)
    }

    /// One visit or two, with all of the outcome in `x`.
    fn solve(&self, at: usize, work: &mut [Work<L>]) -> Result<()> {
        let once = |work: &mut [Work<L>]| {
            let (needs_finish, Work { b, x, spare, .. }) = (self.visit(at, work)?, &mut work[0]);
            if needs_finish {
                expr::update(x, (&*b, &*spare), |x, (b, image)| x + self.smoothed(b, image))
            } else {
                Ok(())
            }
        };
        if let Work { b, saved: Some([copy, _]), .. } = &mut work[0] {
            copy.copy_from(b)?;
        }
        once(work)?;
        let Work { b, x, saved: Some([residual, first]), .. } = &mut work[0] else { return Ok(()) };
        self.steps[at].a.mul_add(-L::ONE, x, L::ONE, residual)?;
        std::mem::swap(b, residual);
        std::mem::swap(x, first);
        once(work)?;
        let Work { x, saved, .. } = &mut work[0];
        saved.iter().try_for_each(|[_, first]| expr::update(&mut *x, first, |x, first| x + first))
    }

    /// The time that a cycle spends on each level.
    pub fn times(&self) -> Result<Vec<Duration>> {
        const RUNS: u32 = 4;
        self.with_work(|_, work| {
            let (mut from_here, mut calls) = (Vec::new(), 1);
            for (at, step) in self.steps.iter().enumerate() {
                work[at].b.view_mut()?.fill(L::ZERO)?;
                let time = self.factors.exec().time(|| (0..RUNS).try_for_each(|_| self.solve(at, &mut work[at..])))?;
                from_here.push(time * calls / RUNS);
                calls <<= u32::from(step.is_repeated);
            }
            from_here.push(Duration::ZERO);
            Ok(from_here.windows(2).map(|times| times[0].saturating_sub(times[1])).collect())
        })
    }
}
