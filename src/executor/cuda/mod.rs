//! NVIDIA GPUs through the CUDA driver, with kernels compiled by NVRTC.

mod cusparse;
mod driver;
mod library;
mod nvrtc;

use super::device::Device;
use super::op::{self, Strategy};
use super::{Backend, Exec, Executor};
use crate::Result;
use driver::CudaDriver;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The executor for one NVIDIA GPU. `"cuda:0".parse::<Exec>()` shares one across the process.
pub struct Cuda {
    vendor: cusparse::Vendor,
    device: Device,
}

impl Cuda {
    /// A new stream, memory pool and set of kernels on the GPU with this number.
    pub fn new(ordinal: usize) -> Result<Self> {
        CudaDriver::new(ordinal).map(Self::with_driver)
    }

    fn with_driver(driver: CudaDriver) -> Self {
        Self { vendor: cusparse::Vendor::new(driver.stream()), device: Device::new(driver) }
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
    super::discover::shared(&OPEN, ordinal, || Cuda::new(ordinal).map(Exec::from))
}

pub(super) fn describe() -> Result<Vec<Result<String>>> {
    Ok((0..driver::device_count()?).map(driver::describe).collect())
}
