//! Guessing why a solve failed.

use super::check::{Check, Vectors};
use super::system::{End, System, epsilon, power_of_two_near, real};
use super::{Cause, Method};
use crate::vector::{self, Pass};
use crate::{Float, Result, Value, Vector};

/// How a solve that did not converge went.
pub(super) struct Failure {
    pub method: Method,
    pub end: End,
    /// `|r| / |b|`
    pub relative: f64,
    /// Whether the method's last estimate was below the true residual.
    pub has_drifted: bool,
    /// Whether it was still gaining.
    pub was_improving: bool,
}

impl Failure {
    /// `r` holds the last residual. It and `e` are overwritten.
    pub fn cause<T: Float>(&self, check: &mut Check<'_, T>, system: &mut System<'_, T>) -> Result<Option<Cause>> {
        let is_cg = self.method == Method::Cg;
        let is_overdue = is_cg && system.iterations > system.unknowns;
        // MINRES shows no sign of a matrix that does not suit it: its estimates just turn false.
        let is_minres = self.method == Method::Minres;
        let early = (is_minres && self.relative.is_finite()).then(|| Probe::new(check, system)).transpose()?;
        Ok(Some(match self.end {
            _ if !self.relative.is_finite() => Cause::Input,
            End::Monitor => return Ok(None),
            _ if early.as_ref().is_some_and(|probe| !probe.is_hermitian) => Cause::NotHermitian,
            _ if is_minres && system.is_indefinite => Cause::Indefinite,
            End::MaxIterations if (self.was_improving && !is_overdue) || check.is_rough => Cause::Slow,
            _ if self.has_drifted && self.relative < 0.01 => Cause::Precision,
            _ if check.passes(self.relative) => Cause::Scaling,
            end => match early.map_or_else(|| Probe::new(check, system), Ok)? {
                probe if is_cg && !probe.is_hermitian => Cause::NotHermitian,
                _ if is_cg && system.is_indefinite => Cause::Indefinite,
                probe if probe.is_null || system.is_singular || self.has_drifted => Cause::Singular,
                _ if end == End::NotFinite => Cause::Overflow,
                _ if end == End::MaxIterations && self.method != Method::BiCgStab => Cause::Slow,
                // With no iteration done, `b·A b` is zero though `A b` is not.
                _ if is_cg && system.iterations == 0 => Cause::Indefinite,
                _ if is_cg || is_minres => Cause::Singular,
                _ if self.method == Method::Gmres => Cause::ShortRestart,
                _ => Cause::Unstable,
            },
        }))
    }
}

/// What three products tell of the matrix.
struct Probe {
    is_hermitian: bool,
    /// Whether it takes the residual to almost nothing.
    is_null: bool,
}

impl Probe {
    fn new<T: Float>(check: &mut Check<'_, T>, system: &mut System<'_, T>) -> Result<Self> {
        let Vectors { r, e, .. } = &mut *check.vectors;
        let on_residual = gain(system, r, e)?;
        // For a Hermitian matrix, `u·A (A u) = |A u|^2`.
        system.randomize(r, 0)?;
        let (first, second) = (gain(system, r, e)?, gain(system, e, r)?);
        let image_size = system.norm(e)?;
        system.randomize(e, 0)?;
        let (size, mut pass) = (system.norm(e)?, Pass::new());
        let (u, twice) = (pass.read(e)?, pass.read(r)?);
        system.run(pass.dot(u, twice, 0))?;
        let mismatch = (real(system.fetch()?[0]) / size / image_size - first).abs();
        let is_hermitian = mismatch <= epsilon::<T>().sqrt() * second || mismatch.is_nan();
        Ok(Self { is_hermitian, is_null: on_residual <= 1e-6 * first })
    }
}

/// Scales `x` to a norm near 1, and sets `y = A x`. Returns `|y| / |x|`.
fn gain<T: Float>(system: &mut System<'_, T>, x: &mut Vector<T>, y: &mut Vector<T>) -> Result<f64> {
    let size = system.norm(x)?;
    let unit = power_of_two_near::<T>(size);
    vector::scale(unit.recip().convert(), x)?;
    system.multiply(x, y)?;
    Ok(system.norm(y)? / (size / unit))
}
