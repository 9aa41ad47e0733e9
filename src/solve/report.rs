//! What a solver tells its caller.

use std::fmt;

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The true residual is within the tolerance.
    Converged,
    /// The iterations ran out.
    MaxIterations,
    /// The monitor asked for it.
    Monitor,
    /// A restart brought no progress: the tolerance is too tight for the precision, the matrix is
    /// singular, or GMRES restarts too soon.
    Stagnated,
    /// The method met a zero divisor, and a restart did not help: the matrix is singular or does not
    /// suit the method.
    Breakdown,
    /// The input held NaN or infinity, or a number overflowed.
    NotFinite,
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
        })
    }
}

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "the solve may not have converged"]
pub struct Report {
    pub(super) iterations: usize,
    pub(super) residual: f64,
    pub(super) stop: Stop,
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

    /// Why it ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// Whether the residual is within the tolerance.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {} iterations, with a residual of {:.2e}", self.stop, self.iterations, self.residual)
    }
}

/// An iteration that is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub(super) iteration: usize,
    pub(super) residual: f64,
}

impl Progress {
    /// Its number, from 1.
    pub fn iteration(&self) -> usize {
        self.iteration
    }

    /// The method's own estimate of `|b - A x| / |b|`.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}
