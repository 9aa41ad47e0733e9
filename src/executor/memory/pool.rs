//! Device memory, kept for reuse. The queue runs in order, so a block can be handed out again
//! while work on it is still queued.

mod spare;

use super::queue::{Queue, Uses, lock};
use super::{Device, Dialect, Handle, HostMemory};
use crate::error::ensure;
use crate::{ErrorKind, Result};
use spare::Spare;
use std::any::Any;
use std::sync::{Arc, Mutex};

/// Spare blocks may take this fraction of the device's memory.
const SPARE_FRACTION: usize = 4;
pub(crate) const ARRIVALS: usize = 4096;

struct Block {
    memory: Handle,
    uses: Uses,
}

pub(crate) struct Pool {
    queue: Arc<Queue>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spare: Spare<Block>,
    in_use: usize,
    peak: usize,
    arrivals: Option<Handle>,
    is_closed: bool,
}

/// Sixteen sizes to each doubling: at most a sixteenth is wasted.
fn size_class(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 32).max(512))
}

impl Pool {
    pub fn new(queue: Arc<Queue>) -> Self {
        Self { queue, state: Mutex::default() }
    }

    pub fn in_use(&self) -> usize {
        lock(&self.state).in_use
    }

    pub fn take_peak(&self) -> usize {
        let state = &mut *lock(&self.state);
        std::mem::replace(&mut state.peak, state.in_use)
    }

    /// [`ARRIVALS`] `u32`s for a kernel to count finished work in. They are zero between kernels.
    pub fn arrivals(&self) -> Result<Handle> {
        let (mut state, driver) = (lock(&self.state), self.queue.driver());
        if let Some(memory) = state.arrivals {
            return Ok(memory);
        }
        let zero = [0u8; ARRIVALS * size_of::<u32>()];
        let memory = driver.allocate(zero.len())?;
        // SAFETY: the memory has this many bytes, and the copy is done with `zero` on return.
        unsafe { driver.upload(memory, 0, &raw const zero[..], HostMemory::Ordinary) }?;
        Ok(*state.arrivals.insert(memory))
    }

    pub fn release(&self) {
        lock(&self.state).spare.shrink(0, |block| self.free(block));
    }

    /// Keeps no spare blocks from now on.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.release();
    }

    fn free(&self, block: Block) {
        // SAFETY: the pool got it from this driver, and no allocation holds it any more.
        unsafe { self.queue.driver().free(block.memory) };
    }

    fn take(&self, size: usize) -> Result<Block> {
        let mut state = lock(&self.state);
        let block = match state.spare.take(size) {
            Some(block) => block,
            None => {
                drop(state);
                let memory = match self.queue.driver().allocate(size) {
                    Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
                        self.release();
                        self.queue.driver().wait()?;
                        self.queue.driver().allocate(size)?
                    }
                    other => other?,
                };
                state = lock(&self.state);
                Block { memory, uses: Uses::default() }
            }
        };
        state.in_use += size;
        state.peak = state.peak.max(state.in_use);
        Ok(block)
    }

    fn give_back(&self, size: usize, block: Block) {
        let mut state = lock(&self.state);
        state.in_use -= size;
        let properties = self.queue.driver().properties();
        let limit = if properties.pools_memory && !state.is_closed { properties.memory / SPARE_FRACTION } else { 0 };
        state.spare.keep(size, block, limit, |block| self.free(block));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.release();
        if let Some(memory) = lock(&self.state).arrivals {
            // SAFETY: the pool got it from this driver, and nothing can launch a kernel any more.
            unsafe { self.queue.driver().free(memory) };
        }
    }
}

/// A block of device memory that goes back to its pool, or to the caller, on drop.
pub(crate) struct Allocation {
    device: Device,
    block: Block,
    origin: Origin,
}

enum Origin {
    /// The size of the block.
    Pool(usize),
    /// What keeps the memory alive.
    Caller { _owner: Box<dyn Any + Send + Sync> },
}

impl Allocation {
    pub(crate) fn new(device: &Device, bytes: usize) -> Result<Self> {
        let properties = device.properties();
        let size =
            if properties.pools_memory { size_class(bytes).min(properties.largest_allocation) } else { bytes.max(1) };
        let mut allocation =
            Self { device: device.for_array(), block: device.0.pool.take(size)?, origin: Origin::Pool(size) };
        device.0.queue.adopt(&mut allocation.block.uses)?;
        Ok(allocation)
    }

    /// Memory of the caller's, who may have queued work that fills it.
    pub fn foreign(device: &Device, memory: Handle, owner: Box<dyn Any + Send + Sync>) -> Result<Self> {
        ensure!(memory != 0, Invalid, "the device memory is null");
        ensure!(
            device.properties().dialect != Dialect::Cuda || memory.is_multiple_of(16),
            Invalid,
            "16 must divide a device pointer; wrap the whole allocation, and take a view of the part"
        );
        let block = Block { memory, uses: Uses::default() };
        device.0.queue.submit([(&block.uses, true)].into_iter(), |_| Ok(()))?;
        Ok(Self { device: device.for_array(), block, origin: Origin::Caller { _owner: owner } })
    }

    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    #[inline]
    pub fn memory(&self) -> Handle {
        self.block.memory
    }

    #[inline]
    pub(crate) fn uses(&self) -> &Uses {
        &self.block.uses
    }

    /// # Safety
    /// The range must lie in the allocation, and the caller have the right to write it.
    pub unsafe fn upload(&self, offset: usize, source: &[u8]) -> Result<()> {
        self.device.0.queue.submit([(self.uses(), true)].into_iter(), |driver| {
            // SAFETY: the caller vouches for the range, and the copy is done with `source` on return.
            unsafe { driver.upload(self.memory(), offset, source, HostMemory::Ordinary) }
        })
    }

    /// # Safety
    /// The range must lie in the allocation.
    pub unsafe fn download(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        self.device.0.queue.submit([(self.uses(), false)].into_iter(), |driver| {
            // SAFETY: the caller vouches for the range, and the copy is done with `target` on return.
            unsafe { driver.download(self.memory(), offset, target, HostMemory::Ordinary) }
        })
    }

    /// # Safety
    /// The ranges must lie in the allocations and not overlap, the device must reach `source`, and
    /// the caller have the right to write `self`.
    pub unsafe fn copy(&self, offset: usize, source: &Self, source_offset: usize, bytes: usize) -> Result<()> {
        self.device.0.queue.submit([(source.uses(), false), (self.uses(), true)].into_iter(), |driver| {
            // SAFETY: the caller vouches for both ranges.
            unsafe { driver.copy((source.memory(), source_offset), (self.memory(), offset), bytes) }
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut block = Block { memory: self.block.memory, uses: std::mem::take(&mut self.block.uses) };
        match self.origin {
            Origin::Pool(size) => self.device.0.pool.give_back(size, block),
            // The owner may free the memory at once. A queue that has failed runs nothing more.
            Origin::Caller { .. } => drop(self.device.0.queue.adopt(&mut block.uses).and(self.device.wait())),
        }
    }
}
