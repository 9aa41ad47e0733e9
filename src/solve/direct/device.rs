//! Factors as two sparse triangles on a device. Each step is that of [`Factors::solve`], and so are the bits.

use crate::executor::zeroed;
use crate::factor::Factors;
use crate::index::ensure_fits;
use crate::order::{self, lists::inverse};
use crate::solve::{LinearOperator, Triangle, Triangular};
use crate::{Csr, Dense, DenseView, Exec, Float, Index, Result, Value, Vector, expr};

/// What solves with a matrix, or with its transpose.
pub(super) struct OnDevice<T: Float, I: Index> {
    sources: Vector<I>,
    triangles: [Triangular<T, I>; 2],
    places: Vector<I>,
    /// Those before the triangles, and those after. Cholesky has none.
    scales: Option<[Vector<T>; 2]>,
    is_transposed: bool,
}

impl<T: Float, I: Index> OnDevice<T, I> {
    pub fn new(exec: &Exec, factors: &Factors<T>, is_transposed: bool) -> Result<Self> {
        let (len, entries) = (factors.rows.len(), ensure_fits::<I>(factors.entries(), "entries of the factors")?);
        let (mut ends, mut columns, mut values) = (vec![0; len + 2], zeroed::<I>(entries)?, zeroed::<T>(entries)?);
        factors.for_each(|row, _, _| ends[row + 2] += 1);
        (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
        factors.for_each(|row, col, value| {
            (columns[ends[row + 1]], values[ends[row + 1]]) = (I::from_usize(col), value);
            ends[row + 1] += 1;
        });
        let offsets = Vector::from_iter(ends[..=len].iter().copied().map(I::from_usize));
        let both = Csr::new(len, len, offsets, columns, values)?.to(exec)?;
        let (first, second) = match (factors.is_lu(), is_transposed) {
            (false, _) => (both.view(), both.t()),
            (true, false) => (both.view(), both.view()),
            (true, true) => (both.t(), both.t()),
        };
        let (lower, upper) = match (factors.is_lu(), factors.has_unit_upper() != is_transposed) {
            (false, _) => (Triangle::Lower, Triangle::Upper),
            (true, false) => (Triangle::UnitLower, Triangle::Upper),
            (true, true) => (Triangle::Lower, Triangle::UnitUpper),
        };
        let (before, after) = (usize::from(is_transposed), usize::from(!is_transposed));
        let upload = |scales: &Vec<T::Real>| Vector::from_iter(scales.iter().map(|scale| scale.convert())).to(exec);
        let scales =
            factors.scales().map(|scales| -> Result<_> { Ok([upload(&scales[before])?, upload(&scales[after])?]) });
        let orders = [&factors.rows, &factors.cols];
        Ok(Self {
            sources: order::ids(exec, orders[before])?,
            triangles: [Triangular::new(first, lower)?, Triangular::new(second, upper)?],
            places: order::ids(exec, &inverse(orders[after], len))?,
            scales: scales.transpose()?,
            is_transposed,
        })
    }

    pub fn solve(&self, b: DenseView<'_, T>) -> Result<Dense<T>> {
        let (mut x, mut between) = (b.gather_rows(&self.sources)?, Dense::unwritten(b.exec(), b.rows(), b.cols())?);
        let adjust = |x: &mut Dense<T>, side: Option<usize>, conjugates: bool| match (&self.scales, side) {
            (Some(scales), Some(side)) => expr::update(x, expr::by_row(&scales[side]), |x, scale| x * scale),
            (None, _) if conjugates && T::TYPE.is_complex() => expr::update(x, (), |x, ()| x.conj()),
            _ => Ok(()),
        };
        adjust(&mut x, Some(0), self.is_transposed)?;
        self.triangles[0].apply_to(&x, &mut between)?;
        adjust(&mut between, None, true)?;
        self.triangles[1].apply_to(&between, &mut x)?;
        adjust(&mut x, Some(1), !self.is_transposed)?;
        x.view().gather_rows(&self.places)
    }
}
