//! An allocator for programs that measure their own use of memory.

use std::alloc::{GlobalAlloc, Layout, System};

/// Tells a function the bytes that each request takes and gives back. That function must neither
/// allocate nor panic.
pub struct Observed(pub fn(taken: usize, returned: usize));

// SAFETY: every request goes to the system's allocator unchanged, with the caller's promises.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Observed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0(layout.size(), 0);
        System.alloc(layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.0(layout.size(), 0);
        System.alloc_zeroed(layout)
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.0(size, layout.size());
        System.realloc(start, layout, size)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        self.0(0, layout.size());
        System.dealloc(start, layout)
    }
}
