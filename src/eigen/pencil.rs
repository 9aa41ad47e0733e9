//! The problem `A x = λ B x`, scaled and checked, and the verdict on pairs. The largest are the smallest of `-A`.

use super::hermitian::{by_reflections, by_rotations};
use super::small::{Small, modulus};
use super::space::{Scaled, Space, apply, columns, number, scale};
use crate::error::ensure;
use crate::solve::system::{epsilon, power_of_two_near};
use crate::solve::{LinearOperator, Progress};
use crate::{Dense, Float, Result, Vector, expr};
use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

/// The residual that a stable method may leave, in units of rounding times the norm.
pub(super) const ROUNDING: f64 = 200.0;

/// Counts the iterations of all methods, and tells the caller of them.
pub(super) struct Watch<'a> {
    pub done: Cell<usize>,
    limit: Cell<usize>,
    monitor: RefCell<&'a mut dyn FnMut(Progress) -> ControlFlow<()>>,
}

impl<'a> Watch<'a> {
    pub fn new(limit: usize, monitor: &'a mut dyn FnMut(Progress) -> ControlFlow<()>) -> Self {
        Self { done: Cell::new(0), limit: Cell::new(limit), monitor: RefCell::new(monitor) }
    }

    pub fn is_over(&self) -> bool {
        self.done.get() >= self.limit.get()
    }

    pub fn count<T: Float>(&self, space: &Space<'_, T>, residual: f64) -> Result<()> {
        self.done.set(self.done.get() + 1);
        let flow = self.monitor.borrow_mut()(Progress { column: 0, iteration: self.done.get(), residual });
        if space.all.max(flow.is_break().into())? == 1 {
            self.limit.set(0);
        }
        Ok(())
    }
}

pub(super) struct Pencil<'a, T: Float> {
    pub space: Space<'a, T>,
    pub a: Scaled<'a, T>,
    /// Orthonormal vectors that all others stay orthogonal to.
    pub constraints: Dense<T>,
    pub count: usize,
    /// The value that the wanted ones are nearest to, unless they are the smallest.
    pub target: Option<f64>,
    pub tolerance: f64,
}

/// Ritz pairs, the most wanted first.
pub(super) struct Ritz<T> {
    pub values: Vec<f64>,
    pub x: Dense<T>,
}

/// Pairs, with `|A x - λ B x| / |B x|` from a fresh product.
pub(super) struct Judged<T> {
    pub pairs: Ritz<T>,
    pub residuals: Vec<f64>,
    /// What the tolerance allows, or the rounding of this very product.
    pub limits: Vec<f64>,
    /// What the rounding of a whole method can leave.
    pub floors: Vec<f64>,
    /// Whether the method came to rest by itself. Only then do the floors count.
    pub is_settled: bool,
}

impl<T> Judged<T> {
    pub fn is_converged(&self, at: usize) -> bool {
        self.residuals[at] <= self.limits[at] || (self.is_settled && self.residuals[at] <= self.floors[at])
    }

    /// The greatest ratio of one of the first residuals to its limit.
    pub fn excess(&self, count: usize) -> f64 {
        (0..count).map(|at| self.residuals[at] / self.limits[at].max(f64::MIN_POSITIVE)).fold(0.0, f64::max)
    }
}

/// A power of four that brings `size` near 1, or just 1 if its eighth power is in range anyway.
pub(super) fn leveller<T: Float>(size: f64) -> f64 {
    let (root, safe) = (power_of_two_near::<T>(size.sqrt()), if epsilon::<T>() < 1e-10 { 1e20 } else { 64.0 });
    if size == 0.0 || (1.0 / safe..safe).contains(&size) { 1.0 } else { power_of_two_near::<T>(1.0 / (root * root)) }
}

/// Scales an operator, estimates its norm, and refuses it unless `u·A v = A u·v` for random vectors.
pub(super) fn probe<'a, T: Float>(
    space: &Space<'_, T>,
    operator: &'a dyn LinearOperator<T>,
    name: &str,
    tolerance: f64,
) -> Result<Scaled<'a, T>> {
    let x = space.random(2)?;
    let mut y = apply(operator, x.view())?;
    let size = space.greatest(&y)?;
    ensure!(size.is_finite(), Invalid, "{name} holds NaN or infinity, or its products overflow {}", T::TYPE);
    let mut scaled = Scaled { operator, factor: leveller::<T>(size), norm: 0.0 };
    scale(&mut y, scaled.factor)?;
    let (h, mut length) = (space.inner(x.view(), y.view())?, space.norms(&y)?.into_iter().fold(0.0, f64::max));
    let skew = modulus(h[(0, 1)] - h[(1, 0)].conj()) + h[(0, 0)].im.abs();
    let kind = if T::TYPE.is_complex() { "Hermitian" } else { "symmetric" };
    let slack = (ROUNDING * epsilon::<T>()).max(tolerance.min(1e-8) / 100.0);
    ensure!(skew <= slack * length, Invalid, "{name} is not {kind}");
    for _ in 0..3 {
        if length > 0.0 {
            scale(&mut y, 1.0 / length)?;
            y = scaled.apply(y.view())?;
            length = space.norms(&y)?.into_iter().fold(0.0, f64::max);
        }
    }
    scaled.norm = length;
    Ok(scaled)
}

/// `y - x diag(values)`
pub(super) fn less_multiples<T: Float>(y: &Dense<T>, x: &Dense<T>, values: &[f64]) -> Result<Dense<T>> {
    let values = Vector::from_iter(values.iter().copied().map(number::<T>)).to(x.exec())?;
    expr::map((y, x, expr::by_column(&values)), |(y, x, value)| y - x * value)
}

impl<T: Float> Pencil<'_, T> {
    /// The dimension that the constraints leave.
    pub fn room(&self) -> usize {
        self.space.total - self.constraints.cols()
    }

    /// Whether the bases of the methods would fill most of the space.
    pub fn is_small(&self) -> bool {
        self.room() <= 3 * self.count + 80
    }

    pub fn mass_norm(&self) -> f64 {
        self.space.mass.map_or(1.0, |mass| mass.norm)
    }

    pub fn orthonormal(&self, x: Dense<T>) -> Result<Dense<T>> {
        Ok(self.space.extend(self.constraints.view(), 0, x)?.q)
    }

    /// The best `count` pairs in the span of the orthonormal `x`.
    pub fn rayleigh_ritz(&self, x: &Dense<T>, count: usize) -> Result<Ritz<T>> {
        let h = self.space.inner(x.view(), self.a.apply(x.view())?.view())?;
        let spectrum = if h.cols <= 128 { by_rotations(&h) } else { by_reflections(&h) };
        let spectrum = spectrum.sorted_by(&|value| self.target.map_or(value, |target| (value - target).abs()));
        let x = self.space.combine(x.view(), &spectrum.first_vectors(count))?;
        Ok(Ritz { values: spectrum.values[..count].into(), x })
    }

    /// An orthonormal basis of all that the constraints leave.
    pub fn units(&self) -> Result<Dense<T>> {
        let (room, own) = (self.room(), &self.space.own);
        let units = (0..own.len() * room).map(|at| if own.start + at / room == at % room { T::ONE } else { T::ZERO });
        let units = Dense::from_rows(own.len(), room, Vec::from_iter(units))?.to(&self.space.exec)?;
        self.orthonormal(units)
    }

    /// The verdict, and also `A X` and the residual vectors.
    pub fn judge(&self, pairs: Ritz<T>, is_settled: bool) -> Result<(Judged<T>, [Dense<T>; 2])> {
        let (space, Ritz { values, x }, epsilon) = (&self.space, &pairs, epsilon::<T>());
        let (ax, bx) = (self.a.apply(x.view())?, space.weighted(x)?);
        let mut r = less_multiples(&ax, &bx, values)?;
        if self.constraints.cols() > 0 {
            let forces = space.inner(self.constraints.view(), r.view())?;
            space.subtract(space.weighted(&self.constraints)?.view(), &forces, &mut r)?;
        }
        let lengths = |x| if space.mass.is_some() { space.norms(x) } else { Ok(vec![1.0; values.len()]) };
        let (lengths, weights) = (lengths(x)?, lengths(&bx)?);
        let residuals = Vec::from_iter(space.norms(&r)?.iter().zip(&weights).map(|(norm, weight)| norm / weight));
        let last = values[self.count - 1].abs();
        let mut limits = Vec::from_iter(values.iter().map(|value| self.tolerance * value.abs().max(last)));
        let floors = Vec::from_iter((0..values.len()).map(|at| {
            ROUNDING * epsilon * (self.a.norm + values[at].abs() * self.mass_norm()) * lengths[at] / weights[at]
        }));
        if (0..self.count).any(|at| limits[at] < residuals[at] && residuals[at] <= floors[at]) {
            // With random factors nothing cancels, which shows the size of the terms that were rounded.
            let shaken = expr::map((x, &space.random(x.cols())?), |(x, factor)| x * factor)?;
            for (at, terms) in space.norms(&self.a.apply(shaken.view())?)?.into_iter().enumerate() {
                limits[at] = limits[at].max(16.0 * epsilon * terms / weights[at]);
            }
        }
        Ok((Judged { pairs, residuals, limits, floors, is_settled }, [ax, r]))
    }

    /// Takes the caller's vectors as constraints.
    pub fn constrain(&mut self, mut vectors: Dense<T>) -> Result<()> {
        let size = self.space.greatest(&vectors)?;
        ensure!(size.is_finite(), Invalid, "the vectors to stay orthogonal to hold NaN or infinity");
        scale(&mut vectors, leveller::<T>(size))?;
        let made = self.space.extend(columns(&vectors, 0..0)?, 0, vectors.clone())?;
        let is_new = |at: usize| made.across[(at, at)].re > ROUNDING * epsilon::<T>() * made.across.column_norm(at);
        for at in 0..vectors.cols() {
            ensure!(
                is_new(at),
                Invalid,
                "of the vectors to stay orthogonal to, column {at} depends on those before it"
            );
        }
        self.constraints = made.q;
        Ok(())
    }
}

/// The inverse of a Hermitian matrix, without the directions in which it has none.
pub(super) fn pseudo_inverse(upper: &Small) -> Small {
    let spectrum = by_rotations(upper);
    let inverses = Vec::from_iter(spectrum.values.iter().map(|&value| if value == 0.0 { 0.0 } else { 1.0 / value }));
    spectrum.vectors.mul(&Small::diagonal(&inverses)).mul(&spectrum.vectors.adjoint())
}
