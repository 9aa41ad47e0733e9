//! The owned sparse matrix in compressed columns.

use super::{Csr, CsrView, SpgeamOptions, SpgemmOptions, ValueFor, Vector, VectorViewMut, products};
use crate::semiring::Semiring;
use crate::{Exec, Index, Result, Scalar, Value};
use std::fmt;

/// A sparse matrix in compressed columns: the arrays of a [`Csr`] that holds its transpose.
///
/// It has the operations of a `Csr`, with the same bits. Plans are made for a
/// [`Pattern`](crate::Pattern), so use them on [`as_transpose`](Self::as_transpose).
///
/// Its first product with a dense operand builds the matrix by rows and keeps it, as a [transposed view](CsrView::t)
/// does.
///
/// ```
/// // [[1, 0], [2, 3]]
/// let a: sparsile::Csc<f64> = sparsile::Csc::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// assert_eq!(a.mul(&[1.0, 10.0])?, [1.0, 32.0]);
/// assert_eq!(a.select(1.., ..)?.values().to_vec()?, [2.0, 3.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Csc<T, I = i32>(Csr<T, I>);

impl<T: Value, I: Index> Csc<T, I> {
    /// Checks and takes CSC arrays, with no copy. Column `c` has the rows
    /// `row_ids[offsets[c]..offsets[c + 1]]`, which must ascend without repeats.
    pub fn new(
        rows: usize,
        cols: usize,
        offsets: impl Into<Vector<I>>,
        row_ids: impl Into<Vector<I>>,
        values: impl Into<Vector<T>>,
    ) -> Result<Self> {
        let transpose = Csr::new(cols, rows, offsets, row_ids, values);
        transpose.map(Self).map_err(|cause| cause.within("read as the CSR arrays of the transpose"))
    }

    /// A matrix with no entries on `exec`.
    pub fn empty(exec: &Exec, rows: usize, cols: usize) -> Result<Self> {
        Csr::empty(exec, cols, rows).map(Self)
    }

    /// The executor that holds the matrix.
    pub fn exec(&self) -> &Exec {
        self.0.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.cols()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.0.rows()
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.0.nnz()
    }

    /// Where each column starts, and the last ends. This shares the matrix's memory.
    pub fn offsets(&self) -> Vector<I> {
        self.0.pattern().offsets()
    }

    /// The row of each entry. This shares the matrix's memory.
    pub fn row_ids(&self) -> Vector<I> {
        self.0.pattern().column_ids()
    }

    /// The value of each entry, column after column.
    pub fn values(&self) -> &Vector<T> {
        self.0.values()
    }

    /// The values, for writing.
    pub fn values_mut(&mut self) -> Result<VectorViewMut<'_, T>> {
        self.0.values_mut()
    }

    /// Gives up the offsets, the rows and the values.
    pub fn into_arrays(self) -> (Vector<I>, Vector<I>, Vector<T>) {
        self.0.into_arrays()
    }

    /// The matrix on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        self.0.to(exec).map(Self)
    }

    /// Converts the values, as [`Vector::cast`] does.
    pub fn cast<U: Scalar>(&self) -> Result<Csc<U, I>> {
        self.0.cast().map(Csc)
    }

    /// Changes the index type, if the shape and the entry count fit it.
    pub fn cast_index<J: Index>(&self) -> Result<Csc<T, J>> {
        self.0.cast_index().map(Csc)
    }

    /// The transpose, in the same memory.
    pub fn as_transpose(&self) -> &Csr<T, I> {
        &self.0
    }

    /// The transpose, in the same memory, for writing.
    pub fn as_transpose_mut(&mut self) -> &mut Csr<T, I> {
        &mut self.0
    }

    /// The transpose, in the same memory.
    pub fn into_transpose(self) -> Csr<T, I> {
        self.0
    }

    /// The explicit transpose, in compressed columns.
    pub fn transpose(&self) -> Result<Self> {
        self.0.transpose().map(Self)
    }

    /// The same matrix in compressed rows.
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        self.0.transpose()
    }

    /// Borrows the matrix, as a [transposed view](CsrView::t) of its arrays.
    #[inline]
    pub fn view(&self) -> CsrView<'_, T, I> {
        self.0.t()
    }

    /// Borrows the transpose.
    pub fn t(&self) -> CsrView<'_, T, I> {
        self.0.view()
    }

    /// Borrows the complex conjugate.
    pub fn conj(&self) -> CsrView<'_, T, I> {
        self.0.h()
    }

    /// Borrows the conjugate transpose.
    pub fn h(&self) -> CsrView<'_, T, I> {
        self.0.conj()
    }

    products!(T, |matrix| matrix.view());

    pub(crate) const IS_BY_ROWS: bool = false;

    /// The matrix that is `stored`, or its transpose.
    pub(crate) fn from_storage(stored: Csr<T, I>, transposed: bool) -> Result<Self> {
        Csr::from_storage(stored, !transposed).map(Self)
    }

    /// The arrays, and whether they hold the transpose.
    pub(crate) fn storage_mut(&mut self) -> (&mut Csr<T, I>, bool) {
        (&mut self.0, true)
    }
}

impl<T: Scalar, I: Index> Csc<T, I> {
    /// `A + B`, as [`Csr::add`].
    pub fn add<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        self.add_with(b, &SpgeamOptions::new())
    }

    /// `alpha A + beta B`, over any semiring.
    pub fn add_with<'b, B: ValueFor<T>, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgeamOptions<T::Compute, S>,
    ) -> Result<Self> {
        self.0.add_with(self.transposed_operand(b.into(), (self.rows(), self.cols()))?, options).map(Self)
    }

    /// The element-wise product, with the entries that both have.
    pub fn multiply_entries<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        self.0.multiply_entries(self.transposed_operand(b.into(), (self.rows(), self.cols()))?).map(Self)
    }

    /// `A B`, as [`Csr::multiply`]. If `B` is in compressed columns too, nothing is transposed.
    pub fn multiply<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        let b = b.into();
        let shape = (self.cols(), b.cols());
        self.transposed_operand(b, shape)?.multiply_with(&self.0, &SpgemmOptions::new()).map(Self)
    }

    /// `alpha A B + beta D`, with a semiring, a mask or an algorithm. A semiring's product need not
    /// commute, so this runs by rows and transposes the result.
    pub fn multiply_with<'b, B: ValueFor<T>, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgemmOptions<'_, T, I, S>,
    ) -> Result<Self> {
        Self::from_storage(self.view().multiply_with(b, options)?, false)
    }

    /// Checks `b` before it is transposed, so that messages give the shapes that the caller knows.
    fn transposed_operand<'b, B: Value>(
        &self,
        b: CsrView<'b, B, I>,
        shape: (usize, usize),
    ) -> Result<CsrView<'b, B, I>> {
        b.ensure_operand(self.exec(), shape, super::RIGHT_OPERAND)?;
        b.t().on(self.exec())
    }
}

impl<T: Value, I: Index> Csr<T, I> {
    /// The transpose, in the same memory.
    pub fn into_transpose(self) -> Csc<T, I> {
        Csc(self)
    }

    /// The same matrix in compressed columns.
    pub fn to_csc(&self) -> Result<Csc<T, I>> {
        self.view().to_csc()
    }

    pub(crate) const IS_BY_ROWS: bool = true;

    /// The matrix that is `stored`, or its transpose.
    #[inline]
    pub(crate) fn from_storage(stored: Self, transposed: bool) -> Result<Self> {
        if transposed { stored.transpose() } else { Ok(stored) }
    }

    /// The arrays, and whether they hold the transpose.
    pub(crate) fn storage_mut(&mut self) -> (&mut Self, bool) {
        (self, false)
    }
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    /// An owned matrix in compressed columns with the view's entries, on the same executor.
    pub fn to_csc(&self) -> Result<Csc<T, I>> {
        self.t().to_csr().map(Csc)
    }
}

impl<'a, T: Value, I: Index> From<&'a Csc<T, I>> for CsrView<'a, T, I> {
    fn from(matrix: &'a Csc<T, I>) -> Self {
        matrix.view()
    }
}

impl<T: Value, I: Index> fmt::Debug for Csc<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Csc<{}>({}x{}, {} entries, on {})", T::TYPE, self.rows(), self.cols(), self.nnz(), self.exec())
    }
}
