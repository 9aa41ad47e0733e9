//! The operators that Lanczos runs on. Each has the pencil's eigenvectors, and sets the wanted ones apart.

use super::pencil::{Pencil, pseudo_inverse};
use super::space::{apply, blend, number};
use crate::solve::system::epsilon;
use crate::{Dense, Float, Result, expr};

/// With this many products in a step, orthogonalizing takes little of the time.
const MAX_DEGREE: usize = 47;

/// The Chebyshev polynomial that stays within ±1 from `cut` to `top`, and grows below. Its degree is odd, so that a
/// value above `top` is not taken for a wanted one.
#[derive(Clone, Copy)]
pub(super) struct Filter {
    pub degree: usize,
    cut: f64,
    top: f64,
    bottom: f64,
}

impl Filter {
    /// From upper bounds on the least value, the last wanted one and a later one. It grows a hundredfold at most, since
    /// beyond that Lanczos makes better use of the products.
    pub fn new([bottom, last, later]: [f64; 3], top: f64) -> Option<Self> {
        let margin = (0.1 * (last - bottom)).max((top - bottom) / (2 * MAX_DEGREE * MAX_DEGREE) as f64);
        let cut = later.max(last + margin);
        let filters = (5..=MAX_DEGREE).step_by(2).map(|degree| Self { degree, cut, top, bottom });
        filters.take_while(|filter| cut < top && filter.at(bottom) <= 100.0).last()
    }

    /// One that lets twice as much of the spectrum pass.
    pub fn wider(&self) -> Option<Self> {
        Self::new([self.bottom, self.cut, 2.0 * self.cut - self.bottom], self.top)
    }

    fn at(&self, value: f64) -> f64 {
        let x = (self.top + self.cut - 2.0 * value) / (self.top - self.cut);
        (1..self.degree).fold((1.0, x), |(before, now), _| (now, 2.0 * x * now - before)).1
    }

    /// Where below `cut` it has this height.
    fn inverse(&self, height: f64) -> f64 {
        let bounds = (0..64).fold((2.0 * self.bottom - self.top, self.cut), |(low, high), _| {
            let middle = (low + high) / 2.0;
            if self.at(middle) <= height { (low, middle) } else { (middle, high) }
        });
        bounds.1
    }

    fn apply<T: Float>(&self, pencil: &Pencil<'_, T>, x: Dense<T>) -> Result<Dense<T>> {
        let (width, constraints) = (self.top - self.cut, pencil.constraints.view());
        let (slope, offset) = (-2.0 * pencil.a.factor / width, (self.top + self.cut) / width);
        let (mut now, mut image) =
            (apply(pencil.a.operator, x.view())?, Dense::unwritten(x.exec(), x.rows(), x.cols())?);
        blend(offset, &x, slope, &mut now)?;
        let (mut before, slope, offset) = (x, number::<T>(2.0 * slope), number::<T>(2.0 * offset));
        for _ in 1..self.degree {
            pencil.space.project(constraints, &mut now)?;
            pencil.a.operator.apply_dense(now.view(), image.view_mut()?)?;
            expr::update(&mut before, (&now, &image), |before, (now, image)| image * slope + now * offset - before)?;
            std::mem::swap(&mut before, &mut now);
        }
        Ok(now)
    }
}

pub(super) type Solve<'a, T> = &'a dyn Fn(&Dense<T>) -> Result<Dense<T>>;

/// `(A - shift B)^-1`, on the vectors that the constraints allow.
pub(super) struct Inverse<'a, T> {
    solve: Solve<'a, T>,
    shift: f64,
    /// A residual this small is rounding.
    floor: f64,
    /// For the constraints `Y`, `Z (Y^H B Z)^-1` with `Z` the solution for `B Y`.
    reactions: Dense<T>,
}

impl<'a, T: Float> Inverse<'a, T> {
    pub fn new(pencil: &Pencil<'_, T>, solve: Solve<'a, T>, shift: f64, floor: f64) -> Result<Self> {
        let (space, mut reactions) = (&pencil.space, pencil.constraints.clone());
        if reactions.cols() > 0 {
            let weighted = space.weighted(&reactions)?;
            let z = solve(&weighted)?;
            reactions = space.combine(z.view(), &pseudo_inverse(&space.inner(weighted.view(), z.view())?))?;
        }
        Ok(Self { solve, shift, floor, reactions })
    }

    pub fn solve(&self, pencil: &Pencil<'_, T>, b: &Dense<T>) -> Result<Dense<T>> {
        let (space, mut x) = (&pencil.space, (self.solve)(b)?);
        if self.reactions.cols() > 0 {
            let along = space.inner(pencil.constraints.view(), space.weighted(&x)?.view())?;
            space.subtract(self.reactions.view(), &along, &mut x)?;
        }
        Ok(x)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Transform<'a, T> {
    Plain,
    Filter(Filter),
    Inverse(&'a Inverse<'a, T>),
}

impl<T: Float> Transform<'_, T> {
    pub fn apply(&self, pencil: &Pencil<'_, T>, x: Dense<T>) -> Result<Dense<T>> {
        match self {
            Self::Plain => pencil.a.apply(x.view()),
            Self::Filter(filter) => filter.apply(pencil, x),
            Self::Inverse(inverse) => inverse.solve(pencil, &pencil.space.weighted(&x)?),
        }
    }

    pub fn degree(&self) -> usize {
        if let Self::Filter(filter) = self { filter.degree } else { 1 }
    }

    /// The more an eigenvalue `theta` of this operator is wanted, the less this is.
    pub fn rank(&self, theta: f64) -> f64 {
        match self {
            Self::Plain => theta,
            Self::Filter(_) => -theta,
            Self::Inverse(_) => -theta.abs(),
        }
    }

    /// The pencil's eigenvalue.
    pub fn value(&self, theta: f64) -> f64 {
        match self {
            Self::Plain => theta,
            Self::Filter(filter) => filter.inverse(theta),
            Self::Inverse(inverse) => inverse.shift + (1.0 / theta).clamp(-1e150, 1e150),
        }
    }

    /// The residual here that keeps the pencil's below `residual`.
    pub fn allowed(&self, theta: f64, residual: f64) -> f64 {
        match self {
            Self::Plain => residual,
            Self::Filter(filter) => residual * (theta - 1.0).max(0.0) / (filter.top - filter.bottom),
            Self::Inverse(_) => (0.2 * residual * theta * theta).min(0.01 * theta.abs()),
        }
    }

    /// The least residual of the pencil that is worth asking for.
    pub fn floor(&self, pencil: &Pencil<'_, T>) -> f64 {
        if let Self::Inverse(inverse) = self { inverse.floor } else { 4.0 * epsilon::<T>() * pencil.a.norm }
    }
}
