//! Host allocation that reports failure where `Vec` would abort.

use crate::error::error;
use crate::{Element, ElementType, Result};
use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// The layout that a `Vec` of this capacity has.
pub(crate) fn layout(element: ElementType, capacity: usize) -> Option<Layout> {
    Layout::from_size_align(capacity.checked_mul(element.size())?, element.align()).ok()
}

/// Zeroed memory that a `Vec` with capacity `len` may own.
pub(crate) fn allocate(element: ElementType, len: usize) -> Result<NonNull<u8>> {
    allocate_with(alloc::alloc_zeroed, element, len)
}

fn allocate_with(allocate: unsafe fn(Layout) -> *mut u8, element: ElementType, len: usize) -> Result<NonNull<u8>> {
    let out_of_memory = || error!(OutOfMemory, "not enough memory for {len} elements of {element}");
    let layout = layout(element, len).ok_or_else(out_of_memory)?;
    let start = if layout.size() == 0 {
        std::ptr::without_provenance_mut(layout.align())
    } else {
        // SAFETY: the size is not zero, which is all that the global allocator asks.
        unsafe { allocate(layout) }
    };
    let start = NonNull::new(start).ok_or_else(out_of_memory)?;
    prefer_huge_pages(start, layout.size());
    Ok(start)
}

/// `len` zeros. A large vector's pages are mapped only when first touched.
pub(crate) fn zeroed<T: Element>(len: usize) -> Result<Vec<T>> {
    let start = allocate(T::TYPE, len)?;
    // SAFETY: the memory has the layout of this `Vec`, and zero bytes are valid elements.
    Ok(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), len, len) })
}

/// An empty vector with space for `capacity` elements, which costs no time to clear.
pub(crate) fn reserved<T: Element>(capacity: usize) -> Result<Vec<T>> {
    let start = allocate_with(alloc::alloc, T::TYPE, capacity)?;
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
