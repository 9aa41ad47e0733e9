//! Where the smallest values lie, from a few steps of plain Lanczos: the weight of a Ritz value is the share of the
//! eigenvalues that lie about it (Lin, Saad and Yang, 2016).

use super::hermitian::by_reflections;
use super::pencil::Pencil;
use super::small::Small;
use super::space::number;
use crate::solve::system::epsilon;
use crate::vector::Pass;
use crate::{Float, Result, Vector};

const MOST_STEPS: usize = 48;

pub(super) struct Forecast {
    /// The Ritz values, ascending, each with about how many eigenvalues lie below it.
    ranks: Vec<(f64, f64)>,
    /// Almost surely above the spectrum.
    pub top: f64,
}

impl Forecast {
    /// There is none if the distinct values are hardly more than the steps.
    pub fn new<T: Float>(pencil: &Pencil<'_, T>) -> Result<Option<Self>> {
        let (space, mut tridiagonal) = (&pencil.space, Small::zeros(MOST_STEPS + 1, MOST_STEPS + 1));
        let mut sum = Vector::zeros(&space.exec, 1)?;
        let mut finish = |pass: &mut Pass<'_, T>| -> Result<f64> {
            space.all.run(pass, &mut sum)?;
            Ok(sum.to_vec()?[0].parts().0.into())
        };
        let mut now = space.random(1)?;
        let mut lengths = [f64::INFINITY, space.norms(&now)?[0]];
        let mut before = now.clone();
        for step in 0..MOST_STEPS {
            // The vectors keep their lengths, which saves a pass.
            let (image, [last, length], mut pass) = (pencil.a.apply(now.view())?, lengths, Pass::new());
            let (x, y) = (pass.read(&now)?, pass.read(&image)?);
            let middle = finish(pass.dot(x, y, 0))? / (length * length);
            let mut pass = Pass::new();
            let (x, y, next) = (pass.read(&now)?, pass.read(&image)?, pass.write(&mut before)?);
            pass.combine(next, number::<T>(1.0 / length), y, number::<T>(-length / last), next);
            lengths = [length, finish(pass.axpy(number::<T>(-middle / length), x, next).dot(next, next, 0))?.sqrt()];
            if !lengths[1].is_finite() || lengths[1] <= epsilon::<T>().sqrt() * pencil.a.norm {
                break;
            }
            (before, now) = (now, before);
            (tridiagonal[(step, step)], tridiagonal[(step, step + 1)]) = (middle.into(), lengths[1].into());
            if step % 12 == 11 && step > 12 {
                let forecast = Self::of(&tridiagonal, step + 1, space.total);
                if forecast.ranks[0].1 < pencil.count as f64 / 2.0 || step + 1 == MOST_STEPS {
                    return Ok(Some(forecast));
                }
            }
        }
        Ok(None)
    }

    fn of(tridiagonal: &Small, steps: usize, total: usize) -> Self {
        let (ritz, mut below) = (by_reflections(&tridiagonal.block(0..steps, 0..steps)).sorted_by(&|value| value), 0.0);
        let rank = |at: usize| {
            let about = ritz.vectors[(0, at)].norm_sqr() * total as f64;
            below += about;
            (ritz.values[at], below - about / 2.0)
        };
        let (last, spread) = (steps - 1, ritz.values[steps - 1] - ritz.values[0]);
        let residual = tridiagonal[(last, steps)].re * ritz.vectors[(last, last)].re.abs();
        Self { ranks: (0..steps).map(rank).collect(), top: ritz.values[last] + residual + 0.01 * spread }
    }

    /// About the value that this many lie below.
    pub fn value(&self, rank: usize) -> f64 {
        let next = self.ranks.partition_point(|known| known.1 < rank as f64).clamp(1, self.ranks.len() - 1);
        let ((low, before), (high, after)) = (self.ranks[next - 1], self.ranks[next]);
        low + (high - low) * (rank as f64 - before) / (after - before).max(0.5)
    }

    pub fn starts_at_zero(&self) -> bool {
        (-1e-6 * self.top..0.01 * self.top).contains(&self.ranks[0].0)
    }

    /// The root of the spectrum's width over the distance between values, about the last of `count`. On a mesh that is
    /// near its diameter.
    pub fn depth(&self, count: usize) -> f64 {
        let spacing = (self.value(2 * count + 8) - self.value(count)) / (count + 8) as f64;
        ((self.top - self.value(0)) / spacing).sqrt()
    }
}
