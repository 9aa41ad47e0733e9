//! The little that a GPU API must supply.

use crate::Result;
use crate::error::error;
use std::any::Any;
use std::time::Duration;

/// A driver's own name for a piece of memory, a program or a kernel. 0 is no memory.
pub type Handle = u64;

/// The language that a driver compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// CUDA C++, with no headers.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
    /// OpenCL C 1.2 on an NVIDIA GPU of compute capability 7 or later, where inline PTX works.
    NvidiaOpenCl,
}

/// What a device is and what it can do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// A short name for messages, such as `cuda:0`.
    pub name: String,
    /// The maker's name for the device.
    pub model: String,
    /// The language of its kernels.
    pub dialect: Dialect,
    /// The context that owns the memory: a `CUcontext` or a `cl_context`. Drivers of one dialect
    /// with the same number here can use each other's handles and markers.
    pub context: Handle,
    /// The queue that work goes to: a `CUstream` or a `cl_command_queue`.
    pub queue: Handle,
    /// Bytes of memory.
    pub memory: usize,
    /// The most bytes in one allocation.
    pub largest_allocation: usize,
    /// Bytes of local memory that one group can have.
    pub local_memory: usize,
    /// Bytes of the cache that all groups share.
    pub cache: usize,
    /// The number of multiprocessors or cores.
    pub compute_units: usize,
    /// Whether it has `f64` arithmetic.
    pub has_f64: bool,
    /// Whether `f32` has subnormals, and division and square root that round correctly. Without
    /// them its bits can differ from the Reference's.
    pub has_ieee_f32: bool,
    /// Whether sizes are rounded up and freed memory is kept for reuse. Otherwise each array is one
    /// allocation of its exact size. `SPARSILE_SANITIZE=1` makes that the default.
    pub pools_memory: bool,
}

/// Whether the user says that a tool checks the kernels' use of memory.
pub(crate) fn is_sanitized() -> bool {
    std::env::var_os("SPARSILE_SANITIZE").is_some_and(|value| value == "1")
}

impl Properties {
    /// A device with `f64`, IEEE `f32` and the least local memory that OpenCL allows.
    pub fn new(name: impl Into<String>, dialect: Dialect, context: Handle, memory: usize) -> Self {
        let name = name.into();
        Self {
            model: name.clone(),
            name,
            dialect,
            context,
            queue: 0,
            memory,
            largest_allocation: memory,
            local_memory: 32 << 10,
            cache: 0,
            compute_units: 1,
            has_f64: true,
            has_ieee_f32: true,
            pools_memory: !is_sanitized(),
        }
    }

    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        (self.dialect, self.context) == (other.dialect, other.context)
    }

    /// The model, its size and its limits, in a line.
    pub fn describe(&self) -> String {
        let mut line =
            format!("{}, {} compute units, {:.1} GB", self.model, self.compute_units, self.memory as f64 / 1e9);
        if !self.has_f64 {
            line += "; no f64";
        }
        if !self.has_ieee_f32 {
            line += "; f32 lacks subnormals or exact division, so its bits can differ from other executors'";
        }
        line
    }
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A pointer to the start of this memory.
    Memory(Handle),
    /// A value, by its bytes.
    Value(&'a [u8]),
    /// This many bytes of local memory. It is the last argument, and CUDA has no parameter for it.
    Local(usize),
}

impl Argument<'_> {
    /// The most arguments that a kernel has.
    pub const MAX_COUNT: usize = 40;
}

/// The kind of host memory in a copy, which decides when the copy may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostMemory {
    /// The copy returns only once it is done with the memory.
    Ordinary,
    /// From [`Driver::allocate_pinned`]. The copy may return at once; the caller leaves the memory
    /// alone until a later marker has passed.
    Pinned,
}

/// A point in a driver's queue.
pub trait Marker: Any + Send + Sync {
    /// Waits until the work before this point is done.
    fn wait(&self) -> Result<()>;

    /// Waits, then tells the time from an earlier marker of the same driver.
    fn since(&self, earlier: &dyn Marker) -> Result<Duration>;
}

/// One in-order queue on one device, behind any GPU API.
///
/// Offsets and lengths are in bytes. Kernels must run groups of up to 256 items, and be compiled
/// with no fused multiply-add, no flush to zero and no other change to rounding.
///
/// # Safety
/// Each method must do what it says, from any thread, and work must run in the order queued.
pub unsafe trait Driver: Any + Send + Sync {
    /// What the device can do.
    fn properties(&self) -> &Properties;

    /// Memory aligned to at least 16 bytes. Running out is [`ErrorKind::OutOfMemory`](crate::ErrorKind).
    fn allocate(&self, bytes: usize) -> Result<Handle>;

    /// Frees memory once the work queued on it is done.
    ///
    /// # Safety
    /// `memory` must come from `allocate`, and never be used again.
    unsafe fn free(&self, memory: Handle);

    /// Queues a copy from the host.
    ///
    /// # Safety
    /// The range must lie in `target`, and `source` be valid as `kind` describes.
    unsafe fn upload(&self, target: Handle, offset: usize, source: *const [u8], kind: HostMemory) -> Result<()>;

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// The range must lie in `source`, and `target` be valid as `kind` describes.
    unsafe fn download(&self, source: Handle, offset: usize, target: *mut [u8], kind: HostMemory) -> Result<()>;

    /// Queues a copy on the device. Each side is a handle and an offset.
    ///
    /// # Safety
    /// Both ranges must lie in their memory, and not overlap.
    unsafe fn copy(&self, source: (Handle, usize), target: (Handle, usize), bytes: usize) -> Result<()>;

    /// Compiles a program, which lives as long as the driver.
    fn compile(&self, source: &str) -> Result<Handle>;

    /// Finds a kernel, which lives as long as the driver.
    ///
    /// # Safety
    /// `program` must come from `compile`.
    unsafe fn kernel(&self, program: Handle, name: &str) -> Result<Handle>;

    /// Queues a kernel on one or more groups of `group_size` items.
    ///
    /// # Safety
    /// `kernel` must come from `kernel`, and be sound to run with these arguments.
    unsafe fn launch(&self, kernel: Handle, groups: usize, group_size: usize, arguments: &[Argument<'_>])
    -> Result<()>;

    /// Marks the present end of the queue.
    fn mark(&self) -> Result<Box<dyn Marker>>;

    /// Waits until the queue is empty, and reports any failure of its work.
    fn wait(&self) -> Result<()> {
        self.mark()?.wait()
    }

    /// Holds later work back until a marker of another driver in this context has passed. The
    /// default makes the host wait for it.
    fn follow(&self, marker: &dyn Marker) -> Result<()> {
        marker.wait()
    }

    /// A driver with a new queue in the same context.
    fn sibling(&self) -> Result<Box<dyn Driver>> {
        Err(error!(Unsupported, "{} has only one queue", self.properties().name))
    }

    /// Host memory, aligned to 16 bytes, that copies can use without the host waiting.
    fn allocate_pinned(&self, _bytes: usize) -> Result<(Handle, *mut u8)> {
        Err(error!(Unsupported, "{} has no pinned memory", self.properties().name))
    }

    /// Frees pinned memory.
    ///
    /// # Safety
    /// The pair must come from `allocate_pinned`, and no copy may be using it.
    unsafe fn free_pinned(&self, _memory: Handle, _start: *mut u8) {}
}
