//! The vendor strategy: products by cuSPARSE, which is loaded only if it is asked for.

use super::driver::Stream;
use super::library::{Target, Wanted, functions};
use crate::error::{ensure, error};
use crate::executor::device::{Device, lock};
use crate::executor::op::{Constant, Factor, PatternRef, Product};
use crate::executor::{Array, Strided, StridedMut};
use crate::semiring::PlusTimes;
use crate::{Complex, ElementType, Result};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

type Object = *mut c_void;
type Scalar = *const c_void;

functions!(Functions {
    cusparseGetProperty(i32, *mut i32);
    cusparseCreate(*mut Object);
    cusparseDestroy(Object);
    cusparseSetStream(Object, Object);
    cusparseCreateCsr(*mut Object, i64, i64, i64, u64, u64, u64, i32, i32, i32, i32);
    cusparseDestroySpMat(Object);
    cusparseCreateDnVec(*mut Object, i64, u64, i32);
    cusparseDestroyDnVec(Object);
    cusparseCreateDnMat(*mut Object, i64, i64, i64, u64, i32, i32);
    cusparseDestroyDnMat(Object);
    cusparseSpMV_bufferSize(Object, i32, Scalar, Object, Object, Scalar, Object, i32, i32, *mut usize);
    cusparseSpMV(Object, i32, Scalar, Object, Object, Scalar, Object, i32, i32, u64);
    cusparseSpMM_bufferSize(Object, i32, i32, Scalar, Object, Object, Scalar, Object, i32, i32, *mut usize);
    cusparseSpMM(Object, i32, i32, Scalar, Object, Object, Scalar, Object, i32, i32, u64);
});

/// cuSPARSE's number for no transpose, for its default algorithm and for indices from zero.
const PLAIN: i32 = 0;

fn check(status: i32) -> Result<()> {
    const NOT_SUPPORTED: i32 = 10;
    ensure!(
        status != NOT_SUPPORTED,
        Unsupported,
        "cuSPARSE does not support these types or layouts; use another strategy"
    );
    ensure!(status == 0, Device, "cuSPARSE failed with status {status}");
    Ok(())
}

/// A cuSPARSE handle or descriptor, and what destroys it.
struct Owned(Object, unsafe extern "C" fn(Object) -> i32);

// SAFETY: cuSPARSE's objects may move between threads, and a lock keeps their use serial.
unsafe impl Send for Owned {}

impl Owned {
    fn new(destroy: unsafe extern "C" fn(Object) -> i32, create: impl FnOnce(*mut Object) -> i32) -> Result<Self> {
        let mut object = null_mut();
        check(create(&mut object)).map(|()| Self(object, destroy))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object came with this destructor, and the library is still loaded.
        unsafe { self.1(self.0) };
    }
}

/// Fields drop in order, so the handle goes before its library.
struct Session {
    handle: Owned,
    functions: Functions,
}

pub(super) struct Vendor {
    session: Mutex<Option<Session>>,
    stream: Arc<Stream>,
    target: Target,
}

impl Vendor {
    pub fn new(stream: Arc<Stream>, target: Target) -> Self {
        Self { session: Mutex::default(), stream, target }
    }

    pub fn multiply(
        &self,
        device: &Device,
        pattern: PatternRef<'_>,
        values: Array<'_>,
        product: Product<'_>,
        y: StridedMut<'_>,
    ) -> Result<()> {
        let (x, y) = (product.x, y.strided());
        ensure!(
            product.arithmetic.is::<PlusTimes>() && product.mask.is_none() && !product.conjugate,
            Unsupported,
            "the vendor strategy has no semirings, masks or conjugated views"
        );
        let limit = if pattern.word() == ElementType::U32 { i32::MAX as usize } else { usize::MAX };
        ensure!(
            pattern.rows().max(pattern.cols).max(pattern.nnz()) <= limit,
            Unsupported,
            "cuSPARSE's 32-bit indices are signed, and this matrix is too large for them"
        );
        let mut slot = lock(&self.session);
        self.stream.enter(|stream| {
            let session = match &mut *slot {
                Some(session) => session,
                None => slot.insert(Session::new(stream.cast(), self.target)?),
            };
            let factors = [product.alpha, product.beta].map(|factor| constant(factor, product.arithmetic.element()));
            let arrays = [pattern.offsets, pattern.columns, values, x.span(), y.span()];
            // SAFETY: the operands were checked, and are all on this device.
            unsafe {
                session.multiply(device, pattern, arrays, [x, y], factors, data_type(product.arithmetic.element())?)
            }
        })
    }
}

impl Drop for Vendor {
    fn drop(&mut self) {
        let _ = self.stream.enter(|_| Ok(lock(&self.session).take().is_some()));
    }
}

impl Session {
    fn new(stream: Object, target: Target) -> Result<Self> {
        let files = [if cfg!(windows) { "cusparse64_12.dll" } else { "libcusparse.so.12" }.into()];
        let wanted = Wanted {
            title: "cuSPARSE",
            variable: "SPARSILE_CUSPARSE",
            files: &files,
            package: "nvidia-cusparse",
            target,
        };
        let functions = wanted.load(|library, _| {
            const MINOR_VERSION: i32 = 1;
            let (functions, mut minor) = (Functions::new(library)?, 0);
            // SAFETY: it writes one integer.
            check(unsafe { (functions.cusparseGetProperty)(MINOR_VERSION, &mut minor) })?;
            // From 12.6 on it belongs to CUDA 13, though its file has the same name.
            ensure!(
                minor < 6 || target.toolkit() > 12,
                Unavailable,
                "cuSPARSE 12.{minor} is too new for this GPU or driver"
            );
            Ok(functions)
        })?;
        // SAFETY: the stream's context is current, and the stream outlives the handle.
        unsafe {
            let handle = Owned::new(functions.cusparseDestroy, |handle| (functions.cusparseCreate)(handle))?;
            check((functions.cusparseSetStream)(handle.0, stream))?;
            Ok(Self { handle, functions })
        }
    }

    /// # Safety
    /// `arrays` must be the offsets, columns, values, `x` and `y` of a checked product.
    unsafe fn multiply(
        &self,
        device: &Device,
        pattern: PatternRef<'_>,
        arrays: [Array<'_>; 5],
        [x, y]: [Strided<'_>; 2],
        factors: [Constant; 2],
        compute: i32,
    ) -> Result<()> {
        let (library, handle) = (&self.functions, self.handle.0);
        let [offsets, columns, values, x_array, y_array] = arrays;
        let (index, value_type) =
            (if pattern.word() == ElementType::U32 { 2 } else { 3 }, data_type(values.element())?);
        let (rows, cols, nnz) = (pattern.rows() as i64, pattern.cols as i64, pattern.nnz() as i64);
        if y_array.is_empty() {
            return Ok(());
        }
        // cuSPARSE reads a complex factor with the alignment of its whole size.
        let factors = factors.map(|factor| {
            let mut bytes = [0; 16];
            bytes[..factor.bytes().len()].copy_from_slice(factor.bytes());
            u128::from_ne_bytes(bytes)
        });
        let [alpha, beta] = factors.each_ref().map(|factor| std::ptr::from_ref(factor).cast());
        let is_vector = x.cols() == 1 && x.as_array().is_some() && y.as_array().is_some();
        // SAFETY: each descriptor describes an operand that the caller vouches for, and the
        // workspace has the size that cuSPARSE asked for.
        unsafe {
            let a = Owned::new(library.cusparseDestroySpMat, |a| {
                (library.cusparseCreateCsr)(
                    a,
                    rows,
                    cols,
                    nnz,
                    address(offsets),
                    address(columns),
                    address(values),
                    index,
                    index,
                    PLAIN,
                    value_type,
                )
            })?;
            let describe = |dense: Strided<'_>| {
                let (rows, cols, start, element) =
                    (dense.rows() as i64, dense.cols() as i64, address(dense.span()), data_type(dense.element())?);
                if is_vector {
                    return Owned::new(library.cusparseDestroyDnVec, |v| {
                        (library.cusparseCreateDnVec)(v, rows, start, element)
                    });
                }
                let (stride, order) = leading_stride(dense)?;
                Owned::new(library.cusparseDestroyDnMat, |m| {
                    (library.cusparseCreateDnMat)(m, rows, cols, stride, start, element, order)
                })
            };
            let (x, y, mut bytes) = (describe(x)?, describe(y)?, 0);
            check(match is_vector {
                true => (library.cusparseSpMV_bufferSize)(
                    handle, PLAIN, alpha, a.0, x.0, beta, y.0, compute, PLAIN, &mut bytes,
                ),
                false => (library.cusparseSpMM_bufferSize)(
                    handle, PLAIN, PLAIN, alpha, a.0, x.0, beta, y.0, compute, PLAIN, &mut bytes,
                ),
            })?;
            let workspace = device.allocate(ElementType::Bool, bytes)?;
            let spare = address(workspace.array());
            device.submit(&[offsets, columns, values, x_array], &[y_array, workspace.array()], || {
                check(match is_vector {
                    true => (library.cusparseSpMV)(handle, PLAIN, alpha, a.0, x.0, beta, y.0, compute, PLAIN, spare),
                    false => {
                        (library.cusparseSpMM)(handle, PLAIN, PLAIN, alpha, a.0, x.0, beta, y.0, compute, PLAIN, spare)
                    }
                })
            })
        }
    }
}

fn address(array: Array<'_>) -> u64 {
    array.device_memory().map_or(0, |(memory, offset)| memory + offset as u64)
}

/// The longer stride of a matrix whose other stride is 1, and cuSPARSE's number for its order.
fn leading_stride(dense: Strided<'_>) -> Result<(i64, i32)> {
    match dense.strides() {
        (down, across) if (across == 1 || dense.cols() == 1) && down >= dense.cols() => Ok((down as i64, 2)),
        (1, across) if across >= dense.rows() => Ok((across as i64, 1)),
        _ => Err(error!(Unsupported, "the vendor strategy needs dense operands stored by rows or by columns")),
    }
}

fn data_type(element: ElementType) -> Result<i32> {
    Ok(match element {
        ElementType::F32 => 0,
        ElementType::F64 => 1,
        ElementType::F16 => 2,
        ElementType::C32 => 4,
        ElementType::C64 => 5,
        ElementType::Bf16 => 14,
        _ => return Err(error!(Unsupported, "the vendor strategy needs floating-point values, not {element}")),
    })
}

fn constant(factor: Factor, element: ElementType) -> Constant {
    match (factor, element) {
        (Factor::Other(value), _) => value,
        (Factor::Zero, _) => Constant::nearest(element, 0.0),
        (Factor::One, ElementType::F32 | ElementType::C32) => Constant::new(Complex::new(1f32, 0.0)),
        (Factor::One, _) => Constant::new(Complex::new(1f64, 0.0)),
    }
}
