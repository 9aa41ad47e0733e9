//! A level's matrix, and what is read off its rows.

use super::spread::{Halo, Part, Spread};
use crate::error::ensure;
use crate::expr::{self, Expr, by_column, table};
use crate::solve::system::{epsilon, real};
use crate::{Float, Index, Lookup, Result, Value, Vector};

pub(super) fn number<T: Float>(value: f64) -> Expr<T> {
    value.convert::<T>().into()
}

/// `a / b`, or zero where `b` is.
pub(super) fn over<R: Float + PartialOrd>(a: Expr<R>, b: Expr<R>) -> Expr<R> {
    b.gt(R::ZERO).select(a / b, R::ZERO)
}

pub(super) fn square<T: Float>(a: Expr<T>) -> Expr<T::Real> {
    (a.conj() * a).re()
}

/// Numbers in (0, 1] that look random, and follow from the global row alone.
pub(super) fn random<R: Float>(row: Expr<usize>, first: usize, seed: usize) -> Expr<R> {
    let digits = row.convert::<u64>().wrapping_add(first as u64 + ((seed as u64) << 48)).hash() >> 41u64;
    (digits.convert::<u32>().convert::<R>() + R::ONE) * number(1.0 / f64::from(1 << 23))
}

/// The greatest of all processes' values, which must not be negative. NaN is the greatest.
pub(super) fn greatest<I: Index>(spread: &impl Spread<I>, own: Option<(impl Into<f64>, usize)>) -> Result<f64> {
    spread.max(own.map_or(0.0, |(value, _)| value.into()).abs().to_bits()).map(f64::from_bits)
}

/// Below this share of its mass, a diagonal entry or a pivot is what rounding left of zero.
pub(super) fn noise<T: Float>() -> f64 {
    256.0 * epsilon::<T>()
}

pub(super) struct Rows<T: Float, I: Index, S: Spread<I>> {
    pub spread: S,
    pub a: Part<T, I, S>,
    /// What the diagonal would be if no terms had cancelled on the way down from the finest level.
    pub mass: Vector<T::Real>,
    /// The magnitude of the diagonal. Where that vanishes, the mass or 1.
    pub size: Vector<T::Real>,
    /// The factor of magnitude 1 that makes the diagonal positive. Zero where that vanishes.
    pub sign: Vector<T>,
    /// The reciprocal root of `size`, which scales the matrix to a unit diagonal.
    pub weight: Vector<T::Real>,
}

impl<T: Float, I: Index, S: Spread<I>> Rows<T, I, S> {
    pub fn new(spread: S, a: Part<T, I, S>, mass: Option<Vector<T::Real>>) -> Result<Self> {
        let rows = expr::range(a.local.exec(), a.local.rows());
        let (rows, columns) =
            expr::map(rows, |row| (row.convert::<I>(), row.wrapping_add(a.halo.before()).convert::<I>()))?;
        let places: Vector<I> = Lookup::searching(a.local.pattern()).answer(rows.array(), columns.array())?;
        let diagonal = expr::map((&places, table(a.local.values())), |(at, values)| values.get_or(at, T::ZERO))?;
        let mass = mass.map_or_else(|| expr::map(&diagonal, |diagonal| diagonal.norm()), Ok)?;
        let (size, sign, weight) = expr::map((&diagonal, &mass), |(diagonal, mass)| {
            let (size, one) = (diagonal.norm(), number::<T::Real>(1.0));
            // NaN counts too, so that it spoils no other row.
            let vanishes = !size.gt(mass * number(noise::<T>()));
            let sign = vanishes.select(T::ZERO, Expr::from_parts(diagonal.re() / size, -diagonal.im() / size));
            let size = vanishes.select(mass.gt(number(0.0)).select(mass, one), size);
            (size, sign, one / size.sqrt())
        })?;
        Ok(Self { spread, a, mass, size, sign, weight })
    }

    /// Numbers about zero that look random, each within half its bound.
    pub fn random(&self, bounds: &Vector<T::Real>, seed: usize) -> Result<Vector<T>> {
        expr::map((bounds, expr::index()), |(bound, row)| {
            ((random::<T::Real>(row, self.spread.range().start, seed) - number(0.5)) * bound).convert()
        })
    }

    /// Whether `y·Ax = Ay·x` for random vectors, up to rounding.
    pub fn is_hermitian(&self) -> Result<bool> {
        let (x, y) = (self.random(&self.weight, 1)?, self.random(&self.weight, 2)?);
        let gap = self.spread.dot(&y, &self.a.times(&x)?)? - self.spread.dot(&self.a.times(&y)?, &x)?;
        Ok(real(gap * gap.conjugate()) <= 1e-2 * epsilon::<T>() * self.spread.total() as f64)
    }

    /// The l1 norm of each row of the scaled matrix `a`, scaled back. No eigenvalue of `a` over these is above 1.
    pub fn norms(&self, a: &Part<T, I, S>) -> Result<Vector<T::Real>> {
        let weights = a.halo.elements(&self.weight)?;
        let mut norms = expr::row_sums((&a.local, by_column(&weights)), |(a, weight)| a.norm() * weight)?;
        expr::update(&mut norms, (&self.weight, &self.size), |sum, (weight, size)| (sum / weight).max(size))?;
        let row = expr::position(&norms, |norm| !(norm + number(1.0) / norm).is_finite())?;
        let row = row.map(|row| row + self.spread.range().start);
        ensure!(
            row.is_none(),
            Invalid,
            "row {} has values that are not finite, or too near the limits of {}",
            row.unwrap_or(0),
            T::TYPE
        );
        Ok(norms)
    }

    /// Whether single precision can tell each row from a singular one, and hold them all in its range.
    pub fn fits_single(&self) -> Result<bool> {
        let loss = greatest(&self.spread, expr::max((&self.mass, &self.size), |(mass, size)| mass / size)?)?;
        let most = greatest(&self.spread, expr::max(&self.size, |size| size)?)?;
        let weight = greatest(&self.spread, expr::max(&self.weight, |weight| weight)?)?;
        Ok(loss < MAX_SINGLE_LOSS && most * weight * weight < 1e20)
    }

    /// The mass of the rows of the next level.
    pub fn coarse_mass(&self, r: &Part<T, I, S>) -> Result<Vector<T::Real>> {
        expr::row_sums((&r.local, by_column(&r.halo.elements(&self.mass)?)), |(r, mass)| square(r) * mass)
    }
}

/// The most that cancellation may shrink a diagonal entry or a pivot, if the cycle is to run in single precision.
pub(super) const MAX_SINGLE_LOSS: f64 = 1e6;
