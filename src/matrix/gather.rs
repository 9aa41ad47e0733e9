//! Moving values by a list of positions.

use super::{Dense, DenseView, Operand, Vector};
use crate::executor::{Array, ArrayMut, Trace, op};
use crate::{Element, Exec, Index, Result, Value};

impl<T: Element> Vector<T> {
    /// The elements at `ids`, in any order and with repeats. `ids` must be on the same device.
    ///
    /// ```
    /// use sparsile::Vector;
    ///
    /// let values = Vector::from(vec![0.5, 1.5, 2.5]);
    /// assert_eq!(values.select(&[2, 0, 2])?.to_vec()?, [2.5, 0.5, 2.5]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn select<I: Index>(&self, ids: &(impl Operand<Element = I> + ?Sized)) -> Result<Self> {
        let ids = &ids.to_vector()?;
        self.as_dense().ensure_has_rows(ids, "id")?;
        self.select_trusted(ids)
    }

    /// [`Self::select`], for ids that are known to be in range and on this device.
    pub(crate) fn select_trusted<I: Index>(&self, ids: &Vector<I>) -> Result<Self> {
        Ok(self.as_dense().gather_rows(ids)?.into_elements())
    }
}

impl<T: Element> Dense<T> {
    /// See [`DenseView::select_rows`].
    pub fn select_rows<I: Index>(&self, ids: &(impl Operand<Element = I> + ?Sized)) -> Result<Self> {
        self.view().select_rows(ids)
    }
}

impl<T: Element> DenseView<'_, T> {
    /// The rows `ids`, in any order and with repeats, stored row after row. `ids` must be on the
    /// same device.
    pub fn select_rows<I: Index>(&self, ids: &(impl Operand<Element = I> + ?Sized)) -> Result<Dense<T>> {
        let ids = &ids.to_vector()?;
        self.ensure_has_rows(ids, "row")?;
        self.gather_rows(ids)
    }

    fn ensure_has_rows<I: Index>(&self, ids: &Vector<I>, what: &str) -> Result<()> {
        self.exec().ensure_reaches(ids.array(), "the list of ids")?;
        ids.ensure_below(self.rows(), what)
    }

    pub(crate) fn gather_rows<I: Index>(&self, ids: &Vector<I>) -> Result<Dense<T>> {
        let mut rows = Dense::unwritten(self.exec(), ids.len(), self.cols())?.into_elements();
        if size_of::<T>() > 0 && !rows.is_empty() {
            let (source, host) = (self.strided, op::GatherRows::host::<T, I::Word>());
            self.exec().gather_rows(op::GatherRows { source, ids: ids.array(), target: rows.array_mut()?, host })?;
        }
        Dense::from_rows(ids.len(), self.cols(), rows)
    }
}

impl<I: Index> Vector<I> {
    /// `target[i] = source[self[i]]`, for positions that a kernel made for an array like `source`.
    pub(crate) fn gather<T: Value>(&self, source: Array<'_>, conjugate: bool, target: ArrayMut<'_>) -> Result<()> {
        self.exec().steps().gather(source, self.array(), T::TYPE.is_complex() && conjugate, target)
    }
}

/// Copies `source`, conjugated if asked, into a target of the same length.
pub(super) fn conjugate_into<T: Value>(
    exec: &Exec,
    source: Array<'_>,
    conjugate: bool,
    mut target: ArrayMut<'_>,
) -> Result<()> {
    if !(T::TYPE.is_complex() && conjugate) {
        return target.copy_from(source);
    }
    let mut trace = Trace::new(exec, source.len());
    let value = trace.load(source, T::TYPE).conj();
    trace.run(&[op::Output::store(value, target)])
}
