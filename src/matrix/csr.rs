//! The owned sparse matrix.

use super::transpose::TransposedValues;
use super::{CsrView, Pattern, Vector, VectorViewMut};
use crate::error::ensure;
use crate::executor::ArrayMut;
use crate::executor::op::NewMatrix;
use crate::{Element, Exec, Index, Result, Scalar, Value};
use std::fmt;

/// A sparse matrix in compressed rows: a [`Pattern`] and a value for each of its entries.
///
/// Stored zeros stay stored. A clone shares the pattern, and shares the values until one of the
/// two is written.
///
/// ```
/// use sparsile::Csr;
///
/// // [[1, 2], [0, 3]]
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// assert_eq!(a.mul(&[1.0, 10.0])?, [21.0, 30.0]);
/// assert_eq!((a.nnz(), a.get(1, 0)?), (3, None));
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Csr<T, I = i32> {
    pattern: Pattern<I>,
    values: Vector<T>,
    transposed: TransposedValues,
}

impl<T: Value, I: Index> Csr<T, I> {
    /// Checks and takes CSR arrays, with no copy. See [`Pattern::new`] for the rules.
    pub fn new(
        rows: usize,
        cols: usize,
        offsets: impl Into<Vector<I>>,
        columns: impl Into<Vector<I>>,
        values: impl Into<Vector<T>>,
    ) -> Result<Self> {
        Self::from_pattern(&Pattern::new(rows, cols, offsets, columns)?, values)
    }

    /// Shares `pattern`, and takes a value for each of its entries from the same device.
    pub fn from_pattern(pattern: &Pattern<I>, values: impl Into<Vector<T>>) -> Result<Self> {
        Self::with_any_values(pattern, values.into())
    }

    /// A matrix with no entries on `exec`.
    pub fn empty(exec: &Exec, rows: usize, cols: usize) -> Result<Self> {
        Self::from_pattern(&Pattern::empty(exec, rows, cols)?, Vector::zeros(exec, 0)?)
    }

    /// The square matrix with these values on its diagonal, on their executor.
    pub fn from_diagonal(values: impl Into<Vector<T>>) -> Result<Self> {
        let values = values.into();
        Self::from_pattern(&Pattern::identity(values.exec(), values.len())?, values)
    }

    /// A matrix whose every value the caller must write.
    pub(crate) fn unwritten(pattern: &Pattern<I>) -> Result<Self> {
        Self::from_pattern(pattern, Vector::unwritten(pattern.exec(), pattern.nnz())?)
    }

    /// Wraps what a kernel returned.
    pub(super) fn from_valued(exec: &Exec, cols: usize, valued: NewMatrix) -> Result<Self> {
        let pattern = Pattern::from_structure(exec, cols, valued.structure);
        Self::from_pattern(&pattern, Vector::from_buffer(exec, valued.values))
    }

    /// The executor that holds the matrix.
    pub fn exec(&self) -> &Exec {
        self.pattern.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.pattern.cols()
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.pattern.nnz()
    }

    /// Where the entries are.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.pattern
    }

    /// Where each row starts, and the last ends. This shares the matrix's memory.
    pub fn offsets(&self) -> Vector<I> {
        self.pattern.offsets()
    }

    /// The column of each entry. This shares the matrix's memory.
    pub fn column_ids(&self) -> Vector<I> {
        self.pattern.column_ids()
    }

    /// The value of each entry, row after row.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// The values, for writing. The pattern, and every plan made for it, stays valid.
    pub fn values_mut(&mut self) -> Result<VectorViewMut<'_, T>> {
        self.transposed.outdate();
        self.values.view_mut()
    }

    /// The pattern, and the values for a kernel to write.
    pub(crate) fn parts_mut(&mut self) -> Result<(&Pattern<I>, ArrayMut<'_>)> {
        self.transposed.outdate();
        Ok((&self.pattern, self.values.array_mut()?))
    }

    /// Gives up the offsets, the columns and the values.
    pub fn into_arrays(self) -> (Vector<I>, Vector<I>, Vector<T>) {
        (self.pattern.offsets(), self.pattern.column_ids(), self.values)
    }

    /// The matrix on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Self::from_pattern(&self.pattern.to(exec)?, self.values.to(exec)?)
    }

    /// Borrows the matrix.
    #[inline]
    pub fn view(&self) -> CsrView<'_, T, I> {
        CsrView::of(&self.pattern, &self.values, &self.transposed)
    }

    /// Borrows the transpose. See [`CsrView::t`].
    pub fn t(&self) -> CsrView<'_, T, I> {
        self.view().t()
    }

    /// Borrows the complex conjugate.
    pub fn conj(&self) -> CsrView<'_, T, I> {
        self.view().conj()
    }

    /// Borrows the conjugate transpose.
    pub fn h(&self) -> CsrView<'_, T, I> {
        self.view().h()
    }
}

impl<T: Element, I: Index> Csr<T, I> {
    pub(super) fn with_any_values(pattern: &Pattern<I>, values: Vector<T>) -> Result<Self> {
        pattern.ensure_values(values.array())?;
        Ok(Self { pattern: pattern.clone(), values: values.to(pattern.exec())?, transposed: Default::default() })
    }
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// The identity matrix of `size` rows on `exec`.
    pub fn identity(exec: &Exec, size: usize) -> Result<Self> {
        Self::from_pattern(&Pattern::identity(exec, size)?, Vector::filled(exec, size, T::ONE)?)
    }
}

impl<I: Index> Pattern<I> {
    pub(super) fn ensure_values(&self, values: crate::executor::Array<'_>) -> Result<()> {
        ensure!(values.len() == self.nnz(), Shape, "there are {} values for {} entries", values.len(), self.nnz());
        self.exec().ensure_reaches(values, "the value array")
    }
}

impl<T: Value, I: Index> fmt::Debug for Csr<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Csr<{}>({}x{}, {} entries, on {})", T::TYPE, self.rows(), self.cols(), self.nnz(), self.exec())
    }
}
