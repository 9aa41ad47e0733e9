//! The [`Driver`] for CUDA, on cudarc's raw bindings: its safe types record events for every buffer.

use super::library::Target;
use super::nvrtc::Nvrtc;
use crate::error::{ensure, error};
use crate::executor::device::disk_cache::Entry;
use crate::executor::device::{Argument, Dialect, Driver, Handle, HostMemory, Marker, Properties, lock};
use crate::{ErrorKind, Result};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use std::any::Any;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// More local memory than this needs a kernel's consent.
const DEFAULT_LOCAL_MEMORY: usize = 48 << 10;

fn check(status: CUresult, doing: &str) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
            Err(error!(OutOfMemory, "the GPU is out of memory; drop matrices or plans, or use narrower types"))
        }
        _ => Err(error!(Device, "CUDA failed in {doing}: {status:?}")),
    }
}

/// Calls a function of the driver API. Unsafe as that function is.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => { check(sys::$function($($argument),*), stringify!($function)) };
}

/// Calls a function whose first parameter is its result.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut result = std::mem::zeroed();
        call!($function(&mut result $(, $argument)*)).map(|()| result)
    }};
}

/// Starts the driver, and returns the major version of CUDA that it supports.
fn start() -> Result<i32> {
    // cudarc panics where the library is missing.
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: this loads NVIDIA's driver library.
    let library = unsafe { libloading::Library::new(name) };
    ensure!(
        library.is_ok(),
        Unavailable,
        "no CUDA driver ({name}) was found; install NVIDIA's driver, version 525 or later"
    );
    // SAFETY: the library is there, and these take no pointers but to their results.
    let (status, version): (_, i32) = unsafe { (sys::cuInit(0), get!(cuDriverGetVersion())?) };
    ensure!(status == CUresult::CUDA_SUCCESS, Unavailable, "the CUDA driver finds no usable GPU: {status:?}");
    ensure!(version >= 12_000, Unavailable, "the CUDA driver is too old; install version 525 or later");
    Ok(version / 1000)
}

pub(super) fn device_count() -> Result<usize> {
    start()?;
    // SAFETY: the driver has started.
    unsafe { get!(cuDeviceGetCount()) }.map(|count: i32| count as usize)
}

pub(super) fn describe(ordinal: usize) -> Result<String> {
    let (properties, target) = inspect(find(ordinal)?, 0)?;
    Nvrtc::load(target).map_err(|cause| cause.within(&properties.model))?;
    Ok(properties.describe())
}

fn find(ordinal: usize) -> Result<sys::CUdevice> {
    let count = device_count()?;
    ensure!(ordinal < count, Unavailable, "there is no cuda:{ordinal}; this machine has {count} CUDA devices");
    // SAFETY: the driver has started.
    unsafe { get!(cuDeviceGet(ordinal as i32)) }
}

/// A device's properties and what libraries for it must suit.
fn inspect(device: sys::CUdevice, context: Handle) -> Result<(Properties, Target)> {
    // SAFETY: the driver has started, and it writes one integer.
    let attribute = |which| unsafe { get!(cuDeviceGetAttribute(which, device)) }.map(|value: i32| value as usize);
    let mut name = [0u8; 256];
    // SAFETY: the driver has started, and the name's last byte stays zero.
    let memory = unsafe {
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        get!(cuDeviceTotalMem_v2(device))?
    };
    let mut properties = Properties::new(format!("cuda:{device}"), Dialect::Cuda, context, memory);
    properties.model = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
    properties.local_memory = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    properties.cache = attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
    properties.compute_units = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    ensure!(
        major >= 7,
        Unavailable,
        "{} is too old for the CUDA kernels, which need compute capability 7; use OpenCL",
        properties.model
    );
    Ok((properties, Target { driver: start()?, architecture: (major * 10 + minor) as u32 }))
}

/// A context, which outlives the streams, events and modules in it.
struct Context {
    handle: Handle,
    /// The device, if we hold a count on its primary context.
    retained: Option<sys::CUdevice>,
}

impl Context {
    /// Runs `work` with this context current, and leaves the thread's own as it was.
    fn enter<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the context is alive.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle as sys::CUcontext)) }?;
        let result = work();
        // SAFETY: this pops what was pushed above.
        let _: sys::CUcontext = unsafe { get!(cuCtxPopCurrent_v2()) }?;
        result
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(device) = self.retained {
            // SAFETY: this gives up the count that was taken.
            unsafe { sys::cuDevicePrimaryCtxRelease_v2(device) };
        }
    }
}

/// A stream in its context.
pub(super) struct Stream {
    context: Arc<Context>,
    handle: Handle,
    owned: bool,
}

impl Stream {
    fn new(context: Arc<Context>) -> Result<Self> {
        // SAFETY: the context is current.
        let stream: sys::CUstream =
            context.enter(|| unsafe { get!(cuStreamCreate(sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) })?;
        Ok(Self { context, handle: stream as Handle, owned: true })
    }

    /// Runs `work` on the raw stream, with its context current.
    pub fn enter<R>(&self, work: impl FnOnce(sys::CUstream) -> Result<R>) -> Result<R> {
        self.context.enter(|| work(self.handle as sys::CUstream))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: we made the stream, and CUDA lets its queued work finish.
            let _ = self.enter(|stream| unsafe { call!(cuStreamDestroy_v2(stream)) });
        }
    }
}

struct Event {
    context: Arc<Context>,
    handle: Handle,
}

impl Event {
    fn of(marker: &dyn Marker) -> Result<sys::CUevent> {
        let event = (marker as &dyn Any).downcast_ref::<Self>();
        Ok(event.ok_or_else(|| error!(WrongDevice, "the marker is not from CUDA"))?.handle as sys::CUevent)
    }
}

impl Marker for Event {
    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.enter(|| unsafe { call!(cuEventSynchronize(Self::of(self)?)) })
    }

    fn since(&self, earlier: &dyn Marker) -> Result<Duration> {
        self.wait()?;
        // SAFETY: both events are alive.
        let milliseconds: f32 =
            self.context.enter(|| unsafe { get!(cuEventElapsedTime(Self::of(earlier)?, Self::of(self)?)) })?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we made the event, and CUDA keeps it until it has passed.
        let _ = self.context.enter(|| unsafe { call!(cuEventDestroy_v2(self.handle as sys::CUevent)) });
    }
}

pub(super) struct CudaDriver {
    stream: Arc<Stream>,
    properties: Properties,
    pub target: Target,
    compiler: Nvrtc,
    modules: Mutex<Vec<Handle>>,
}

impl CudaDriver {
    pub fn new(ordinal: usize) -> Result<Self> {
        let device = find(ordinal)?;
        // SAFETY: the driver has started.
        let context: sys::CUcontext = unsafe { get!(cuDevicePrimaryCtxRetain(device)) }?;
        Self::on(Stream::new(Arc::new(Context { handle: context as Handle, retained: Some(device) }))?)
    }

    /// # Safety
    /// The stream must belong to the context, and both outlive the driver and its siblings.
    pub unsafe fn on_stream(context: Handle, stream: Handle) -> Result<Self> {
        start()?;
        ensure!(context != 0, Invalid, "the CUDA context is null");
        let per_thread = stream == 2;
        ensure!(!per_thread, Invalid, "the per-thread default stream is another on each thread; pass a real one");
        Self::on(Stream {
            context: Arc::new(Context { handle: context, retained: None }),
            handle: stream,
            owned: false,
        })
    }

    /// On a new stream in the same context.
    pub fn beside(stream: &Stream) -> Result<Self> {
        Self::on(Stream::new(stream.context.clone())?)
    }

    fn on(stream: Stream) -> Result<Self> {
        // SAFETY: the context is current.
        let device = stream.enter(|_| unsafe { get!(cuCtxGetDevice()) })?;
        let (mut properties, target) = inspect(device, stream.context.handle)?;
        properties.queue = stream.handle;
        let compiler = Nvrtc::load(target)?;
        Ok(Self { stream: stream.into(), properties, target, compiler, modules: Mutex::default() })
    }

    pub fn stream(&self) -> Arc<Stream> {
        self.stream.clone()
    }

    fn load(&self, binary: &[u8]) -> Result<Handle> {
        // SAFETY: NVRTC made the binary; one from the disk has passed its checksum.
        let module: sys::CUmodule = self.stream.enter(|_| unsafe { get!(cuModuleLoadData(binary.as_ptr().cast())) })?;
        lock(&self.modules).push(module as Handle);
        Ok(module as Handle)
    }
}

// SAFETY: every call queues on the one stream, with its context made current on the calling thread.
unsafe impl Driver for CudaDriver {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // SAFETY: the context is current.
        self.stream.enter(|_| unsafe { get!(cuMemAlloc_v2(bytes)) })
    }

    unsafe fn free(&self, memory: Handle) {
        // SAFETY: the caller gives the memory up, and no stream uses it once the context is idle.
        let _ = self.stream.enter(|_| unsafe { call!(cuCtxSynchronize()).and(call!(cuMemFree_v2(memory))) });
    }

    unsafe fn upload(&self, target: Handle, offset: usize, source: *const [u8], kind: HostMemory) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        self.stream.enter(|stream| unsafe {
            call!(cuMemcpyHtoDAsync_v2(target + offset as u64, source.cast(), source.len(), stream))?;
            if kind == HostMemory::Pinned {
                return Ok(());
            }
            // CUDA has copied pageable memory aside by now: the only kind that it knows nothing about.
            // But a slice may point into pinned, registered or managed memory.
            let (mut answer, question) = (0u32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
            match sys::cuPointerGetAttribute((&raw mut answer).cast(), question, source.addr() as u64) {
                CUresult::CUDA_ERROR_INVALID_VALUE => Ok(()),
                _ => call!(cuStreamSynchronize(stream)),
            }
        })
    }

    unsafe fn download(&self, source: Handle, offset: usize, target: *mut [u8], kind: HostMemory) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        self.stream.enter(|stream| unsafe {
            call!(cuMemcpyDtoHAsync_v2(target.cast(), source + offset as u64, target.len(), stream))?;
            if kind == HostMemory::Ordinary { call!(cuStreamSynchronize(stream)) } else { Ok(()) }
        })
    }

    unsafe fn copy(&self, source: (Handle, usize), target: (Handle, usize), bytes: usize) -> Result<()> {
        let (source, target) = (source.0 + source.1 as u64, target.0 + target.1 as u64);
        // SAFETY: the caller vouches for both sides.
        self.stream.enter(|stream| unsafe { call!(cuMemcpyDtoDAsync_v2(target, source, bytes, stream)) })
    }

    fn compile(&self, source: &str) -> Result<Handle> {
        let cached = Entry::new(&self.compiler.identity(), source);
        match cached.load().map(|binary| self.load(&binary)) {
            Some(Err(cause)) if cause.kind() == ErrorKind::OutOfMemory => Err(cause),
            Some(Ok(module)) => Ok(module),
            _ => {
                let binary = self.compiler.compile(source)?;
                cached.store(&binary);
                self.load(&binary)
            }
        }
    }

    unsafe fn kernel(&self, program: Handle, name: &str) -> Result<Handle> {
        use sys::CUfunction_attribute::*;
        let name = CString::new(name).map_err(|_| error!(Invalid, "a kernel's name holds a NUL"))?;
        // SAFETY: the module is alive, and so is the function found in it.
        self.stream.enter(|_| unsafe {
            let function: sys::CUfunction = get!(cuModuleGetFunction(program as sys::CUmodule, name.as_ptr()))?;
            if self.properties.local_memory > DEFAULT_LOCAL_MEMORY {
                let fixed: i32 = get!(cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
                let rest = self.properties.local_memory as i32 - fixed;
                call!(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, rest))?;
            }
            Ok(function as Handle)
        })
    }

    unsafe fn launch(
        &self,
        kernel: Handle,
        groups: usize,
        group_size: usize,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let (mut pointers, mut local) = ([null_mut::<c_void>(); Argument::MAX_COUNT], 0);
        for (pointer, argument) in pointers.iter_mut().zip(arguments) {
            match argument {
                Argument::Memory(memory) => *pointer = std::ptr::from_ref(memory).cast_mut().cast(),
                Argument::Value(bytes) => *pointer = bytes.as_ptr().cast_mut().cast(),
                Argument::Local(bytes) => local = *bytes as u32,
            }
        }
        let (kernel, groups, size) = (kernel as sys::CUfunction, groups as u32, group_size as u32);
        // SAFETY: the caller vouches for the kernel and its arguments, which CUDA copies at once.
        self.stream.enter(|stream| unsafe {
            call!(cuLaunchKernel(kernel, groups, 1, 1, size, 1, 1, local, stream, pointers.as_mut_ptr(), null_mut()))
        })
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        // SAFETY: the context is current, and `Event` owns the new event.
        self.stream.enter(|stream| unsafe {
            let raw: sys::CUevent = get!(cuEventCreate(0))?;
            let event = Box::new(Event { context: self.stream.context.clone(), handle: raw as Handle });
            call!(cuEventRecord(raw, stream)).map(|()| event as Box<dyn Marker>)
        })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.stream.enter(|stream| unsafe { call!(cuStreamSynchronize(stream)) })
    }

    fn follow(&self, marker: &dyn Marker) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        self.stream.enter(|stream| unsafe { call!(cuStreamWaitEvent(stream, Event::of(marker)?, 0)) })
    }

    fn sibling(&self) -> Result<Box<dyn Driver>> {
        Ok(Box::new(Self::beside(&self.stream)?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<(Handle, *mut u8)> {
        // SAFETY: the context is current.
        let start: *mut c_void =
            self.stream.enter(|_| unsafe { get!(cuMemHostAlloc(bytes, sys::CU_MEMHOSTALLOC_PORTABLE)) })?;
        Ok((0, start.cast()))
    }

    unsafe fn free_pinned(&self, _memory: Handle, start: *mut u8) {
        // SAFETY: the caller gives the memory up.
        let _ = self.stream.enter(|_| unsafe { call!(cuMemFreeHost(start.cast())) });
    }
}

impl Drop for CudaDriver {
    fn drop(&mut self) {
        let _ = self.wait();
        for &module in lock(&self.modules).iter() {
            // SAFETY: only this driver's stream ran the module's kernels, and it is idle.
            let _ = self.stream.enter(|_| unsafe { call!(cuModuleUnload(module as sys::CUmodule)) });
        }
    }
}
