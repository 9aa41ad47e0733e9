//! Intel's MKL, through its inspector-executor interface with 32-bit indices.

use super::{Library, Real, call, check};
use sparsile::{Csr, Result};
use std::ffi::{CStr, c_void};

pub type Handle = *mut c_void;

/// `SPARSE_OPERATION_NON_TRANSPOSE`
pub const PLAIN: i32 = 10;
const ROW_MAJOR: i32 = 101;
const COLUMN_MAJOR: i32 = 102;
const EXPECTED_CALLS: i32 = 1000;

/// `struct matrix_descr`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description(i32, i32, i32);

pub const GENERAL: Description = Description(20, 0, 0);
pub const UNIT_LOWER: Description = Description(23, 40, 51);
pub const UPPER: Description = Description(23, 41, 50);

pub struct Mkl {
    pub library: Library,
}

impl Mkl {
    pub fn load() -> Result<Self> {
        Ok(Self { library: Library::open("lib/libmkl_rt.so*")? })
    }

    pub fn version(&self) -> Result<String> {
        let mut text = [0u8; 256];
        // SAFETY: this is the function's type, and it writes no more than it is told.
        unsafe {
            self.library.get::<unsafe extern "C" fn(*mut u8, i32)>("MKL_Get_Version_String")?(text.as_mut_ptr(), 255)
        };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        Ok(format!("MKL {}", text.split("Version ").nth(1).and_then(|rest| rest.split('-').next()).unwrap_or(&text)))
    }

    /// A handle on the arrays of `a`.
    pub fn matrix<'a, T: Real>(&self, a: &'a Csr<T>) -> Result<Matrix<'a, T>> {
        let ((offsets, columns), values) = (a.pattern().as_slices()?, a.values().as_slice()?);
        let mut handle = std::ptr::null_mut();
        // SAFETY: the arrays are valid CSR counted from 0, and stay borrowed.
        unsafe {
            call!(self.library, format!("mkl_sparse_{}_create_csr", T::MKL), &mut handle => *mut Handle, 0 => i32,
                a.rows() as i32 => i32, a.cols() as i32 => i32, offsets.as_ptr() => *const i32,
                offsets[1..].as_ptr() => *const i32, columns.as_ptr() => *const i32, values.as_ptr() => *const T)?;
        }
        Ok(Matrix { library: self.library, handle, source: a })
    }
}

pub struct Matrix<'a, T> {
    library: Library,
    pub handle: Handle,
    source: &'a Csr<T>,
}

impl<T: Real> Matrix<'_, T> {
    /// Lets MKL rearrange the matrix for many products with a vector.
    pub fn optimize_spmv(&mut self) -> Result<()> {
        // SAFETY: these are the functions' types, and the handle is live.
        unsafe {
            call!(self.library, "mkl_sparse_set_mv_hint", self.handle => Handle, PLAIN => i32,
                GENERAL => Description, EXPECTED_CALLS => i32)?;
            call!(self.library, "mkl_sparse_optimize", self.handle => Handle)
        }
    }

    /// The same, for products with `width` columns.
    pub fn optimize_spmm(&mut self, width: usize, by_rows: bool) -> Result<()> {
        // SAFETY: these are the functions' types, and the handle is live.
        unsafe {
            call!(self.library, "mkl_sparse_set_mm_hint", self.handle => Handle, PLAIN => i32, GENERAL => Description,
                layout(by_rows) => i32, width as i32 => i32, EXPECTED_CALLS => i32)?;
            call!(self.library, "mkl_sparse_optimize", self.handle => Handle)
        }
    }

    /// The same, for solves with a triangle.
    pub fn optimize_solve(&mut self, triangle: Description) -> Result<()> {
        // SAFETY: these are the functions' types, and the handle is live.
        unsafe {
            call!(self.library, "mkl_sparse_set_sv_hint", self.handle => Handle, PLAIN => i32,
                triangle => Description, EXPECTED_CALLS => i32)?;
            call!(self.library, "mkl_sparse_optimize", self.handle => Handle)
        }
    }

    /// A job that solves with a triangle.
    pub fn solve(&self, triangle: Description, b: &[T], x: &mut [T]) -> Result<impl FnMut() -> Result<()>> {
        assert!((b.len(), x.len()) == (self.source.rows(), self.source.cols()));
        type Sv<T> = unsafe extern "C" fn(i32, T, Handle, Description, *const T, *mut T) -> i32;
        // SAFETY: this is the function's type.
        let sv: Sv<T> = unsafe { self.library.get(&format!("mkl_sparse_{}_trsv", T::MKL))? };
        // SAFETY: the lengths were checked.
        Ok(move || check("trsv", unsafe { sv(PLAIN, T::ONE, self.handle, triangle, b.as_ptr(), x.as_mut_ptr()) }))
    }

    /// A job that sets `y = A x`.
    pub fn spmv(&self, x: &[T], y: &mut [T]) -> Result<impl FnMut() -> Result<()>> {
        assert!((y.len(), x.len()) == (self.source.rows(), self.source.cols()));
        type Mv<T> = unsafe extern "C" fn(i32, T, Handle, Description, *const T, T, *mut T) -> i32;
        // SAFETY: this is the function's type.
        let mv: Mv<T> = unsafe { self.library.get(&format!("mkl_sparse_{}_mv", T::MKL))? };
        // SAFETY: the lengths were checked.
        Ok(move || check("mv", unsafe { mv(PLAIN, T::ONE, self.handle, GENERAL, x.as_ptr(), T::ZERO, y.as_mut_ptr()) }))
    }

    /// `Y = A X`, for dense matrices of `width` columns with no gaps.
    pub fn spmm(&self, x: &[T], y: &mut [T], width: usize, by_rows: bool) -> Result<()> {
        let (rows, cols) = (self.source.rows(), self.source.cols());
        assert!((y.len(), x.len()) == (rows * width, cols * width));
        let (x_stride, y_stride) = if by_rows { (width, width) } else { (cols, rows) };
        // SAFETY: this is the function's type, and the lengths were checked.
        unsafe {
            call!(self.library, format!("mkl_sparse_{}_mm", T::MKL), PLAIN => i32, T::ONE => T, self.handle => Handle,
                GENERAL => Description, layout(by_rows) => i32, x.as_ptr() => *const T, width as i32 => i32,
                x_stride as i32 => i32, T::ZERO => T, y.as_mut_ptr() => *mut T, y_stride as i32 => i32)
        }
    }
}

fn layout(by_rows: bool) -> i32 {
    if by_rows { ROW_MAJOR } else { COLUMN_MAJOR }
}

impl<T> Drop for Matrix<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and not used again.
        unsafe { call!(self.library, "mkl_sparse_destroy", self.handle => Handle) }.expect("MKL frees its handle");
    }
}
