//! Owned dense matrices.

use super::{DenseView, DenseViewMut, Operand, OperandMut, Vector};
use crate::error::ensure;
use crate::executor::{Layout, Strided, StridedMut};
use crate::{Element, Exec, Result};
use std::fmt;

/// A dense matrix on an executor, stored row after row or column after column.
///
/// A clone shares the memory until one of the two is written. For other strides, use a
/// [`DenseView`].
///
/// ```
/// let x = sparsile::Dense::from_columns(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(x.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
/// assert_eq!(x.view().column(1)?.to_vec()?, [3.0, 4.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Dense<T> {
    elements: Vector<T>,
    /// Covers `elements` exactly.
    layout: Layout,
}

impl<T: Element> Dense<T> {
    /// Takes `rows * cols` elements, row after row.
    pub fn from_rows(rows: usize, cols: usize, elements: impl Into<Vector<T>>) -> Result<Self> {
        Self::with_layout(Layout::row_major(rows, cols), elements.into())
    }

    /// Takes `rows * cols` elements, column after column.
    pub fn from_columns(rows: usize, cols: usize, elements: impl Into<Vector<T>>) -> Result<Self> {
        Self::with_layout(Layout::row_major(cols, rows).transposed(), elements.into())
    }

    /// A matrix of zeros on `exec`, stored row after row.
    pub fn zeros(exec: &Exec, rows: usize, cols: usize) -> Result<Self> {
        Self::from_rows(rows, cols, Vector::zeros(exec, Layout::row_major(rows, cols).span()?)?)
    }

    /// A matrix, stored row after row, whose every element the caller must write.
    pub(crate) fn unwritten(exec: &Exec, rows: usize, cols: usize) -> Result<Self> {
        Self::from_rows(rows, cols, Vector::unwritten(exec, Layout::row_major(rows, cols).span()?)?)
    }

    pub(super) fn with_layout(layout: Layout, elements: Vector<T>) -> Result<Self> {
        let (Layout { rows, cols, .. }, needed) = (layout, layout.span()?);
        ensure!(
            elements.len() == needed,
            Shape,
            "a {rows}x{cols} matrix has {needed} elements, not {}",
            elements.len()
        );
        Ok(Self { elements, layout })
    }

    /// The same layout over as many other elements.
    pub(super) fn with_elements<U>(&self, elements: Vector<U>) -> Dense<U> {
        Dense { elements, layout: self.layout }
    }

    /// The executor that holds the matrix.
    pub fn exec(&self) -> &Exec {
        self.elements.exec()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols
    }

    /// The matrix on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(Self { elements: self.elements.to(exec)?, layout: self.layout })
    }

    /// A copy on the host, row after row. Waits for a device.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// The elements in their stored order, which [`DenseView::strides`] tells.
    pub fn elements(&self) -> &Vector<T> {
        &self.elements
    }

    /// Gives up the elements, in their stored order.
    pub fn into_elements(self) -> Vector<T> {
        self.elements
    }

    /// The transpose, in the same memory.
    pub fn into_transpose(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// Borrows the matrix.
    pub fn view(&self) -> DenseView<'_, T> {
        let strided = Strided::new(self.elements.array(), self.layout);
        DenseView::wrap(self.exec(), strided.expect("the layout was checked against the elements"))
    }

    /// Borrows the matrix for writing. This copies it first if a clone shares it.
    pub fn view_mut(&mut self) -> Result<DenseViewMut<'_, T>> {
        let (exec, array) = self.elements.parts_mut()?;
        Ok(DenseViewMut::wrap(exec, StridedMut::new(array, self.layout)?))
    }

    /// Borrows the transpose.
    pub fn t(&self) -> DenseView<'_, T> {
        self.view().t()
    }

    /// Overwrites the matrix with one of the same shape, from any executor.
    pub fn copy_from(&mut self, source: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        self.as_dense_mut()?.copy_from(source)
    }
}

impl<T: Element> fmt::Debug for Dense<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dense<{}>({}x{} on {})", T::TYPE, self.rows(), self.cols(), self.exec())
    }
}
