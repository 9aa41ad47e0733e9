//! Chooses the method. Lanczos goes first, and gives way as soon as it expects to cost more than another.
//!
//! Costs are the nanoseconds of a small computer. They are never measured, so they choose alike on every executor.

use super::forecast::Forecast;
use super::lanczos::Lanczos;
use super::lobpcg::{lobpcg, width};
use super::pencil::{Judged, Pencil, Watch, leveller};
use super::space::{apply, blend, number, scale};
use super::transform::{Inverse, Solve, Transform};
use super::{Method, Settings};
use crate::error::{ensure, error};
use crate::solve::auto::{Applied, Problem};
use crate::solve::system::epsilon;
use crate::solve::{LinearOperator, Preconditioner, Shifted, Symbolic};
use crate::{Dense, ErrorKind, Float, Result, expr};
use std::any::Any;
use std::cell::OnceCell;

pub(super) struct Choice<'a, T: Float> {
    pencil: &'a Pencil<'a, T>,
    settings: &'a Settings<'a, T>,
    watch: &'a Watch<'a>,
    matrix: Option<&'a dyn Problem<T>>,
    /// The least magnitude on the diagonal but for zeros: a scale that penalties there do not change.
    typical: f64,
    /// Whether the diagonal allows the matrix to be semidefinite.
    may_be_definite: bool,
    symbolic: OnceCell<Option<Symbolic<T>>>,
}

type Found<T> = (Judged<T>, Method);

fn unless_too_large<R>(outcome: Result<R>) -> Result<Option<R>> {
    match outcome {
        Err(cause) if matches!(cause.kind(), ErrorKind::OutOfMemory | ErrorKind::Overflow) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl<'a, T: Float> Choice<'a, T> {
    pub fn new(
        pencil: &'a Pencil<'a, T>,
        settings: &'a Settings<'a, T>,
        watch: &'a Watch<'a>,
        matrix: Option<&'a dyn Problem<T>>,
    ) -> Result<Self> {
        let (all, factor, mut typical, mut may_be_definite) =
            (&pencil.space.all, pencil.a.factor, pencil.a.norm, false);
        if let Some(diagonal) = matrix.map(Problem::diagonal).transpose()? {
            let (zero, infinity) = (number::<T::Real>(0.0), number::<T::Real>(f64::INFINITY));
            let least = expr::min(&diagonal, |entry| entry.eq(T::ZERO).select(infinity, entry.norm()))?;
            let least = f64::from_bits(!all.max(!least.map_or(f64::INFINITY, |least| least.0.into()).to_bits())?);
            let negatives = expr::count(&diagonal, |entry| entry.re().lt(zero))?;
            typical = typical.min(least * factor.abs());
            may_be_definite = all.max(negatives as u64)? == 0 && factor > 0.0 && least.is_finite();
        }
        Ok(Self { pencil, settings, watch, matrix, typical, may_be_definite, symbolic: OnceCell::new() })
    }

    pub fn solve(&self, guess: Option<&Dense<T>>) -> Result<Found<T>> {
        let (pencil, Settings { method, preconditioner, .. }) = (self.pencil, *self.settings);
        let has_mass = pencil.space.mass.is_some();
        let fits = pencil.target.is_none() || matches!(method, None | Some(Method::ShiftInvert | Method::Dense));
        ensure!(fits, Unsupported, "the values nearest a shift need the shift-invert method");
        ensure!(!has_mass || method != Some(Method::Lanczos), Unsupported, "plain Lanczos takes no mass matrix");
        if pencil.is_small() || method == Some(Method::Dense) {
            return Ok((pencil.judge(pencil.rayleigh_ritz(&pencil.units()?, pencil.count)?, true)?.0, Method::Dense));
        } else if let Some(target) = pencil.target {
            return self.nearest(target, guess);
        }
        match (method, preconditioner) {
            (Some(Method::Lanczos), _) => self.polynomial(Forecast::new(pencil)?, guess, &mut |_| Ok(false)),
            (Some(Method::ShiftInvert), _) => {
                let rough = (!self.may_be_definite).then(|| self.lobpcg(None, guess, 10)).transpose()?;
                self.lowest(rough.as_ref().map(|rough| &rough.0), guess)
            }
            (_, Some(_)) => self.lobpcg(None, guess, usize::MAX),
            (Some(_), None) => self.lobpcg(self.multigrid()?.as_ref(), guess, usize::MAX),
            (None, None) => self.climb(guess),
        }
    }

    fn climb(&self, guess: Option<&Dense<T>>) -> Result<Found<T>> {
        let (pencil, mut best) = (self.pencil, None);
        let (rows, width) = (pencil.space.total as f64, width(pencil.count) as f64);
        let entries = self.matrix.map_or(0.0, |matrix| matrix.size()[2] as f64);
        let iteration = width * (rows * (width + 20.0) + if self.may_be_definite { 3.0 } else { 0.5 } * entries);
        let by_multigrid = if self.may_be_definite { 35.0 * iteration + 100.0 * entries } else { f64::INFINITY };
        // The rounding of the large entries would hide the small values from a polynomial.
        let is_graded = self.may_be_definite && pencil.a.norm * epsilon::<T>().sqrt() > 0.03 * self.typical;
        if pencil.space.mass.is_none() && guess.is_none() && !is_graded {
            let forecast = Forecast::new(pencil)?;
            let depth = forecast.as_ref().map_or(f64::INFINITY, |forecast| forecast.depth(pencil.count));
            // An ordering can take longer than Lanczos, so it waits until a guess at the separator says that it may pay.
            let separator = (rows * entries / 5.0).sqrt() / depth;
            let by_any_factors = self.direct_cost(
                8.0 * separator * separator * separator,
                (2.0 * entries).max(10.0 * separator * separator),
            );
            let mut costs_more = |products: f64| {
                let cost = products * (0.25 * entries + 2.5 * rows);
                Ok(cost > by_multigrid || (cost > 1.5 * by_any_factors && cost > self.by_factors()?))
            };
            // The other methods need a rough answer, unless the spectrum starts at about zero.
            let starts_at_zero = self.may_be_definite && forecast.as_ref().is_some_and(Forecast::starts_at_zero);
            if !starts_at_zero || !costs_more((12.0 + 0.7 * pencil.count as f64) * depth)? {
                let found = self.polynomial(forecast, None, &mut costs_more)?;
                if self.is_over(&found) {
                    return Ok(found);
                }
                best = Some(found.0);
            }
        }
        let by_factors = self.by_factors()?;
        let is_indefinite = best.as_ref().is_some_and(|best| best.pairs.values[0] < -best.floors[0]);
        let wants_multigrid = self.may_be_definite && !is_indefinite && (by_multigrid < by_factors || guess.is_some());
        let multigrid = if wants_multigrid { self.multigrid()? } else { None };
        if wants_multigrid || by_factors.is_infinite() || (best.is_none() && !self.may_be_definite) {
            let start = best.as_ref().map(|best| &best.pairs.x).or(guess);
            let found = self.lobpcg(multigrid.as_ref(), start, (by_factors / iteration).max(10.0) as usize)?;
            if self.is_over(&found) || by_factors.is_infinite() {
                return Ok(found);
            }
            best = Some(found.0);
        }
        let start = best.as_ref().map(|best| &best.pairs.x).or(guess);
        match unless_too_large(self.lowest(best.as_ref(), None))? {
            Some(found) => Ok(found),
            None => self.lobpcg(
                multigrid.map_or_else(|| self.multigrid(), |made| Ok(Some(made)))?.as_ref(),
                start,
                usize::MAX,
            ),
        }
    }

    /// The cost of shift-invert with a factor of these operations and entries.
    fn direct_cost(&self, flops: f64, filled: f64) -> f64 {
        let (rows, count) = (self.pencil.space.total as f64, self.pencil.count as f64);
        let entries = self.matrix.map_or(0.0, |matrix| matrix.size()[2] as f64);
        50.0 * entries
            + 600.0 * rows
            + flops / 40.0
            + (3.0 * count + 40.0) * (0.4 * filled + rows * (40.0 + count / 2.0))
    }

    fn by_factors(&self) -> Result<f64> {
        Ok(self.symbolic()?.map_or(f64::INFINITY, |symbolic| self.direct_cost(symbolic.flops(), symbolic.nnz() as f64)))
    }

    /// `A - shift B`, if it can be factorized.
    fn shifted(&self, shift: f64) -> Result<Option<Box<dyn Shifted<T>>>> {
        let factors = [self.pencil.a.factor, -shift * self.pencil.space.mass.map_or(1.0, |mass| mass.factor)];
        match (self.matrix, self.settings.mass) {
            (None, _) | (_, Some((_, None))) => Ok(None),
            (Some(matrix), mass) => {
                matrix.shifted(factors.map(number), mass.and_then(|mass| mass.1).map(|mass| mass as &dyn Any))
            }
        }
    }

    fn factorable(&self, shift: f64) -> Result<Box<dyn Shifted<T>>> {
        let needs = "stored matrices of one type on one process, or else a shifted inverse";
        self.shifted(shift)?.ok_or_else(|| error!(Unsupported, "shift-invert needs {needs}"))
    }

    fn symbolic(&self) -> Result<Option<&Symbolic<T>>> {
        if self.symbolic.get().is_none() {
            let made = self.shifted(-1.0)?.map(|shifted| unless_too_large(shifted.analyse())).transpose()?.flatten();
            self.symbolic.get_or_init(|| made);
        }
        Ok(self.symbolic.get().and_then(Option::as_ref))
    }

    fn multigrid(&self) -> Result<Option<Applied<T>>> {
        self.matrix
            .filter(|_| self.may_be_definite)
            .map(|matrix| matrix.build(Preconditioner::Multigrid, None, &self.settings.multigrid))
            .transpose()
    }

    fn lobpcg(&self, with: Option<&Applied<T>>, guess: Option<&Dense<T>>, budget: usize) -> Result<Found<T>> {
        let with = with.map(|with| &**with as _).or(self.settings.preconditioner);
        Ok((lobpcg(self.pencil, self.watch, with, guess, budget)?, Method::Lobpcg))
    }

    fn polynomial(
        &self,
        forecast: Option<Forecast>,
        guess: Option<&Dense<T>>,
        gives_up: &mut dyn FnMut(f64) -> Result<bool>,
    ) -> Result<Found<T>> {
        let pencil = self.pencil;
        let (x, is_settled) = forecast
            .iter()
            .fold(Lanczos::new(pencil, Transform::Plain), Lanczos::filtered)
            .run(self.watch, guess, gives_up)?;
        Ok((pencil.judge(pencil.rayleigh_ritz(&x, pencil.count)?, is_settled)?.0, Method::Lanczos))
    }

    /// A distance between values that rounding does not bridge.
    fn nudge(&self, shift: f64) -> f64 {
        let typical = if self.typical > 0.0 { self.typical / self.pencil.mass_norm() } else { 1.0 };
        100.0 * epsilon::<T>() * typical.max(shift.abs())
    }

    /// Shift-invert below the spectrum, from ever nearer shifts while that helps.
    fn lowest(&self, rough: Option<&Judged<T>>, guess: Option<&Dense<T>>) -> Result<Found<T>> {
        let mut symbolic = self.symbolic()?.cloned().map_or_else(|| self.factorable(-1.0)?.analyse(), Ok)?;
        let (mut last, mut may_move) = (None::<(Judged<T>, f64)>, true);
        loop {
            let (factors, shift) = match &last {
                None => self.below(rough, f64::INFINITY, &mut symbolic)?,
                Some((judged, before)) => {
                    self.below(Some(judged), (judged.pairs.values[0] - before) / 16.0, &mut symbolic)?
                }
            };
            if let Some((Judged { pairs, .. }, before)) = &last {
                may_move = 3.0 * (pairs.values[0] - shift) < pairs.values[0] - before;
            }
            let found = self.inverted(&|b| apply(&*factors, b.view()), shift, guess, may_move)?;
            if found.0.is_settled || self.watch.is_over() || !may_move {
                return Ok(found);
            }
            last = Some((found.0, shift));
        }
    }

    /// A shift just below the spectrum, and the factors there. That Cholesky succeeds proves that it lies below.
    fn below(
        &self,
        rough: Option<&Judged<T>>,
        longest_step: f64,
        symbolic: &mut Symbolic<T>,
    ) -> Result<(Box<dyn LinearOperator<T>>, f64)> {
        let near_rough = rough.map(|Judged { pairs, residuals, .. }| {
            let least = pairs.values[0];
            let step = (pairs.values[self.pencil.count - 1] - least).max(0.1 * residuals[0]);
            (least, step.min(longest_step).max(self.nudge(least)))
        });
        let is_far =
            |&(least, step): &(f64, f64)| !self.may_be_definite || least < -self.nudge(0.0) || least > 8.0 * step;
        let ((base, mut step), growth) =
            near_rough.filter(is_far).map_or(((0.0, self.nudge(0.0)), 32.0), |far| (far, 4.0));
        for attempt in 0..64 {
            match self.factorable(base - step)?.cholesky(symbolic, longest_step.is_infinite() && attempt == 0) {
                Err(cause) if cause.kind() == ErrorKind::Singular => step *= growth,
                factors => return Ok((factors?, base - step)),
            }
        }
        Err(error!(Invalid, "the spectrum has no lower end, so the mass matrix is not positive definite"))
    }

    fn nearest(&self, target: f64, guess: Option<&Dense<T>>) -> Result<Found<T>> {
        if let Some(inverse) = self.settings.inverse {
            let solve = |b: &Dense<T>| {
                apply(inverse, b.view()).and_then(|mut x| scale(&mut x, 1.0 / self.pencil.a.factor).map(|()| x))
            };
            return self.inverted(&solve, target, guess, false);
        }
        // The target may be an eigenvalue, where factors fail or keep too few digits.
        let mut attempts = [1.0, 32.0, 1024.0, 32768.0, 1048576.0].into_iter().peekable();
        loop {
            let shift = target - self.nudge(target) * attempts.next().expect("the last attempt returns");
            let factors = self.factorable(shift)?.lu();
            let found = factors.and_then(|lu| self.inverted(&|b| apply(&*lu, b.view()), shift, guess, false));
            let has_failed =
                found.as_ref().map_or_else(|cause| cause.kind() == ErrorKind::Singular, |found| !self.is_over(found));
            if !has_failed || attempts.peek().is_none() {
                return found;
            }
        }
    }

    fn is_over(&self, (judged, _): &Found<T>) -> bool {
        (0..self.pencil.count).all(|at| judged.is_converged(at)) || self.watch.is_over()
    }

    /// If the shift `may_move`, this gives up where a nearer one would do better.
    fn inverted(&self, solve: Solve<'_, T>, shift: f64, guess: Option<&Dense<T>>, may_move: bool) -> Result<Found<T>> {
        let (pencil, count) = (self.pencil, self.pencil.count);
        let inverse = Inverse::new(pencil, solve, shift, self.nudge(shift) / 25.0)?;
        let lanczos = Lanczos::new(pencil, Transform::Inverse(&inverse));
        let (x, is_settled) = lanczos.run(self.watch, guess, &mut |_| Ok(may_move))?;
        let (mut best, [_, mut r]) = pencil.judge(pencil.rayleigh_ritz(&x, count)?, is_settled)?;
        // The solves are not refined, so the pairs are, for as long as that gains: by their residuals or, where the
        // shifted matrix is too near singular for that, by inverse iteration.
        let (mut by_residuals, mut idle) = (true, 0);
        while is_settled && best.excess(count) > 1.0 && idle < 2 {
            let mut x =
                inverse.solve(pencil, &if by_residuals { r.clone() } else { pencil.space.weighted(&best.pairs.x)? })?;
            if by_residuals {
                pencil.space.project(best.pairs.x.view(), &mut x)?;
                blend(1.0, &best.pairs.x, -1.0, &mut x)?;
            } else {
                let size = pencil.space.greatest(&x)?;
                scale(&mut x, leveller::<T>(size))?;
            }
            let (next, [_, rest]) = pencil.judge(pencil.rayleigh_ritz(&pencil.orthonormal(x)?, count)?, true)?;
            let gain = best.excess(count) / next.excess(count);
            if gain > 1.0 {
                (best, r) = (next, rest);
            }
            (by_residuals, idle) = if gain >= 1.2 { (by_residuals, 0) } else { (!by_residuals, idle + 1) };
        }
        Ok((best, Method::ShiftInvert))
    }
}
