//! Reuse of host memory within one long job, whose steps free and allocate arrays of much the same sizes. Fresh pages
//! must be mapped and cleared, which can cost as much as a pass that fills them.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// Allocators reuse smaller blocks well.
const LEAST_BYTES: usize = 1 << 17;

/// Memory of the global allocator, with this layout, of which the first `written` bytes are initialized.
struct Block {
    start: NonNull<u8>,
    layout: Layout,
    written: usize,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block owns this memory.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

thread_local! {
    /// Oldest first. There is a list only during a job.
    static SPARE: RefCell<Option<Vec<Block>>> = const { RefCell::new(None) };
}

/// While this lives, the arrays that its thread frees serve that thread's later ones. The job's peak does not grow by
/// them, since a request that none fits frees as much.
pub(crate) struct Recycling {
    is_outermost: bool,
    thread: PhantomData<*const ()>,
}

impl Recycling {
    pub fn start() -> Self {
        let is_outermost =
            SPARE.try_with(|spare| spare.borrow().is_none() && spare.replace(Some(Vec::new())).is_none());
        Self { is_outermost: is_outermost == Ok(true), thread: PhantomData }
    }
}

impl Drop for Recycling {
    fn drop(&mut self) {
        if self.is_outermost {
            SPARE.take();
        }
    }
}

/// Frees memory, or keeps it for the running job.
///
/// # Safety
/// The caller must own it, as a [`Block`] does.
pub(super) unsafe fn release(start: NonNull<u8>, layout: Layout, written: usize) {
    let block = Block { start, layout, written };
    if written >= LEAST_BYTES {
        // A thread that is ending has no list, and the block is dropped with the closure.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().as_mut().map(|spare| spare.push(block)));
    }
}

/// Memory of the global allocator with this layout, whose bytes are initialized to anything.
pub(super) fn reuse(layout: Layout) -> Option<NonNull<u8>> {
    let take = |spare: &mut Vec<Block>| {
        let fits = |block: &Block| block.layout.align() == layout.align() && block.written >= layout.size();
        let best = (0..spare.len()).rev().filter(|&at| fits(&spare[at])).min_by_key(|&at| spare[at].layout.size());
        if let Some(at) = best.filter(|&at| spare[at].layout.size() / 2 <= layout.size()) {
            return Some(spare.remove(at));
        }
        let mut freed = 0;
        spare.retain(|block| {
            freed >= layout.size() || {
                freed += block.layout.size();
                false
            }
        });
        None
    };
    if layout.size() < LEAST_BYTES {
        return None;
    }
    let block = SPARE.try_with(|spare| spare.borrow_mut().as_mut().and_then(take)).ok()??;
    // SAFETY: the block owns this memory, and the new size is not zero and not larger. On failure the block still owns it.
    let start = NonNull::new(unsafe { alloc::realloc(block.start.as_ptr(), block.layout, layout.size()) })?;
    std::mem::forget(block);
    Some(start)
}

#[cfg(test)]
mod tests {
    use super::{LEAST_BYTES, Recycling, SPARE};
    use crate::executor::{Buffer, zeroed};

    #[test]
    fn spare_memory_is_cleared_where_it_must_be_and_never_outlives_its_job() {
        let (recycling, count) = (Recycling::start(), || SPARE.with_borrow(|spare| spare.as_ref().map(Vec::len)));
        drop([(); 2].map(|()| Buffer::from(vec![7u64; LEAST_BYTES])));
        drop(Recycling::start());
        assert_eq!(count(), Some(2));
        assert!(zeroed::<f64>(LEAST_BYTES - 1).is_ok_and(|zeros| zeros.iter().all(|&zero| zero == 0.0)));
        assert_eq!(count(), Some(1));
        assert!(zeroed::<u32>(LEAST_BYTES).is_ok() && count() == Some(0));
        drop((Buffer::from(vec![7u64; LEAST_BYTES]), recycling));
        assert_eq!(count(), None);
    }
}
