//! The true residual, which is all that a verdict rests on.

use super::system::{System, epsilon, least, power_of_two_near, real, weighing};
use crate::expr::{self, Expr};
use crate::vector::{self, Pass};
use crate::{Exec, Float, Result, Scalar, Value, Vector, VectorView};

/// The vectors that a check works on.
pub(super) struct Vectors<T> {
    pub r: Vector<T>,
    /// A correction, and then the candidate for `x`.
    pub e: Vector<T>,
    /// The last candidate that was accepted. `x` waits for the end, so that an error leaves it alone.
    best: Vector<T>,
    /// `D`: the reciprocal of each row's norm.
    scales: Vector<T>,
    /// For operators that are not stored.
    spare: Option<Vector<T>>,
}

impl<T: Float> Vectors<T> {
    pub fn new(exec: &Exec, rows: usize) -> Result<Self> {
        let zeros = || Vector::zeros(exec, rows);
        Ok(Self { r: zeros()?, e: zeros()?, best: zeros()?, scales: zeros()?, spare: None })
    }
}

/// The norms of a residual. They are NaN if its `x` is not finite.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    /// In the norm that the method works in.
    pub size: f64,
    /// `|r| / |b|`
    pub relative: f64,
    pub x_size: f64,
}

pub(super) struct Check<'a, T> {
    pub vectors: &'a mut Vectors<T>,
    pub b: VectorView<'a, T>,
    pub x: VectorView<'a, T>,
    /// A power of two that `b`, `x` and all norms here are multiplied by, so that the low half of a
    /// product does not underflow.
    pub boost: f64,
    pub b_size: f64,
    pub tolerance: f64,
    /// Whether the result is only a preconditioner's, so that working precision will do.
    pub is_rough: bool,
    pub has_scales: bool,
    pub has_accepted: bool,
}

impl<T: Float> Check<'_, T> {
    /// Finds the size of `b`, and returns the norm of `x`.
    pub fn start(&mut self, system: &mut System<'_, T>) -> Result<f64> {
        let mut pass = Pass::new();
        let (_, x) = (pass.read(&self.vectors.r)?, pass.read(&self.x)?);
        system.run(pass.norm(x, 1))?;
        self.load_b(system)?;
        let x_size = real(system.seen[1]);
        let safe = least::<T>() / (epsilon::<T>() * epsilon::<T>() * epsilon::<T>());
        if self.b_size > 0.0 && self.b_size < safe {
            self.boost = power_of_two_near::<T>(safe / self.b_size);
            self.load_b(system)?;
        }
        Ok(x_size)
    }

    fn load_b(&mut self, system: &mut System<'_, T>) -> Result<()> {
        let mut pass = Pass::new();
        let (r, b) = (pass.write(&mut self.vectors.r)?, pass.read(&self.b)?);
        system.run(pass.assign(r, self.boost.convert::<T>(), b).norm(r, 0))?;
        self.b_size = real(system.fetch()?[0]);
        Ok(())
    }

    /// Whether a relative norm is within the tolerance, however it was rounded.
    pub fn passes(&self, relative: f64) -> bool {
        relative * (1.0 + 64.0 * epsilon::<T>()) <= self.tolerance
    }

    /// Makes `step e + x` the candidate, and measures its residual.
    ///
    /// Working precision does for one that is not yet small, if it agrees with the method's own `estimate`.
    pub fn measure(&mut self, system: &mut System<'_, T>, step: f64, estimate: Option<f64>) -> Result<Measure> {
        let mut pass = Pass::new();
        let e = pass.write(&mut self.vectors.e)?;
        let (x, unboost) = match self.has_accepted {
            true => (pass.read(&self.vectors.best)?, self.boost.recip().convert()),
            false => (pass.read(&self.x)?, T::ONE),
        };
        pass.combine(e, step.convert::<T>(), e, unboost, x).assign(e, self.boost.convert::<T>(), e);
        match system.null_space.filter(|_| step != 0.0 || !self.has_accepted) {
            Some(null_space) => {
                system.run(&mut pass).and_then(|()| null_space.remove(system, &mut self.vectors.e))?;
                system.norm(&self.vectors.e)?;
            }
            None => system.run(pass.norm(e, 0))?,
        }
        let stored = system.operators.a.as_stored().filter(|_| !self.is_rough);
        if let Some(stored) = stored {
            if let Some(estimate) = estimate {
                let quick = self.in_working_precision(system)?;
                if (quick.size - estimate).abs() < 1e-3 * estimate && quick.relative > 2.0 * self.tolerance {
                    return Ok(quick);
                }
            }
            let Vectors { r, e, scales, .. } = &mut *self.vectors;
            let mut pass = Pass::new();
            let (target, b) = (pass.write(r)?, pass.read(&self.b)?);
            system.run(pass.assign(target, self.boost.convert::<T>(), b))?;
            let outcome = stored.residual(e, r, scales);
            if !matches!(outcome, Ok(false)) {
                self.has_scales = true;
                system.carry_on(outcome.map(drop), r)?;
                return self.norms(system, T::ZERO, T::ONE);
            }
        }
        let first = self.in_working_precision(system)?;
        if self.is_rough || !self.passes(first.relative) { Ok(first) } else { self.again(system, first) }
    }

    fn in_working_precision(&mut self, system: &mut System<'_, T>) -> Result<Measure> {
        system.multiply(&self.vectors.e, &mut self.vectors.r)?;
        self.norms(system, self.boost.convert(), -T::ONE)
    }

    /// Sets `r = alpha b + beta r`, and measures it. The first scalar holds the norm of `e`.
    fn norms(&mut self, system: &mut System<'_, T>, alpha: T, beta: T) -> Result<Measure> {
        let mut pass = Pass::new();
        let (r, b) = (pass.write(&mut self.vectors.r)?, pass.read(&self.b)?);
        system.run(pass.combine(r, alpha, b, beta, r).norm(r, 1))?;
        let (weights, mut pass) = (system.weights.clone(), Pass::new());
        if weights.is_some() {
            let (r, w) = (pass.read(&self.vectors.r)?, weighing(&mut pass, &weights)?);
            system.run(pass.norm(w(r), 2))?;
        }
        let norms = system.fetch()?;
        let norm = |at: usize| if real(norms[0]).is_finite() { real(norms[at]) } else { f64::NAN };
        Ok(Measure { size: norm(1 + usize::from(weights.is_some())), relative: norm(1) / self.b_size, x_size: norm(0) })
    }

    /// Guards an operator that is not stored against a residual that is small only by rounding: a multiple of
    /// `x` rounds differently, so it will not be as lucky.
    fn again(&mut self, system: &mut System<'_, T>, first: Measure) -> Result<Measure> {
        let (factor, mut other) = (std::f64::consts::FRAC_PI_4, self.take_spare()?);
        vector::axpby(factor.convert(), &self.vectors.e, T::ZERO, &mut other)?;
        system.multiply(&other, &mut self.vectors.scales)?;
        self.vectors.spare = Some(other);
        self.has_scales = false;
        let mut pass = Pass::new();
        let (r, b) = (pass.write(&mut self.vectors.scales)?, pass.read(&self.b)?);
        system.run(pass.combine(r, self.boost.convert::<T>(), b, (-1.0 / factor).convert::<T>(), r).norm(r, 1))?;
        // The multiple has roundings of its own.
        if real(system.fetch()?[1]) / self.b_size <= 4.0 * self.tolerance.max(4.0 * epsilon::<T>()) {
            return Ok(first);
        }
        std::mem::swap(&mut self.vectors.r, &mut self.vectors.scales);
        self.norms(system, T::ZERO, T::ONE)
    }

    fn take_spare(&mut self) -> Result<Vector<T>> {
        self.vectors.spare.take().map_or_else(|| Vector::zeros(self.vectors.r.exec(), self.vectors.r.len()), Ok)
    }

    /// Makes the candidate the new `x`. `e` is then free.
    pub fn accept(&mut self) {
        std::mem::swap(&mut self.vectors.e, &mut self.vectors.best);
        self.has_accepted = true;
    }

    /// The last candidate that was accepted, and the factor that makes it `x`.
    pub fn finish(self) -> Option<(Vector<T>, f64)> {
        self.has_accepted.then(|| (self.vectors.best.clone(), self.boost.recip()))
    }

    /// `|D r|`, and `|D b| + |x|`, which it is compared with. `e` may be overwritten.
    pub fn scaled_norms(&mut self, system: &mut System<'_, T>, now: Measure) -> Result<(f64, f64)> {
        if !self.has_scales {
            self.estimate_scales(system)?;
        }
        let Vectors { r, e, scales, .. } = &mut *self.vectors;
        let mut pass = Pass::new();
        let scaled = pass.read(scales)?.times(pass.read(r)?);
        system.run(pass.norm(scaled, 0))?;
        let mut pass = Pass::new();
        let (e, b, scales) = (pass.write(e)?, pass.read(&self.b)?, pass.read(scales)?);
        system.run(pass.assign(e, self.boost.convert::<T>(), b).norm(scales.times(e), 1))?;
        let norms = system.fetch()?;
        Ok((real(norms[0]), real(norms[1]) + now.x_size))
    }

    /// Finds the rows' sizes from products with random vectors.
    fn estimate_scales(&mut self, system: &mut System<'_, T>) -> Result<()> {
        const PROBES: u64 = 3;
        let mut image = self.take_spare()?;
        let Vectors { e, scales, spare, .. } = &mut *self.vectors;
        scales.view_mut()?.fill(T::ZERO)?;
        for probe in 0..PROBES {
            system.randomize(e, probe)?;
            system.multiply(e, &mut image)?;
            expr::update(&mut *scales, &image, |sum, y| sum + y.norm().convert::<T>())?;
        }
        (*spare, self.has_scales) = (Some(image), true);
        let least: T::Real = least::<T>().convert();
        expr::update(scales, (), |sum, ()| {
            sum.re().lt(least).select(T::ZERO, (Expr::from(<T::Real>::ONE) / sum.re()).convert::<T>())
        })
    }

    /// Weighs the rows so that `|W r| <= tolerance reach` implies both conditions. Returns `|W r|`.
    pub fn weigh(&mut self, system: &mut System<'_, T>, reach: f64) -> Result<f64> {
        let Vectors { r, scales, .. } = &*self.vectors;
        let mut weights = system.weights.take().map_or_else(|| Vector::zeros(r.exec(), r.len()), Ok)?;
        weights.view_mut()?.fill((reach / self.b_size).convert())?;
        let mut pass = Pass::new();
        let (w, scales, r) = (pass.write(&mut weights)?, pass.read(scales)?, pass.read(r)?);
        system.run(pass.axpy(T::ONE, scales, w).norm(w.times(r), 0))?;
        system.weights = Some(weights);
        Ok(real(system.fetch()?[0]))
    }
}
