//! The types of row offsets and column ids.

use crate::error::ensure;
use crate::{Element, Result};
use std::fmt::Display;
use std::hash::Hash;

/// A type for offsets and ids: `i32`, `u32`, `i64`, `u64` or `usize`. Sealed.
pub trait Index: Element + Ord + Hash + Display + TryFrom<usize> + TryInto<usize> {
    /// The most rows, columns or entries that a matrix with this index type can have.
    ///
    /// For `u32` it is 2^32 - 2^24, so that a kernel can step past the end without wrapping.
    const LIMIT: usize;

    #[doc(hidden)]
    type Word: Word;

    /// Converts as `as` does: exact up to [`Self::LIMIT`].
    fn from_usize(value: usize) -> Self;

    /// Converts as `as` does: exact for any id or offset of a matrix.
    fn to_usize(self) -> usize;
}

/// The unsigned counterpart of an index type. Kernels exist for these two widths only.
pub trait Word: Index<Word = Self> + num_traits::NumAssign {
    /// Marks a position that does not exist. It is above every limit.
    const MISSING: Self;
}

impl Word for u32 {
    const MISSING: Self = Self::MAX;
}

impl Word for u64 {
    const MISSING: Self = Self::MAX;
}

#[cfg(target_pointer_width = "64")]
type NativeWord = u64;
#[cfg(not(target_pointer_width = "64"))]
type NativeWord = u32;

macro_rules! indices {
    ($($type:ty: $word:ty, $limit:expr;)*) => {$(
        impl Index for $type {
            const LIMIT: usize =
                if $limit as u64 > isize::MAX as u64 { isize::MAX as usize } else { $limit as usize };
            type Word = $word;

            #[inline(always)]
            fn from_usize(value: usize) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_usize(self) -> usize {
                self as usize
            }
        }
    )*};
}

indices! {
    i32: u32, i32::MAX;
    u32: u32, 0xff00_0000_u32;
    i64: u64, i64::MAX;
    u64: u64, i64::MAX;
    usize: NativeWord, isize::MAX;
}

/// Refuses a count of `what` (rows, columns, entries) that is too large for `I`.
pub(crate) fn ensure_fits<I: Index>(count: u64, what: &str) -> Result<usize> {
    ensure!(
        count <= I::LIMIT as u64,
        Overflow,
        "{count} {what} overflow the index type {}, whose limit is {}{}",
        std::any::type_name::<I>(),
        I::LIMIT,
        if size_of::<I>() < 8 { "; use 64-bit indices" } else { "" }
    );
    Ok(count as usize)
}
