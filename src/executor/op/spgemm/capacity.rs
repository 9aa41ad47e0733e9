//! Refusing a result that is too large before it is allocated.

use crate::error::ensure;
use crate::executor::memory::Device;
use crate::index::ensure_fits;
use crate::{Element, Index, Result};

/// How many entries a new matrix may have, by its index type and its executor's memory.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    fits: fn(u64, &str) -> Result<usize>,
    entry_bytes: usize,
    /// All of a device's memory. Its allocator knows what is free, but only after the counting.
    device_bytes: Option<u64>,
}

impl Capacity {
    #[inline]
    pub(crate) fn of<T: Element, I: Index>(device: Option<&Device>) -> Self {
        let device_bytes = device.map(|device| device.properties().memory as u64);
        Self { fits: ensure_fits::<I>, entry_bytes: size_of::<T>() + size_of::<I>(), device_bytes }
    }

    /// Refuses a result that has at least this many entries, if that is too many.
    pub fn ensure(&self, entries: u64) -> Result<usize> {
        /// Below this, asking the system costs more than a noticeable part of the work.
        const WORTH_ASKING: u64 = 64 << 20;
        let count = (self.fits)(entries, "or more entries")?;
        let bytes = entries.saturating_mul(self.entry_bytes as u64);
        if bytes >= WORTH_ASKING
            && let Some(available) = self.device_bytes.or_else(available_memory)
        {
            ensure!(
                bytes <= available,
                OutOfMemory,
                "not enough memory for {entries} or more entries: they take {} MiB, and {} MiB is available",
                bytes >> 20,
                available >> 20
            );
        }
        Ok(count)
    }
}

/// Linux grants more memory than it has and kills the process that uses it, so allocating is no test.
pub(crate) fn available_memory() -> Option<u64> {
    let table = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kibibytes = |name: &str| {
        table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let machine = (kibibytes("MemAvailable:")? + kibibytes("SwapFree:")?) << 10;
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    Some(machine.min(container.unwrap_or(u64::MAX)))
}
