//! Conjugate gradients.
//!
//! An iteration is a product and three passes. Its scalars stay on the executor, and each update
//! runs only if they say that the solve goes on, so iterations can be queued before the host has
//! seen the last one.
//!
//! With a preconditioner that varies, each direction is made conjugate to the last one outright, which is
//! Notay's flexible CG.

use super::system::{End, Preconditioning, System, epsilon, is_finite, real, weighing};
use crate::vector::{Coefficient, Pass};
use crate::{Float, Result, Scalar, Value, Vector};

/// The most iterations that are queued unseen. Their products are wasted if the solve has ended.
const AHEAD: usize = 32;
/// Rows that are worth one wait for a device.
const ROWS_AHEAD: usize = 1 << 25;

pub(super) struct Cg<T> {
    p: Vector<T>,
    /// `A p`, and then the preconditioned residual.
    q: Vector<T>,
    /// That residual, if `A p` must outlast it.
    z: Option<Vector<T>>,
}

/// Where an iteration keeps `p·q`, `r·r` and `r·z`.
#[derive(Clone, Copy)]
struct Places {
    pq: usize,
    rr: usize,
    rz: usize,
}

/// The place of `q·z`.
const QZ: usize = 3 * (AHEAD + 1);

impl Places {
    fn of<T: Float>(system: &System<'_, T>, iteration: usize) -> Self {
        let first = 3 * (iteration % (AHEAD + 1));
        Self {
            pq: first,
            rr: first + 1,
            rz: first + 1 + usize::from(system.preconditioning() != Preconditioning::None),
        }
    }
}

/// Finds the size of each step from the sums, in the norm that the preconditioner gives.
#[derive(Default)]
struct Steps {
    /// The last `p·p` over the square of its `r·z`.
    reach: f64,
    /// The most that the matrix has stretched a direction.
    stretch: f64,
    length: f64,
}

impl Steps {
    /// Takes a step, and returns the most that the products of all could add up to, in the norm of a residual.
    fn next(&mut self, [rr, rz, pq]: [f64; 3]) -> f64 {
        self.reach += rz.recip();
        let pp = self.reach * rz * rz;
        self.stretch = self.stretch.max(pq / pp);
        self.length += (rz / pq) * (pp * rr / rz).sqrt();
        self.stretch * self.length
    }
}

impl<T: Float> Cg<T> {
    pub const SCALARS: usize = QZ + 1;

    pub fn new(zeros: impl Fn() -> Result<Vector<T>>, kind: Preconditioning) -> Result<Self> {
        Ok(Self { p: zeros()?, q: zeros()?, z: (kind == Preconditioning::Varying).then(zeros).transpose()? })
    }

    /// Sets the first direction, and its sums.
    async fn start(&mut self, system: &mut System<'_, T>, r: &Vector<T>) -> Result<()> {
        let (now, z) = (Places::of(system, system.iterations), system.precondition(r, Some(&mut self.q)).await?);
        let (weights, mut pass) = (system.weights.clone(), Pass::new());
        let (p, r, z, w) = (pass.write(&mut self.p)?, pass.read(r)?, pass.read(z)?, weighing(&mut pass, &weights)?);
        system.run(pass.assign(p, T::ONE, z).dot(w(r), w(r), now.rr).dot(r, z, now.rz))
    }

    async fn queue(
        &mut self,
        system: &mut System<'_, T>,
        iteration: usize,
        limit: T::Real,
        r: &mut Vector<T>,
        e: &mut Vector<T>,
    ) -> Result<()> {
        let (before, now) = (Places::of(system, iteration - 1), Places::of(system, iteration));
        let (alpha, mut beta) = (Coefficient::ratio(before.rz, now.pq), Coefficient::ratio(now.rz, before.rz));
        let (diagonal, weights) = (system.diagonal().cloned(), system.weights.clone());
        let update = || {
            let mut pass = Pass::new();
            pass.only_if_above(before.rr, limit).only_if_above(now.pq, <T::Real>::ZERO);
            pass
        };

        // Passes go to and fro, so that each starts on what the last one left in the cache.
        system.share(&self.p, &mut self.q).await?;
        let mut pass = Pass::new();
        let (p, q) = (pass.read(&self.p)?, pass.read(&self.q)?);
        system.run(pass.dot(p, q, now.pq).backwards())?;

        let mut pass = update();
        let (residual, q, w) = (pass.write(r)?, pass.read(&self.q)?, weighing(&mut pass, &weights)?);
        pass.axpy(-alpha, q, residual).dot(w(residual), w(residual), now.rr);
        if let Some(diagonal) = &diagonal {
            let z = pass.read(diagonal)?.times(residual);
            pass.dot(residual, z, now.rz);
        }
        system.run(&mut pass)?;

        let mut z = &*r;
        if system.preconditioning() > Preconditioning::Diagonal {
            let (spare, q) = match &mut self.z {
                Some(z) => (z, Some(&self.q)),
                None => (&mut self.q, None),
            };
            z = system.precondition(r, Some(spare)).await?;
            let mut pass = Pass::new();
            let (r, z) = (pass.read(r)?, pass.read(z)?);
            if let Some(q) = q {
                let q = pass.read(q)?;
                pass.dot(q, z, QZ);
                beta = -Coefficient::ratio(QZ, now.pq);
            }
            system.run(pass.dot(r, z, now.rz))?;
        }

        let mut pass = update();
        let (e, p, z) = (pass.write(e)?, pass.write(&mut self.p)?, pass.read(z)?);
        let z = weighing(&mut pass, &diagonal)?(z);
        system.run(pass.axpy(alpha, p, e).combine(p, T::ONE, z, beta, p).backwards())
    }

    async fn run(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        let limit: T::Real = (goal * goal).convert();
        // A preconditioner that does real work is too dear to run for nothing.
        let is_cheap = system.preconditioning() <= Preconditioning::Diagonal;
        let runs_ahead = is_cheap && !r.exec().is_host() && system.collective.is_alone();
        let ahead = if runs_ahead { (ROWS_AHEAD / r.len().max(1)).clamp(1, AHEAD) } else { 1 };
        let (mut first_signs, mut steps) = (None, Steps::default());
        self.start(system, r).await?;
        loop {
            let done = system.iterations;
            let to_check = system.check_every.map_or(usize::MAX, |every| every - done % every);
            // Short solves should not pay for many idle iterations either.
            let batch = done + 1..=done + ahead.min(4 + done / 4).min(to_check).min(system.max_iterations - done);
            for iteration in batch.clone() {
                self.queue(system, iteration, limit, r, e).await?;
            }
            system.fetch()?;
            for iteration in batch {
                let now = Places::of(system, iteration);
                let [pq, rr, rz] = [now.pq, now.rr, now.rz].map(|place| system.seen[place]);
                if !real(pq).is_finite() || real(pq) == 0.0 {
                    return Ok(if real(pq) == 0.0 { End::Breakdown } else { End::NotFinite });
                }
                let before = Places::of(system, iteration - 1);
                let sums = [before.rr, before.rz, now.pq].map(|place| real(system.seen[place]).abs());
                system.watch.noise = epsilon::<T>() * steps.next(sums);
                let signs = [pq, rz].map(|product| real(product) < 0.0);
                if real(rr) > limit.into() && *first_signs.get_or_insert(signs) != signs {
                    system.watch.is_descending = false;
                    // Far into the null space of a singular matrix, the sign is just noise.
                    system.is_indefinite |= system.watch.noise < 1e-3 * system.watch.least;
                }
                match system.count(real(rr).sqrt())? {
                    Some(end) => return Ok(end),
                    None if real(rr) <= limit.into() => return Ok(End::Goal),
                    // In both cases the iterations queued after this one leave `e` as it is.
                    None if !is_finite(rz) => return Ok(End::NotFinite),
                    None if rz == T::ZERO => return Ok(End::Breakdown),
                    None => {}
                }
            }
        }
    }

    pub async fn iterate(
        &mut self,
        system: &mut System<'_, T>,
        r: &mut Vector<T>,
        goal: f64,
        e: &mut Vector<T>,
    ) -> Result<End> {
        system.watch.is_descending = true;
        let end = self.run(system, r, goal, e).await?;
        // On a definite matrix the last iterate has the least error in energy, whatever its residual.
        let is_sound =
            system.watch.is_descending && !system.watch.has_strayed() && system.iterations <= system.unknowns;
        system.watch.keeps_last = end == End::Monitor || (end == End::MaxIterations && is_sound);
        Ok(end)
    }
}
