//! Index arrays that follow from a length or from offsets, and checks of lists that callers give.

use super::{DenseView, Pattern, Vector, expr};
use crate::error::{ensure, error};
use crate::executor::Array;
use crate::index::ensure_fits;
use crate::{Element, Exec, Index, Result};

impl<I: Index> Vector<I> {
    /// The ids `0..len` on `exec`.
    pub fn sequence(exec: &Exec, len: usize) -> Result<Self> {
        Self::counting(exec, ensure_fits::<I>(len as u64, "ids")?)
    }

    fn counting(exec: &Exec, len: usize) -> Result<Self> {
        expr::map(expr::range(exec, len), |at| at.convert())
    }

    /// The row of each of the `nnz` entries that these offsets, which start at 0, describe.
    pub(super) fn expand_rows(&self, nnz: usize) -> Result<Self> {
        Ok(Self::from_buffer(self.exec(), self.exec().steps().row_ids(self.array(), nnz)?))
    }

    /// Each id less the one at its position in `other`, or 0 where that would be negative.
    pub fn saturating_sub(&self, other: &Self) -> Result<Self> {
        expr::map((self, other), |(a, b)| a.gt(b).select(a - b, I::default()))
    }

    /// Whether each id is greater than the one at its position in `other`.
    pub fn exceeds(&self, other: &Self) -> Result<Vector<bool>> {
        expr::map((self, other), |(a, b)| a.gt(b))
    }
}

impl Vector<bool> {
    /// The positions of the flags that are true, in ascending order.
    pub fn true_positions<I: Index>(&self) -> Result<Vector<I>> {
        ensure_fits::<I>(self.len() as u64, "flags")?;
        Ok(Vector::from_buffer(self.exec(), expr::flagged::<I::Word>(self.exec(), self.array())?))
    }
}

impl<I: Index> Pattern<I> {
    /// The diagonal of a square matrix of `size` rows on `exec`.
    pub fn identity(exec: &Exec, size: usize) -> Result<Self> {
        Self::one_in_each_row(size, &Vector::sequence(exec, size)?)
    }

    /// The pattern whose row `r` has just the column `ids[r]`, which is known to be below `cols`.
    pub(crate) fn one_in_each_row(cols: usize, ids: &Vector<I>) -> Result<Self> {
        Self::ensure_shape_fits(ids.len(), cols)?;
        let offsets = Vector::<I>::counting(ids.exec(), ids.len() + 1)?;
        Ok(Self::trusted(ids.exec(), cols, offsets.buffer().clone(), ids.buffer().clone()))
    }

    /// The row of each entry.
    pub fn row_ids(&self) -> Result<Vector<I>> {
        self.offsets().expand_rows(self.nnz())
    }
}

impl<'a, T: Element> DenseView<'a, T> {
    /// The elements of a list, called `what` in messages, that has no gaps and is in `exec`'s reach.
    pub(crate) fn as_list(&self, exec: &Exec, what: &str) -> Result<Array<'a>> {
        ensure!(self.cols() == 1, Shape, "{what} must be a vector, not {}x{}", self.rows(), self.cols());
        let array = self.strided.as_array().ok_or_else(|| error!(Invalid, "{what} must have no gaps"))?;
        exec.ensure_reaches(array, what).map(|()| array)
    }

    /// [`Self::as_list`], for a list with an element for each of `len` `things`.
    pub(crate) fn as_list_of(&self, exec: &Exec, what: &str, (len, things): (usize, &str)) -> Result<Array<'a>> {
        let array = self.as_list(exec, what)?;
        ensure!(array.len() == len, Shape, "{what} has {} elements for {len} {things}", array.len());
        Ok(array)
    }
}

impl<'a, I: Index> DenseView<'a, I> {
    /// [`Self::as_list`], for ids of a `thing` that must be below `bound`.
    pub(crate) fn as_ids_below(&self, exec: &Exec, bound: usize, thing: &str) -> Result<Array<'a>> {
        let ids = self.as_list(exec, &format!("the {thing} list"))?;
        super::vector::ensure_ids_below::<I>(exec, ids, bound, thing).map(|()| ids)
    }
}
