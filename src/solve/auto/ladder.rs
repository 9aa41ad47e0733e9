//! Tries cheap attempts first. Each gets about what the next would cost, and is given up once its pace shows that it
//! will not finish for that. So the whole costs a small multiple of the best choice.

mod direct;

use super::facts::{Diagonal, Facts, magnitudes};
use super::pace::{CHECK_EVERY, Pace};
use super::{Applied, Auto, Choices, Factorable, Outcome, Preconditioner, Problem};
use crate::error::ensure;
use crate::factor::Analysis;
use crate::solve::solver::ensure_system;
use crate::solve::{Cause, Collective, Incomplete, LinearOperator, Method, Monitor, Progress, Report, Solver, Stop};
use crate::solve::{collective, diagonal};
use crate::{Dense, DenseView, DenseViewMut, Error, ErrorKind, Float, Operand, Result, Scalar, expr};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// A matrix with no more rows is factorized at once.
const SMALL: usize = 100;
/// For one with more, multigrid is tried before the fill is counted.
const LARGE: usize = 200_000;
/// An attempt that needs more iterations lets the next one have a try, whatever factors would cost.
const PATIENCE: f64 = 1000.0;

type Attempt = (Method, Preconditioner);

struct Ladder<'s, 'a, T: Float> {
    problem: &'s dyn Problem<T>,
    choices: Choices<'a, T>,
    monitor: &'s mut Option<Monitor<'a>>,
    all: &'s dyn Collective<T>,
    facts: Facts,
    b: DenseView<'s, T>,
    /// The best so far, and its report.
    x: Dense<T>,
    report: Option<Report>,
    iterations: usize,
    last: (Option<Method>, Preconditioner),
    /// The attempt whose pace promised the least cost.
    fastest: Option<(f64, Attempt)>,
    factorable: Option<Box<dyn Factorable<T>>>,
    analysis: Option<Analysis<T>>,
    is_exact: bool,
    /// What factorizing ran into.
    failure: Option<Error>,
    notes: Vec<String>,
    setup: Duration,
}

#[inline(never)]
pub(super) fn solve<T: Float>(
    auto: &mut Auto<'_, T>,
    problem: &dyn Problem<T>,
    b: DenseView<'_, T>,
    mut x: DenseViewMut<'_, T>,
) -> Result<Outcome> {
    let (choices, start) = (auto.choices, Instant::now());
    let (a, all) = (problem.operator(), collective(problem.operator())?);
    let guess =
        all.agreed(ensure_valid(choices, a, [b, x.as_dense()]).and_then(|()| x.as_dense().to_dense()?.to(a.exec())))?;
    let facts = Facts::new(problem, &*all, b.cols())?;
    let mut ladder = Ladder {
        problem,
        choices,
        monitor: &mut auto.monitor,
        all: &*all,
        facts,
        b,
        x: guess,
        report: None,
        iterations: 0,
        last: (None, Preconditioner::None),
        fastest: None,
        factorable: None,
        analysis: None,
        is_exact: false,
        failure: None,
        notes: vec![facts.to_string()],
        setup: start.elapsed(),
    };
    ladder.climb()?;
    let mut report = ladder.report.map_or_else(|| ladder.judge(None).map(|judged| judged.0), Ok)?;
    let Ladder { iterations, last: (method, preconditioner), is_exact, failure, notes, setup, .. } = ladder;
    let is_singular = failure.as_ref().is_some_and(|cause| cause.kind() == ErrorKind::Singular);
    if !report.converged() && (is_exact || is_singular) {
        (report.stop, report.cause) =
            (Stop::Stagnated, Some(if is_exact { Cause::Precision } else { Cause::Singular }));
    }
    report.iterations = iterations;
    let failure = match failure {
        _ if report.converged() || (is_exact && choices.tolerance.is_none()) => None,
        Some(cause) if is_singular => Some(cause),
        Some(cause) => Some(cause.within(format_args!("not converged: {report}"))),
        None => Some(report.error()),
    };
    x.copy_from(&ladder.x)?;
    Ok(Outcome { report, method, preconditioner, reason: notes.join("; "), setup, failure })
}

fn ensure_valid<T: Float>(
    choices: Choices<'_, T>,
    a: &dyn LinearOperator<T>,
    vectors: [DenseView<'_, T>; 2],
) -> Result<()> {
    let is_plain = choices.preconditioner.is_none_or(|kind| kind == Preconditioner::None);
    ensure!(!choices.is_direct || is_plain, Invalid, "a direct solve takes no preconditioner");
    ensure_system(a, vectors, choices.tolerance.unwrap_or(0.0))
}

impl<T: Float> Ladder<'_, '_, T> {
    fn climb(&mut self) -> Result<()> {
        let (Choices { method, is_direct, preconditioner, near_null, .. }, facts) = (self.choices, self.facts);
        let (first, is_alone) = (method.unwrap_or(facts.method()), self.all.is_alone());
        if is_direct {
            return self.factorize().map(drop);
        } else if let Some(kind) = preconditioner {
            return self.finish_with((first, kind));
        }
        let may_factorize = method.is_none() && is_alone;
        let is_small = facts.is_square() && facts.rows <= SMALL && near_null.is_none();
        if may_factorize && is_small {
            self.notes.push("it is small".into());
            return self.factorize().map(drop);
        }

        let (attempts, mut direct) = (self.attempts(first, is_alone), f64::INFINITY);
        let is_weak = facts.is_square() && facts.diagonal == Diagonal::HasZeros;
        let uncounted = match attempts.iter().position(|attempt| attempt.1 == Preconditioner::Multigrid) {
            Some(multigrid) if facts.rows > LARGE || near_null.is_some() => multigrid + 1,
            _ if attempts.get(1).is_some_and(|second| second.1 == Preconditioner::Ilu0) => 2,
            _ => usize::from(!is_weak),
        };
        for (number, &(method, kind)) in attempts.iter().enumerate() {
            let iteration = facts.iteration(method, kind);
            if may_factorize && number >= uncounted {
                direct = self.direct_cost()?;
            }
            // Few attempts end in fewer iterations, and factors are sure to.
            let likely = facts.setup(kind) + iteration * if kind == Preconditioner::Multigrid { 25.0 } else { 100.0 };
            if direct < 1.5 * likely {
                break;
            }
            let budget = match number < uncounted && !is_weak && kind != Preconditioner::Multigrid {
                true => facts.least_alternative(),
                false => (direct / 2.0).min(PATIENCE * iteration),
            };
            let is_last = !may_factorize && attempts.len() == 1;
            if !is_last && self.iterate((method, kind), budget)? {
                return Ok(());
            }
        }
        if may_factorize {
            let direct = self.direct_cost()?;
            let promising = self.fastest.filter(|&(cost, _)| cost < direct / 2.0 && direct.is_finite());
            if promising.map_or(Ok(false), |(_, attempt)| self.iterate(attempt, direct))? || self.factorize()? {
                return Ok(());
            }
        }
        self.finish_with(self.fastest.map_or(attempts[0], |(_, attempt)| attempt))
    }

    /// What suits the matrix, from the cheapest on.
    fn attempts(&self, method: Method, is_alone: bool) -> Vec<Attempt> {
        use Preconditioner::*;
        let (facts, has_modes) = (self.facts, self.choices.near_null.is_some());
        if method == Method::Lsmr || !facts.is_square() {
            return vec![(method, None)];
        }
        let is_symmetric = matches!(method, Method::Cg | Method::Minres);
        let is_strong = facts.may_be_definite() || (!is_symmetric && facts.diagonal != Diagonal::HasZeros);
        let general = self.choices.method.unwrap_or(Method::Gmres);
        // Without symmetry, multigrid and an ordering each cost several times what ILU(0) does.
        let starts_incomplete = !is_symmetric && !has_modes && facts.rows <= LARGE;
        [
            (!has_modes, (method, Jacobi)),
            (is_alone && is_strong && starts_incomplete, (method, Ilu0)),
            (has_modes || is_strong, (method, Multigrid)),
            (is_alone && is_strong && !starts_incomplete, (method, if is_symmetric { Ic0 } else { Ilu0 })),
            (is_alone && !matches!(general, Method::Cg | Method::Minres), (general, Ilut)),
        ]
        .into_iter()
        .filter_map(|(suits, attempt)| suits.then_some(attempt))
        .collect()
    }

    /// Iterates with no budget. Unless the method was given, more general ones follow.
    fn finish_with(&mut self, (first, kind): Attempt) -> Result<()> {
        let is_open = self.choices.method.is_none() && first != Method::Lsmr;
        let is_definite = matches!(kind, Preconditioner::None | Preconditioner::Jacobi);
        let unsuited = |method| {
            is_open
                && ((method == Method::Minres && !is_definite)
                    || (method == Method::Cg && kind == Preconditioner::Ilut))
        };
        let first = if unsuited(first) { Method::BiCgStab } else { first };
        if !self.iterate((first, kind), f64::INFINITY)? && is_open && first != Method::Gmres {
            self.iterate((Method::Gmres, kind), f64::INFINITY)?;
        }
        Ok(())
    }

    fn timed<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let start = Instant::now();
        let outcome = work(self).and_then(|result| self.problem.operator().exec().wait().map(|()| result));
        self.setup += start.elapsed();
        outcome
    }

    fn build(&self, (method, kind): Attempt) -> Result<Option<Applied<T>>> {
        let incomplete = match kind {
            Preconditioner::None => return Ok(None),
            Preconditioner::Jacobi if method == Method::Minres && self.facts.is_square() => {
                let inverse = |entry| (expr::Expr::from(<T::Real>::ONE) / magnitudes(entry)).convert::<T>();
                return Ok(Some(Box::new(diagonal(self.all.agreed(expr::map(&self.problem.diagonal()?, inverse))?))));
            }
            Preconditioner::Jacobi | Preconditioner::BlockJacobi | Preconditioner::Multigrid => None,
            Preconditioner::GaussSeidel if matches!(method, Method::Cg | Method::Minres) => Some(Incomplete::ssor(1.0)),
            Preconditioner::GaussSeidel => Some(Incomplete::gauss_seidel()),
            Preconditioner::Ic0 => Some(Incomplete::ic0()),
            Preconditioner::Ilu0 => Some(Incomplete::ilu0()),
            Preconditioner::Ilut => Some(Incomplete::ilut()),
        };
        self.problem.build(kind, incomplete, &self.choices).map(Some)
    }

    fn tolerance(&self) -> f64 {
        self.choices.tolerance.unwrap_or(Solver::<T>::DEFAULT_TOLERANCE)
    }

    /// Goes on from the best `x`, for about `budget`. Returns whether the solve is over.
    fn iterate(&mut self, attempt @ (method, kind): Attempt, budget: f64) -> Result<bool> {
        let (name, tolerance) = (name(attempt), self.tolerance());
        let Choices { preconditioner, near_null, .. } = self.choices;
        let was_asked = preconditioner.is_some() || (kind == Preconditioner::Multigrid && near_null.is_some());
        let preconditioner = match self.timed(|ladder| ladder.build(attempt)) {
            Err(cause) if !was_asked && cause.kind() != ErrorKind::Device => {
                self.notes.push(format!("{name} could not be set up: {cause}"));
                return Ok(false);
            }
            built => built?,
        };
        let (cost, before, listener) = (self.facts.iteration(method, kind), self.iterations, &mut *self.monitor);
        let (mut pace, mut is_stopped) = (Pace::new(budget / cost, tolerance), false);
        let is_heard = listener.is_some() || budget.is_finite();
        let monitor = |progress: Progress| {
            let renumbered = Progress { iteration: before + progress.iteration, ..progress };
            is_stopped |= listener.as_mut().is_some_and(|listener| listener(renumbered).is_break());
            if pace.is_enough(progress) && !is_stopped { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let solver = Solver::new(method).tolerance(tolerance).check_every(CHECK_EVERY);
        let solver = self.choices.restart.into_iter().fold(solver, Solver::restart);
        let solver =
            self.choices.max_iterations.map(|most| most - before).into_iter().fold(solver, Solver::max_iterations);
        let solver = preconditioner.into_iter().fold(solver, Solver::preconditioner);
        let mut solver = is_heard.then_some(monitor).into_iter().fold(solver, Solver::monitor);
        let report = solver.solve(self.problem.operator(), &self.b, &mut self.x)?;
        drop(solver);

        (self.report, self.last, self.iterations) = (Some(report), (Some(method), kind), before + report.iterations());
        let is_stopped = self.all.max(is_stopped.into())? == 1;
        let is_out = self.choices.max_iterations == Some(self.iterations) && !report.converged();
        if is_out && report.stop() == Stop::Monitor && !is_stopped {
            self.report = Some(Report { stop: Stop::MaxIterations, cause: Some(Cause::Slow), ..report });
        }
        let is_over = report.converged() || is_stopped || is_out || report.cause() == Some(Cause::Input);
        self.notes.push(match report.stop() {
            _ if is_over => name,
            Stop::Monitor => format!("{name} gained too little in {} iterations", report.iterations()),
            stop => format!("with {name} {stop} after {} iterations", report.iterations()),
        });
        let promise =
            if report.stop() == Stop::Monitor { pace.needed * cost + self.facts.setup(kind) } else { f64::INFINITY };
        self.fastest =
            self.fastest.filter(|&(least, other)| least <= promise && other != attempt).or(Some((promise, attempt)));
        Ok(is_over)
    }

    /// The verdict on the best `x`, or on a candidate after a few iterations with its factors.
    fn judge(&mut self, candidate: Option<(Dense<T>, Option<Applied<T>>)>) -> Result<(Report, Dense<T>)> {
        const POLISH: usize = 20;
        let (mut x, factors) = candidate.unwrap_or_else(|| (self.x.clone(), None));
        let solver = Solver::new(if self.facts.is_square() { Method::Gmres } else { Method::Lsmr });
        let solver = solver.tolerance(self.tolerance()).max_iterations(if factors.is_some() { POLISH } else { 0 });
        let report =
            factors.into_iter().fold(solver, Solver::preconditioner).solve(self.problem.operator(), &self.b, &mut x)?;
        Ok((report, x))
    }
}

fn name((method, kind): Attempt) -> String {
    let method = match method {
        Method::BiCgStab => "BiCGStab".into(),
        other => format!("{other:?}").to_uppercase(),
    };
    let kind = match kind {
        Preconditioner::None => return method,
        Preconditioner::Jacobi => "Jacobi",
        Preconditioner::BlockJacobi => "block Jacobi",
        Preconditioner::GaussSeidel => "Gauss-Seidel",
        Preconditioner::Ic0 => "IC(0)",
        Preconditioner::Ilu0 => "ILU(0)",
        Preconditioner::Ilut => "ILUT",
        Preconditioner::Multigrid => "multigrid",
    };
    format!("{method} and {kind}")
}
