//! Dense operands over another crate's memory.

use super::array::Address;
use super::{Array, ArrayMut, Layout, Strided, StridedMut};
use crate::error::error;
use crate::{Element, Result};
use std::ptr::NonNull;

/// The span of the elements, and their layout in it. `None` if a stride that is used is negative.
///
/// # Safety
/// As for [`Strided::from_raw_parts`].
unsafe fn forwards<'a, T: Element>(
    start: *const T,
    (rows, cols): (usize, usize),
    strides: (isize, isize),
) -> Option<(Array<'a>, Layout)> {
    // A stride that is never stepped may be anything.
    let stride = |count: usize, given: isize| match count {
        2.. if rows != 0 && cols != 0 => usize::try_from(given).ok(),
        _ => Some(1),
    };
    let layout = Layout { rows, cols, row_stride: stride(rows, strides.0)?, col_stride: stride(cols, strides.1)? };
    let address = Address::Host(NonNull::new(start.cast_mut()).unwrap_or(NonNull::dangling()).cast());
    // SAFETY: the span lies in the elements' allocation, and only the elements are ever read.
    Some((unsafe { Array::new(T::TYPE, layout.span().ok()?, address) }, layout))
}

impl Strided<'_> {
    /// With a negative stride, the result has the right shape but refuses to be read.
    ///
    /// # Safety
    /// For each element of the shape, `start` moved by the strides must point to a `T` in one
    /// allocation, which nobody changes while the result lives.
    pub(crate) unsafe fn from_raw_parts<T: Element>(
        start: *const T,
        shape: (usize, usize),
        strides: (isize, isize),
    ) -> Self {
        // SAFETY: the caller's promise is passed on, and a backwards array is never read.
        let (span, layout) = unsafe {
            forwards(start, shape, strides).unwrap_or_else(|| {
                let len = shape.0.saturating_mul(shape.1);
                (Array::new(T::TYPE, len, Address::Backwards), Layout::row_major(shape.0, shape.1))
            })
        };
        Self::spanning(span, layout)
    }
}

impl StridedMut<'_> {
    /// # Safety
    /// As for [`Strided::from_raw_parts`], and nobody else may use the elements either.
    pub(crate) unsafe fn from_raw_parts<T: Element>(
        start: *mut T,
        shape: (usize, usize),
        strides: (isize, isize),
    ) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let found = unsafe { forwards(start, shape, strides) };
        let (span, layout) = found.ok_or_else(|| error!(Unsupported, "the output has a negative stride"))?;
        // SAFETY: the elements are the caller's alone, and the gaps between them are never used.
        Self::new(unsafe { ArrayMut::new(span) }, layout)
    }
}
