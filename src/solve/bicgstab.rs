//! BiCGStab, preconditioned from the right. The host waits once in an iteration.

use super::system::{End, Preconditioning, System, epsilon, is_finite, real, weighing};
use crate::vector::{Coefficient, Pass};
use crate::{Float, Result, Vector};

/// The places of the scalars. `rho` takes the first two in turn.
const SIGMA: usize = 2;
const TS: usize = 3;
const TT: usize = 4;
const SS: usize = 5;
const PP: usize = 6;
const RR: usize = 7;

pub(super) struct BiCgStab<T> {
    shadow: Vector<T>,
    p: Vector<T>,
    v: Vector<T>,
    t: Vector<T>,
    /// The iterate with the least residual, once a later one is worse.
    best: Vector<T>,
    /// For `p` and `s` with the preconditioner applied.
    spares: [Option<Vector<T>>; 2],
}

impl<T: Float> BiCgStab<T> {
    pub const SCALARS: usize = RR + 1;

    pub fn new(zeros: impl Fn() -> Result<Vector<T>>, kind: Preconditioning) -> Result<Self> {
        let spare = || (kind != Preconditioning::None).then(&zeros).transpose();
        Ok(Self {
            shadow: zeros()?,
            p: zeros()?,
            v: zeros()?,
            t: zeros()?,
            best: zeros()?,
            spares: [spare()?, spare()?],
        })
    }

    /// Updates `r`, from the `rho` in this place to the next, and leaves `s` in `t`.
    async fn step(&mut self, system: &mut System<'_, T>, rho: usize, r: &mut Vector<T>) -> Result<()> {
        let ([p_spare, s_spare], weights) = (&mut self.spares, system.weights.clone());
        let direction = system.precondition(&self.p, p_spare.as_mut()).await?;
        system.share(direction, &mut self.v).await?;
        let mut pass = Pass::new();
        let (shadow, v, w) = (pass.read(&self.shadow)?, pass.read(&self.v)?, weighing(&mut pass, &weights)?);
        let p = w(pass.read(&self.p)?);
        system.run(pass.dot(shadow, w(v), SIGMA).dot(p, p, PP).backwards())?;

        // Until the swap, `r` holds `s`.
        let mut pass = Pass::new();
        let (s, v) = (pass.write(r)?, pass.read(&self.v)?);
        system.run(pass.axpy(-Coefficient::ratio(rho, SIGMA), v, s))?;
        let correction = system.precondition(r, s_spare.as_mut()).await?;
        system.share(correction, &mut self.t).await?;
        let mut pass = Pass::new();
        let (t, s, w) = (pass.read(&self.t)?, pass.read(r)?, weighing(&mut pass, &weights)?);
        system.run(pass.dot(w(t), w(s), TS).dot(w(t), w(t), TT).dot(w(s), w(s), SS).backwards())?;

        std::mem::swap(r, &mut self.t);
        let mut pass = Pass::new();
        let (r, s, shadow) = (pass.write(r)?, pass.read(&self.t)?, pass.read(&self.shadow)?);
        let w = weighing(&mut pass, &weights)?;
        pass.combine(r, -Coefficient::ratio(TS, TT), r, T::ONE, s);
        system.run(pass.dot(w(r), w(r), RR).dot(shadow, w(r), 1 - rho))
    }

    pub async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        let (weights, mut pass, mut rho) = (system.weights.clone(), Pass::new(), 0);
        let (shadow, p, first) = (pass.write(&mut self.shadow)?, pass.write(&mut self.p)?, pass.read(r)?);
        let weighted = weighing(&mut pass, &weights)?(first);
        system.run(pass.assign(shadow, T::ONE, weighted).assign(p, T::ONE, first).dot(shadow, shadow, rho))?;
        // The most that the preconditioned matrix has stretched a vector, and the length of all steps.
        let (mut stretch, mut path) = (0f64, 0.0);
        loop {
            self.step(system, rho, r).await?;
            let seen = system.fetch()?;
            let (next_rho, sigma, omega) = (seen[1 - rho], seen[SIGMA], seen[TS].over(seen[TT]));
            let (size, beta) = (real(seen[RR]).sqrt(), next_rho.over(sigma).over(omega));
            let [pp, ss, tt] = [PP, SS, TT].map(|place| real(seen[place]));
            let alpha = seen[rho].over(sigma);
            stretch = if ss > 0.0 { stretch.max((tt / ss).sqrt()) } else { stretch };
            let length = |factor: T, squares: f64| (real(factor * factor.conjugate()) * squares).sqrt();
            path += length(alpha, pp).max(length(omega, ss));
            system.watch.noise = epsilon::<T>() * stretch * path;
            let end = system.count(size)?.or((size <= goal).then_some(End::Goal));
            let end = end.or((beta == T::ZERO || !is_finite(beta)).then_some(End::Breakdown));
            if system.watch.since_least == 1 {
                self.best.copy_from(e)?;
            }

            // `e` lags until here, so that it is copied only when it is about to get worse.
            let (alpha, omega, mut pass) = (Coefficient::ratio(rho, SIGMA), Coefficient::ratio(TS, TT), Pass::new());
            let (sum, p, v, r) = (pass.write(e)?, pass.write(&mut self.p)?, pass.read(&self.v)?, pass.read(r)?);
            let direction = self.spares[0].as_ref().map_or(Ok(p), |spare| pass.read(spare))?;
            let correction = pass.read(self.spares[1].as_ref().unwrap_or(&self.t))?;
            pass.axpy(alpha, direction, sum).axpy(omega, correction, sum);
            system.run(pass.axpy(-omega, v, p).combine(p, T::ONE, r, beta, p).backwards())?;
            rho = 1 - rho;
            if let Some(end) = end {
                system.watch.keeps_last = end == End::Monitor;
                if system.watch.since_least > 0 && !system.watch.keeps_last {
                    std::mem::swap(e, &mut self.best);
                    system.watch.settle(system.watch.least);
                }
                return Ok(end);
            }
        }
    }
}
