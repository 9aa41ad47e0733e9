//! Owned arrays whose element type is known at run time.

use super::Allocation;
use super::array::Address;
use super::{Array, ArrayMut, host, recycling};
use crate::{Element, ElementType, Result};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// An owned array on the host or on a device. Kernels return their results in these.
pub struct Buffer {
    element: ElementType,
    len: usize,
    place: Place,
}

enum Place {
    /// The parts of a `Vec`.
    Host {
        start: NonNull<u8>,
        capacity: usize,
    },
    /// A caller's slice, which the view holding this buffer keeps borrowed.
    Borrowed(NonNull<u8>),
    Device(Allocation),
}

// SAFETY: a buffer is a `Vec`, a shared slice or an allocation of `Send + Sync` elements.
unsafe impl Send for Buffer {}
// SAFETY: as above; `&Buffer` only reads.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// `len` elements on the host, with any values.
    pub(crate) fn unwritten(element: ElementType, len: usize) -> Result<Self> {
        let start = host::allocate(element, len, host::Contents::Elements)?;
        Ok(Self { element, len, place: Place::Host { start, capacity: len } })
    }

    pub(crate) fn on_device(element: ElementType, len: usize, allocation: Allocation) -> Self {
        Self { element, len, place: Place::Device(allocation) }
    }

    /// # Safety
    /// The buffer must not outlive `slice`, and must never be written.
    pub(crate) unsafe fn borrowed<T: Element>(slice: &[T]) -> Self {
        Self { element: T::TYPE, len: slice.len(), place: Place::Borrowed(NonNull::from(slice).cast()) }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        matches!(self.place, Place::Borrowed(_))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Keeps the first `len` elements, and all of the memory.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Borrows the elements for reading.
    #[inline]
    pub fn array(&self) -> Array<'_> {
        let address = match &self.place {
            Place::Host { start, .. } | Place::Borrowed(start) => Address::Host(*start),
            Place::Device(allocation) => Address::Device(allocation, 0),
        };
        // SAFETY: the buffer holds `len` elements for as long as it is borrowed.
        unsafe { Array::new(self.element, self.len, address) }
    }

    /// Borrows the elements for writing.
    #[inline]
    pub fn array_mut(&mut self) -> ArrayMut<'_> {
        debug_assert!(!self.is_borrowed());
        // SAFETY: the borrow is exclusive, and borrowed buffers are never written.
        unsafe { ArrayMut::new(self.array()) }
    }

    /// The `Vec` itself, if the buffer owns host memory of `T` or of its unsigned counterpart.
    #[inline]
    pub(crate) fn into_vec<T: Element>(self) -> Result<Vec<T>, Self> {
        match self.place {
            Place::Host { start, capacity } if self.element.unsigned() == T::TYPE.unsigned() => {
                let len = ManuallyDrop::new(self).len;
                // SAFETY: these are the parts of a `Vec` whose elements have `T`'s layout.
                Ok(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), len, capacity) })
            }
            _ => Err(self),
        }
    }
}

impl<T: Element> From<Vec<T>> for Buffer {
    #[inline]
    fn from(elements: Vec<T>) -> Self {
        let mut elements = ManuallyDrop::new(elements);
        // SAFETY: a `Vec`'s pointer is never null.
        let start = unsafe { NonNull::new_unchecked(elements.as_mut_ptr()) }.cast();
        let place = Place::Host { start, capacity: elements.capacity() };
        Self { element: T::TYPE, len: elements.len(), place }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Place::Host { start, capacity } = self.place
            && let Some(layout) = host::layout(self.element, capacity)
            && layout.size() > 0
        {
            // SAFETY: the global allocator gave out `start` with this layout, and it holds `len` elements.
            unsafe { recycling::release(start, layout, self.len * self.element.size()) };
        }
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.array().fmt(f)
    }
}
