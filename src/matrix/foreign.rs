//! Device memory that crosses between the caller's own kernels and ours.

use super::{DenseView, DenseViewMut, Operand, Vector, VectorView, VectorViewMut};
use crate::error::{ensure, error};
use crate::executor::device::{Allocation, Device, Handle};
use crate::executor::{Array, Buffer};
use crate::{Element, Exec, Result};
use std::any::Any;

impl<T: Element> Vector<T> {
    /// Wraps `len` elements of the caller's device memory, with no copy: a CUDA device pointer that
    /// 16 divides, or a `cl_mem`. For a part of an allocation, wrap the whole and take a view.
    ///
    /// The vector can become a [`Dense`](crate::Dense) matrix or an array of a [`Csr`](crate::Csr).
    /// Writes go to the caller's memory, unless a clone shares it. `owner` is dropped when nothing of
    /// ours refers to the memory any more, after waiting for the work queued on it.
    ///
    /// # Safety
    /// The memory must belong to the executor's context, and hold `len` valid elements once the work
    /// now on the executor's queue is done. Until `owner` is dropped it must stay allocated, and the
    /// caller may touch it only as a [`Loan`] allows.
    pub unsafe fn from_device_memory(
        exec: &Exec,
        memory: Handle,
        len: usize,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let device = device_of(exec)?;
        if len == 0 {
            return Self::zeros(exec, 0);
        }
        ensure!(
            len.saturating_mul(size_of::<T>()) <= device.properties().memory,
            Invalid,
            "{len} elements cannot be on {exec}"
        );
        let allocation = Allocation::foreign(device, memory, Box::new(owner))?;
        Ok(Self::from_buffer(exec, Buffer::on_device(T::TYPE, len, allocation)))
    }
}

fn device_of(exec: &Exec) -> Result<&Device> {
    exec.device().ok_or_else(|| error!(WrongDevice, "{exec} has no device memory; use slices"))
}

/// A view's device memory, lent to the caller's own kernels.
///
/// While the loan lives, queue them on [`queue`](Self::queue). They then run in order with all our
/// work on that memory, from any executor. Write only through a loan from `lend_mut`.
pub struct Loan<'a> {
    device: &'a Device,
    array: Array<'a>,
    writes: bool,
}

impl<'a> Loan<'a> {
    fn new(exec: &'a Exec, array: Array<'a>, writes: bool) -> Result<Self> {
        let loan = Self { device: device_of(exec)?, array, writes };
        loan.take_turn().map(|()| loan)
    }

    /// Orders the queue after other queues' use of the memory, and their later use after this point.
    fn take_turn(&self) -> Result<()> {
        let array = [self.array];
        if self.writes {
            self.device.submit(&[], &array, || Ok(()))
        } else {
            self.device.submit(&array, &[], || Ok(()))
        }
    }

    /// The allocation: a CUDA device pointer or a `cl_mem`.
    pub fn memory(&self) -> Handle {
        self.array.device_memory().map_or(0, |(memory, _)| memory)
    }

    /// The bytes in the allocation before the view's first element.
    pub fn offset(&self) -> usize {
        self.array.device_memory().map_or(0, |(_, offset)| offset)
    }

    /// The `CUstream` or `cl_command_queue` of the view's executor.
    pub fn queue(&self) -> Handle {
        self.device.properties().queue
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // A failed queue reports itself at the next wait.
        let _ = self.take_turn();
    }
}

macro_rules! loans {
    ($($shared:ident, $exclusive:ident;)*) => {$(
        impl<'a, T: Element> $shared<'a, T> {
            /// Lends the device memory to the caller's own kernels, for reading.
            pub fn lend(self) -> Result<Loan<'a>> {
                Loan::new(self.exec(), self.strided.span(), false)
            }
        }

        impl<T: Element> $exclusive<'_, T> {
            /// Lends the device memory to the caller's own kernels, for reading and writing.
            pub fn lend_mut(&mut self) -> Result<Loan<'_>> {
                Loan::new(self.exec(), self.as_dense().strided.span(), true)
            }
        }
    )*};
}

loans! {
    DenseView, DenseViewMut;
    VectorView, VectorViewMut;
}

impl std::fmt::Debug for Loan<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Loan({:#x} + {})", self.memory(), self.offset())
    }
}
