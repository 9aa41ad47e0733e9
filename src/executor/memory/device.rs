//! A driver, with the memory that it has given out.

use super::{Allocation, Buffer, Driver, Memo, Properties, pool, queue};
use crate::error::{ensure, error};
use crate::{ElementType, Result};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// One queue of work on one device, with its memory pool and its compiled kernels.
///
/// Work is queued and runs in order. The host waits only to read something back.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>, #[expect(dead_code, reason = "only its drop matters")] Option<Arc<Open>>);

pub(crate) struct Shared {
    /// Has the compiled programs.
    pub memo: Memo,
    pub pool: pool::Pool,
    pub queue: Arc<queue::Queue>,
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
        let shared = Arc::new(Shared { memo: Default::default(), pool: pool::Pool::new(queue.clone()), queue });
        Self(shared.clone(), Some(Arc::new(Open(shared))))
    }

    /// A handle that does not keep the pool open.
    pub(super) fn for_array(&self) -> Self {
        Self(self.0.clone(), None)
    }

    /// A device with a new queue and pool in the same context.
    pub(crate) fn sibling(&self) -> Result<Self> {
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

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.name())
    }
}
