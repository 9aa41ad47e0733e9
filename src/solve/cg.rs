//! Conjugate gradients.
//!
//! An iteration is a product and three passes. Its scalars stay on the executor, and each update
//! runs only if they say that the solve goes on, so iterations can be queued before the host has
//! seen the last one.

use super::Stop;
use super::system::{Krylov, System, is_finite, real};
use crate::vector::{Coefficient, Pass};
use crate::{Float, Result, Scalar, Value, Vector};

/// The most iterations that are queued unseen. Their products are wasted if the solve has ended.
const AHEAD: usize = 32;
/// Rows that are worth one wait for a device.
const ROWS_AHEAD: usize = 1 << 25;

pub(super) struct Cg<T> {
    pub p: Vector<T>,
    /// `A p`, and then the preconditioned residual.
    pub q: Vector<T>,
}

/// Where an iteration keeps `p·q`, `r·r` and `r·z`.
#[derive(Clone, Copy)]
struct Places {
    pq: usize,
    rr: usize,
    rz: usize,
}

impl Places {
    fn of<T>(system: &System<'_, '_, T>, iteration: usize) -> Self {
        let first = 3 * (iteration % (AHEAD + 1));
        Self { pq: first, rr: first + 1, rz: first + 1 + usize::from(system.preconditioner.is_some()) }
    }
}

impl<T: Float> Cg<T> {
    pub const SCALARS: usize = 3 * (AHEAD + 1);

    /// Sets the first direction, and its sums.
    fn start(&mut self, system: &mut System<'_, '_, T>, r: &Vector<T>) -> Result<()> {
        let (now, z) = (Places::of(system, system.iterations), system.precondition(r, &mut self.q)?);
        let mut pass = Pass::new();
        let (p, r, z) = (pass.write(&mut self.p)?, pass.read(r)?, pass.read(z)?);
        system.run(pass.assign(p, T::ONE, z).dot(r, r, now.rr).dot(r, z, now.rz))
    }

    fn queue(
        &mut self,
        system: &mut System<'_, '_, T>,
        iteration: usize,
        limit: T::Real,
        r: &mut Vector<T>,
        e: &mut Vector<T>,
    ) -> Result<()> {
        let (before, now) = (Places::of(system, iteration - 1), Places::of(system, iteration));
        let (alpha, beta) = (Coefficient::ratio(before.rz, now.pq), Coefficient::ratio(now.rz, before.rz));
        let diagonal = system.preconditioner.and_then(|inverse| inverse.as_diagonal());
        let is_fused = diagonal.is_some() || system.preconditioner.is_none();
        let update = || {
            let mut pass = Pass::new();
            pass.only_if_above(before.rr, limit).only_if_above(now.pq, <T::Real>::ZERO);
            pass
        };

        // Passes go to and fro, so that each starts on what the last one left in the cache.
        system.multiply(&self.p, &mut self.q)?;
        let mut pass = Pass::new();
        let (p, q) = (pass.read(&self.p)?, pass.read(&self.q)?);
        system.run(pass.dot(p, q, now.pq).backwards())?;

        let mut pass = update();
        let (residual, q) = (pass.write(r)?, pass.read(&self.q)?);
        pass.axpy(-alpha, q, residual).dot(residual, residual, now.rr);
        if let Some(diagonal) = diagonal {
            let z = pass.read(diagonal)?.times(residual);
            pass.dot(residual, z, now.rz);
        }
        system.run(&mut pass)?;

        let z = if is_fused { &*r } else { system.precondition(r, &mut self.q)? };
        if !is_fused {
            let mut pass = Pass::new();
            let (r, z) = (pass.read(r)?, pass.read(z)?);
            system.run(pass.dot(r, z, now.rz))?;
        }

        let mut pass = update();
        let (e, p, mut z) = (pass.write(e)?, pass.write(&mut self.p)?, pass.read(z)?);
        if let Some(diagonal) = diagonal {
            z = pass.read(diagonal)?.times(z);
        }
        system.run(pass.axpy(alpha, p, e).combine(p, T::ONE, z, beta, p).backwards())
    }
}

impl<T: Float> Krylov<T> for Cg<T> {
    fn iterate(
        &mut self,
        system: &mut System<'_, '_, T>,
        r: &mut Vector<T>,
        _size: f64,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<Stop> {
        let limit: T::Real = (goal * goal).convert();
        // A preconditioner that does real work is too dear to run for nothing.
        let is_cheap = system.preconditioner.is_none_or(|inverse| inverse.as_diagonal().is_some());
        let runs_ahead = is_cheap && !r.exec().is_host() && system.collective().is_none();
        let ahead = if runs_ahead { (ROWS_AHEAD / r.len().max(1)).clamp(1, AHEAD) } else { 1 };
        self.start(system, r)?;
        loop {
            let done = system.iterations;
            let to_check = system.check_every.map_or(usize::MAX, |every| every - done % every);
            // Short solves should not pay for many idle iterations either.
            let batch = done + 1..=done + ahead.min(4 + done / 4).min(to_check).min(system.max_iterations - done);
            for iteration in batch.clone() {
                self.queue(system, iteration, limit, r, e)?;
            }
            system.fetch()?;
            for iteration in batch {
                let now = Places::of(system, iteration);
                let [pq, rr, rz] = [now.pq, now.rr, now.rz].map(|place| system.seen[place]);
                if !real(pq).is_finite() || real(pq) == 0.0 {
                    return Ok(if real(pq) == 0.0 { Stop::Breakdown } else { Stop::NotFinite });
                }
                match system.count(real(rr).sqrt()) {
                    Some(stop) => return Ok(stop),
                    None if !real(rr).is_finite() => return Ok(Stop::NotFinite),
                    None if real(rr) <= limit.into() => return Ok(Stop::Stagnated),
                    // In both cases the iterations queued after this one leave `e` as it is.
                    None if !is_finite(rz) => return Ok(Stop::NotFinite),
                    None if rz == T::ZERO => return Ok(Stop::Breakdown),
                    None => {}
                }
            }
        }
    }
}
