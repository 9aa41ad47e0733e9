//! Copies to and from pinned host memory, which the host does not wait for.

use super::Array;
use super::{Device, HostMemory, Marker};
use crate::Result;
use crate::error::error;

/// A queued copy, and the device that runs it.
pub(crate) struct Transfer {
    device: Device,
    end: Box<dyn Marker>,
}

impl Transfer {
    /// Queues a copy between `array` and `host`, after the `earlier` one that used `host`.
    ///
    /// # Safety
    /// Both must have the same size, and the device reach `array`. Nothing else may use `host` until
    /// the copy is done. For an upload the caller must have the right to write `array`.
    pub unsafe fn start(
        device: &Device,
        array: Array<'_>,
        host: *mut [u8],
        uploads: bool,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (memory, offset) = array.device_memory().ok_or_else(|| error!(WrongDevice, "the array is on the host"))?;
        let (driver, array) = (device.driver(), [array]);
        match earlier {
            Some(earlier) if earlier.device.properties().shares_memory_with(device.properties()) => {
                driver.follow(&*earlier.end)?
            }
            Some(earlier) => earlier.wait()?,
            None => {}
        }
        // SAFETY: the caller vouches for both sides.
        unsafe {
            if uploads {
                device.submit(&[], &array, || driver.upload(memory, offset, host, HostMemory::Pinned))?;
            } else {
                device.submit(&array, &[], || driver.download(memory, offset, host, HostMemory::Pinned))?;
            }
        }
        // With no marker, nobody could tell when the host memory is free again.
        let end = driver.mark().inspect_err(|_| drop(driver.wait()))?;
        Ok(Self { device: device.clone(), end })
    }

    pub fn wait(&self) -> Result<()> {
        self.end.wait()
    }
}
