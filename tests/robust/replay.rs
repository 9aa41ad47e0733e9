//! Finds the programs that a CUDA GPU would compile, on a machine without one.
//!
//! They differ from an OpenCL device's in their settings, and in some files. Which ones are asked for depends
//! on what is read back, but that is the same everywhere. So a driver that claims to be CUDA, and runs nothing,
//! can replay another device's answers. `scripts/test` saves the programs, and has NVRTC compile them.

use crate::watched::{Watch, last_file};
use sparsile::executor::device::{Argument, Device, Dialect, Driver, Handle, HostMemory, Marker, Properties};
use sparsile::{Exec, Result, conformance};
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

mod as_cuda {
    crate::common::on_every_executor!(@each [] as_cuda: opencl);
}

fn as_cuda(exec: &Exec) -> Result<()> {
    let work = |exec: &Exec| {
        conformance::all(exec)?;
        let a = crate::large::power_law()?;
        crate::large::packed_product(exec, &a)?;
        crate::large::packed_product(exec, &a.cast::<f32>()?.cast_index::<i64>()?).map(drop)
    };
    let (watch, exec) = Watch::with(exec, |_| {});
    watch.ledger().downloads = Some(VecDeque::new());
    work(&exec)?;

    let mut properties = exec.device().unwrap().properties().clone();
    (properties.dialect, properties.local_memory) = (Dialect::Cuda, 227 << 10);
    let (downloads, files) = (watch.ledger().downloads.take().unwrap().into(), Arc::default());
    work(&Device::new(Replay { properties, downloads, files: Arc::clone(&files) }).into())?;
    assert!(files.lock().unwrap().contains("spmv_table.cl"), "only {files:?} were asked for");
    Ok(())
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
