//! The loop around every method, which is what makes a report true.
//!
//! A method only ever solves for a correction, from a true residual scaled to a norm near 1. So the
//! size of `b` cannot overflow its sums, and whatever it claims is checked before `x` changes.

use super::check::{Check, Measure, Vectors};
use super::diagnosis::Failure;
use super::system::{End, Preconditioning, System, Watch, least, power_of_two_near};
use super::{Cause, Method, Report, Stop, bicgstab::BiCgStab, cg::Cg, gmres::Gmres, lsmr, minres::Minres};
use crate::{Exec, Float, Result, Value, Vector, VectorView, vector};

/// What a solver keeps between solves, for one column.
pub(super) struct Work<T> {
    /// LSMR has none, since it has a loop of its own.
    pub method: Option<(Iteration<T>, Vectors<T>)>,
    pub needs: Needs,
    pub scalars: Vector<T>,
    pub seen: Vec<T>,
}

/// A method, and what its vectors were made for.
pub(super) struct Iteration<T> {
    krylov: Krylov<T>,
    needs: Needs,
}

/// A method with its work vectors.
enum Krylov<T> {
    Cg(Cg<T>),
    BiCgStab(BiCgStab<T>),
    Gmres(Gmres<T>),
    Minres(Minres<T>),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Needs {
    pub method: Method,
    pub rows: usize,
    pub restart: usize,
    pub kind: Preconditioning,
}

/// How a column's solve ended. Unless the first guess stays, `x` is this vector times this factor.
pub(super) struct Solution<T> {
    pub report: Report,
    pub x: Option<(Vector<T>, f64)>,
}

impl Needs {
    pub fn allocate<T: Float>(self, exec: &Exec) -> Result<Work<T>> {
        let method = self.iteration(exec)?.map(|method| Vectors::new(exec, self.rows).map(|vectors| (method, vectors)));
        // The last is for a null space.
        let count = 1 + match self.method {
            Method::Cg => Cg::<T>::SCALARS,
            Method::BiCgStab => BiCgStab::<T>::SCALARS,
            Method::Gmres => self.restart + 2,
            Method::Minres | Method::Lsmr => Minres::<T>::SCALARS,
        };
        Ok(Work {
            method: method.transpose()?,
            needs: self,
            scalars: Vector::zeros(exec, count)?,
            seen: vec![T::ZERO; count],
        })
    }

    fn iteration<T: Float>(self, exec: &Exec) -> Result<Option<Iteration<T>>> {
        let zeros = || Vector::zeros(exec, self.rows);
        let krylov = match self.method {
            Method::Cg => Krylov::Cg(Cg::new(zeros, self.kind)?),
            Method::BiCgStab => Krylov::BiCgStab(BiCgStab::new(zeros, self.kind)?),
            Method::Gmres => Krylov::Gmres(Gmres::new(self.restart, zeros, self.kind)?),
            Method::Minres => Krylov::Minres(Minres::new(zeros, self.kind)?),
            Method::Lsmr => return Ok(None),
        };
        Ok(Some(Iteration { krylov, needs: self }))
    }
}

impl<T: Float> Krylov<T> {
    /// Iterates on `A e = r` from `e = 0`, until the residual's norm is at most `goal`. The norm of `r` is
    /// near 1 and above `goal`, and the watch starts from it. `r` may be overwritten.
    ///
    /// `e` should be the best iterate. If the watch says that it is not, the method is run again up to that.
    async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        match self {
            Self::Cg(method) => method.iterate(system, r, goal, e).await,
            Self::BiCgStab(method) => method.iterate(system, r, goal, e).await,
            Self::Gmres(method) => method.iterate(system, r, goal, e).await,
            Self::Minres(method) => method.iterate(system, r, goal, e).await,
        }
    }
}

/// Solves for one column, from the first guess `x`. If the result `is_rough`, working precision does for its verdict.
pub(super) async fn solve<T: Float>(
    method: &mut Option<(Iteration<T>, Vectors<T>)>,
    system: &mut System<'_, T>,
    [b, x]: [VectorView<'_, T>; 2],
    tolerance: f64,
    is_rough: bool,
) -> Result<Solution<T>> {
    let Some((method, vectors)) = method else { return lsmr::solve(system, b, x, tolerance).await };
    let solvable = system.null_space.map(|null_space| null_space.solvable(system, b)).transpose()?;
    let (b, left_out) = solvable.as_ref().map_or((b, 0.0), |(b, left_out)| (b.view(), *left_out));
    let mut check =
        Check { vectors, b, x, boost: 1.0, b_size: 0.0, tolerance, is_rough, has_scales: false, has_accepted: false };
    let report = method.improve(&mut check, system).await?;
    Ok(Solution { report: Report { left_out, ..report }, x: check.finish() })
}

impl<T: Float> Iteration<T> {
    async fn improve(&mut self, check: &mut Check<'_, T>, system: &mut System<'_, T>) -> Result<Report> {
        let x_size = check.start(system)?;
        if check.b_size == 0.0 || !check.b_size.is_finite() {
            return without_iterations(check, system);
        }
        let mut now = match x_size == 0.0 && check.tolerance < 1.0 {
            true => Measure { size: check.b_size, relative: 1.0, x_size },
            false => check.measure(system, 0.0, None)?,
        };
        // The candidate is the first guess without its part in the null space.
        if system.null_space.is_some() && x_size != 0.0 && now.size.is_finite() {
            check.accept();
        }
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

            let (why, new) = self.cycle(check, system, now.size, reach).await?;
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
        let Some(end) = end else {
            return Ok(Report { iterations, residual, stop: Stop::Converged, cause: None, left_out: 0.0 });
        };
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
        Ok(Report { iterations, residual, stop, cause: failure.cause(check, system)?, left_out: 0.0 })
    }

    /// Runs the method from a residual of this `size`, and measures the candidate that it finds.
    async fn cycle(
        &mut self,
        check: &mut Check<'_, T>,
        system: &mut System<'_, T>,
        size: f64,
        reach: f64,
    ) -> Result<(End, Measure)> {
        let needs = Needs { kind: system.preconditioning(), ..self.needs };
        if needs != self.needs
            && let Some(fitting) = needs.iteration(system.operators.a.exec())?
        {
            *self = fitting;
        }
        let (unit, first) = (power_of_two_near::<T>(size).max(least::<T>() * check.boost), system.iterations);
        // A gain of less than half could be lost in the rounding of the true residual.
        let goal = (check.tolerance * (reach / unit)).min(size / unit / 2.0);
        system.to_relative = unit / reach;
        let mut run = async |Vectors { r, e, .. }: &mut Vectors<T>, system: &mut System<'_, T>| {
            vector::scale(unit.recip().convert(), r)?;
            e.view_mut()?.fill(T::ZERO)?;
            system.watch = Watch::new(size / unit);
            self.krylov.iterate(system, r, goal, e).await
        };
        let (end, watch) = (run(check.vectors, system).await?, system.watch);

        // Iterates have the same bits each time. So an earlier one is found by going there again, which
        // costs nothing while all goes well.
        let (step, done) = (unit / check.boost, system.iterations);
        let mut go_back = async |check: &mut Check<'_, T>, system: &mut System<'_, T>, iterations: usize| {
            let unmoved = check.measure(system, 0.0, None)?;
            if done - iterations == first {
                return Ok(unmoved);
            }
            let settings = (system.max_iterations, system.monitor.take(), system.check_every.take());
            (system.iterations, system.max_iterations) = (first, done - iterations);
            run(check.vectors, system).await?;
            (system.iterations, (system.max_iterations, system.monitor, system.check_every)) = (done, settings);
            system.watch = watch;
            check.measure(system, step, None)
        };
        if watch.since_least > 0 && !watch.keeps_last && !watch.is_settled {
            return Ok((end, go_back(check, system, watch.since_least).await?));
        }
        let is_routine = matches!(end, End::Restart | End::MaxIterations | End::Monitor);
        let new = check.measure(system, step, is_routine.then_some(watch.last * unit))?;
        // Huge steps in the null space of a singular matrix make later estimates false.
        let (surest, since) = watch.surest;
        let is_false = watch.noise > surest && (new.size.is_nan() || new.size > 1.01 * surest * unit);
        if is_false && since > watch.since_least && !watch.keeps_last {
            system.is_singular |= watch.noise > size / unit;
            return Ok((end, go_back(check, system, since).await?));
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
    fn is_enough<T>(&mut self, system: &System<'_, T>, residual: f64, has_drifted: bool) -> bool {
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
fn without_iterations<T: Float>(check: &mut Check<'_, T>, system: &mut System<'_, T>) -> Result<Report> {
    let Vectors { r, e, .. } = &mut *check.vectors;
    // Zero solves the system, unless the matrix is not finite.
    e.view_mut()?.fill(T::ZERO)?;
    system.multiply(e, r)?;
    if check.b_size != 0.0 || system.norm(r)? != 0.0 {
        return Ok(Report {
            iterations: 0,
            residual: f64::NAN,
            stop: Stop::NotFinite,
            cause: Some(Cause::Input),
            left_out: 0.0,
        });
    }
    check.accept();
    Ok(Report { iterations: 0, residual: 0.0, stop: Stop::Converged, cause: None, left_out: 0.0 })
}
