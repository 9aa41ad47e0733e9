//! The borrowed sparse matrix, which may be transposed or conjugated.

use super::gather::conjugate_into;
use super::transpose::TransposedValues;
use super::{Csr, Operand, Pattern, Vector};
use crate::error::{ensure, error};
use crate::executor::{Array, Buffer};
use crate::{Exec, Index, Result, Value};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// A borrowed sparse matrix: a [`Csr`], a [`Pattern`] or a caller's slices, as it is, transposed
/// or conjugated.
///
/// ```
/// let (offsets, columns, values) = ([0, 2, 3], [0, 1, 1], [1.0, 2.0, 3.0]);
/// let a = sparsile::CsrView::new(2, 2, &offsets, &columns, &values)?;
/// assert_eq!(a.t().mul(&[1.0, 10.0])?, [1.0, 32.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct CsrView<'a, T, I: Index = i32> {
    /// May point into slices that are borrowed for `'a` only, so anything that outlives the view
    /// must keep `pattern.owned()`, never a clone.
    pattern: Cow<'a, Pattern<I>>,
    values: Array<'a>,
    cache: Cache<'a, T>,
    transposed: bool,
    conjugated: bool,
}

#[derive(Clone)]
enum Cache<'a, T> {
    /// With the values that it belongs to, unless there are none.
    Matrix(&'a TransposedValues, Option<&'a Vector<T>>),
    Own(Arc<TransposedValues>),
}

/// A view's arrays by its own rows. The rule on keeping [`CsrView::pattern`] holds here too.
pub(crate) struct Resolved<'a, I: Index> {
    pub pattern: Cow<'a, Pattern<I>>,
    pub values: Array<'a>,
    /// Whether `values` have yet to be conjugated.
    pub conjugate: bool,
}

/// A view's arrays as they are stored. The rule on keeping [`CsrView::pattern`] holds here too.
pub(crate) struct Storage<'a, I: Index> {
    pub pattern: &'a Pattern<I>,
    pub values: Array<'a>,
    pub transposed: bool,
    pub conjugated: bool,
}

impl<I: Index> Storage<'_, I> {
    /// Turns what belongs to the view's rows and columns into what belongs to the stored ones, or back.
    pub fn orient<X>(&self, row: X, column: X) -> (X, X) {
        if self.transposed { (column, row) } else { (row, column) }
    }
}

impl<'a, T: Value, I: Index> CsrView<'a, T, I> {
    /// Checks a caller's CSR arrays and borrows them, with no copy.
    ///
    /// The offsets need not start at 0. `columns` and `values` then either hold just the viewed
    /// entries, or are whole arrays that the offsets point into. Keep the view for repeated
    /// products: making one reads every column.
    pub fn new(rows: usize, cols: usize, offsets: &'a [I], columns: &'a [I], values: &'a [T]) -> Result<Self> {
        let (first, last) = Pattern::<I>::ends(rows, offsets.into())?;
        let given = columns.len();
        ensure!(values.len() == given, Shape, "there are {} values for {given} columns", values.len());
        let entries = if given == last - first { 0..given } else { first..last };
        ensure!(entries.end <= given, Shape, "the offsets go from {first} to {last}, but there are {given} columns");
        // SAFETY: the pattern stays inside the view, which borrows the slices and only reads them.
        let borrow = |slice| Arc::new(unsafe { Buffer::borrowed(slice) });
        let pattern = Pattern::trusted(Exec::host(), cols, borrow(offsets), borrow(&columns[entries.clone()]));
        Ok(Self::plain(Cow::Owned(pattern.checked()?), values[entries].into(), Cache::Own(Arc::default())))
    }

    /// Borrows `values`, which must have no gaps, as the values of `pattern`.
    pub fn from_pattern(pattern: &'a Pattern<I>, values: &'a (impl Operand<Element = T> + ?Sized)) -> Result<Self> {
        let values = values.as_dense().strided.as_array();
        let values = values.ok_or_else(|| error!(Invalid, "a matrix's values must have no gaps"))?;
        pattern.ensure_values(values)?;
        Ok(Self::plain(Cow::Borrowed(pattern), values, Cache::Own(Arc::default())))
    }

    #[inline]
    pub(super) fn of(pattern: &'a Pattern<I>, values: &'a Vector<T>, cache: &'a TransposedValues) -> Self {
        Self::plain(Cow::Borrowed(pattern), values.array(), Cache::Matrix(cache, Some(values)))
    }

    #[inline]
    fn plain(pattern: Cow<'a, Pattern<I>>, values: Array<'a>, cache: Cache<'a, T>) -> Self {
        Self { pattern, values, cache, transposed: false, conjugated: false }
    }

    /// The same view, run by another executor that can use the arrays where they are.
    pub fn on(&self, exec: &Exec) -> Result<Self> {
        exec.ensure_reaches(self.pattern.operand().offsets, "the viewed matrix")?;
        Ok(Self { pattern: Cow::Owned(self.pattern.to(exec)?), ..self.clone() })
    }

    /// The executor that runs the view's operations.
    pub fn exec(&self) -> &Exec {
        self.pattern.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        if self.transposed { self.pattern.cols() } else { self.pattern.rows() }
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        if self.transposed { self.pattern.rows() } else { self.pattern.cols() }
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.pattern.nnz()
    }

    /// The transpose.
    ///
    /// Its first product builds the explicit transpose and keeps it with the matrix, which doubles
    /// the memory. Later ones run at full speed, and new values only need moving.
    pub fn t(&self) -> Self {
        Self { transposed: !self.transposed, ..self.clone() }
    }

    /// The complex conjugate.
    pub fn conj(&self) -> Self {
        Self { conjugated: !self.conjugated && T::TYPE.is_complex(), ..self.clone() }
    }

    /// The conjugate transpose.
    pub fn h(&self) -> Self {
        self.t().conj()
    }

    /// The matrix as it is stored: neither transposed nor conjugated.
    pub(crate) fn stored(&self) -> Self {
        Self { transposed: false, conjugated: false, ..self.clone() }
    }

    /// The values as they are stored.
    pub(crate) fn stored_values(&self) -> super::DenseView<'_, T> {
        super::DenseView::wrap(self.exec(), self.values.into())
    }

    /// The stored arrays, and how the view reads them.
    #[inline]
    pub(crate) fn storage(&self) -> Storage<'_, I> {
        Storage {
            pattern: &self.pattern,
            values: self.values,
            transposed: self.transposed,
            conjugated: self.conjugated,
        }
    }

    /// A view of `matrix` that is transposed and conjugated as this one is.
    pub(crate) fn like<'b>(&self, matrix: &'b Csr<T, I>) -> CsrView<'b, T, I> {
        CsrView { transposed: self.transposed, conjugated: self.conjugated, ..matrix.view() }
    }

    /// An owned matrix with the view's entries, on the same executor.
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        if self.transposed {
            return self.storage().explicit_transpose();
        }
        let mut copy = Csr::unwritten(&self.pattern.owned()?)?;
        conjugate_into::<T>(self.exec(), self.values, self.conjugated, copy.parts_mut()?.1)?;
        Ok(copy)
    }

    /// [`Self::to_csr`] for passing use: it shares the values of a [`Csr`] that is viewed as it is.
    pub(crate) fn shared(&self) -> Result<Csr<T, I>> {
        match self.cache {
            Cache::Matrix(_, Some(values)) if !self.transposed && !self.conjugated => {
                Csr::from_pattern(&self.pattern, values.clone())
            }
            _ => self.to_csr(),
        }
    }

    pub(super) fn cache(&self) -> &TransposedValues {
        match &self.cache {
            Cache::Matrix(cache, _) => cache,
            Cache::Own(cache) => cache,
        }
    }

    /// The arrays by the view's own rows, which builds or refreshes the transpose if need be.
    #[inline]
    pub(crate) fn resolve(&self) -> Result<Resolved<'_, I>> {
        let conjugate = self.conjugated;
        if !self.transposed {
            return Ok(Resolved { pattern: Cow::Borrowed(&self.pattern), values: self.values, conjugate });
        }
        let (pattern, values) = self.cache().resolve::<T, I>(&self.pattern, self.values)?;
        Ok(Resolved { pattern: Cow::Owned(pattern), values, conjugate })
    }
}

impl<I: Index> Pattern<I> {
    /// Borrows the pattern as the matrix whose entries are all 1.
    #[inline]
    pub fn view(&self) -> CsrView<'_, (), I> {
        static UNUSED: TransposedValues = TransposedValues::new();
        CsrView::plain(Cow::Borrowed(self), Array::units(self.nnz()), Cache::Matrix(&UNUSED, None))
    }

    /// Borrows the transpose. See [`CsrView::t`].
    pub fn t(&self) -> CsrView<'_, (), I> {
        self.view().t()
    }
}

impl<'a, T: Value, I: Index> From<&'a Csr<T, I>> for CsrView<'a, T, I> {
    fn from(matrix: &'a Csr<T, I>) -> Self {
        matrix.view()
    }
}

impl<'a, I: Index> From<&'a Pattern<I>> for CsrView<'a, (), I> {
    fn from(pattern: &'a Pattern<I>) -> Self {
        pattern.view()
    }
}

impl<'a, T: Value, I: Index> From<&CsrView<'a, T, I>> for CsrView<'a, T, I> {
    fn from(view: &Self) -> Self {
        view.clone()
    }
}

impl<T: Value, I: Index> fmt::Debug for CsrView<'_, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CsrView<{}>({}x{}, {} entries, on {})", T::TYPE, self.rows(), self.cols(), self.nnz(), self.exec())
    }
}
