//! What the methods share: the operators, the scalars, and the watch on their progress.

use super::columns::{Mailbox, Operators, Product};
use super::compose::Side;
use super::null_space::NullSpace;
use super::{Collective, LinearOperator, Progress};
use crate::vector::{self, Pass, Slot};
use crate::{Error, Float, OperandMut, Result, Scalar, Value, Vector, expr};

/// Why a method returned.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Goal,
    /// It has no room for more.
    Restart,
    Breakdown,
    Stalled,
    Diverged,
    NotFinite,
    MaxIterations,
    Monitor,
}

/// In the order of their cost.
#[derive(Clone, Copy, PartialEq, PartialOrd, Hash)]
pub(super) enum Preconditioning {
    None,
    Diagonal,
    Fixed,
    Varying,
}

impl Preconditioning {
    pub fn of<T: Float>(preconditioner: Option<&dyn LinearOperator<T>>) -> Self {
        match preconditioner {
            None => Self::None,
            Some(inverse) if inverse.as_diagonal().is_some() => Self::Diagonal,
            Some(inverse) if inverse.is_fixed() => Self::Fixed,
            Some(_) => Self::Varying,
        }
    }
}

/// A method's estimates of its residual, since its last restart.
#[derive(Clone, Copy, Default)]
pub(super) struct Watch {
    /// That of the iterate in `e`.
    pub last: f64,
    pub least: f64,
    /// The iterations since that, and how many of the last were far above it.
    pub since_least: usize,
    far_above: usize,
    /// The last estimate that gained a hundredth, and the iterations since that.
    gained: (f64, usize),
    /// How far rounding may have taken the estimates from the truth, if the method knows.
    pub noise: f64,
    /// The least of an estimate plus its noise, and the iterations since that.
    pub surest: (f64, usize),
    /// Whether the error falls in another norm, whatever the residual does.
    pub is_descending: bool,
    /// Whether the last iterate is wanted, whatever its residual.
    pub keeps_last: bool,
    /// Whether the method has put its best iterate in `e`.
    pub is_settled: bool,
}

impl Watch {
    pub fn new(size: f64) -> Self {
        Self { last: size, least: size, surest: (size, 0), gained: (size, 0), ..Self::default() }
    }

    /// Says that `e` is now the best iterate, and has this residual.
    pub fn settle(&mut self, size: f64) {
        (self.last, self.is_settled) = (size, true);
    }

    pub fn has_strayed(&self) -> bool {
        self.last > 1e3 * self.least
    }

    /// Solves that converge in the end can spike by 1e7, or set no record for as many iterations as there
    /// are unknowns. These limits lie well beyond that.
    fn add(&mut self, size: f64, unknowns: usize) -> Option<End> {
        self.last = size;
        self.gained = if size < 0.99 * self.gained.0 { (size, 0) } else { (self.gained.0, self.gained.1 + 1) };
        self.surest = if size + self.noise <= self.surest.0 {
            (size + self.noise, 0)
        } else {
            (self.surest.0, self.surest.1 + 1)
        };
        (self.least, self.since_least) =
            if size <= self.least { (size, 0) } else { (self.least, self.since_least + 1) };
        self.far_above = if size > 1e5 * self.least && !self.is_descending { self.far_above + 1 } else { 0 };
        let patience = unknowns.max(100).saturating_mul(if self.is_descending { 10 } else { 2 });
        match size {
            _ if !size.is_finite() => Some(End::NotFinite),
            _ if size > 1e10 * self.least || self.far_above == 100 => Some(End::Diverged),
            _ => (self.gained.1 == patience).then_some(End::Stalled),
        }
    }
}

pub(super) struct System<'a, T> {
    pub operators: Operators<'a, T>,
    /// The column of `b`, and where it waits for the others, if there are any.
    pub column: usize,
    pub mailbox: Option<&'a Mailbox<T>>,
    pub null_space: Option<&'a NullSpace<T>>,
    pub collective: &'a dyn Collective<T>,
    /// On all processes together.
    pub unknowns: usize,
    /// What each row counts for in a residual's norm, if not 1. They also stand in for a preconditioner.
    pub weights: Option<Vector<T>>,
    pub scalars: &'a mut Vector<T>,
    /// The scalars as [`Self::fetch`] last found them.
    pub seen: &'a mut [T],
    pub iterations: usize,
    pub max_iterations: usize,
    /// Returns whether the monitor has asked to stop, now or before.
    pub monitor: Option<&'a dyn Fn(Progress) -> bool>,
    /// At multiples of this a monitor is heeded, if any process has one.
    pub check_every: Option<usize>,
    /// Turns a norm of the scaled residual into a relative one.
    pub to_relative: f64,
    pub watch: Watch,
    /// Signs that a method has seen.
    pub is_indefinite: bool,
    pub is_singular: bool,
    /// What an operator returned on this process, while the others carry on.
    pub failure: Option<Error>,
}

impl<T: Float> System<'_, T> {
    pub fn preconditioning(&self) -> Preconditioning {
        if self.diagonal().is_some() {
            Preconditioning::Diagonal
        } else {
            Preconditioning::of(self.operators.preconditioner)
        }
    }

    /// The preconditioner, if it is a diagonal.
    pub fn diagonal(&self) -> Option<&Vector<T>> {
        self.operators.preconditioner.map_or(self.weights.as_ref(), |inverse| inverse.as_diagonal())
    }

    pub fn multiply(&mut self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let outcome = self.operators.a.apply(x, y);
        self.carry_on(outcome, y)
    }

    /// [`Self::multiply`], together with the other columns.
    pub async fn share(&mut self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let outcome = self.operators.share(self.mailbox, Product::Matrix(Side::Plain), x, y).await;
        self.carry_on(outcome, y)
    }

    /// Returns `x` with the preconditioner applied: in `spare`, unless there is none.
    pub async fn precondition<'v>(
        &mut self,
        x: &'v Vector<T>,
        spare: Option<&'v mut Vector<T>>,
    ) -> Result<&'v Vector<T>> {
        let Some(spare) = spare else { return Ok(x) };
        let outcome = match (self.operators.preconditioner, &self.weights) {
            (Some(_), _) => self.operators.share(self.mailbox, Product::Preconditioner(Side::Plain), x, spare).await,
            (None, Some(weights)) => vector::multiply_elements(weights, x, spare),
            (None, None) => return Ok(x),
        };
        self.carry_on(outcome, spare)?;
        // Factors of a singular matrix can be nearly singular too.
        if let Some(null_space) = self.null_space.filter(|_| self.preconditioning() > Preconditioning::Diagonal) {
            null_space.remove(self, spare)?;
        }
        Ok(spare)
    }

    /// Keeps this process in step with the others after an error. A NaN in `output` reaches them in the next sum.
    pub fn carry_on(&mut self, outcome: Result<()>, output: &mut Vector<T>) -> Result<()> {
        match outcome {
            Err(cause) if !self.collective.is_alone() => {
                self.failure.get_or_insert(cause);
                output.view_mut()?.fill(f64::NAN.convert())
            }
            outcome => outcome,
        }
    }

    pub fn run(&mut self, pass: &mut Pass<'_, T>) -> Result<()> {
        self.collective.run(pass, self.scalars)
    }

    /// Waits for the scalars.
    pub fn fetch(&mut self) -> Result<&[T]> {
        self.seen.as_dense_mut()?.copy_from(self.scalars)?;
        Ok(self.seen)
    }

    /// Waits for the norm of `x`.
    pub fn norm(&mut self, x: &(impl crate::Operand<Element = T> + ?Sized)) -> Result<f64> {
        let mut pass = Pass::new();
        let x = pass.read(x)?;
        self.run(pass.norm(x, 0))?;
        Ok(real(self.fetch()?[0]))
    }

    pub fn randomize(&self, x: &mut Vector<T>, seed: u64) -> Result<()> {
        expr::update(x, expr::index(), |_, at| random(self.collective, at, seed).convert())
    }

    /// Counts an iteration that left a residual of this norm, and says whether the method must return.
    pub fn count(&mut self, residual: f64) -> Result<Option<End>> {
        self.iterations += 1;
        let verdict = self.watch.add(residual, self.unknowns);
        let progress =
            Progress { column: self.column, iteration: self.iterations, residual: residual * self.to_relative };
        let wants_to_stop = self.monitor.is_some_and(|monitor| monitor(progress));
        let is_due = self.check_every.is_some_and(|every| self.iterations.is_multiple_of(every));
        if is_due && self.collective.max(wants_to_stop.into())? == 1 {
            return Ok(Some(End::Monitor));
        }
        Ok(verdict.or((self.iterations == self.max_iterations).then_some(End::MaxIterations)))
    }
}

/// A number from -1 to 1 for this process's element `at`, which looks random and is the same on any number of processes.
pub(super) fn random<T: Float>(all: &dyn Collective<T>, at: expr::Expr<usize>, seed: u64) -> expr::Expr<T::Real> {
    let first = all.part().map_or(0, |(part, _)| part.start as u64) + (seed << 48);
    let digits = (at.convert::<u64>().wrapping_add(first).hash() >> 41u64).convert::<T::Real>();
    digits * (1.0 / f64::from(1 << 22)).convert::<T::Real>() - <T::Real>::ONE
}

/// Adds `weights` to the pass, and returns what multiplies a slot by them, if there are any.
pub(super) fn weighing<'a, T: Float>(
    pass: &mut Pass<'a, T>,
    weights: &'a Option<Vector<T>>,
) -> Result<impl Fn(Slot) -> Slot + use<T>> {
    let weights = weights.as_ref().map(|weights| pass.read(weights)).transpose()?;
    Ok(move |slot| weights.map_or(slot, |weights| weights.times(slot)))
}

pub(super) fn real<T: Float>(value: T) -> f64 {
    value.parts().0.into()
}

pub(super) fn is_finite<T: Float>(value: T) -> bool {
    let (re, im) = value.to_number().parts();
    re.is_finite() && im.is_finite()
}

pub(crate) fn epsilon<T: Float>() -> f64 {
    <T::Real as num_traits::Float>::epsilon().into()
}

/// The least normal number.
pub(super) fn least<T: Float>() -> f64 {
    <T::Real as num_traits::Float>::min_positive_value().into()
}

/// A scale that changes no digits, and that `T` holds together with its reciprocal.
pub(crate) fn power_of_two_near<T: Float>(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(size.to_bits() & EXPONENT).clamp(least::<T>(), least::<T>().recip())
}

/// Not `hypot`, whose last bit differs between math libraries.
pub(super) fn length_of(parts: [f64; 3]) -> f64 {
    let largest = parts.iter().fold(0.0, |largest: f64, part| largest.max(part.abs()));
    if largest == 0.0 || largest.is_infinite() {
        parts.iter().map(|part| part.abs()).sum()
    } else {
        largest * parts.iter().map(|part| (part / largest) * (part / largest)).sum::<f64>().sqrt()
    }
}
