//! NVIDIA GPUs through the CUDA driver, with kernels compiled by NVRTC.

mod cusparse;
mod driver;
mod library;
mod nvrtc;

use super::device::{Device, Handle};
use super::op::{self, Strategy};
use super::{Backend, Exec, Executor};
use crate::Result;
use driver::{CudaDriver, Stream};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The executor for one NVIDIA GPU. `"cuda:0".parse::<Exec>()` shares one across the process.
pub struct Cuda {
    vendor: cusparse::Vendor,
    stream: Arc<Stream>,
    device: Device,
}

impl Cuda {
    /// A new stream, memory pool and set of kernels on the GPU with this number.
    pub fn new(ordinal: usize) -> Result<Self> {
        CudaDriver::new(ordinal).map(Self::with_driver)
    }

    /// Runs on the caller's `CUcontext` and `CUstream`, in order with the caller's own work there.
    /// Stream 0 is the context's default stream.
    ///
    /// # Safety
    /// The stream must belong to the context, and both outlive the executor and all that is on it.
    pub unsafe fn on_stream(context: Handle, stream: Handle) -> Result<Self> {
        // SAFETY: the caller vouches for both.
        unsafe { CudaDriver::on_stream(context, stream) }.map(Self::with_driver)
    }

    fn with_driver(driver: CudaDriver) -> Self {
        Self {
            vendor: cusparse::Vendor::new(driver.stream(), driver.target),
            stream: driver.stream(),
            device: Device::new(driver),
        }
    }
}

// SAFETY: cuSPARSE writes every row of a product, on the device's own stream.
unsafe impl Executor for Cuda {
    fn name(&self) -> &str {
        self.device.name()
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Device(&self.device)
    }

    fn sibling(&self) -> Result<Exec> {
        Ok(Self::with_driver(CudaDriver::beside(&self.stream)?).into())
    }

    fn spmv(&self, op: op::Spmv<'_>) -> Result<()> {
        match op.strategy {
            Strategy::Vendor => self.vendor.multiply(&self.device, op.pattern, op.values, op.product, op.y),
            _ => op.run(self.backend()),
        }
    }

    fn spmm(&self, op: op::Spmm<'_>) -> Result<()> {
        match op.strategy {
            Strategy::Vendor => self.vendor.multiply(&self.device, op.pattern, op.values, op.product, op.y),
            _ => op.run(self.backend()),
        }
    }
}

impl From<Cuda> for Exec {
    fn from(cuda: Cuda) -> Self {
        Self::new(cuda)
    }
}

pub(super) fn open(ordinal: Option<usize>) -> Result<Exec> {
    static OPEN: Mutex<BTreeMap<usize, Exec>> = Mutex::new(BTreeMap::new());
    let ordinal = ordinal.unwrap_or(0);
    super::dispatch::shared(&OPEN, ordinal, || Cuda::new(ordinal).map(Exec::from))
}

pub(super) fn describe() -> Result<Vec<Result<String>>> {
    Ok((0..driver::device_count()?).map(driver::describe).collect())
}

impl std::fmt::Debug for Cuda {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Cuda({})", self.name())
    }
}
