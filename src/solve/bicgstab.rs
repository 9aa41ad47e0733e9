//! BiCGStab, preconditioned from the right. The host waits once in an iteration.

use super::Stop;
use super::system::{Krylov, System, is_finite, real};
use crate::vector::{Coefficient, Pass};
use crate::{Float, Result, Vector};

/// The places of the scalars. `rho` takes the first two in turn.
const SIGMA: usize = 2;
const TS: usize = 3;
const TT: usize = 4;
const RR: usize = 5;

pub(super) struct BiCgStab<T> {
    shadow: Vector<T>,
    p: Vector<T>,
    v: Vector<T>,
    t: Vector<T>,
    /// For `p` and `s` with the preconditioner applied.
    spares: [Vector<T>; 2],
}

impl<T: Float> BiCgStab<T> {
    pub const SCALARS: usize = RR + 1;

    pub fn new(zeros: impl Fn() -> Result<Vector<T>>, spare: impl Fn() -> Result<Vector<T>>) -> Result<Self> {
        Ok(Self { shadow: zeros()?, p: zeros()?, v: zeros()?, t: zeros()?, spares: [spare()?, spare()?] })
    }

    /// Updates `e` and `r`, from the `rho` in this place to the next.
    fn step(&mut self, system: &mut System<'_, '_, T>, rho: usize, r: &mut Vector<T>, e: &mut Vector<T>) -> Result<()> {
        let (alpha, omega) = (Coefficient::ratio(rho, SIGMA), Coefficient::ratio(TS, TT));
        let [p_spare, s_spare] = &mut self.spares;
        let direction = system.precondition(&self.p, p_spare)?;
        system.multiply(direction, &mut self.v)?;
        let mut pass = Pass::new();
        let (shadow, v) = (pass.read(&self.shadow)?, pass.read(&self.v)?);
        system.run(pass.dot(shadow, v, SIGMA).backwards())?;

        // Until the last pass, `r` holds `s`.
        let mut pass = Pass::new();
        let (s, v) = (pass.write(r)?, pass.read(&self.v)?);
        system.run(pass.axpy(-alpha, v, s))?;
        let correction = system.precondition(r, s_spare)?;
        system.multiply(correction, &mut self.t)?;
        let mut pass = Pass::new();
        let (t, s) = (pass.read(&self.t)?, pass.read(r)?);
        system.run(pass.dot(t, s, TS).dot(t, t, TT).backwards())?;

        let mut pass = Pass::new();
        let (e, r, direction) = (pass.write(e)?, pass.write(r)?, pass.read(direction)?);
        let (t, shadow) = (pass.read(&self.t)?, pass.read(&self.shadow)?);
        let correction = if system.preconditioner.is_some() { pass.read(s_spare)? } else { r };
        pass.axpy(alpha, direction, e).axpy(omega, correction, e).axpy(-omega, t, r);
        system.run(pass.dot(r, r, RR).dot(shadow, r, 1 - rho))
    }
}

impl<T: Float> Krylov<T> for BiCgStab<T> {
    fn iterate(
        &mut self,
        system: &mut System<'_, '_, T>,
        r: &mut Vector<T>,
        _size: f64,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<Stop> {
        let (mut pass, mut rho) = (Pass::new(), 0);
        let (shadow, p, first) = (pass.write(&mut self.shadow)?, pass.write(&mut self.p)?, pass.read(r)?);
        system.run(pass.assign(shadow, T::ONE, first).assign(p, T::ONE, first).dot(first, first, rho))?;
        loop {
            self.step(system, rho, r, e)?;
            let seen = system.fetch()?;
            let (next_rho, sigma, omega) = (seen[1 - rho], seen[SIGMA], seen[TS].over(seen[TT]));
            let (size, beta) = (real(seen[RR]).sqrt(), next_rho.over(sigma).over(omega));
            match system.count(size) {
                Some(stop) => return Ok(stop),
                None if !size.is_finite() => return Ok(Stop::NotFinite),
                None if size <= goal => return Ok(Stop::Stagnated),
                None if beta == T::ZERO || !is_finite(beta) => return Ok(Stop::Breakdown),
                None => rho = 1 - rho,
            }
            let mut pass = Pass::new();
            let (p, v, r) = (pass.write(&mut self.p)?, pass.read(&self.v)?, pass.read(r)?);
            system.run(pass.axpy(-omega, v, p).combine(p, T::ONE, r, beta, p).backwards())?;
        }
    }
}
