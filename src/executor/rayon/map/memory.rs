//! The arrays that an expression reads and writes.

use super::kernels::typed;
use crate::Result;
use crate::executor::{Layout, Strided};
use std::ops::Range;

/// An input or a target.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub start: *mut u8,
    pub size: usize,
    pub layout: Layout,
}

impl Memory {
    pub fn of(operand: Strided<'_>) -> Result<Self> {
        Ok(Self { start: operand.span().host_bytes()?, size: operand.element().size(), layout: operand.layout() })
    }

    pub fn vector(self) -> (*mut u8, usize, usize) {
        (self.start, self.layout.row_stride, self.layout.rows)
    }

    /// Copies the elements of `items` to `strip`, or back from it.
    ///
    /// # Safety
    /// The items must exist and fit the strip, and be the caller's if they are written.
    pub unsafe fn exchange(self, items: Range<usize>, strip: *mut u8, back: bool) {
        let Layout { cols, row_stride, col_stride, .. } = self.layout;
        let (mut at, is_one_line) = (items.start, cols == 1 || self.layout.is_row_major());
        while at < items.end {
            let (first, stride, len) = match is_one_line {
                true if cols == 1 => (at * row_stride, row_stride, items.len()),
                true => (at, 1, items.len()),
                false => (
                    at / cols * row_stride + at % cols * col_stride,
                    col_stride,
                    (cols - at % cols).min(items.end - at),
                ),
            };
            // SAFETY: the caller vouches for this line of items.
            typed!(T in sizes(self) => unsafe {
                let (home, copy) = (self.start.cast::<T>().add(first), strip.cast::<T>().add(at - items.start));
                match (back, stride) {
                    (false, 1) => copy.cast::<u8>().copy_from_nonoverlapping(home.cast(), len * self.size),
                    (false, _) => (0..len).for_each(|at| copy.add(at).write(home.add(at * stride).read_unaligned())),
                    (true, 1) => home.cast::<u8>().copy_from_nonoverlapping(copy.cast(), len * self.size),
                    (true, _) => (0..len).for_each(|at| home.add(at * stride).write_unaligned(copy.add(at).read_unaligned())),
                }
            });
            at += len;
        }
    }

    fn size(self) -> usize {
        self.size
    }
}
