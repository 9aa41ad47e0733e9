//! Finds the programs that a CUDA GPU would compile, on a machine without one.
//!
//! They differ from an OpenCL device's in their settings, and in some files. Which ones are asked for depends
//! on what is read back, but that is the same everywhere. So a driver that claims to be CUDA, and runs nothing,
//! can replay another device's answers. `scripts/test` saves the programs, and has NVRTC compile them.

use super::watched::{Watch, last_file};
use sparsile::executor::device::{Argument, Device, Dialect, Driver, Handle, HostMemory, Marker, Properties};
use sparsile::{Exec, Result};
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Runs `work` on `exec`, and then as CUDA. Returns the files with kernels that the second asked for.
pub fn and_as_cuda(exec: &Exec, work: &dyn Fn(&Exec) -> Result<()>) -> Result<BTreeSet<String>> {
    let mut properties = exec.device().expect("it is a device").properties().clone();
    let (watch, watched) = Watch::with(exec, |claimed| claimed.clone_from(&properties));
    watch.ledger().downloads = Some(VecDeque::new());
    work(&watched)?;

    // An H100's local memory. A device without warps takes no matrix for small, and nor does one with a single unit.
    if properties.dialect == Dialect::OpenCl {
        properties.compute_units = 1;
    }
    if properties.local_memory >= 48 << 10 {
        properties.local_memory = 227 << 10;
    }
    properties.dialect = Dialect::Cuda;
    let (downloads, files) = (watch.ledger().downloads.take().unwrap().into(), Arc::default());
    work(&Device::new(Replay { properties, downloads, files: Arc::clone(&files) }).into())?;
    Ok(std::mem::take(&mut files.lock().unwrap()))
}

struct Replay {
    properties: Properties,
    downloads: Mutex<VecDeque<Vec<u8>>>,
    files: Arc<Mutex<BTreeSet<String>>>,
}

struct Done;

impl Marker for Done {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, _: &dyn Marker) -> Result<Duration> {
        Ok(Duration::ZERO)
    }
}

// SAFETY: the host sees a device only through downloads, and these give what a real one gave for the same work.
unsafe impl Driver for Replay {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, _: usize) -> Result<Handle> {
        Ok(16)
    }

    unsafe fn free(&self, _: Handle) {}

    unsafe fn upload(&self, _: Handle, _: usize, _: *const [u8], _: HostMemory) -> Result<()> {
        Ok(())
    }

    unsafe fn download(&self, _: Handle, _: usize, target: *mut [u8], _: HostMemory) -> Result<()> {
        let answer = self.downloads.lock().unwrap().pop_front().filter(|answer| answer.len() == target.len());
        let answer = answer.expect("both devices are asked the same");
        // SAFETY: the caller vouches for the target, which is as long.
        unsafe { target.cast::<u8>().copy_from(answer.as_ptr(), answer.len()) };
        Ok(())
    }

    unsafe fn copy(&self, _: (Handle, usize), _: (Handle, usize), _: usize) -> Result<()> {
        Ok(())
    }

    fn compile(&self, source: &str) -> Result<Handle> {
        self.files.lock().unwrap().insert(last_file(source));
        Ok(1)
    }

    unsafe fn kernel(&self, _: Handle, _: &str) -> Result<Handle> {
        Ok(1)
    }

    unsafe fn launch(&self, _: Handle, _: usize, _: usize, _: &[Argument<'_>]) -> Result<()> {
        Ok(())
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(Done))
    }
}
