//! Whether an attempt gains fast enough to go on.

use crate::solve::Progress;

/// A device need not be waited for in between.
pub(super) const CHECK_EVERY: usize = 8;

/// Near the binary logarithm, and unlike `log2` the same on every machine.
fn octaves(value: f64) -> f64 {
    value.to_bits() as f64 / (1u64 << 52) as f64
}

/// Foretells the iterations that are left from the gain in the latter half of those so far.
pub(super) struct Pace {
    allowed: f64,
    goal: f64,
    /// For each column and iteration, the least residual until then.
    least: Vec<Vec<f64>>,
    pub needed: f64,
}

impl Pace {
    /// For an attempt that may take about `allowed` iterations.
    pub fn new(allowed: f64, tolerance: f64) -> Self {
        Self { allowed, goal: octaves(tolerance), least: Vec::new(), needed: 0.0 }
    }

    pub fn is_enough(&mut self, progress: Progress) -> bool {
        self.least.resize(self.least.len().max(progress.column() + 1), Vec::new());
        let (history, now) = (&mut self.least[progress.column()], octaves(progress.residual()));
        history.push(history.last().map_or(now, |least| least.min(now)));
        let done = history.len();
        // Many methods start slowly, so each gets a part of its budget whatever it shows.
        if !done.is_multiple_of(CHECK_EVERY) || (done as f64) < self.allowed / 4.0 {
            return true;
        }
        let (gain, left) = (history[done / 2 - 1] - history[done - 1], history[done - 1] - self.goal);
        self.needed = if gain > 0.0 { left.max(0.0) / gain * (done / 2) as f64 } else { f64::INFINITY };
        self.needed <= self.allowed && done as f64 <= 2.0 * self.allowed
    }
}
