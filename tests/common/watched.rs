//! A driver that passes all work to another, keeps count of it, and runs out of memory on demand.

use sparsile::executor::device::{Argument, Device, Dialect, Driver, Handle, HostMemory, Marker, Properties};
use sparsile::{Error, ErrorKind, Exec, Result};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Ledger {
    /// How many more allocations succeed, unless all do.
    pub allowance: Option<usize>,
    /// Allocations that were not freed.
    pub live: HashSet<Handle>,
    /// Each kernel that ran, as `file:name`.
    pub kernels: BTreeSet<String>,
    /// What each copy to the host gave, if that is wanted.
    pub downloads: Option<VecDeque<Vec<u8>>>,
    /// The last file of each program, which is the one with the kernels.
    files: HashMap<Handle, String>,
}

#[derive(Clone, Default)]
pub struct Watch(Arc<Mutex<Ledger>>);

impl Watch {
    /// An executor on the device of `exec`. It has no pool, so the driver sees every array, and one
    /// compute unit, so small inputs get the kernels of large ones. Without warps it has, and holds kernels to,
    /// the least local memory that OpenCL allows.
    pub fn new(exec: &Exec) -> (Self, Exec) {
        Self::with(exec, |properties| {
            if properties.dialect == Dialect::OpenCl {
                properties.local_memory = 32 << 10;
            }
        })
    }

    /// The same, with the device's own local memory unless `change` claims less.
    pub fn with(exec: &Exec, change: impl FnOnce(&mut Properties)) -> (Self, Exec) {
        let (watch, inner) = (Self::default(), exec.device().expect("it is a device").clone());
        let mut properties = inner.properties().clone();
        (properties.pools_memory, properties.compute_units) = (false, 1);
        change(&mut properties);
        (watch.clone(), Device::new(Watched { inner, properties, watch }).into())
    }

    /// Whether the driver is gone.
    pub fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The file of a program that has its kernels.
pub fn last_file(source: &str) -> String {
    source.rsplit("#line 1 \"").next().and_then(|rest| rest.split('"').next()).expect("files are named").into()
}

struct Watched {
    inner: Device,
    properties: Properties,
    watch: Watch,
}

// SAFETY: each call that succeeds is the inner driver's, with the caller's promises passed on.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl Driver for Watched {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        let mut ledger = self.watch.ledger();
        if let Some(left) = &mut ledger.allowance {
            *left = left.checked_sub(1).ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the test allows no more"))?;
        }
        let memory = self.inner.driver().allocate(bytes)?;
        ledger.live.insert(memory);
        // New memory is often zero by luck. A sanitizer would take the junk for data.
        if self.inner.properties().pools_memory {
            // SAFETY: the memory is new, and has this many bytes.
            unsafe { self.upload(memory, 0, vec![0xa5; bytes].as_slice(), HostMemory::Ordinary) }?;
        }
        Ok(memory)
    }

    unsafe fn free(&self, memory: Handle) {
        assert!(self.watch.ledger().live.remove(&memory), "memory is freed twice");
        // Oclgrind's record of what was written outlives an array, and would pass to the next with its number.
        if std::env::var_os("OCLGRIND_UNINITIALIZED").is_none() {
            self.inner.driver().free(memory);
        }
    }

    unsafe fn upload(&self, target: Handle, offset: usize, source: *const [u8], kind: HostMemory) -> Result<()> {
        self.inner.driver().upload(target, offset, source, kind)
    }

    unsafe fn download(&self, source: Handle, offset: usize, target: *mut [u8], kind: HostMemory) -> Result<()> {
        self.inner.driver().download(source, offset, target, kind)?;
        self.watch.ledger().downloads.iter_mut().for_each(|all| all.push_back((*target).to_vec()));
        Ok(())
    }

    unsafe fn copy(&self, source: (Handle, usize), target: (Handle, usize), bytes: usize) -> Result<()> {
        self.inner.driver().copy(source, target, bytes)
    }

    fn compile(&self, source: &str) -> Result<Handle> {
        let program = self.inner.driver().compile(source)?;
        self.watch.ledger().files.insert(program, last_file(source));
        Ok(program)
    }

    // A kernel is looked up at its first launch.
    unsafe fn kernel(&self, program: Handle, name: &str) -> Result<Handle> {
        let ledger = &mut *self.watch.ledger();
        ledger.kernels.insert(format!("{}:{name}", ledger.files[&program]));
        self.inner.driver().kernel(program, name)
    }

    unsafe fn launch(&self, kernel: Handle, groups: usize, size: usize, arguments: &[Argument<'_>]) -> Result<()> {
        let live = &self.watch.ledger().live;
        let is_freed = |argument| matches!(argument, &Argument::Memory(at @ 1..) if !live.contains(&at));
        assert!(self.properties.pools_memory || !arguments.iter().any(is_freed), "a kernel is given freed memory");
        self.inner.driver().launch(kernel, groups, size, arguments)?;
        #[cfg(feature = "opencl")]
        if self.properties.dialect == Dialect::OpenCl {
            use {ocl::ffi, std::ptr::null_mut};
            let (queue, mut device, mut bytes) = (self.properties.queue as _, null_mut::<ffi::c_void>(), u64::MAX);
            let (size, question) = (size_of_val(&device), ffi::CL_KERNEL_LOCAL_MEM_SIZE);
            ffi::clGetCommandQueueInfo(queue, ffi::CL_QUEUE_DEVICE, size, (&raw mut device).cast(), null_mut());
            ffi::clGetKernelWorkGroupInfo(kernel as _, device, question, 8, (&raw mut bytes).cast(), null_mut());
            assert!(bytes <= self.properties.local_memory as u64, "a kernel takes {bytes} bytes of local memory");
        }
        Ok(())
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        self.inner.driver().mark()
    }
}
