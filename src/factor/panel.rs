//! Dense blocks of a front, stored by columns. Splitting one gives parts that can be written side by side.

use std::marker::PhantomData;
use std::ops::Range;

/// A block to read. One of its two steps is 1.
#[derive(Clone, Copy)]
pub(super) struct View<'a, T> {
    start: *const T,
    pub rows: usize,
    pub cols: usize,
    down: usize,
    across: usize,
    lifetime: PhantomData<&'a T>,
}

/// A block to write.
pub(super) struct Panel<'a, T> {
    start: *mut T,
    pub rows: usize,
    pub cols: usize,
    across: usize,
    lifetime: PhantomData<&'a mut T>,
}

// SAFETY: a view is a shared borrow of its elements.
unsafe impl<T: Sync> Sync for View<'_, T> {}
// SAFETY: a shared panel only lends views, and the parts for which `Panel::alias` has a condition.
unsafe impl<T: Send + Sync> Sync for Panel<'_, T> {}

impl<'a, T: Copy> View<'a, T> {
    #[inline(always)]
    pub fn new(elements: &'a [T], rows: usize, cols: usize) -> Self {
        Self { start: elements[..rows * cols].as_ptr(), rows, cols, down: 1, across: rows, lifetime: PhantomData }
    }

    #[inline(always)]
    pub fn t(self) -> Self {
        Self { rows: self.cols, cols: self.rows, down: self.across, across: self.down, ..self }
    }

    #[inline(always)]
    pub fn part(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows && cols.start <= cols.end && cols.end <= self.cols);
        Self { start: self.pointer(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..self }
    }

    #[inline(always)]
    pub fn is_by_columns(self) -> bool {
        self.down == 1
    }

    #[inline(always)]
    pub fn pointer(self, row: usize, col: usize) -> *const T {
        self.start.wrapping_add(row * self.down + col * self.across)
    }

    #[inline(always)]
    pub fn get(self, row: usize, col: usize) -> T {
        assert!(row < self.rows && col < self.cols);
        // SAFETY: the element is in the block.
        unsafe { *self.pointer(row, col) }
    }

    #[inline(always)]
    pub fn column(self, col: usize) -> &'a [T] {
        assert!(col < self.cols && self.is_by_columns());
        // SAFETY: the column is in the block, and its elements lie side by side.
        unsafe { std::slice::from_raw_parts(self.pointer(0, col), self.rows) }
    }
}

impl<'a, T: Copy> Panel<'a, T> {
    #[inline(always)]
    pub fn new(elements: &'a mut [T], rows: usize, cols: usize) -> Self {
        Self { start: elements[..rows * cols].as_mut_ptr(), rows, cols, across: rows, lifetime: PhantomData }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        View {
            start: self.start,
            rows: self.rows,
            cols: self.cols,
            down: 1,
            across: self.across,
            lifetime: PhantomData,
        }
    }

    /// # Safety
    /// While the result lives, nobody else may use the elements that are used through it.
    #[inline(always)]
    pub unsafe fn alias(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let View { start, rows, cols, .. } = self.view().part(rows, cols);
        Self { start: start.cast_mut(), rows, cols, ..*self }
    }

    #[inline(always)]
    pub fn part(&mut self, rows: Range<usize>, cols: Range<usize>) -> Panel<'_, T> {
        // SAFETY: the whole stays borrowed.
        unsafe { self.alias(rows, cols) }
    }

    #[inline(always)]
    pub fn all(&mut self) -> Panel<'_, T> {
        self.part(0..self.rows, 0..self.cols)
    }

    #[inline(always)]
    pub fn split_rows(self, at: usize) -> (Self, Self) {
        // SAFETY: the parts do not overlap, and the whole is given up.
        unsafe { (self.alias(0..at, 0..self.cols), self.alias(at..self.rows, 0..self.cols)) }
    }

    #[inline(always)]
    pub fn split_cols(self, at: usize) -> (Self, Self) {
        // SAFETY: as above.
        unsafe { (self.alias(0..self.rows, 0..at), self.alias(0..self.rows, at..self.cols)) }
    }

    #[inline(always)]
    pub fn pointer(&self, row: usize, col: usize) -> *mut T {
        self.start.wrapping_add(row + col * self.across)
    }

    #[inline(always)]
    pub fn column(&mut self, col: usize) -> &mut [T] {
        assert!(col < self.cols);
        // SAFETY: the column is in the block, which stays borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(0, col), self.rows) }
    }

    #[inline(always)]
    pub fn at(&mut self, row: usize, col: usize) -> &mut T {
        assert!(row < self.rows && col < self.cols);
        // SAFETY: the element is in the block, which stays borrowed.
        unsafe { &mut *self.pointer(row, col) }
    }

    pub fn swap_rows(&mut self, a: usize, b: usize) {
        (0..self.cols).for_each(|col| self.column(col).swap(a, b));
    }

    pub fn swap_cols(&mut self, a: usize, b: usize) {
        if a != b {
            let (mut left, mut right) = self.all().split_cols(a.max(b));
            left.column(a.min(b)).swap_with_slice(right.column(0));
        }
    }
}
