//! MINRES, after Paige and Saunders. The host rotates the Lanczos coefficients in double precision.
//!
//! With a preconditioner it minimizes the residual in that one's norm, so the residual itself is carried along.

use super::system::{End, Preconditioning, System, epsilon, length_of, real, weighing};
use crate::vector::{Coefficient, Pass};
use crate::{Float, Result, Value, Vector, expr};
use std::mem::swap;

/// The places of the scalars.
const ALPHA: usize = 0;
const BETA_SQUARED: usize = 1;
const RR: usize = 2;

pub(super) struct Minres<T> {
    /// The last Lanczos vector, the one before it, and the next.
    u: Vector<T>,
    u_old: Vector<T>,
    q: Vector<T>,
    /// The last two directions.
    w: Vector<T>,
    w_old: Vector<T>,
    /// `u` with the preconditioner applied.
    v: Option<Vector<T>>,
    /// The same for `q`. For a diagonal preconditioner it holds the magnitudes of that, which are definite.
    z: Option<Vector<T>>,
}

/// The QR factorization of the Lanczos matrix, a column at a time.
#[derive(Default)]
struct Rotations {
    cosine: f64,
    sine: f64,
    /// What the last rotations have made of the next column.
    delta: f64,
    epsilon: f64,
    /// The residual's norm.
    rest: f64,
    /// The most that the matrix has stretched a vector.
    stretch: f64,
    /// The squared norms of the last two directions, and their product.
    gram: [f64; 3],
    /// The length of all steps.
    path: f64,
}

impl Rotations {
    /// The factors of `v`, `w` and `w_old` in the next direction, and the step along it. `None` if the column is lost
    /// in `rounding`.
    fn add(&mut self, alpha: f64, beta: f64, rounding: f64) -> Option<[f64; 4]> {
        let (delta, below) =
            (self.cosine * self.delta + self.sine * alpha, self.sine * self.delta - self.cosine * alpha);
        let (epsilon, gamma) = (self.epsilon, length_of([below, beta, 0.0]));
        self.stretch = self.stretch.max(length_of([alpha, beta, 0.0]));
        if gamma <= rounding * self.stretch {
            return None;
        }
        (self.epsilon, self.delta) = (self.sine * beta, -self.cosine * beta);
        (self.cosine, self.sine) = (below / gamma, beta / gamma);
        let (step, [a, b, c], [last, before, both]) =
            (self.cosine * self.rest, [1.0, -delta, -epsilon].map(|x| x / gamma), self.gram);
        self.gram = [a * a + (b * b * last + c * c * before + 2.0 * b * c * both).abs(), last, b * last + c * both];
        (self.rest, self.path) = (self.sine * self.rest, self.path + step.abs() * self.gram[0].sqrt());
        Some([a, b, c, step])
    }
}

impl<T: Float> Minres<T> {
    pub const SCALARS: usize = RR + 1;

    pub fn new(zeros: impl Fn() -> Result<Vector<T>>, kind: Preconditioning) -> Result<Self> {
        let spare = || (kind != Preconditioning::None).then(&zeros).transpose();
        Ok(Self { u: zeros()?, u_old: zeros()?, q: zeros()?, w: zeros()?, w_old: zeros()?, v: spare()?, z: spare()? })
    }

    /// Sets `q = a q + b source`, and returns its product with the preconditioned `q`.
    async fn measure(
        &mut self,
        system: &mut System<'_, T>,
        a: T,
        b: Coefficient<T>,
        source: Option<&Vector<T>>,
    ) -> Result<f64> {
        let (kind, mut pass) = (system.preconditioning(), Pass::new());
        let (q, source) = (pass.write(&mut self.q)?, pass.read(source.unwrap_or(&self.u))?);
        pass.combine(q, a, q, b, source);
        if kind <= Preconditioning::Diagonal {
            let z = weighing(&mut pass, &self.z)?(q);
            pass.dot(q, z, BETA_SQUARED);
        }
        system.run(&mut pass)?;
        if kind > Preconditioning::Diagonal {
            let (z, mut pass) = (system.precondition(&self.q, self.z.as_mut()).await?, Pass::new());
            let (q, z) = (pass.read(&self.q)?, pass.read(z)?);
            system.run(pass.dot(q, z, BETA_SQUARED))?;
        }
        Ok(real(system.fetch()?[BETA_SQUARED]))
    }

    /// Makes `q` the next Lanczos vector. With a preconditioner, also sets `r = a r + b u`, and returns its norm.
    fn advance(
        &mut self,
        system: &mut System<'_, T>,
        beta: f64,
        sign: f64,
        r: &mut Vector<T>,
        [a, b]: [f64; 2],
    ) -> Result<Option<f64>> {
        let (scale, weights) = (if beta > 0.0 { beta.recip() } else { 0.0 }, system.weights.clone());
        swap(&mut self.u_old, &mut self.u);
        swap(&mut self.u, &mut self.q);
        let mut pass = Pass::new();
        let u = pass.write(&mut self.u)?;
        pass.assign(u, scale.convert::<T>(), u);
        let (Some(v), Some(z)) = (&mut self.v, &self.z) else { return system.run(&mut pass).map(|()| None) };
        let (v, z, r, w) = (pass.write(v)?, pass.read(z)?, pass.write(r)?, weighing(&mut pass, &weights)?);
        match system.preconditioning() {
            Preconditioning::Diagonal => pass.assign(v, T::ONE, z.times(u)),
            _ => pass.assign(v, (sign * scale).convert::<T>(), z),
        };
        system.run(pass.combine(r, a.convert::<T>(), r, b.convert::<T>(), u).dot(w(r), w(r), RR))?;
        Ok(Some(real(system.fetch()?[RR]).sqrt()))
    }

    pub async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        if let (Some(diagonal), Some(magnitudes)) = (system.diagonal(), &mut self.z) {
            expr::update(magnitudes, diagonal, |_, factor| factor.norm().convert::<T>())?;
        }
        [&mut self.u, &mut self.w, &mut self.w_old]
            .into_iter()
            .try_for_each(|vector| vector.view_mut()?.fill(T::ZERO))?;
        let first = self.measure(system, T::ZERO, T::ONE.into(), Some(r)).await?;
        if first == 0.0 || !first.is_finite() {
            return Ok(if first == 0.0 { End::Breakdown } else { End::NotFinite });
        }
        // A preconditioner that is negative definite serves as well.
        let (sign, mut beta) = (first.signum(), first.abs().sqrt());
        self.advance(system, beta, sign, r, [1.0, 0.0])?;
        let (mut rotations, rounding) =
            (Rotations { cosine: -1.0, rest: beta, ..Rotations::default() }, epsilon::<T>());
        let noise = rounding * system.watch.least / beta;
        loop {
            let v = self.v.as_ref().unwrap_or(&self.u);
            system.share(v, &mut self.q).await?;
            let mut pass = Pass::new();
            let (q, u_old, v) = (pass.write(&mut self.q)?, pass.read(&self.u_old)?, pass.read(v)?);
            system.run(pass.axpy((-beta).convert::<T>(), u_old, q).dot(v, q, ALPHA).backwards())?;
            let squared = sign * self.measure(system, T::ONE, -Coefficient::scalar(ALPHA), None).await?;
            let alpha = real(system.seen[ALPHA]);
            if !(alpha.is_finite() && squared.is_finite()) {
                return Ok(End::NotFinite);
            } else if squared < -rounding * alpha * alpha {
                system.is_indefinite = true;
                return Ok(End::Breakdown);
            }
            beta = squared.max(0.0).sqrt();
            let Some(factors) = rotations.add(alpha, beta, 4.0 * rounding) else {
                system.is_singular = true;
                return Ok(End::Breakdown);
            };

            let ([a, b, c, step], mut pass): ([T; 4], _) = (factors.map(Value::convert), Pass::new());
            let (new, w, sum) = (pass.write(&mut self.w_old)?, pass.read(&self.w)?, pass.write(e)?);
            let v = pass.read(self.v.as_ref().unwrap_or(&self.u))?;
            system.run(pass.combine(new, a, v, c, new).axpy(b, w, new).axpy(step, new, sum).backwards())?;
            swap(&mut self.w, &mut self.w_old);
            let Rotations { cosine, sine, rest, stretch, path, .. } = rotations;
            let size = self.advance(system, beta, sign, r, [sine * sine, -rest * cosine])?.unwrap_or(rest);
            system.watch.noise = noise * stretch * path;
            if let Some(end) = system.count(size)?.or((size <= goal).then_some(End::Goal)) {
                system.watch.keeps_last = end == End::Monitor;
                return Ok(end);
            }
        }
    }
}
