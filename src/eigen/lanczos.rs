//! Block Lanczos with thick restarts, in rounds. A round ends by locking the pairs that it is sure of.
//!
//! A block of `b` vectors finds no more than `b` copies of a value. So a round that finds that many is followed by one
//! from new random vectors. So is one whose first pairs are so dominant that their rounding drowns the others.

use super::forecast::Forecast;
use super::hermitian::{Spectrum, by_reflections};
use super::pencil::{Pencil, Watch};
use super::small::Small;
use super::space::{Extension, blend, columns, place};
use super::transform::{Filter, Transform};
use crate::random::Stream;
use crate::solve::system::epsilon;
use crate::{Dense, Float, Result};

/// The widest block. Its basis still fits any space that is not [small](Pencil::is_small).
const MAX_BLOCK: usize = 24;

pub(super) struct Lanczos<'a, T: Float> {
    pencil: &'a Pencil<'a, T>,
    transform: Transform<'a, T>,
    /// Whether the operator is `A^H A`, whose small values are accurate once the large ones are locked.
    is_squared: bool,
    block: usize,
    /// The constraints, and then the locked vectors.
    fixed: Dense<T>,
    /// Bounds on the spectrum: the lower one is only the least value seen.
    ends: (f64, f64),
    /// With single vectors, so far.
    products: f64,
    /// Whether the filter rests on a forecast, and so may damp wanted values.
    is_venture: bool,
}

/// What follows a look at the Ritz pairs.
enum Next<'a, T> {
    Step,
    /// Locks this many, and goes on with a block of this width.
    Lock(usize, usize),
    Switch(Transform<'a, T>),
    GiveUp,
}

/// Ritz pairs of the transformed operator, the most wanted first, with the pencil's values.
struct Look {
    spectrum: Spectrum,
    /// The residuals, in terms of the next block.
    residuals: Small,
    values: Vec<f64>,
}

impl<'a, T: Float> Lanczos<'a, T> {
    pub fn new(pencil: &'a Pencil<'a, T>, transform: Transform<'a, T>) -> Self {
        let block = if pencil.count < 32 { 4 } else { 8 };
        let (fixed, ends) = (pencil.constraints.clone(), (f64::INFINITY, f64::NEG_INFINITY));
        Self { pencil, transform, is_squared: false, block, fixed, ends, products: 0.0, is_venture: false }
    }

    /// For `A^H A`, whose products cost little beside orthogonalizing.
    pub fn squared(pencil: &'a Pencil<'a, T>) -> Self {
        Self { is_squared: true, block: 4, ..Self::new(pencil, Transform::Plain) }
    }

    /// Starts with the filter that suits the forecast, if any does.
    pub fn filtered(mut self, forecast: &Forecast) -> Self {
        let last = self.pencil.count + self.pencil.constraints.cols();
        let values = [0, last, last * 4 / 3 + self.block + 4].map(|rank| forecast.value(rank));
        if let Some(filter) = Filter::new(values, forecast.top) {
            (self.transform, self.ends, self.is_venture) = (Transform::Filter(filter), (values[0], forecast.top), true);
        }
        self
    }

    /// Returns orthonormal vectors, and whether the method came to rest. At each restart `gives_up` hears how many
    /// products the whole should take.
    pub fn run(
        mut self,
        watch: &Watch<'_>,
        guess: Option<&Dense<T>>,
        gives_up: &mut dyn FnMut(f64) -> Result<bool>,
    ) -> Result<(Dense<T>, bool)> {
        let (space, first) = (&self.pencil.space, self.pencil.constraints.cols());
        let mut start = space.random(self.block)?;
        if let Some(guess) = guess {
            // What the guess lacks must still be found.
            let noise = space.extend(self.fixed.view(), 0, start)?.q;
            start = space.combine(guess.view(), &mixture(guess.cols(), self.block))?;
            blend(0.01, &noise, 1.0, &mut start)?;
        }
        let mut is_settled = true;
        while self.wanted() > 0 {
            (start, is_settled) = self.round(watch, start, gives_up)?;
        }
        Ok((columns(&self.fixed, first..self.fixed.cols())?.to_dense()?, is_settled))
    }

    fn wanted(&self) -> usize {
        self.pencil.count + self.pencil.constraints.cols() - self.fixed.cols()
    }

    /// Returns the start of the next round, and false if it gave up.
    fn round(
        &mut self,
        watch: &Watch<'_>,
        start: Dense<T>,
        gives_up: &mut dyn FnMut(f64) -> Result<bool>,
    ) -> Result<(Dense<T>, bool)> {
        let (pencil, space, block, wanted, first) =
            (self.pencil, &self.pencil.space, self.block, self.wanted(), self.fixed.cols());
        // Without a transform, restarts cost the most.
        let spare = match self.transform {
            Transform::Plain if self.is_squared => 40,
            Transform::Plain => 56,
            _ => 32,
        };
        let most = (wanted + wanted.max(5 * block).max(spare) + block).min(space.total - first - block);
        let mut q = space.extend(self.fixed.view(), 0, start)?.q;
        if let Transform::Inverse(_) = self.transform {
            // Directions in which the shifted matrix is almost singular must not mix with the others.
            q = space.extend(self.fixed.view(), 0, self.transform.apply(pencil, q)?)?.q;
        }
        let (mut basis, mut h) = (space.zeros(first + most)?, Small::zeros(most, most));
        place(&mut basis, 0, self.fixed.view())?;
        let (mut len, mut near, mut worst) = (0, 0, 1.0);
        loop {
            place(&mut basis, first + len, q.view())?;
            let image = self.transform.apply(pencil, q)?;
            let Extension { q: next, along, across } =
                space.extend(columns(&basis, 0..first + len + block)?, near, image)?;
            h.add_block((0, len), &along.block(first..first + len + block, 0..block));
            (q, near, len) = (next, first + len, len + block);
            self.products += (block * self.transform.degree()) as f64;
            let is_full = len + block > most;
            // Solving the small problem can take longer than a step.
            let is_due = is_full || len <= 48 || worst < 1e3 * pencil.tolerance || watch.is_over();
            if len < wanted || !is_due {
                watch.count(space, worst)?;
                continue;
            }
            let spectrum = by_reflections(&h.block(0..len, 0..len)).sorted_by(&|theta| self.transform.rank(theta));
            let residuals = across.mul(&spectrum.vectors.block(len - block..len, 0..len));
            let values = spectrum.values.iter().take(wanted + block).map(|&theta| self.transform.value(theta));
            let look = Look { values: values.collect(), spectrum, residuals };
            let next;
            (next, worst) = self.assess(&look);
            watch.count(space, worst)?;
            let next = match next {
                Next::Lock(count, _) if count == wanted => next,
                _ if watch.is_over() => Next::GiveUp,
                Next::Step if is_full => self.plan(&look, worst, gives_up)?,
                _ => next,
            };

            let (v, spectrum) = (columns(&basis, first..first + len)?, &look.spectrum);
            let (count, is_settled) = match next {
                Next::Step if is_full => {
                    let kept = len.min(most - ((most - wanted) * 2 / 3 / block).max(1) * block);
                    let x = space.combine(v, &spectrum.first_vectors(kept))?;
                    place(&mut basis, first, x.view())?;
                    (h, len, near) = (Small::zeros(most, most), kept, 0);
                    h.add_block((0, 0), &Small::diagonal(&spectrum.values[..kept]));
                    continue;
                }
                Next::Step => continue,
                Next::Switch(transform) => {
                    let count = wanted.max(block);
                    self.transform = transform;
                    return Ok((space.combine(v, &spectrum.first_vectors(count).mul(&mixture(count, block)))?, true));
                }
                Next::Lock(count, block) => {
                    self.block = block;
                    (count, true)
                }
                Next::GiveUp => (wanted, false),
            };
            let mut x = space.combine(v, &spectrum.first_vectors(count))?;
            drop(basis);
            if matches!(self.transform, Transform::Inverse(_)) && is_settled {
                // One more application of the inverse, for free. It damps what `A` would magnify.
                let factors = Vec::from_iter(spectrum.values[..count].iter().map(|theta| -1.0 / theta));
                let steps = look.residuals.block(0..block, 0..count).mul(&Small::diagonal(&factors));
                space.subtract(q.view(), &steps, &mut x)?;
            }
            let (x, mut fixed) = (space.extend(self.fixed.view(), 0, x)?.q, space.zeros(first + count)?);
            place(&mut fixed, 0, self.fixed.view()).and_then(|()| place(&mut fixed, first, x.view()))?;
            (self.fixed, self.ends.0) = (fixed, self.ends.0.min(look.values[0]));
            return Ok((space.random(if count < wanted { self.block } else { 0 })?, is_settled));
        }
    }

    /// Whether to lock pairs, and an estimate of the greatest relative residual.
    fn assess(&self, Look { spectrum, residuals, values }: &Look) -> (Next<'a, T>, f64) {
        let (pencil, wanted, thetas, epsilon) = (self.pencil, self.wanted(), &spectrum.values, epsilon::<T>());
        let floor = |at: usize| {
            let floor = self.transform.floor(pencil);
            if self.is_squared {
                floor * ((values[at].abs() / pencil.a.norm).sqrt().max(4.0 * epsilon)).min(1.0)
            } else {
                floor
            }
        };
        let limit = |at: usize, scale: f64| (0.5 * pencil.tolerance * values[at].abs().max(scale)).max(floor(at));
        let allowed = |at: usize, scale: f64| self.transform.allowed(thetas[at], limit(at, scale));
        let greatest = thetas.iter().fold(0.0, |most: f64, theta| most.max(theta.abs()));
        let noise = 2.0 * epsilon * greatest;
        let excess = |at: usize, scale: f64| residuals.column_norm(at) / allowed(at, scale).max(noise).max(1e-300);
        let is_drowned = |at: usize| allowed(at, 0.0) < 8.0 * noise && thetas[at].abs() < 0.01 * thetas[0].abs();
        let has_depth = self.is_squared || !matches!(self.transform, Transform::Plain);
        let clear = (1..wanted).find(|&at| has_depth && is_drowned(at)).unwrap_or(wanted);
        // Where the first full set of copies ends, among the first `count`.
        let copies = |count: usize| {
            let is_copy = |a: usize, b: usize| (values[a] - values[b]).abs() <= 200.0 * limit(b, 0.0);
            (0..count).find(|&at| (0..=at).filter(|&other| is_copy(other, at)).count() >= self.block).map(|at| at + 1)
        };

        let last = values[wanted - 1].abs();
        let worst = (0..wanted).map(|at| excess(at, last)).fold(0.0, f64::max);
        let sure = (0..clear).take_while(|&at| excess(at, 0.0) <= 1.0).count();
        let next = match copies(sure) {
            Some(end) => {
                let more = (end..sure).take_while(|&at| (values[at] - values[end - 1]).abs() <= limit(at, 0.0));
                let count = end + more.count();
                Next::Lock(count, (2 * self.block).min(MAX_BLOCK).min((wanted - count).next_multiple_of(4)).max(4))
            }
            None if sure == clear => Next::Lock(sure, self.block),
            None if clear == wanted && worst <= 1.0 && copies(wanted - 1).is_none() => Next::Lock(wanted, self.block),
            None => Next::Step,
        };
        (next, (worst * pencil.tolerance.max(epsilon)).min(1.0))
    }

    /// At a restart: whether a steeper filter would pay, or another method.
    fn plan(&mut self, look: &Look, worst: f64, gives_up: &mut dyn FnMut(f64) -> Result<bool>) -> Result<Next<'a, T>> {
        let (thetas, values, wanted) = (&look.spectrum.values, &look.values, self.wanted());
        match self.transform {
            // From a far shift, all that is wanted looks alike.
            Transform::Inverse(_) => {
                let is_far =
                    thetas[values.len() - 1].abs() > 0.8 * thetas[0].abs() && worst > 10.0 * self.pencil.tolerance;
                return Ok(if is_far && gives_up(f64::INFINITY)? { Next::GiveUp } else { Next::Step });
            }
            Transform::Plain => {
                let (last, spread) = (thetas.len() - 1, thetas[thetas.len() - 1] - thetas[0]);
                self.ends.1 = self.ends.1.max(thetas[last] + look.residuals.column_norm(last) + 0.01 * spread);
            }
            Transform::Filter(filter) if self.is_venture && thetas[wanted - 1] <= 1.0 => {
                let wider = filter.wider();
                self.is_venture = wider.is_some();
                return Ok(Next::Switch(wider.map_or(Transform::Plain, Transform::Filter)));
            }
            Transform::Filter(_) => {}
        }
        self.ends.0 = self.ends.0.min(values[0]);
        // With so few digits to go, a new start would lose more than it gains.
        if worst * worst < self.pencil.tolerance && self.products < (200 * (wanted + self.block)) as f64 {
            return Ok(Next::Step);
        }
        let ((bottom, top), later) = (self.ends, values[values.len() - 1]);
        let gap = (later - values[0]) * self.block as f64 / values.len() as f64;
        let expected = 9.0 * self.block as f64 * ((top - bottom) / gap).sqrt();
        if gives_up(expected.min(30.0 * self.products).max(self.products))? {
            return Ok(Next::GiveUp);
        }
        let filter = Filter::new([bottom, values[wanted - 1], later], top);
        let steeper = filter.filter(|filter| filter.degree >= 3 * self.transform.degree());
        Ok(steeper.map_or(Next::Step, |filter| Next::Switch(Transform::Filter(filter))))
    }
}

/// Coefficients that fold `count` vectors into a block.
fn mixture(count: usize, block: usize) -> Small {
    let mut random = Stream::new(count as u64);
    Small::from_fn(count, block, |_, _| (2.0 * random.fraction() - 1.0).into())
}
