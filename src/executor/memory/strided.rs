//! Dense operands as kernels see them: a shape and two strides over an array.

use super::{Array, ArrayMut};
use crate::error::{ensure, error};
use crate::{Element, ElementType, Result};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

/// Where element (row, col) lies: `row * row_stride + col * col_stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
}

impl Layout {
    #[inline]
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self { rows, cols, row_stride: cols, col_stride: 1 }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_stride: self.col_stride, col_stride: self.row_stride }
    }

    /// Elements from the first to the last, gaps included.
    pub fn span(self) -> Result<usize> {
        if self.rows == 0 || self.cols == 0 {
            return Ok(0);
        }
        let reach = |count: usize, stride: usize| (count - 1).checked_mul(stride);
        reach(self.rows, self.row_stride)
            .zip(reach(self.cols, self.col_stride))
            .and_then(|(down, across)| down.checked_add(across)?.checked_add(1))
            .filter(|_| self.rows.checked_mul(self.cols).is_some())
            .ok_or_else(|| error!(Overflow, "a dense {}x{} matrix is too large", self.rows, self.cols))
    }

    /// Whether the elements fill their span, row after row.
    #[inline]
    pub fn is_row_major(self) -> bool {
        (self.cols <= 1 || self.col_stride == 1) && (self.rows <= 1 || self.row_stride == self.cols)
    }

    /// Whether whole rows, or whole columns, follow each other, so that no two elements coincide.
    fn is_disjoint(self) -> bool {
        let rows_follow = |layout: Self| {
            (layout.cols <= 1 || layout.col_stride > 0)
                && (layout.rows <= 1 || layout.row_stride > (layout.cols - 1) * layout.col_stride)
        };
        self.rows == 0 || self.cols == 0 || rows_follow(self) || rows_follow(self.transposed())
    }

    #[inline(always)]
    fn position(self, row: usize, col: usize) -> usize {
        assert!(row < self.rows && col < self.cols);
        row * self.row_stride + col * self.col_stride
    }
}

/// A dense operand that a kernel reads. A vector has one column.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    /// Spans the elements. Its gaps may be somebody else's, so it never becomes a slice.
    span: Array<'a>,
    layout: Layout,
}

impl<'a> Strided<'a> {
    /// Refuses a layout that reaches past the end of `array`.
    pub(crate) fn new(array: Array<'a>, layout: Layout) -> Result<Self> {
        let span = layout.span()?;
        ensure!(
            span <= array.len(),
            Shape,
            "a {}x{} matrix with strides {} and {} needs {span} elements, but there are {}",
            layout.rows,
            layout.cols,
            layout.row_stride,
            layout.col_stride,
            array.len()
        );
        Ok(Self::spanning(array.slice(0..span), layout))
    }

    /// `span` must be exactly the layout's.
    #[inline]
    pub(crate) fn spanning(span: Array<'a>, layout: Layout) -> Self {
        Self { span, layout }
    }

    /// The element type.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.span.element()
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.layout.cols
    }

    /// The steps, in elements, to the next row and to the next column.
    #[inline]
    pub fn strides(&self) -> (usize, usize) {
        (self.layout.row_stride, self.layout.col_stride)
    }

    /// The elements, if they are on the host and are `T`.
    #[inline]
    pub fn host<T: Element>(&self) -> Result<HostDense<'a, T>> {
        Ok(HostDense { start: self.span.host_start()?, layout: self.layout, borrow: PhantomData })
    }

    /// If the operand is on a device: as [`Array::device_memory`], for its first element.
    pub fn device_memory(&self) -> Option<(super::Handle, usize)> {
        self.span.device_memory()
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// For finding out where the operand lies; not for reading.
    #[inline]
    pub(crate) fn span(&self) -> Array<'a> {
        self.span
    }

    /// The elements as one array, if they follow each other row by row.
    pub(crate) fn as_array(&self) -> Option<Array<'a>> {
        self.layout.is_row_major().then_some(self.span)
    }

    #[inline]
    pub(crate) fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// Whether neighbours in memory lie along a column.
    pub(crate) fn runs_down(&self) -> bool {
        self.cols() > 1 && self.rows() > 1 && self.strides().0 < self.strides().1
    }

    /// A vector as each of `cols` columns.
    pub(crate) fn repeated(self, cols: usize) -> Self {
        Self { layout: Layout { cols, col_stride: 0, ..self.layout }, ..self }
    }

    /// Where element number `at` lies, counted row after row.
    pub(crate) fn host_address(&self, at: usize) -> Result<*mut u8> {
        let position = if self.cols() == 1 {
            self.layout.position(at, 0)
        } else {
            self.layout.position(at / self.cols(), at % self.cols())
        };
        Ok(self.span.host_bytes()?.wrapping_add(position * self.element().size()))
    }

    /// A block of rows and columns.
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        for (range, count, what) in [(&rows, self.rows(), "rows"), (&cols, self.cols(), "columns")] {
            ensure!(
                range.start <= range.end && range.end <= count,
                OutOfRange,
                "{what} {range:?} are not within the {count} there are"
            );
        }
        let layout = Layout { rows: rows.len(), cols: cols.len(), ..self.layout };
        let span = layout.span()?;
        let first = if span == 0 { 0 } else { self.layout.position(rows.start, cols.start) };
        Ok(Self { span: self.span.slice(first..first + span), layout })
    }
}

impl<'a> From<Array<'a>> for Strided<'a> {
    #[inline]
    fn from(array: Array<'a>) -> Self {
        Self { span: array, layout: Layout::row_major(array.len(), 1) }
    }
}

/// A dense operand that a kernel writes. No two of its elements coincide.
#[derive(Debug)]
pub struct StridedMut<'a>(Strided<'a>);

impl<'a> StridedMut<'a> {
    /// Refuses a layout that reaches past the end of `array`, or overlaps itself.
    pub(crate) fn new(array: ArrayMut<'a>, layout: Layout) -> Result<Self> {
        let strided = Strided::new(array.into_array(), layout)?;
        ensure!(
            layout.is_disjoint(),
            Invalid,
            "strides {} and {} make the rows and columns of a writable {}x{} matrix overlap",
            layout.row_stride,
            layout.col_stride,
            layout.rows,
            layout.cols
        );
        Ok(Self(strided))
    }

    /// The same elements, for reading.
    #[inline]
    pub fn strided(&self) -> Strided<'_> {
        self.0
    }

    /// The same elements, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> StridedMut<'_> {
        StridedMut(self.0)
    }

    /// The elements, if they are on the host and are `T`.
    #[inline]
    pub fn host<T: Element>(self) -> Result<HostDenseMut<'a, T>> {
        Ok(HostDenseMut(self.0.host()?, PhantomData))
    }

    /// For an `Output`, which keeps the right to write.
    #[inline]
    pub(crate) fn into_strided(self) -> Strided<'a> {
        self.0
    }

    /// The elements as one array, if they follow each other row by row.
    pub(crate) fn into_array(self) -> Option<ArrayMut<'a>> {
        // SAFETY: the span has no gaps, and `self` held it exclusively.
        self.0.as_array().map(|array| unsafe { ArrayMut::new(array) })
    }

    #[inline]
    pub(crate) fn transposed(self) -> Self {
        Self(self.0.transposed())
    }

    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        self.0.block(rows, cols).map(Self)
    }
}

impl<'a> From<ArrayMut<'a>> for StridedMut<'a> {
    #[inline]
    fn from(array: ArrayMut<'a>) -> Self {
        Self(array.into_array().into())
    }
}

/// A dense operand in host memory, for reading.
#[derive(Clone, Copy, Debug)]
pub struct HostDense<'a, T> {
    start: NonNull<T>,
    layout: Layout,
    borrow: PhantomData<&'a T>,
}

// SAFETY: this is a shared borrow of `Sync` elements.
unsafe impl<T: Element> Send for HostDense<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for HostDense<'_, T> {}

impl<'a, T: Element> HostDense<'a, T> {
    /// The element at (`row`, `col`).
    ///
    /// # Panics
    /// If it is outside the shape.
    #[inline(always)]
    pub fn get(&self, row: usize, col: usize) -> T {
        // SAFETY: `position` checks the shape, and every element inside it is borrowed.
        unsafe { self.start.add(self.layout.position(row, col)).read() }
    }

    /// All elements, if they follow each other row by row.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        let len = self.layout.rows * self.layout.cols;
        // SAFETY: without gaps, the span holds only elements that are borrowed.
        self.layout.is_row_major().then(|| unsafe { NonNull::slice_from_raw_parts(self.start, len).as_ref() })
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// Where (`row`, `col`) lies. It may be read only if it is inside the shape.
    #[inline(always)]
    pub(crate) fn pointer(&self, row: usize, col: usize) -> *const T {
        let position = row.wrapping_mul(self.layout.row_stride).wrapping_add(col.wrapping_mul(self.layout.col_stride));
        self.start.as_ptr().wrapping_add(position)
    }
}

/// A dense operand in host memory, for reading and writing.
#[derive(Debug)]
pub struct HostDenseMut<'a, T>(HostDense<'a, T>, PhantomData<&'a mut T>);

impl<T: Element> HostDenseMut<'_, T> {
    /// The element at (`row`, `col`).
    ///
    /// # Panics
    /// If it is outside the shape.
    #[inline(always)]
    pub fn at(&mut self, row: usize, col: usize) -> &mut T {
        // SAFETY: `position` checks the shape, and every element inside it is ours alone.
        unsafe { self.0.start.add(self.0.layout.position(row, col)).as_mut() }
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        self.0.layout
    }

    /// Where (`row`, `col`) lies. One thread at a time may use it, if it is inside the shape.
    #[inline(always)]
    pub(crate) fn pointer(&self, row: usize, col: usize) -> *mut T {
        self.0.pointer(row, col).cast_mut()
    }
}
