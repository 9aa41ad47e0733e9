//! What a solver tells its caller.

use crate::{Error, ErrorKind};
use std::fmt;

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The true residual is within the [tolerance](super::Solver::tolerance).
    Converged,
    /// The iterations ran out.
    MaxIterations,
    /// The monitor asked for it.
    Monitor,
    /// The residual stopped falling. A restart did not lower it, or restarts gain too little ever to halve it, or the
    /// method gained nothing in twice as many iterations as there are unknowns (ten times for CG on a definite matrix,
    /// and counting at least 100 unknowns).
    Stagnated,
    /// The method met a zero divisor, and a restart did not help.
    Breakdown,
    /// The input held NaN or infinity, or a number overflowed.
    NotFinite,
    /// The residual grew to 1e10 times its least, or stayed above 1e5 times that for 100 iterations.
    Diverged,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::MaxIterations => "the iterations ran out",
            Self::Monitor => "the monitor asked to stop",
            Self::Stagnated => "the residual stopped falling",
            Self::Breakdown => "the method broke down",
            Self::NotFinite => "a number is not finite",
            Self::Diverged => "the method diverged",
        })
    }
}

/// The likely reason why a solve did not converge. It is a guess, from how the iterations went and from a
/// few products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// `A`, `b` or the first guess holds NaN or infinity, or is too large to have a norm.
    Input,
    /// A number overflowed, or the preconditioner gave one that is not finite.
    Overflow,
    /// CG or MINRES was given a matrix that is not Hermitian.
    NotHermitian,
    /// CG was given a matrix or a preconditioner that is not definite, or MINRES such a preconditioner.
    Indefinite,
    /// The matrix is singular, or nearly so, and `b` is not in its range.
    Singular,
    /// Rounding keeps the residual above the tolerance.
    Precision,
    /// The residual is small only beside the largest rows.
    Scaling,
    /// GMRES gains nothing between restarts.
    ShortRestart,
    /// BiCGStab does not suit the matrix.
    Unstable,
    /// The method needs more iterations than it was given.
    Slow,
}

impl Cause {
    /// What to try.
    pub fn advice(self) -> &'static str {
        self.texts().1
    }

    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Self::Input => ("the matrix, b or the first guess holds NaN or infinity", "check the input"),
            Self::Overflow => ("a number overflowed", "scale the system, and check the preconditioner"),
            Self::NotHermitian => {
                ("the matrix is not symmetric or Hermitian, as CG and MINRES need", "try BiCGStab or GMRES")
            }
            Self::Indefinite => (
                "the matrix or the preconditioner is not definite",
                "try GMRES, or MINRES with a definite preconditioner",
            ),
            Self::Singular => (
                "the matrix is singular or nearly so",
                "check that the system has a solution, and that no boundary condition or equation is missing",
            ),
            Self::Precision => {
                ("rounding keeps the residual above the tolerance", "try a looser tolerance, or double precision")
            }
            Self::Scaling => ("the rows differ widely in size, and the small ones are not solved", "scale the rows"),
            Self::ShortRestart => (
                "GMRES restarts too soon for this matrix, unless it is singular",
                "try a longer restart, or a stronger preconditioner",
            ),
            Self::Unstable => (
                "the matrix is too indefinite or ill-conditioned for BiCGStab, or singular",
                "try GMRES with a long restart, or a stronger preconditioner",
            ),
            Self::Slow => ("convergence is slow", "try more iterations, or a stronger preconditioner"),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.texts().0)
    }
}

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "the solve may not have converged"]
pub struct Report {
    pub(super) iterations: usize,
    pub(super) residual: f64,
    pub(super) stop: Stop,
    pub(super) cause: Option<Cause>,
    pub(super) left_out: f64,
}

impl Report {
    /// The iterations that were done.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// `|b - A x| / |b|`, computed from the `x` that was returned.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// The norm of the part of `b` that no `x` can give, over that of `b`. It is 0 unless a
    /// [null space](super::Solver::null_space) was given; the residual is then that for the rest of `b`.
    pub fn left_out(&self) -> f64 {
        self.left_out
    }

    /// The error of a solve that had to converge.
    pub(super) fn error(&self) -> Error {
        let kind = if self.cause == Some(Cause::Input) { ErrorKind::Invalid } else { ErrorKind::NotConverged };
        Error::new(kind, format!("not converged: {self}"))
    }

    /// Why it ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The likely cause, unless it converged or the monitor stopped it.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// Whether the residual is within the tolerance, or for LSMR as small as it can be.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {} iterations, with a residual of {:.2e}", self.stop, self.iterations, self.residual)?;
        if self.left_out > 0.0 {
            write!(f, ", leaving out the {:.2e} of b that lies in the null space", self.left_out)?;
        }
        self.cause.map_or(Ok(()), |cause| write!(f, "; likely cause: {cause}; {}", cause.advice()))
    }
}

/// An iteration that is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub(crate) column: usize,
    pub(crate) iteration: usize,
    pub(crate) residual: f64,
}

impl Progress {
    /// The column of `b` that it is for. Several columns may take turns.
    pub fn column(&self) -> usize {
        self.column
    }

    /// Its number, from 1.
    pub fn iteration(&self) -> usize {
        self.iteration
    }

    /// The method's own estimate of `|b - A x| / |b|`, or of its scaled form once that is what is too large.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}
