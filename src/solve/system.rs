//! What the methods share: the operators, the scalars, and the count of iterations.

use super::{Collective, LinearOperator, Monitor, Progress, Stop};
use crate::vector::Pass;
use crate::{Error, Float, OperandMut, Result, Value, Vector};

/// A method with its work vectors.
pub(super) trait Krylov<T> {
    /// Iterates on `A e = r` from `e = 0`, until the residual's norm is at most `goal`. The norm of
    /// `r` is `size`, which is near 1 and above `goal`. `r` may be overwritten.
    ///
    /// Returns why the solve should end if the true residual has not fallen.
    fn iterate(
        &mut self,
        system: &mut System<'_, '_, T>,
        r: &mut Vector<T>,
        size: f64,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<Stop>;
}

pub(super) struct System<'a, 'm, T> {
    pub a: &'a dyn LinearOperator<T>,
    pub preconditioner: Option<&'a dyn LinearOperator<T>>,
    pub scalars: Vector<T>,
    /// The scalars as [`Self::fetch`] last found them.
    pub seen: Vec<T>,
    pub iterations: usize,
    pub max_iterations: usize,
    pub monitor: Option<&'a mut Monitor<'m>>,
    /// At multiples of this a monitor is heeded, if any process has one.
    pub check_every: Option<usize>,
    pub wants_to_stop: bool,
    /// Turns a norm of the scaled residual into a relative one.
    pub to_relative: f64,
    /// What an operator returned on this process, while the others carry on.
    pub failure: Option<Error>,
}

impl<'a, T: Float> System<'a, '_, T> {
    pub fn collective(&self) -> Option<&'a dyn Collective<T>> {
        self.a.collective()
    }

    pub fn multiply(&mut self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.apply(self.a, x, y)
    }

    /// Returns `x` with the preconditioner applied: in `spare`, unless there is none.
    pub fn precondition<'v>(&mut self, x: &'v Vector<T>, spare: &'v mut Vector<T>) -> Result<&'v Vector<T>> {
        match self.preconditioner {
            Some(preconditioner) => self.apply(preconditioner, x, spare).map(|()| &*spare),
            None => Ok(x),
        }
    }

    fn apply(&mut self, operator: &dyn LinearOperator<T>, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        match operator.apply(x, y) {
            // Leaving now would hang the others. The NaN reaches them in the next sum.
            Err(cause) if self.collective().is_some() => {
                self.failure.get_or_insert(cause);
                y.view_mut()?.fill(f64::NAN.convert())
            }
            outcome => outcome,
        }
    }

    pub fn run(&mut self, pass: &mut Pass<'_, T>) -> Result<()> {
        match self.collective() {
            Some(collective) => collective.run(pass, &mut self.scalars),
            None => pass.run_with(&mut self.scalars),
        }
    }

    /// Waits for the scalars.
    pub fn fetch(&mut self) -> Result<&[T]> {
        self.seen.as_dense_mut()?.copy_from(&self.scalars)?;
        Ok(&self.seen)
    }

    /// Counts an iteration that left a residual of this norm, and says whether the settings end the solve.
    pub fn count(&mut self, residual: f64) -> Option<Stop> {
        self.iterations += 1;
        if let Some(monitor) = &mut self.monitor {
            let progress = Progress { iteration: self.iterations, residual: residual * self.to_relative };
            self.wants_to_stop |= monitor(progress).is_break();
        }
        let is_asked = |wish: bool| self.collective().map_or(wish, |collective| collective.max(wish.into()) == 1);
        if self.check_every.is_some_and(|every| self.iterations.is_multiple_of(every)) && is_asked(self.wants_to_stop) {
            return Some(Stop::Monitor);
        }
        (self.iterations == self.max_iterations).then_some(Stop::MaxIterations)
    }
}

pub(super) fn real<T: Float>(value: T) -> f64 {
    value.parts().0.into()
}

pub(super) fn is_finite<T: Float>(value: T) -> bool {
    let (re, im) = value.to_number().parts();
    re.is_finite() && im.is_finite()
}
