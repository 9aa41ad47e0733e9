//! What the GPU comparisons share: the executors, and cuSPARSE on our CUDA stream and our arrays.

#![allow(dead_code, reason = "each benchmark uses a part of this")]

use cudarc::driver::sys;
use libloading::Library;
use sparsile::{Csr, Dense, Element, ElementType, Error, ErrorKind, Exec, Result, Scalar, Vector};
use std::ffi::c_void;
use std::time::Duration;

/// A cuSPARSE handle or descriptor.
pub type Object = *mut c_void;

type SpmvFunction =
    unsafe extern "C" fn(Object, i32, *const c_void, Object, Object, *const c_void, Object, i32, i32, u64) -> i32;

/// cuSPARSE's number for 32-bit indices.
pub const INDEX_32: i32 = 2;

/// Calls the library's function of this name, with the arguments' own types as its signature.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let library: &libloading::Library = $library.as_ref();
        // SAFETY: each call passes what the library's header declares, and live device memory.
        let status = unsafe {
            let function = library.get::<unsafe extern "C" fn($($crate::gpu_support::call!(@infer $argument)),*) -> i32>(stringify!($name));
            function.map_or(-1, |function| function($($argument),*))
        };
        $crate::gpu_support::check(status, stringify!($name))
    }};
    (@infer $argument:expr) => { _ };
}

pub(crate) use call;

pub fn check(status: i32, function: &str) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::new(ErrorKind::Device, format!("{function} failed with status {status}"))),
    }
}

/// CUDA and OpenCL on the first GPU, and cuSPARSE on the former's stream.
pub struct Gpu {
    pub cuda: Exec,
    pub opencl: Exec,
    pub handle: Object,
    cusparse: Library,
}

impl AsRef<Library> for Gpu {
    fn as_ref(&self) -> &Library {
        &self.cusparse
    }
}

/// Loads one of NVIDIA's libraries from the loader's path or the toolkit's usual place.
pub fn load(file: &str) -> Result<Library> {
    let toolkit = std::env::var("CUDA_HOME").unwrap_or("/usr/local/cuda".into());
    // SAFETY: loading runs only NVIDIA's initializers.
    let library = unsafe { Library::new(file).or_else(|_| Library::new(format!("{toolkit}/lib64/{file}"))) };
    library.map_err(|_| Error::new(ErrorKind::Unavailable, format!("{file} was not found; set CUDA_HOME")))
}

impl Gpu {
    /// Also makes our context current on this thread, for the peer.
    pub fn new() -> Result<Self> {
        let cuda: Exec = "cuda:0".parse()?;
        let properties = cuda.device().expect("CUDA is a device").properties().clone();
        // SAFETY: the context lives as long as the process's executor.
        check(unsafe { sys::cuCtxSetCurrent(properties.context as sys::CUcontext) } as i32, "cuCtxSetCurrent")?;
        let mut gpu = Self {
            cuda,
            opencl: "opencl".parse()?,
            handle: std::ptr::null_mut(),
            cusparse: load("libcusparse.so.12")?,
        };
        let (mut handle, mut version): (Object, i32) = (gpu.handle, 0);
        call!(gpu, cusparseCreate(&raw mut handle))?;
        call!(gpu, cusparseSetStream(handle, properties.queue))?;
        call!(gpu, cusparseGetVersion(handle, &raw mut version))?;
        gpu.handle = handle;
        println!(
            "{}; cuSPARSE {version}; {} is {}\n",
            properties.describe(),
            gpu.opencl,
            gpu.opencl.device().expect("OpenCL is a device").properties().model
        );
        Ok(gpu)
    }

    /// Bytes a second that a large copy on the device reads and writes.
    pub fn bandwidth(&self) -> Result<f64> {
        const BYTES: usize = 1 << 30;
        let [source, target] = [self.workspace(BYTES)?, self.workspace(BYTES)?];
        let stream = self.cuda.device().expect("CUDA is a device").properties().queue as sys::CUstream;
        let time: Duration = crate::support::median(&self.cuda, || {
            // SAFETY: both arrays have this many bytes.
            check(
                unsafe { sys::cuMemcpyDtoDAsync_v2(address(&target), address(&source), BYTES, stream) } as i32,
                "the copy",
            )
        })?;
        Ok(2.0 * BYTES as f64 / time.as_secs_f64())
    }

    /// `cusparseSpMV`, found once so that small products are not charged for the search.
    pub fn spmv_function(&self) -> Result<SpmvFunction> {
        // SAFETY: the signature follows the header.
        let function = unsafe { self.cusparse.get("cusparseSpMV") };
        function.map(|function| *function).map_err(|cause| Error::new(ErrorKind::Unavailable, cause.to_string()))
    }

    /// Device memory for the peer.
    pub fn workspace(&self, bytes: usize) -> Result<Vector<u64>> {
        Vector::zeros(&self.cuda, bytes / 8 + 1)
    }

    /// Descriptors are never destroyed: they hold no device memory, and benchmarks are short.
    fn describe(create: impl FnOnce(*mut Object) -> Result<()>) -> Result<Object> {
        let mut object = std::ptr::null_mut();
        create(&raw mut object).map(|()| object)
    }

    pub fn csr<T: Scalar>(&self, a: &Csr<T>) -> Result<Object> {
        let (offsets, columns, values) =
            (address(&a.pattern().offsets()), address(&a.pattern().column_ids()), address(a.values()));
        let (rows, cols, nnz) = (a.rows() as i64, a.cols() as i64, a.nnz() as i64);
        Self::describe(|out| {
            call!(
                self,
                cusparseCreateCsr(
                    out,
                    rows,
                    cols,
                    nnz,
                    offsets,
                    columns,
                    values,
                    INDEX_32,
                    INDEX_32,
                    0i32,
                    data_type::<T>()
                )
            )
        })
    }

    pub fn vector<T: Scalar>(&self, x: &Vector<T>) -> Result<Object> {
        Self::describe(|out| call!(self, cusparseCreateDnVec(out, x.len() as i64, address(x), data_type::<T>())))
    }

    pub fn dense<T: Scalar>(&self, x: &Dense<T>) -> Result<Object> {
        let (stride, order): (_, i32) = match x.view().strides() {
            (down, 1) => (down, 2),
            (_, across) => (across, 1),
        };
        let (rows, cols) = (x.rows() as i64, x.cols() as i64);
        Self::describe(|out| {
            call!(
                self,
                cusparseCreateDnMat(out, rows, cols, stride as i64, address(x.elements()), data_type::<T>(), order)
            )
        })
    }
}

/// cuBLAS, and its handle on our stream.
pub struct Blas(Library, pub Object);

impl AsRef<Library> for Blas {
    fn as_ref(&self) -> &Library {
        &self.0
    }
}

impl Blas {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut blas = Self(load("libcublas.so.13").or_else(|_| load("libcublas.so.12"))?, std::ptr::null_mut());
        let (mut handle, mut version) = (blas.1, 0i32);
        call!(blas, cublasCreate_v2(&raw mut handle))?;
        call!(blas, cublasSetStream_v2(handle, gpu.cuda.device().expect("CUDA is a device").properties().queue))?;
        call!(blas, cublasGetVersion_v2(handle, &raw mut version))?;
        println!("cuBLAS {version}\n");
        blas.1 = handle;
        Ok(blas)
    }
}

/// The device pointer of a vector on CUDA.
pub fn address<T: Element>(vector: &Vector<T>) -> u64 {
    vector.view().lend().map_or(0, |loan| loan.memory() + loan.offset() as u64)
}

/// CUDA's number for a value type.
pub fn data_type<T: Scalar>() -> i32 {
    match T::TYPE {
        ElementType::F32 => 0,
        ElementType::F64 => 1,
        ElementType::F16 => 2,
        other => unreachable!("no benchmark uses {other}"),
    }
}
