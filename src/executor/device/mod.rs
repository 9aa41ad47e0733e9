//! What CUDA and OpenCL share: launch code, kernels, their cache and a memory pool.
//!
//! To run on another GPU API, implement [`Driver`] and wrap it in a [`Device`], which is an
//! [`Executor`].

pub(super) mod block_inverse;
pub(super) mod blocks;
pub(super) mod compact;
pub(super) mod compress;
pub(super) mod convert;
pub(super) mod copy;
pub(super) mod dense_product;
pub(super) mod dijkstra;
pub(super) mod gather;
pub(super) mod lookup;
pub(super) mod map;
pub(super) mod pack;
pub(super) mod residual;
pub(super) mod sample;
pub(super) mod scatter;
pub(super) mod sddmm;
pub(super) mod select;
pub(super) mod sort;
pub(super) mod spgeam;
pub(super) mod spgemm;
pub(super) mod spmm;
pub(super) mod spmv;
mod transfer;
pub(super) mod transpose;

#[cfg(any(feature = "cuda", feature = "opencl"))]
pub(super) mod disk_cache;

mod driver;
mod launch;
mod pool;
mod product;
mod program;
mod queue;
mod rows;
mod scan;

pub(crate) use driver::is_sanitized;
pub use driver::{Argument, Dialect, Driver, Handle, HostMemory, Marker, Properties};

pub(crate) use pool::Allocation;
pub(super) use queue::lock;
pub(crate) use transfer::Transfer;

use super::{Backend, Buffer, Exec, Executor};
use crate::error::{ensure, error};
use crate::{ElementType, Result};
use launch::args;
use program::source;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// One queue of work on one device, with its memory pool and its compiled kernels.
///
/// Work is queued and runs in order. The host waits only to read something back.
#[derive(Clone)]
pub struct Device(Arc<Shared>, #[expect(dead_code, reason = "only its drop matters")] Option<Arc<Open>>);

struct Shared {
    programs: program::Cache,
    pool: pool::Pool,
    queue: Arc<queue::Queue>,
}

impl Drop for Shared {
    /// Other queues take the work of one that is gone to be done. A queue that has failed runs nothing more.
    fn drop(&mut self) {
        let _ = self.queue.driver().wait();
    }
}

/// Held by executors but not by their arrays, which may outlive them and have no use for spare memory.
struct Open(Arc<Shared>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.pool.close();
    }
}

impl Device {
    /// Runs the built-in kernels through `driver`.
    pub fn new(driver: impl Driver) -> Self {
        Self::from_box(Box::new(driver))
    }

    fn from_box(driver: Box<dyn Driver>) -> Self {
        let queue = Arc::new(queue::Queue::new(driver));
        let shared = Arc::new(Shared { programs: Default::default(), pool: pool::Pool::new(queue.clone()), queue });
        Self(shared.clone(), Some(Arc::new(Open(shared))))
    }

    /// A device with a new queue and pool in the same context.
    pub(super) fn sibling(&self) -> Result<Self> {
        self.driver().sibling().map(Self::from_box)
    }

    /// A short name for messages, such as `cuda:0`.
    pub fn name(&self) -> &str {
        &self.properties().name
    }

    /// What the device can do.
    pub fn properties(&self) -> &Properties {
        self.driver().properties()
    }

    /// The driver.
    pub fn driver(&self) -> &dyn Driver {
        self.0.queue.driver()
    }

    /// Waits until all queued work is done, and reports any failure of it.
    pub fn wait(&self) -> Result<()> {
        self.driver().wait()
    }

    /// Bytes that live arrays hold.
    pub fn memory_in_use(&self) -> usize {
        self.0.pool.in_use()
    }

    /// The most bytes that live arrays have held since this was last asked.
    pub fn take_peak_memory(&self) -> usize {
        self.0.pool.take_peak()
    }

    /// Gives the memory that the pool keeps for reuse back to the driver.
    pub fn release_spare_memory(&self) {
        self.0.pool.release();
    }

    pub(crate) fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.driver().mark()?;
        work()?;
        self.driver().mark()?.since(&*start)
    }

    /// An array with unspecified contents.
    pub(crate) fn allocate(&self, element: ElementType, len: usize) -> Result<Buffer> {
        let bytes = len.checked_mul(element.size()).filter(|&bytes| bytes <= self.properties().memory);
        let bytes = bytes.ok_or_else(|| {
            let gigabytes = self.properties().memory as f64 / 1e9;
            error!(OutOfMemory, "{len} elements of {element} do not fit the {gigabytes:.1} GB of {}", self.name())
        })?;
        let largest = self.properties().largest_allocation;
        ensure!(
            bytes <= largest,
            OutOfMemory,
            "{len} elements of {element} take {bytes} bytes, but {} allows {largest} in one array; use narrower types",
            self.name()
        );
        Ok(Buffer::on_device(element, len, Allocation::new(self, bytes)?))
    }

    /// Queues work that is no kernel of ours, in order with other queues' use of its arrays.
    pub(crate) fn submit(
        &self,
        reads: &[super::Array<'_>],
        writes: &[super::Array<'_>],
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let arrays = reads.iter().map(|array| (array, false)).chain(writes.iter().map(|array| (array, true)));
        let memory = arrays.filter_map(|(array, writes)| Some((array.allocation()?.uses(), writes)));
        self.0.queue.submit(memory, |_| enqueue())
    }

    /// Whether this device's kernels can use `allocation`.
    #[inline]
    pub(crate) fn reaches(&self, allocation: &Allocation) -> bool {
        let other = allocation.device();
        Arc::ptr_eq(&self.0, &other.0) || self.properties().shares_memory_with(other.properties())
    }
}

// SAFETY: it overrides no kernel.
unsafe impl Executor for Device {
    fn name(&self) -> &str {
        self.name()
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Device(self)
    }
}

impl From<Device> for Exec {
    fn from(device: Device) -> Self {
        Self::new(device)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.name())
    }
}
