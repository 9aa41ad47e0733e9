//! Any device with OpenCL 1.2 or later.

mod devices;
mod driver;

use super::device::{Device, Handle};
use super::{Backend, Exec, Executor};
use crate::Result;
use driver::OpenClDriver;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The executor for one OpenCL device. `"opencl:0".parse::<Exec>()` shares one across the process.
#[derive(Debug)]
pub struct OpenCl(Device);

impl OpenCl {
    /// A new context, queue, memory pool and set of kernels on the device with this number.
    /// Devices are counted across all platforms, as [`list`](super::list) shows them.
    pub fn new(ordinal: usize) -> Result<Self> {
        Ok(Self(Device::new(OpenClDriver::new(ordinal)?)))
    }

    /// Runs on the caller's in-order `cl_command_queue`, in order with the caller's own work there.
    /// The executor keeps the queue and its context alive. [`Exec::time`] needs profiling enabled.
    ///
    /// # Safety
    /// `queue` must be a live command queue.
    pub unsafe fn on_queue(queue: Handle) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        Ok(Self(Device::new(unsafe { OpenClDriver::on_queue(queue) }?)))
    }
}

// SAFETY: it overrides no kernel.
unsafe impl Executor for OpenCl {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Device(&self.0)
    }
}

impl From<OpenCl> for Exec {
    fn from(opencl: OpenCl) -> Self {
        Self::new(opencl)
    }
}

pub(super) fn open(ordinal: Option<usize>) -> Result<Exec> {
    static OPEN: Mutex<BTreeMap<usize, Exec>> = Mutex::new(BTreeMap::new());
    let ordinal = ordinal.map_or_else(devices::preferred, Ok)?;
    super::dispatch::shared(&OPEN, ordinal, || OpenCl::new(ordinal).map(Exec::from))
}

pub(super) fn describe() -> Result<Vec<Result<String>>> {
    Ok(devices::all()?.iter().map(|device| Ok(device.properties(0)?.describe())).collect())
}
