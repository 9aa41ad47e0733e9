//! Host allocation that reports failure where `Vec` would abort.

use super::recycling;
use crate::error::error;
use crate::{Element, ElementType, Result};
use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// The layout that a `Vec` of this capacity has.
pub(crate) fn layout(element: ElementType, capacity: usize) -> Option<Layout> {
    Layout::from_size_align(capacity.checked_mul(element.size())?, element.align()).ok()
}

/// What new memory must hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contents {
    Zeros,
    /// Valid elements, with any values.
    Elements,
    Uninitialized,
}

/// Memory that a `Vec` with capacity `len` may own.
pub(super) fn allocate(element: ElementType, len: usize, contents: Contents) -> Result<NonNull<u8>> {
    let out_of_memory = || error!(OutOfMemory, "not enough memory for {len} elements of {element}");
    let layout = layout(element, len).ok_or_else(out_of_memory)?;
    let start = if layout.size() == 0 {
        std::ptr::without_provenance_mut(layout.align())
    } else if let Some(start) = recycling::reuse(layout) {
        // Only `bool` has bytes that are no element.
        if contents == Contents::Zeros || (contents == Contents::Elements && element == ElementType::Bool) {
            // SAFETY: the memory has this size.
            unsafe { start.write_bytes(0, layout.size()) };
        }
        return Ok(start);
    } else {
        // SAFETY: the size is not zero, which is all that the global allocator asks.
        unsafe { if contents == Contents::Uninitialized { alloc::alloc(layout) } else { alloc::alloc_zeroed(layout) } }
    };
    let start = NonNull::new(start).ok_or_else(out_of_memory)?;
    prefer_huge_pages(start, layout.size());
    Ok(start)
}

/// `len` zeros. A large vector's pages are mapped only when first touched.
pub(crate) fn zeroed<T: Element>(len: usize) -> Result<Vec<T>> {
    let start = allocate(T::TYPE, len, Contents::Zeros)?;
    // SAFETY: the memory has the layout of this `Vec`, and zero bytes are valid elements.
    Ok(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), len, len) })
}

/// An empty vector with space for `capacity` elements, which costs no time to clear.
pub(crate) fn reserved<T: Element>(capacity: usize) -> Result<Vec<T>> {
    let start = allocate(T::TYPE, capacity, Contents::Uninitialized)?;
    // SAFETY: the memory has the layout of this `Vec`, which has no elements.
    Ok(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), 0, capacity) })
}

/// Huge pages make both the first touch and scattered reads of a large array cheaper.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let advised = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside the allocation, and the advice changes no contents.
        unsafe { libc::madvise(start.as_ptr().add(skipped).cast(), advised, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_start: NonNull<u8>, _bytes: usize) {}
