//! Borrowed arrays whose element type is known at run time.

use super::Buffer;
use super::{Allocation, Handle};
use crate::error::error;
use crate::{Element, ElementType, Result};
use std::ops::Range;
use std::ptr::NonNull;

#[derive(Clone, Copy)]
pub(crate) enum Address<'a> {
    Host(NonNull<u8>),
    /// An allocation, and the number of elements in it before the array.
    Device(&'a Allocation, usize),
    /// Another crate's array with a negative stride. Borrowing an operand cannot fail, so each use
    /// of it is refused instead.
    #[allow(dead_code, reason = "only some features make one")]
    Backwards,
}

/// Elements that a kernel reads, on the host or on a device.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    element: ElementType,
    len: usize,
    address: Address<'a>,
}

// SAFETY: an array is a shared borrow of `Sync` elements.
unsafe impl Send for Array<'_> {}
// SAFETY: as above.
unsafe impl Sync for Array<'_> {}

impl<'a> Array<'a> {
    /// # Safety
    /// `address` must hold `len` such elements, unchanged by others, for `'a`.
    #[inline]
    pub(crate) unsafe fn new(element: ElementType, len: usize, address: Address<'a>) -> Self {
        Self { element, len, address }
    }

    /// The values of a pattern. They take no memory, so every executor can use them.
    #[inline]
    pub(crate) fn units(len: usize) -> Self {
        Self { element: ElementType::Unit, len, address: Address::Host(NonNull::dangling()) }
    }

    /// The element type. Offsets and ids are never negative, and come as either sign.
    #[inline]
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements, if they are on the host and are `T`, or integers of `T`'s width.
    #[inline]
    pub fn host<T: Element>(&self) -> Result<&'a [T]> {
        // SAFETY: the type was checked, and the elements stay unchanged for `'a`.
        Ok(unsafe { NonNull::slice_from_raw_parts(self.host_start()?, self.len).as_ref() })
    }

    #[inline]
    pub(crate) fn host_start<T: Element>(&self) -> Result<NonNull<T>> {
        match self.address {
            Address::Host(start) if self.element.unsigned() == T::TYPE.unsigned() => Ok(start.cast()),
            _ => Err(self.host_access_error(T::TYPE)),
        }
    }

    #[inline]
    pub(crate) fn host_bytes(&self) -> Result<*mut u8> {
        match self.address {
            Address::Host(start) => Ok(start.as_ptr()),
            _ => Err(self.host_access_error(self.element)),
        }
    }

    pub(crate) fn host_offsets(&self) -> Result<HostOffsets<'a>> {
        if self.element.size() == 4 { self.host().map(HostOffsets::Narrow) } else { self.host().map(HostOffsets::Wide) }
    }

    #[cold]
    fn host_access_error(&self, wanted: ElementType) -> crate::Error {
        match self.address {
            Address::Device(allocation, _) => {
                error!(WrongDevice, "the data is on {}, not on the host; move it with `to`", allocation.device().name())
            }
            Address::Host(_) => error!(Invalid, "the array holds {}, not {wanted}", self.element),
            Address::Backwards => error!(Unsupported, "an operand has a negative stride; copy it first"),
        }
    }

    /// If the array is on a device: its driver's handle for the memory, and the bytes before the
    /// array in it. A CUDA handle is a device pointer, and an OpenCL one is a `cl_mem`.
    pub fn device_memory(&self) -> Option<(Handle, usize)> {
        match self.address {
            Address::Host(_) | Address::Backwards => None,
            Address::Device(allocation, offset) => Some((allocation.memory(), offset * self.element.size())),
        }
    }

    #[inline]
    pub(crate) fn address(&self) -> Address<'a> {
        self.address
    }

    #[inline]
    pub(crate) fn allocation(&self) -> Option<&'a Allocation> {
        match self.address {
            Address::Host(_) | Address::Backwards => None,
            Address::Device(allocation, _) => Some(allocation),
        }
    }

    /// The array tagged as `T`, which a kernel may have made as `T`'s unsigned counterpart.
    #[inline]
    pub(crate) fn signed_as<T: Element>(self) -> Self {
        assert!(self.element.unsigned() == T::TYPE.unsigned());
        Self { element: T::TYPE, ..self }
    }

    /// The elements in `range`, which the caller has checked.
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        let address = match self.address {
            // SAFETY: the range was just checked to lie inside the array.
            Address::Host(start) => Address::Host(unsafe { start.add(range.start * self.element.size()) }),
            Address::Device(allocation, offset) => Address::Device(allocation, offset + range.start),
            Address::Backwards => Address::Backwards,
        };
        Self { len: range.len(), address, ..self }
    }

    /// A copy on the host. Waits for a device.
    pub(crate) fn to_vec<T: Element>(self) -> Result<Vec<T>> {
        let mut copy = super::zeroed(self.len)?;
        ArrayMut::from(&mut copy[..]).copy_from(self)?;
        Ok(copy)
    }

    /// The element at `position`, which the caller has checked. Waits for a device.
    pub(crate) fn read<T: Element>(self, position: usize) -> Result<T> {
        let mut element = [T::default()];
        ArrayMut::from(&mut element[..]).copy_from(self.slice(position..position + 1))?;
        Ok(element[0])
    }

    /// [`Self::read`], for an index array of either width.
    pub(crate) fn read_index(self, position: usize) -> Result<usize> {
        match self.element.size() {
            4 => self.read::<u32>(position).map(|index| index as usize),
            _ => self.read::<u64>(position).map(|index| index as usize),
        }
    }
}

/// Offsets of either width, counted from the first.
#[derive(Clone, Copy)]
pub(crate) enum HostOffsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl HostOffsets<'_> {
    #[inline(always)]
    pub fn get(self, row: usize) -> usize {
        match self {
            Self::Narrow(offsets) => (offsets[row] - offsets[0]) as usize,
            Self::Wide(offsets) => (offsets[row] - offsets[0]) as usize,
        }
    }

    pub fn rows(self) -> usize {
        match self {
            Self::Narrow(offsets) => offsets.len() - 1,
            Self::Wide(offsets) => offsets.len() - 1,
        }
    }

    /// The last row that starts at or before `entry`.
    pub fn row_of(self, entry: usize) -> usize {
        let (mut low, mut high) = (0, self.rows());
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.get(middle) <= entry { low = middle } else { high = middle }
        }
        low
    }
}

impl<'a, T: Element> From<&'a [T]> for Array<'a> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        Self { element: T::TYPE, len: slice.len(), address: Address::Host(NonNull::from(slice).cast()) }
    }
}

/// Elements that a kernel writes, on the host or on a device.
#[derive(Debug)]
pub struct ArrayMut<'a>(Array<'a>);

impl<'a> ArrayMut<'a> {
    /// # Safety
    /// The caller must have the right to write `array`, and nobody else may use it, for `'a`.
    #[inline]
    pub(crate) unsafe fn new(array: Array<'a>) -> Self {
        Self(array)
    }

    /// The same elements, for reading.
    #[inline]
    pub fn array(&self) -> Array<'_> {
        self.0
    }

    /// The same elements, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> ArrayMut<'_> {
        ArrayMut(self.0)
    }

    /// The elements, if they are on the host and are `T`, or integers of `T`'s width.
    #[inline]
    pub fn host<T: Element>(self) -> Result<&'a mut [T]> {
        // SAFETY: the type was checked, and the borrow is exclusive for `'a`.
        Ok(unsafe { NonNull::slice_from_raw_parts(self.0.host_start()?, self.0.len).as_mut() })
    }

    #[inline]
    pub(crate) fn into_array(self) -> Array<'a> {
        self.0
    }

    #[inline]
    pub(crate) fn signed_as<T: Element>(self) -> Self {
        Self(self.0.signed_as::<T>())
    }

    /// The elements in `range`, which the caller has checked.
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        Self(self.0.slice(range))
    }

    /// Copies an array of the same type and length between any two places.
    pub(crate) fn copy_from(&mut self, source: Array<'_>) -> Result<()> {
        let target = self.0;
        assert!(source.len == target.len && source.element.unsigned() == target.element.unsigned());
        let size = source.element.size();
        let bytes = source.len * size;
        // SAFETY: both arrays hold `bytes` bytes of one type, and `self` is exclusive.
        unsafe {
            match (source.address, target.address) {
                _ if bytes == 0 => {}
                (Address::Backwards, _) | (_, Address::Backwards) => {
                    return Err(source.host_access_error(source.element));
                }
                (Address::Host(from), Address::Host(to)) => to.copy_from_nonoverlapping(from, bytes),
                (Address::Host(from), Address::Device(to, offset)) => {
                    to.upload(offset * size, NonNull::slice_from_raw_parts(from, bytes).as_ref())?;
                }
                (Address::Device(from, offset), Address::Host(to)) => {
                    from.download(offset * size, NonNull::slice_from_raw_parts(to, bytes).as_mut())?;
                }
                (Address::Device(from, from_offset), Address::Device(to, to_offset)) => {
                    if to.device().reaches(from) {
                        to.copy(to_offset * size, from, from_offset * size, bytes)?;
                    } else {
                        let mut staged = Buffer::unwritten(source.element, source.len)?;
                        staged.array_mut().copy_from(source)?;
                        self.copy_from(staged.array())?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<'a, T: Element> From<&'a mut [T]> for ArrayMut<'a> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        let len = slice.len();
        Self(Array { element: T::TYPE, len, address: Address::Host(NonNull::from(slice).cast()) })
    }
}

impl std::fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = self.allocation().map_or("the host", |allocation| allocation.device().name());
        write!(f, "Array<{}>({} on {place})", self.element(), self.len())
    }
}
