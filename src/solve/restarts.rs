//! The loop around every method, which is what makes a report true.
//!
//! A method only ever solves for a correction, from a true residual scaled to a norm near 1. So the
//! size of `b` cannot overflow its sums, and whatever it claims is checked before `x` changes.

use super::check::{Check, Measure, Vectors};
use super::collective::{Alone, distributed};
use super::diagnosis::Failure;
use super::system::{End, Krylov, Preconditioning, System, Watch, least, power_of_two_near};
use super::{Cause, LinearOperator, Method, Report, Solver, Stop, bicgstab::BiCgStab, cg::Cg, gmres::Gmres};
use crate::error::ensure;
use crate::vector::{self, Pass};
use crate::{DenseView, DenseViewMut, Exec, Float, Operand, Result, Value, Vector};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// What a solver keeps between solves.
pub(super) struct Work<T> {
    method: Iteration<T>,
    vectors: Vectors<T>,
    scalars: Vector<T>,
    seen: Vec<T>,
}

/// A method, and what its vectors were made for.
struct Iteration<T> {
    krylov: Box<dyn Krylov<T>>,
    needs: Needs,
}

#[derive(Clone, Copy, PartialEq)]
struct Needs {
    method: Method,
    rows: usize,
    restart: usize,
    kind: Preconditioning,
}

impl Needs {
    fn allocate<T: Float>(self, exec: &Exec) -> Result<Iteration<T>> {
        let zeros = || Vector::zeros(exec, self.rows);
        let krylov: Box<dyn Krylov<T>> = match self.method {
            Method::Cg => Box::new(Cg::new(zeros, self.kind)?),
            Method::BiCgStab => Box::new(BiCgStab::new(zeros, self.kind)?),
            Method::Gmres => Box::new(Gmres::new(self.restart, zeros, self.kind)?),
        };
        Ok(Iteration { krylov, needs: self })
    }

    fn scalars<T: Float>(self) -> usize {
        match self.method {
            Method::Cg => Cg::<T>::SCALARS,
            Method::BiCgStab => BiCgStab::<T>::SCALARS,
            Method::Gmres => self.restart + 2,
        }
    }
}

/// What a solve is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// `x` is the first guess. The others start from zero.
    Improve,
    Invert,
    /// It skips what makes a verdict exact.
    Precondition,
}

pub(super) fn solve<T: Float>(
    solver: &mut Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    b: DenseView<'_, T>,
    mut x: DenseViewMut<'_, T>,
    purpose: Purpose,
) -> Result<Report> {
    let is_rough = purpose == Purpose::Precondition;
    let ranks = distributed(a)?;
    let collective = ranks.as_deref().unwrap_or(&Alone);
    collective.agree(prepare(solver, a, b, x.as_dense()))?;
    let Solver { method, tolerance, max_iterations, restart, check_every, .. } = *solver;
    let preconditioner = solver.preconditioner.as_deref().map(|inverse| inverse as &dyn LinearOperator<T>);
    let kinds = (Preconditioning::of(preconditioner), a.as_stored().is_some(), is_rough);
    let settings = (method, tolerance.to_bits(), max_iterations, restart, check_every, kinds, b.cols());
    let settings = BuildHasherDefault::<DefaultHasher>::default().hash_one(settings);
    let is_shared = collective.max(settings)? == !collective.max(!settings)?;
    ensure!(is_shared, Invalid, "the processes have different solver settings, or numbers of columns");
    let is_monitored = collective.max(solver.monitor.is_some().into())? == 1;

    if purpose != Purpose::Improve {
        x.fill(T::ZERO)?;
    }
    let Work { method, vectors, scalars, seen } = solver.work.as_mut().expect("it was just prepared");
    let mut worst = None::<Report>;
    for col in 0..b.cols() {
        let mut system = System {
            a,
            preconditioner,
            collective,
            unknowns: collective.part().map_or(b.rows(), |(_, total)| total),
            weights: None,
            scalars,
            seen,
            iterations: 0,
            max_iterations,
            monitor: solver.monitor.as_mut(),
            check_every: is_monitored.then_some(check_every),
            wants_to_stop: false,
            to_relative: 1.0,
            watch: Watch::default(),
            is_indefinite: false,
            is_singular: false,
            failure: None,
        };
        let (b, x) = (b.column(col)?, x.reborrow().column(col)?);
        let mut check = Check {
            vectors,
            b,
            x,
            boost: 1.0,
            b_size: 0.0,
            tolerance,
            is_rough,
            has_scales: false,
            has_accepted: false,
        };
        let report = match method.improve(&mut check, &mut system) {
            Ok(report) => collective.agree(system.failure.map_or(Ok(()), Err)).map(|()| report)?,
            Err(cause) => return Err(system.failure.unwrap_or(cause)),
        };
        check.finish()?;
        let badness = |report: Report| (!report.converged(), report.residual.is_nan(), report.residual);
        worst = Some(worst.filter(|&worst| badness(worst) >= badness(report)).unwrap_or(report));
        if report.stop == Stop::Monitor {
            return Ok(report);
        }
    }
    Ok(worst.unwrap_or(Report { iterations: 0, residual: 0.0, stop: Stop::Converged, cause: None }))
}

/// Checks the arguments, and makes sure of the work space.
fn prepare<T: Float>(
    solver: &mut Solver<'_, T>,
    a: &dyn LinearOperator<T>,
    b: DenseView<'_, T>,
    x: DenseView<'_, T>,
) -> Result<()> {
    let (exec, (rows, cols), tolerance) = (a.exec(), a.shape(), solver.tolerance);
    ensure!(rows == cols, Shape, "a {rows}x{cols} matrix is not square");
    ensure!(tolerance >= 0.0 && tolerance.is_finite(), Invalid, "the tolerance must be 0 or more, not {tolerance}");
    ensure!(solver.restart > 0 && solver.check_every > 0, Invalid, "`restart` and `check_every` must be at least 1");
    ensure!(b.cols() == x.cols(), Shape, "b has {} columns, but x has {}", b.cols(), x.cols());
    let preconditioner = solver.preconditioner.as_deref().map(|inverse| inverse as &dyn LinearOperator<T>);
    if let Some((height, width)) = preconditioner.map(|inverse| inverse.shape()) {
        let fits = (height, width) == (rows, cols);
        ensure!(fits, Shape, "the matrix is {rows}x{cols}, but the preconditioner {height}x{width}");
    }

    let (restart, kind) = (solver.restart.min(solver.max_iterations).max(1), Preconditioning::of(preconditioner));
    let needs = Needs { method: solver.method, rows, restart, kind };
    solver.work.take_if(|work| work.method.needs != needs || !std::ptr::addr_eq(&**work.scalars.exec(), &**exec));
    let work = match &mut solver.work {
        Some(work) => work,
        none => {
            let (method, vectors) = (needs.allocate(exec)?, Vectors::new(exec, rows)?);
            let count = needs.scalars::<T>();
            none.insert(Work { method, vectors, scalars: Vector::zeros(exec, count)?, seen: vec![T::ZERO; count] })
        }
    };
    let diagonal = preconditioner.and_then(|inverse| inverse.as_diagonal()).map(Operand::as_dense);
    for (name, vectors) in [("b", Some(b)), ("x", Some(x)), ("the preconditioner", diagonal)] {
        let Some(first) = vectors.and_then(|vectors| vectors.column(0).ok()) else { continue };
        let mut pass = Pass::new();
        let fits = pass.read(&work.vectors.r).and(pass.read(&first));
        fits.map_err(|cause| cause.within(format_args!("the matrix and {name}")))?;
    }
    Ok(())
}

impl<T: Float> Iteration<T> {
    fn improve(&mut self, check: &mut Check<'_, T>, system: &mut System<'_, '_, T>) -> Result<Report> {
        let x_size = check.start(system)?;
        if check.b_size == 0.0 || !check.b_size.is_finite() {
            return without_iterations(check, system);
        }
        let mut now = match x_size == 0.0 && check.tolerance < 1.0 {
            true => Measure { size: check.b_size, relative: 1.0, x_size },
            false => check.measure(system, 0.0, None)?,
        };
        let mut end = (!now.size.is_finite()).then_some(End::NotFinite);
        let (mut has_drifted, mut was_improving, mut pace) = (false, true, Pace::default());
        let end = loop {
            let (is_small, is_weighted) = (check.passes(now.relative), system.weights.is_some());
            let may_go_on = end != Some(End::Monitor) && system.iterations < system.max_iterations;
            // What the tolerance is relative to.
            let mut reach = check.b_size;
            let is_stuck = end.is_some() && may_go_on && now.size.is_finite();
            if is_small && check.is_rough {
                break None;
            } else if !check.is_rough && (is_small || (may_go_on && is_stuck != is_weighted)) {
                let scaled;
                (scaled, reach) = check.scaled_norms(system, now)?;
                if is_small && check.passes(scaled / reach) {
                    break None;
                }
                // Large rows hide the others, or overflow the method's sums.
                let is_uneven = is_small || scaled / reach > 1e3 * now.relative || end == Some(End::NotFinite);
                if !is_weighted && is_uneven && may_go_on {
                    (end, pace) = (None, Pace::default());
                }
                if end.is_none() && may_go_on {
                    now.size = check.weigh(system, reach)?;
                    end = (!now.size.is_finite()).then_some(End::NotFinite);
                }
            }
            if end.is_some() || !may_go_on {
                break end.or(Some(End::MaxIterations));
            }

            let (why, new) = self.cycle(check, system, now.size, reach)?;
            let Watch { last: estimate, keeps_last, since_least, .. } = system.watch;
            let (has_finished, has_fallen) = (matches!(why, End::Goal | End::Restart), new.size < now.size);
            was_improving = keeps_last || (has_fallen && since_least <= system.iterations / 4);
            has_drifted = has_finished && estimate * system.to_relative < 0.9 * new.size / reach;
            let is_better = has_fallen || (keeps_last && new.size.is_finite());
            end = match why {
                _ if !new.size.is_finite() => Some(End::NotFinite),
                End::MaxIterations | End::Monitor => Some(why),
                End::Stalled | End::Diverged | End::NotFinite if new.size >= now.size / 2.0 => Some(why),
                _ if !has_fallen => Some(why),
                _ => (!pace.is_enough(system, new.size / reach, has_drifted)).then_some(End::Stalled),
            };
            if is_better {
                check.accept();
                now = new;
            }
            if !is_better || end == Some(End::Stalled) {
                now = check.measure(system, 0.0, None)?;
            }
        };

        let (iterations, residual) = (system.iterations, now.relative);
        let Some(end) = end else { return Ok(Report { iterations, residual, stop: Stop::Converged, cause: None }) };
        let stop = match end {
            _ if !residual.is_finite() => Stop::NotFinite,
            End::Goal | End::Restart | End::Stalled => Stop::Stagnated,
            End::Breakdown => Stop::Breakdown,
            End::Diverged => Stop::Diverged,
            End::NotFinite => Stop::NotFinite,
            End::MaxIterations => Stop::MaxIterations,
            End::Monitor => Stop::Monitor,
        };
        let failure = Failure { method: self.needs.method, end, relative: residual, has_drifted, was_improving };
        Ok(Report { iterations, residual, stop, cause: failure.cause(check, system)? })
    }

    /// Runs the method from a residual of this `size`, and measures the candidate that it finds.
    fn cycle(
        &mut self,
        check: &mut Check<'_, T>,
        system: &mut System<'_, '_, T>,
        size: f64,
        reach: f64,
    ) -> Result<(End, Measure)> {
        if self.needs.kind != system.preconditioning() {
            *self = Needs { kind: system.preconditioning(), ..self.needs }.allocate(system.a.exec())?;
        }
        let (unit, first) = (power_of_two_near::<T>(size).max(least::<T>() * check.boost), system.iterations);
        // A gain of less than half could be lost in the rounding of the true residual.
        let goal = (check.tolerance * (reach / unit)).min(size / unit / 2.0);
        system.to_relative = unit / reach;
        let mut run = |Vectors { r, e, .. }: &mut Vectors<T>, system: &mut System<'_, '_, T>| {
            vector::scale(unit.recip().convert(), r)?;
            e.view_mut()?.fill(T::ZERO)?;
            system.watch = Watch::new(size / unit);
            self.krylov.iterate(system, r, goal, e)
        };
        let (end, watch) = (run(check.vectors, system)?, system.watch);

        // Iterates have the same bits each time. So an earlier one is found by going there again, which
        // costs nothing while all goes well.
        let (step, done) = (unit / check.boost, system.iterations);
        let mut go_back = |check: &mut Check<'_, T>, system: &mut System<'_, '_, T>, iterations: usize| {
            let unmoved = check.measure(system, 0.0, None)?;
            if done - iterations == first {
                return Ok(unmoved);
            }
            let settings = (system.max_iterations, system.monitor.take(), system.check_every.take());
            (system.iterations, system.max_iterations) = (first, done - iterations);
            run(check.vectors, system)?;
            (system.iterations, (system.max_iterations, system.monitor, system.check_every)) = (done, settings);
            system.watch = watch;
            check.measure(system, step, None)
        };
        if watch.since_least > 0 && !watch.keeps_last && !watch.is_settled {
            return Ok((end, go_back(check, system, watch.since_least)?));
        }
        let is_routine = matches!(end, End::Restart | End::MaxIterations | End::Monitor);
        let new = check.measure(system, step, is_routine.then_some(watch.last * unit))?;
        // Huge steps in the null space of a singular matrix make later estimates false.
        let (surest, since) = watch.surest;
        let is_false = watch.noise > surest && (new.size.is_nan() || new.size > 1.01 * surest * unit);
        if is_false && since > watch.since_least && !watch.keeps_last {
            system.is_singular |= watch.noise > size / unit;
            return Ok((end, go_back(check, system, since)?));
        }
        Ok((end, new))
    }
}

/// Judges whether restarts still gain enough.
#[derive(Default)]
struct Pace {
    /// An iteration, and the residual then.
    mark: Option<(usize, f64)>,
    /// The residual when it last halved, and the restarts since then that rounding spoiled.
    halved: Option<(f64, usize)>,
}

impl Pace {
    fn is_enough<T>(&mut self, system: &System<'_, '_, T>, residual: f64, has_drifted: bool) -> bool {
        const STRETCH: usize = 300;
        const MOST_SPOILED: usize = 8;
        let (halved, spoiled) = self.halved.filter(|&(halved, _)| residual > halved / 2.0).unwrap_or((residual, 0));
        self.halved = Some((halved, spoiled + usize::from(has_drifted)));
        let (since, before) = *self.mark.get_or_insert((system.iterations, residual));
        if system.iterations - since < STRETCH {
            return spoiled < MOST_SPOILED;
        }
        self.mark = Some((system.iterations, residual));
        // Whether, at this rate, all the iterations allowed could halve the residual.
        let stretches = system.max_iterations.max(10_000) as f64 / (system.iterations - since) as f64;
        spoiled < MOST_SPOILED && (1.0 - residual / before).abs() * stretches >= 0.5
    }
}

/// For a `b` that is zero, or not finite.
fn without_iterations<T: Float>(check: &mut Check<'_, T>, system: &mut System<'_, '_, T>) -> Result<Report> {
    let Vectors { r, e, .. } = &mut *check.vectors;
    // Zero solves the system, unless the matrix is not finite.
    e.view_mut()?.fill(T::ZERO)?;
    system.multiply(e, r)?;
    if check.b_size != 0.0 || system.norm(r)? != 0.0 {
        return Ok(Report { iterations: 0, residual: f64::NAN, stop: Stop::NotFinite, cause: Some(Cause::Input) });
    }
    check.accept();
    Ok(Report { iterations: 0, residual: 0.0, stop: Stop::Converged, cause: None })
}
