//! Host memory that devices copy to and from while the host goes on.

use super::{Operand, OperandMut};
use crate::error::{ensure, error};
use crate::executor::device::{Device, Handle, Transfer};
use crate::executor::{Array, Strided};
use crate::{Element, Exec, Result};
use std::fmt;
use std::ptr::NonNull;

/// Elements in pinned host memory, for copies that the host does not wait for.
///
/// Reading, writing or dropping them first waits for the copy in flight. For a host executor they
/// are ordinary memory, and copies happen at once.
///
/// ```
/// use sparsile::{Csr, Exec, Pinned};
///
/// let exec = Exec::default(); // or a GPU
/// let mut a: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![0.0, 0.0])?.to(&exec)?;
/// let mut staged = Pinned::zeros(&exec, a.nnz())?;
/// staged.as_mut_slice()?.copy_from_slice(&[3.0, 4.0]);
/// staged.upload(&mut a.values_mut()?)?; // the pattern and its plans stay
/// let mut sums = Pinned::zeros(&exec, 1)?;
/// sums.download(&a.row_sums(1.0)?)?;
/// assert_eq!(sums.as_slice()?, [7.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Pinned<T> {
    elements: NonNull<[T]>,
    home: Home<T>,
    /// The last copy, which may be in flight.
    in_flight: Option<Transfer>,
}

enum Home<T> {
    /// Owns `elements`, and is not touched until it is dropped.
    Host {
        _elements: Vec<T>,
    },
    Device(Device, Handle),
}

// SAFETY: it owns its elements as a `Vec` does, and transfers and devices are `Send`.
unsafe impl<T: Element> Send for Pinned<T> {}
// SAFETY: as above; `&Pinned` only waits and reads.
unsafe impl<T: Element> Sync for Pinned<T> {}

impl<T: Element> Pinned<T> {
    /// `len` zeros that `exec` copies fastest. Pinning is slow, so keep and reuse them.
    pub fn zeros(exec: &Exec, len: usize) -> Result<Self> {
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes.ok_or_else(|| error!(OutOfMemory, "{len} elements of {} do not fit in memory", T::TYPE))?;
        let Some(device) = exec.device().filter(|_| bytes > 0) else {
            let mut owned = crate::executor::zeroed::<T>(len)?;
            // SAFETY: a `Vec`'s pointer is never null.
            let elements = NonNull::slice_from_raw_parts(unsafe { NonNull::new_unchecked(owned.as_mut_ptr()) }, len);
            return Ok(Self { elements, home: Home::Host { _elements: owned }, in_flight: None });
        };
        let (memory, start) = device.driver().allocate_pinned(bytes)?;
        let start = NonNull::new(start).ok_or_else(|| error!(OutOfMemory, "{exec} cannot pin {bytes} bytes"))?;
        // SAFETY: the driver gave this many aligned bytes, and all bits zero is a valid element.
        unsafe { start.write_bytes(0, bytes) };
        let elements = NonNull::slice_from_raw_parts(start.cast(), len);
        Ok(Self { elements, home: Home::Device(device.clone(), memory), in_flight: None })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements, once the copy in flight is done.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.wait()?;
        // SAFETY: no copy is in flight, and a new one needs `&mut self`.
        Ok(unsafe { self.elements.as_ref() })
    }

    /// The elements for writing, once the copy in flight is done.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.wait()?;
        // SAFETY: no copy is in flight, and the borrow is exclusive.
        Ok(unsafe { self.elements.as_mut() })
    }

    /// Queues a copy into `target` on its executor. It needs as many elements, row after row with
    /// no gaps; for a matrix stored by columns, pass its transpose.
    pub fn upload(&mut self, target: &mut (impl OperandMut<Element = T> + ?Sized)) -> Result<()> {
        let target = target.as_dense_mut()?;
        let array = self.matching(target.strided.strided())?;
        match target.exec().device() {
            Some(device) => self.transfer(device, array, true),
            None => target.strided.into_array().map_or(Ok(()), |mut array| array.copy_from(self.as_slice()?.into())),
        }
    }

    /// Queues a copy from `source` on its executor. It must be laid out as for [`upload`](Self::upload).
    pub fn download(&mut self, source: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
        let source = source.as_dense();
        let array = self.matching(source.strided)?;
        match source.exec().device() {
            Some(device) => self.transfer(device, array, false),
            None => crate::executor::ArrayMut::from(self.as_mut_slice()?).copy_from(array),
        }
    }

    fn matching<'a>(&self, other: Strided<'a>) -> Result<Array<'a>> {
        let array = other
            .as_array()
            .ok_or_else(|| error!(Invalid, "a pinned copy needs elements that lie row after row with no gaps"))?;
        ensure!(
            array.len() == self.len(),
            Shape,
            "cannot copy between {} pinned elements and {}",
            self.len(),
            array.len()
        );
        Ok(array)
    }

    fn transfer(&mut self, device: &Device, array: Array<'_>, uploads: bool) -> Result<()> {
        if self.is_empty() || size_of::<T>() == 0 {
            return Ok(());
        }
        let bytes =
            std::ptr::slice_from_raw_parts_mut(self.elements.cast::<u8>().as_ptr(), self.len() * size_of::<T>());
        // SAFETY: the sizes match, an upload's target was borrowed exclusively, and nothing touches
        // the elements until the copy is done.
        self.in_flight = Some(unsafe { Transfer::start(device, array, bytes, uploads, self.in_flight.as_ref()) }?);
        Ok(())
    }
}

impl<T> Pinned<T> {
    fn wait(&self) -> Result<()> {
        self.in_flight.as_ref().map_or(Ok(()), Transfer::wait)
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // A queue that has failed runs nothing more.
        let _ = self.wait();
        if let Home::Device(device, memory) = &self.home {
            // SAFETY: this driver pinned the memory, and no copy is in flight.
            unsafe { device.driver().free_pinned(*memory, self.elements.cast().as_ptr()) };
        }
    }
}

impl<T: Element> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned<{}>({})", T::TYPE, self.len())
    }
}
