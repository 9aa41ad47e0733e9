//! The [`Driver`] for OpenCL, on `ocl`'s raw bindings: its own types panic, and are not `Sync`.

use super::devices::{self, DeviceId, check, information};
use crate::Result;
use crate::error::{ensure, error};
use crate::executor::device::disk_cache::Entry;
use crate::executor::device::{Argument, Driver, Handle, HostMemory, Marker, Properties, lock};
use ocl::ffi::{self, c_void, cl_int};
use std::any::Any;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::Duration;

type Release = unsafe extern "system" fn(*mut c_void) -> cl_int;

/// One count on an OpenCL object.
struct Object(Handle, Release);

impl Object {
    fn raw(&self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this gives up our count; OpenCL keeps the object while queued work needs it.
        unsafe { self.1(self.raw()) };
    }
}

/// Calls a function that returns a status. Unsafe as that function is.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => { check(ffi::$function($($argument),*), stringify!($function)) };
}

/// Calls a function that returns an object and has the status as its last parameter.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let object = ffi::$function($($argument,)* &mut status);
        check(status, stringify!($function)).map(|()| object as Handle)
    }};
}

/// Calls a function that queues work, with no events.
macro_rules! enqueue {
    ($function:ident($($argument:expr),*)) => { call!($function($($argument,)* 0, null(), null_mut())) };
}

struct Event(Object);

impl Event {
    fn of(marker: &dyn Marker) -> Result<&Self> {
        (marker as &dyn Any).downcast_ref().ok_or_else(|| error!(WrongDevice, "the marker is not from OpenCL"))
    }

    fn nanoseconds(&self) -> Result<u64> {
        self.wait()?;
        let mut time = 0u64;
        // SAFETY: the event is alive, and the answer is one `u64`.
        unsafe {
            call!(clGetEventProfilingInfo(
                self.0.raw(),
                ffi::CL_PROFILING_COMMAND_END,
                8,
                (&raw mut time).cast(),
                null_mut()
            ))
        }
        .map_err(|cause| cause.within("timing needs a queue with profiling enabled"))?;
        Ok(time)
    }
}

impl Marker for Event {
    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(clWaitForEvents(1, &self.0.raw())) }
    }

    fn since(&self, earlier: &dyn Marker) -> Result<Duration> {
        Ok(Duration::from_nanos(self.nanoseconds()?.saturating_sub(Self::of(earlier)?.nanoseconds()?)))
    }
}

pub(super) struct OpenClDriver {
    /// Programs and kernels. The lock also covers a launch, since a kernel holds its arguments.
    objects: Mutex<Vec<Object>>,
    queue: Object,
    context: Object,
    device: DeviceId,
    properties: Properties,
    options: &'static CStr,
    /// Names the compiler for the disk cache, if that is used.
    compiler: Option<String>,
}

impl OpenClDriver {
    pub fn new(ordinal: usize) -> Result<Self> {
        let all = devices::all()?;
        let device = *all.get(ordinal).ok_or_else(|| {
            error!(Unavailable, "there is no opencl:{ordinal}; this machine has {} OpenCL devices", all.len())
        })?;
        let platform = [ffi::CL_CONTEXT_PLATFORM as isize, device.number(ffi::CL_DEVICE_PLATFORM)? as isize, 0];
        // SAFETY: the device is alive, and the list of properties ends with 0.
        let context =
            unsafe { create!(clCreateContext(platform.as_ptr(), 1, &(device.0 as *mut c_void), None, null_mut())) }?;
        Self::with_new_queue(Object(context, ffi::clReleaseContext), device)
    }

    /// # Safety
    /// `queue` must be a live command queue.
    pub unsafe fn on_queue(queue: Handle) -> Result<Self> {
        // SAFETY: the queue is alive, each answer has at most 8 bytes, and each object gives up its count.
        unsafe {
            let ask = |what, size| {
                let mut answer = 0u64;
                call!(clGetCommandQueueInfo(queue as _, what, size, (&raw mut answer).cast(), null_mut()))
                    .map(|()| answer)
            };
            let (context, device) =
                (ask(ffi::CL_QUEUE_CONTEXT, size_of::<usize>())?, ask(ffi::CL_QUEUE_DEVICE, size_of::<usize>())?);
            let is_in_order = ask(ffi::CL_QUEUE_PROPERTIES, 8)? & ffi::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
            ensure!(is_in_order, Invalid, "the OpenCL queue runs out of order; pass one that runs in order");
            let queue = call!(clRetainCommandQueue(queue as _)).map(|()| Object(queue, ffi::clReleaseCommandQueue))?;
            let context = call!(clRetainContext(context as _)).map(|()| Object(context, ffi::clReleaseContext))?;
            Self::on(queue, context, DeviceId(device as _))
        }
    }

    fn with_new_queue(context: Object, device: DeviceId) -> Result<Self> {
        // SAFETY: the device belongs to the context.
        let queue = unsafe {
            create!(clCreateCommandQueue(context.raw(), device.0 as *mut c_void, ffi::CL_QUEUE_PROFILING_ENABLE))
        }?;
        Self::on(Object(queue, ffi::clReleaseCommandQueue), context, device)
    }

    fn on(queue: Object, context: Object, device: DeviceId) -> Result<Self> {
        let mut properties = device.properties(context.0)?;
        properties.queue = queue.0;
        let options = match device.divides_exactly()? {
            true => c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt",
            false => c"-cl-std=CL1.2 -w",
        };
        let version = device.text(ffi::CL_DEVICE_VERSION)?;
        // PoCL has its own cache, and asking it for a binary compiles every kernel once more.
        let compiler = (!version.to_lowercase().contains("pocl")).then_some(format!(
            "{} {version} {} {options:?}",
            properties.model,
            device.text(ffi::CL_DRIVER_VERSION)?
        ));
        Ok(Self { objects: Mutex::default(), queue, context, device, properties, options, compiler })
    }

    fn build(&self, program: Handle) -> Result<Object> {
        let (program, device) = (Object(program, ffi::clReleaseProgram), self.device.0 as *mut c_void);
        // SAFETY: the program and the device are alive, and `information` passes space for the log.
        unsafe {
            if let Err(cause) =
                call!(clBuildProgram(program.raw(), 1, &device, self.options.as_ptr(), None, null_mut()))
            {
                let log = information(|capacity, bytes, size| {
                    ffi::clGetProgramBuildInfo(program.raw(), device, ffi::CL_PROGRAM_BUILD_LOG, capacity, bytes, size)
                })?;
                return Err(error!(
                    Device,
                    "{} cannot compile a kernel: {cause}: {}",
                    self.properties.name,
                    devices::text(&log)
                ));
            }
        }
        Ok(program)
    }

    fn build_binary(&self, binary: &[u8]) -> Result<Object> {
        let device = self.device.0 as *mut c_void;
        // SAFETY: this compiler made the binary, and it has passed its checksum.
        self.build(unsafe {
            create!(clCreateProgramWithBinary(
                self.context.raw(),
                1,
                &device,
                &binary.len(),
                &binary.as_ptr(),
                null_mut()
            ))
        }?)
    }

    /// Fails if the context has several devices, whose programs are then not cached.
    fn binary_of(program: &Object) -> Result<Vec<u8>> {
        let (mut size, capacity) = (0usize, size_of::<usize>());
        // SAFETY: there is space for one size, and then for one binary of that size.
        unsafe {
            call!(clGetProgramInfo(
                program.raw(),
                ffi::CL_PROGRAM_BINARY_SIZES,
                capacity,
                (&raw mut size).cast(),
                null_mut()
            ))?;
            let mut binary = vec![0u8; size];
            let mut start = binary.as_mut_ptr();
            call!(clGetProgramInfo(
                program.raw(),
                ffi::CL_PROGRAM_BINARIES,
                capacity,
                (&raw mut start).cast(),
                null_mut()
            ))?;
            Ok(binary)
        }
    }

    fn keep(&self, object: Object) -> Handle {
        let handle = object.0;
        lock(&self.objects).push(object);
        handle
    }
}

fn blocks(kind: HostMemory) -> u32 {
    (kind == HostMemory::Ordinary).into()
}

// SAFETY: every call goes to the one in-order queue, and OpenCL is thread-safe but for kernels'
// arguments, which a lock covers.
unsafe impl Driver for OpenClDriver {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // SAFETY: the context is alive, and the fill stays inside the new buffer.
        unsafe {
            let memory = Object(
                create!(clCreateBuffer(self.context.raw(), ffi::CL_MEM_READ_WRITE, bytes, null_mut()))?,
                ffi::clReleaseMemObject,
            );
            // Drivers commit memory at first use. Touching it makes a shortage show here, but would
            // mislead a tool that tracks what was never written.
            if self.properties.pools_memory {
                enqueue!(clEnqueueFillBuffer(self.queue.raw(), memory.raw(), [0u8].as_ptr().cast(), 1, 0, 1))?;
            }
            Ok(std::mem::ManuallyDrop::new(memory).0)
        }
    }

    unsafe fn free(&self, memory: Handle) {
        drop(Object(memory, ffi::clReleaseMemObject));
    }

    unsafe fn upload(&self, target: Handle, offset: usize, source: *const [u8], kind: HostMemory) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        unsafe {
            enqueue!(clEnqueueWriteBuffer(
                self.queue.raw(),
                target as _,
                blocks(kind),
                offset,
                source.len(),
                source.cast()
            ))
        }
    }

    unsafe fn download(&self, source: Handle, offset: usize, target: *mut [u8], kind: HostMemory) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        unsafe {
            enqueue!(clEnqueueReadBuffer(
                self.queue.raw(),
                source as _,
                blocks(kind),
                offset,
                target.len(),
                target.cast()
            ))
        }
    }

    unsafe fn copy(&self, source: (Handle, usize), target: (Handle, usize), bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        unsafe {
            enqueue!(clEnqueueCopyBuffer(self.queue.raw(), source.0 as _, target.0 as _, source.1, target.1, bytes))
        }
    }

    fn compile(&self, source: &str) -> Result<Handle> {
        let cached = self.compiler.as_ref().map(|compiler| Entry::new(compiler, source));
        if let Some(Ok(program)) = cached.as_ref().and_then(Entry::load).map(|binary| self.build_binary(&binary)) {
            return Ok(self.keep(program));
        }
        // SAFETY: the text comes with its length.
        let program = self.build(unsafe {
            create!(clCreateProgramWithSource(self.context.raw(), 1, &source.as_ptr().cast(), &source.len()))
        }?)?;
        if let Some(cached) = cached
            && let Ok(binary) = Self::binary_of(&program)
        {
            cached.store(&binary);
        }
        Ok(self.keep(program))
    }

    unsafe fn kernel(&self, program: Handle, name: &str) -> Result<Handle> {
        let name = CString::new(name).map_err(|_| error!(Invalid, "a kernel's name holds a NUL"))?;
        // SAFETY: the program is alive.
        Ok(self.keep(Object(unsafe { create!(clCreateKernel(program as _, name.as_ptr())) }?, ffi::clReleaseKernel)))
    }

    unsafe fn launch(
        &self,
        kernel: Handle,
        groups: usize,
        group_size: usize,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let _launching = lock(&self.objects);
        // SAFETY: the caller vouches for the kernel and its arguments, which OpenCL copies at once.
        unsafe {
            for (at, argument) in arguments.iter().enumerate() {
                let memory;
                let (size, value): (_, *const c_void) = match *argument {
                    Argument::Memory(handle) => {
                        memory = handle as ffi::cl_mem;
                        (size_of_val(&memory), (&raw const memory).cast())
                    }
                    Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                    Argument::Local(bytes) => (bytes.max(1), null()),
                };
                call!(clSetKernelArg(kernel as _, at as u32, size, value))
                    .map_err(|cause| cause.within(format_args!("argument {at}")))?;
            }
            enqueue!(clEnqueueNDRangeKernel(
                self.queue.raw(),
                kernel as _,
                1,
                null(),
                &(groups * group_size),
                &group_size
            ))
        }
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        let mut event = null_mut();
        // SAFETY: the queue is alive, and `Event` takes over the new event.
        unsafe {
            call!(clEnqueueMarkerWithWaitList(self.queue.raw(), 0, null(), &mut event))?;
            let event = Box::new(Event(Object(event as Handle, ffi::clReleaseEvent)));
            // Another queue could wait for ever on a marker that was never sent to the device.
            call!(clFlush(self.queue.raw())).map(|()| event as Box<dyn Marker>)
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(clFinish(self.queue.raw())) }
    }

    fn follow(&self, marker: &dyn Marker) -> Result<()> {
        // SAFETY: the queue and the event are alive.
        unsafe { call!(clEnqueueBarrierWithWaitList(self.queue.raw(), 1, &Event::of(marker)?.0.raw(), null_mut())) }
    }

    fn sibling(&self) -> Result<Box<dyn Driver>> {
        // SAFETY: the context is alive, and the new object gives this count up.
        unsafe { call!(clRetainContext(self.context.raw())) }?;
        Ok(Box::new(Self::with_new_queue(Object(self.context.0, ffi::clReleaseContext), self.device)?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<(Handle, *mut u8)> {
        let (flags, access) =
            (ffi::CL_MEM_READ_WRITE | ffi::CL_MEM_ALLOC_HOST_PTR, ffi::CL_MAP_READ | ffi::CL_MAP_WRITE);
        // SAFETY: the whole new buffer is mapped, and stays so until it is freed.
        unsafe {
            let memory =
                Object(create!(clCreateBuffer(self.context.raw(), flags, bytes, null_mut()))?, ffi::clReleaseMemObject);
            let start = create!(clEnqueueMapBuffer(
                self.queue.raw(),
                memory.raw(),
                1,
                access,
                0,
                bytes,
                0,
                null(),
                null_mut()
            ))?;
            Ok((std::mem::ManuallyDrop::new(memory).0, start as *mut u8))
        }
    }

    unsafe fn free_pinned(&self, memory: Handle, start: *mut u8) {
        // SAFETY: the caller gives the mapping and its buffer up.
        unsafe {
            let _ = enqueue!(clEnqueueUnmapMemObject(self.queue.raw(), memory as _, start.cast()));
            self.free(memory);
        }
    }
}

impl Drop for OpenClDriver {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
