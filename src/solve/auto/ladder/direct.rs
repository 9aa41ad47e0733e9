//! The last rung: complete factors, and what they would cost.

use super::{Ladder, PATIENCE};
use crate::error::error;
use crate::factor::{Analysis, Settings};
use crate::solve::auto::facts::Diagonal;
use crate::solve::auto::stored::Solved;
use crate::solve::{DirectOptions, Method, Preconditioner};
use crate::{ErrorKind, Float, Result, expr};

impl<T: Float> Ladder<'_, '_, T> {
    /// Counts the fill, once.
    pub(super) fn direct_cost(&mut self) -> Result<f64> {
        if self.analysis.is_none() && self.failure.is_none() {
            let is_lu = !(self.facts.is_hermitian && self.facts.diagonal == Diagonal::Positive);
            self.analysis = self.analyse(is_lu, DirectOptions::new().0)?;
        }
        Ok(self.analysis.as_ref().map_or(f64::INFINITY, |analysis| self.facts.direct(analysis)))
    }

    /// `None` if the matrix is too large for that.
    fn analyse(&mut self, is_lu: bool, settings: Settings) -> Result<Option<Analysis<T>>> {
        let outcome = self.timed(|ladder| {
            if ladder.factorable.is_none() {
                ladder.factorable = ladder.problem.factorable()?;
            }
            let matrix = ladder
                .factorable
                .as_ref()
                .ok_or_else(|| error!(Unsupported, "a direct solve cannot be distributed"))?;
            matrix
                .analyse(is_lu, settings)
                .or_else(|cause| if is_lu { Err(cause) } else { matrix.analyse(true, settings) })
        });
        self.unless_too_large(outcome)
    }

    fn unless_too_large<R>(&mut self, outcome: Result<R>) -> Result<Option<R>> {
        match outcome {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::OutOfMemory | ErrorKind::Overflow) && !self.choices.is_direct =>
            {
                self.notes.push(cause.to_string());
                self.failure = Some(cause);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Tries Cholesky, LU, and LU with stricter pivoting. Returns whether the solve is over.
    pub(super) fn factorize(&mut self) -> Result<bool> {
        self.direct_cost()?;
        while let Some(analysis) = self.analysis.take() {
            let (is_lu, is_careful, entries) = (analysis.is_lu(), analysis.settings.is_careful, analysis.entries());
            let (is_deficient, cost, b) = (analysis.unmatched().is_some(), self.facts.direct(&analysis), self.b);
            let outcome = self.timed(|ladder| ladder.factorable.as_ref().expect("it was analysed").solve(analysis, b));
            let name = if is_lu { "LU" } else { "Cholesky" };
            if outcome.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::Singular) {
                self.notes.push("Cholesky met a pivot that is not positive".into());
                self.analysis = self.analyse(true, DirectOptions::new().0)?;
                continue;
            }
            let Some(Solved { x, is_exact, is_unstable, factors, singular }) = self.unless_too_large(outcome)? else {
                break;
            };
            self.notes.push(format!("{name} on the host, for which minimum degree predicted {entries} entries"));
            if !self.facts.is_square() && !is_exact {
                // Only LSMR finds the solution of least norm then.
                let cause = error!(
                    Singular,
                    "the matrix is singular: it has no full rank, to working precision; LSMR needs none"
                );
                return if self.choices.is_direct { Err(cause) } else { Ok(false) };
            }
            // GMRES may make up for factors that are too far off for refinement.
            let (report, x) = self.judge(Some((x, (!is_exact).then_some(factors))))?;
            let is_over = is_exact || report.converged() || expr::count(&b, |value| !value.is_finite())? > 0;
            let known = self.report.map_or_else(|| self.judge(None).map(|judged| judged.0), Ok)?;
            self.last = (None, Preconditioner::None);
            (self.report, self.is_exact) = (Some(known), is_exact);
            if is_exact || report.converged() || report.residual() < known.residual() {
                (self.report, self.x) = (Some(report), x);
            }
            if is_over {
                self.failure = None;
                return Ok(true);
            } else if is_lu && (is_careful || !is_unstable) {
                self.failure = Some(singular);
                return if is_deficient && !self.choices.is_direct {
                    self.seek_any(cost).map(|()| true)
                } else {
                    Ok(true)
                };
            }
            self.analysis =
                self.analyse(true, if is_lu { DirectOptions::new().0.careful() } else { DirectOptions::new().0 })?;
        }
        Ok(false)
    }

    /// The rows that a matching leaves out may be the ones that a solution needs. LSMR needs no matching.
    fn seek_any(&mut self, budget: f64) -> Result<()> {
        let attempt = (Method::Lsmr, Preconditioner::None);
        self.iterate(attempt, budget.max(PATIENCE * self.facts.iteration(attempt.0, attempt.1)))?;
        self.judge(None).map(|(report, _)| self.report = Some(report))
    }
}
