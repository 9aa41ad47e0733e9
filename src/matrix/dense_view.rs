//! Borrowed dense vectors and matrices, with any strides.

use super::{Dense, Operand, OperandMut, Vector};
use crate::error::{ensure, error};
use crate::executor::op::{self, Constant};
use crate::executor::{Layout, Strided, StridedMut};
use crate::{Element, Exec, Result};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

macro_rules! view {
    ($(#[$doc:meta])* $name:ident($strided:ident, $borrow:ty) $(, $derive:ident)*) => {
        $(#[$doc])*
        #[derive($($derive),*)]
        pub struct $name<'a, T> {
            exec: &'a Exec,
            pub(crate) strided: $strided<'a>,
            borrow: PhantomData<$borrow>,
        }

        impl<'a, T: Element> $name<'a, T> {
            #[inline]
            pub(crate) fn wrap(exec: &'a Exec, strided: $strided<'a>) -> Self {
                Self { exec, strided, borrow: PhantomData }
            }

            /// The executor that holds the elements: for a slice, the default one.
            pub fn exec(&self) -> &'a Exec {
                self.exec
            }

            /// A copy on the host, row after row. Waits for a device.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let view = self.as_dense();
                match view.strided.as_array() {
                    Some(array) => array.to_vec(),
                    None => view.to_dense()?.into_elements().into_vec(),
                }
            }
        }

        impl<T: Element> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Layout { rows, cols, .. } = self.as_dense().strided.layout();
                write!(f, "{}<{}>({rows}x{cols} on {})", stringify!($name), T::TYPE, self.exec)
            }
        }
    };
}

view!(
    /// A borrowed dense matrix with any strides.
    DenseView(Strided, &'a T), Clone, Copy
);
view!(
    /// A dense matrix with any strides, borrowed for writing.
    DenseViewMut(StridedMut, &'a mut T)
);
view!(
    /// A borrowed dense vector with any stride.
    VectorView(Strided, &'a T), Clone, Copy
);
view!(
    /// A dense vector with any stride, borrowed for writing.
    VectorViewMut(StridedMut, &'a mut T)
);

/// What the two matrix views share.
macro_rules! matrix_methods {
    ($name:ident($strided:ident, $slice:ty), $vector:ident, $array:ident) => {
        impl<'a, T: Element> $name<'a, T> {
            /// Views `elements[row * strides.0 + col * strides.1]` as element (`row`, `col`).
            pub fn new(elements: $slice, rows: usize, cols: usize, strides: (usize, usize)) -> Result<Self> {
                let layout = Layout { rows, cols, row_stride: strides.0, col_stride: strides.1 };
                Ok(Self::wrap(Exec::host(), $strided::new(elements.into(), layout)?))
            }

            /// The number of rows.
            pub fn rows(&self) -> usize {
                self.as_dense().strided.rows()
            }

            /// The number of columns.
            pub fn cols(&self) -> usize {
                self.as_dense().strided.cols()
            }

            /// The steps, in elements, to the next row and to the next column.
            pub fn strides(&self) -> (usize, usize) {
                self.as_dense().strided.strides()
            }

            /// The transpose.
            pub fn t(self) -> Self {
                Self::wrap(self.exec, self.strided.transposed())
            }

            /// A block of rows and columns.
            pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
                Ok(Self::wrap(self.exec, self.strided.block(rows, cols)?))
            }

            /// One column.
            pub fn column(self, col: usize) -> Result<$vector<'a, T>> {
                let rows = 0..self.rows();
                Ok($vector::wrap(self.exec, self.strided.block(rows, col..col.saturating_add(1))?))
            }
        }

        impl<'a, T: Element> $vector<'a, T> {
            /// Views `len` of `elements`, `stride` apart.
            pub fn new(elements: $slice, len: usize, stride: usize) -> Result<Self> {
                $name::new(elements, len, 1, (stride, 1))?.column(0)
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.as_dense().rows()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Views element `row * strides.0 + col * strides.1` of a vector with no gaps as element
            /// (`row`, `col`) of a matrix.
            pub fn into_matrix(self, rows: usize, cols: usize, strides: (usize, usize)) -> Result<$name<'a, T>> {
                let elements = self
                    .strided
                    .$array()
                    .ok_or_else(|| error!(Invalid, "a vector with gaps cannot become a matrix"))?;
                let layout = Layout { rows, cols, row_stride: strides.0, col_stride: strides.1 };
                Ok($name::wrap(self.exec, $strided::new(elements, layout)?))
            }

            /// The elements in `range`.
            pub fn slice(self, range: Range<usize>) -> Result<Self> {
                Ok(Self::wrap(self.exec, self.strided.block(range, 0..1)?))
            }
        }
    };
}

matrix_methods!(DenseView(Strided, &'a [T]), VectorView, as_array);
matrix_methods!(DenseViewMut(StridedMut, &'a mut [T]), VectorViewMut, into_array);

impl<T: Element> DenseView<'_, T> {
    /// A copy on the same executor, stored row after row.
    pub fn to_dense(&self) -> Result<Dense<T>> {
        let mut copy = Dense::unwritten(self.exec, self.rows(), self.cols())?;
        copy.copy_from(self)?;
        Ok(copy)
    }
}

impl<T: Element> VectorView<'_, T> {
    /// A copy on the same executor.
    pub fn to_vector(&self) -> Result<Vector<T>> {
        Ok(self.as_dense().to_dense()?.into_elements())
    }
}

impl<T: Element> DenseViewMut<'_, T> {
    /// The same view, for a shorter time.
    pub fn reborrow(&mut self) -> DenseViewMut<'_, T> {
        DenseViewMut::wrap(self.exec, self.strided.reborrow())
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.exec.steps().fill(Constant::new(value), self.strided.reborrow())
    }

    /// Overwrites the elements with those of an operand of the same shape, from any executor.
    pub fn copy_from(&mut self, source: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        self.copy_from_view(source.as_dense())
    }

    fn copy_from_view(&mut self, source: DenseView<'_, T>) -> Result<()> {
        let (rows, cols) = (self.rows(), self.cols());
        ensure!(
            (source.rows(), source.cols()) == (rows, cols),
            Shape,
            "cannot copy {}x{} elements into {rows}x{cols}",
            source.rows(),
            source.cols()
        );
        if self.exec.reaches(source.strided.span()) {
            let (source, target) = (source.strided, self.strided.reborrow());
            return self.exec.copy_dense(op::CopyDense { source, target, host: op::CopyDense::host::<T>() });
        }
        // Only whole arrays cross between devices, so either side may need a compact copy.
        let Some(array) = source.strided.as_array() else {
            return self.copy_from_view(source.to_dense()?.view());
        };
        match self.strided.reborrow().into_array() {
            Some(mut target) => target.copy_from(array),
            None => {
                let moved = Vector::from_buffer(self.exec, self.exec.copy_of(array)?);
                self.copy_from_view(Dense::from_rows(rows, cols, moved)?.view())
            }
        }
    }
}

impl<'a, T: Element> VectorViewMut<'a, T> {
    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.as_dense_mut()?.fill(value)
    }

    /// Overwrites the elements with those of a vector of the same length, from any executor.
    pub fn copy_from(&mut self, source: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        self.as_dense_mut()?.copy_from(source)
    }

    /// The elements, if they are on the host and have no gaps between them.
    pub fn into_slice(self) -> Result<&'a mut [T]> {
        let array = self.strided.into_array();
        array.ok_or_else(|| error!(Invalid, "a vector with gaps is not a slice"))?.host()
    }
}
