//! Lists OpenCL devices and asks what they can do.

use crate::error::{ensure, error};
use crate::executor::device::{Dialect, Handle, Properties};
use crate::{Error, Result};
use ocl::ffi::{self, cl_device_id, cl_int};
use std::ptr::null_mut;
use std::sync::LazyLock;

pub(super) fn check(status: cl_int, doing: &str) -> Result<()> {
    match status {
        ffi::CL_SUCCESS => Ok(()),
        ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE | ffi::CL_OUT_OF_HOST_MEMORY | ffi::CL_INVALID_BUFFER_SIZE => {
            Err(out_of_memory())
        }
        // From other calls it can also mean that a kernel asks too much, or has crashed.
        ffi::CL_OUT_OF_RESOURCES
            if matches!(doing, "clCreateBuffer" | "clEnqueueFillBuffer" | "clEnqueueMapBuffer") =>
        {
            Err(out_of_memory())
        }
        ffi::CL_INVALID_WORK_GROUP_SIZE => {
            Err(error!(Unsupported, "the OpenCL device cannot run this kernel in groups of 256; choose another device"))
        }
        _ => Err(error!(Device, "OpenCL failed in {doing} with status {status}")),
    }
}

fn out_of_memory() -> Error {
    error!(OutOfMemory, "the OpenCL device is out of memory; drop matrices or plans, or use narrower types")
}

/// One device, by its handle.
#[derive(Clone, Copy)]
pub(super) struct DeviceId(pub Handle);

/// Every device of every platform. `ocl`'s own list sleeps and then panics if there is none.
pub(super) fn all() -> Result<&'static [DeviceId]> {
    // Listed once, because some platforms fail when two threads start them at the same time.
    static ALL: LazyLock<Vec<DeviceId>> = LazyLock::new(|| {
        // SAFETY: `list` passes space for as many handles as it asks for.
        let platforms = list(|capacity, handles, count| unsafe { ffi::clGetPlatformIDs(capacity, handles, count) });
        let devices = platforms.into_iter().flat_map(|platform| {
            // SAFETY: as above.
            list(|capacity, handles, count| unsafe {
                ffi::clGetDeviceIDs(platform, ffi::CL_DEVICE_TYPE_ALL, capacity, handles, count)
            })
        });
        devices.map(|device| DeviceId(device as Handle)).collect()
    });
    ensure!(
        !ALL.is_empty(),
        Unavailable,
        "no OpenCL device was found; install your GPU's OpenCL driver, or PoCL (Debian: pocl-opencl-icd) for the CPU"
    );
    Ok(&ALL)
}

/// The device that plain `opencl` means: the first GPU that can run the kernels, or else the first device that can.
pub(super) fn preferred() -> Result<usize> {
    Ok(first_usable(all()?.iter().map(|device| (device.properties(0).is_ok(), device.is_gpu()))))
}

/// Takes whether each device is usable, and is a GPU. If none is usable, opening the choice tells why.
fn first_usable(devices: impl Iterator<Item = (bool, bool)>) -> usize {
    devices.enumerate().min_by_key(|&(_, device)| std::cmp::Reverse(device)).map_or(0, |(at, _)| at)
}

/// Asks for the count and then for the handles. A failure is an empty list.
fn list(query: impl Fn(u32, *mut cl_device_id, *mut u32) -> cl_int) -> Vec<cl_device_id> {
    let mut count = 0;
    if query(0, null_mut(), &mut count) != ffi::CL_SUCCESS {
        return Vec::new();
    }
    let mut handles = vec![null_mut(); count as usize];
    if query(count, handles.as_mut_ptr(), null_mut()) == ffi::CL_SUCCESS { handles } else { Vec::new() }
}

/// Asks for the size and then for the bytes of some information.
pub(super) fn information(query: impl Fn(usize, *mut ffi::c_void, *mut usize) -> cl_int) -> Result<Vec<u8>> {
    let mut size = 0;
    check(query(0, null_mut(), &mut size), "a query")?;
    let mut bytes = vec![0; size];
    check(query(size, bytes.as_mut_ptr().cast(), null_mut()), "a query").map(|()| bytes)
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().into()
}

impl DeviceId {
    fn bytes(self, what: u32) -> Result<Vec<u8>> {
        // SAFETY: the device is alive, and `information` passes space of the size that it names.
        information(|capacity, bytes, size| unsafe {
            ffi::clGetDeviceInfo(self.0 as cl_device_id, what, capacity, bytes, size)
        })
    }

    pub fn text(self, what: u32) -> Result<String> {
        self.bytes(what).map(|bytes| text(&bytes))
    }

    pub fn number(self, what: u32) -> Result<u64> {
        let bytes = self.bytes(what)?;
        let narrow = || bytes[..].try_into().map(|bytes| u32::from_ne_bytes(bytes).into());
        let number = bytes[..].try_into().map(u64::from_ne_bytes).or_else(|_| narrow());
        number.map_err(|_| error!(Device, "OpenCL's answer to query {what:#x} is not a number"))
    }

    /// A count of bytes, or all that this process can address.
    fn size(self, what: u32) -> Result<usize> {
        Ok(self.number(what)?.try_into().unwrap_or(usize::MAX))
    }

    fn is_gpu(self) -> bool {
        self.number(ffi::CL_DEVICE_TYPE).is_ok_and(|kind| kind & ffi::CL_DEVICE_TYPE_GPU != 0)
    }

    pub fn divides_exactly(self) -> Result<bool> {
        Ok(self.number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)? & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0)
    }

    /// Refuses a device that cannot run the kernels.
    pub fn properties(self, context: Handle) -> Result<Properties> {
        const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
        let (model, extensions) = (self.text(ffi::CL_DEVICE_NAME)?, self.text(ffi::CL_DEVICE_EXTENSIONS)?);
        let has = |extension| extensions.split_whitespace().any(|name| name == extension);
        let local_memory = self.size(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?;
        for (is_met, need) in [
            (has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"), "64-bit atomics"),
            (self.number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)? >= 256, "groups of 256 items"),
            (local_memory >= 32 << 10, "32 KiB of local memory"),
        ] {
            ensure!(is_met, Unavailable, "{model} lacks {need}, which the kernels need; choose another device");
        }
        let is_nvidia = has("cl_nv_device_attribute_query");
        let has_warps = is_nvidia && self.number(COMPUTE_CAPABILITY_MAJOR_NV)? >= 7;
        let name =
            all()?.iter().position(|known| known.0 == self.0).map_or("opencl".into(), |at| format!("opencl:{at}"));
        let dialect = if has_warps { Dialect::NvidiaOpenCl } else { Dialect::OpenCl };
        let mut properties = Properties::new(name, dialect, context, self.size(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?);
        properties.model = model;
        properties.local_memory = local_memory;
        // NVIDIA's driver always reports a quarter of the memory, and may give more, so there we just try.
        if !is_nvidia {
            properties.largest_allocation = self.size(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
        }
        properties.cache = self.number(ffi::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)? as usize;
        properties.compute_units = self.number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)? as usize;
        properties.has_f64 = has("cl_khr_fp64");
        properties.has_ieee_f32 =
            self.divides_exactly()? && self.number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)? & ffi::CL_FP_DENORM != 0;
        Ok(properties)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_gpu_that_would_be_refused_is_passed_over() {
        let (cpu, gpu, weak_cpu, weak_gpu) = ((true, false), (true, true), (false, false), (false, true));
        assert_eq!(first_usable([cpu, weak_gpu, gpu, gpu].into_iter()), 2);
        assert_eq!(first_usable([weak_gpu, weak_cpu, cpu, cpu].into_iter()), 2);
        assert_eq!(first_usable([weak_cpu, weak_gpu].into_iter()), 1);
    }

    /// The pool frees its spare blocks and tries again after this kind of error only.
    #[test]
    fn an_allocation_without_resources_is_out_of_memory() {
        let kind = |doing| check(ffi::CL_OUT_OF_RESOURCES, doing).unwrap_err().kind();
        assert_eq!(["clCreateBuffer", "clEnqueueFillBuffer"].map(kind), [ErrorKind::OutOfMemory; 2]);
        assert_eq!(kind("clFinish"), ErrorKind::Device);
    }
}
