//! SuiteSparse:GraphBLAS, through its C interface.

use super::{Library, Real, call, check};
use sparsile::{Csr, Result};
use std::ffi::c_void;
use std::ptr::null_mut;

/// Any GraphBLAS object.
pub type Handle = *mut c_void;

/// `GrB_MATERIALIZE`
pub const MATERIALIZE: i32 = 1;
const NONBLOCKING: i32 = 0;
const CSR_FORMAT: i32 = 0;

pub struct GraphBlas {
    pub library: Library,
}

/// A matrix or a vector, freed when dropped.
pub struct Object {
    library: Library,
    free: &'static str,
    pub handle: Handle,
}

impl GraphBlas {
    /// Call this once in a process.
    pub fn load() -> Result<Self> {
        let library = Library::open("lib/python*/site-packages/suitesparse_graphblas.libs/libgraphblas*")?;
        // SAFETY: this is the function's type.
        unsafe { call!(library, "GrB_init", NONBLOCKING => i32)? };
        Ok(Self { library })
    }

    pub fn version(&self) -> Result<String> {
        // The fields `GrB_LIBRARY_VER_MAJOR`, `_MINOR` and `_PATCH`.
        let (global, mut parts) = (self.builtin("GrB_GLOBAL")?, [0; 3]);
        for (field, part) in (11..).zip(&mut parts) {
            // SAFETY: this is the function's type.
            unsafe { call!(self.library, "GrB_Global_get_INT32", global => Handle, part => *mut i32, field => i32)? };
        }
        Ok(format!("GraphBLAS {}", parts.map(|part| part.to_string()).join(".")))
    }

    /// A predefined object, such as `GrB_FP64`.
    pub fn builtin(&self, name: &str) -> Result<Handle> {
        // SAFETY: each is a variable that holds a handle.
        Ok(unsafe { *self.library.get::<*const Handle>(name)? })
    }

    /// A copy of `a`.
    pub fn matrix<T: Real>(&self, a: &Csr<T>) -> Result<Object> {
        let ((offsets, columns), values) = (a.pattern().as_slices()?, a.values().as_slice()?);
        let [offsets, columns] = [offsets, columns].map(|ids| Vec::from_iter(ids.iter().map(|&id| id as u64)));
        let (element, nnz) = (self.builtin(&format!("GrB_{}", T::GRAPHBLAS))?, a.nnz() as u64);
        let mut matrix = Object { library: self.library, free: "GrB_Matrix_free", handle: null_mut() };
        // SAFETY: these are the functions' types, and the arrays have the lengths given.
        unsafe {
            call!(self.library, format!("GrB_Matrix_import_{}", T::GRAPHBLAS), &mut matrix.handle => *mut Handle,
                element => Handle, a.rows() as u64 => u64, a.cols() as u64 => u64, offsets.as_ptr() => *const u64,
                columns.as_ptr() => *const u64, values.as_ptr() => *const T, offsets.len() as u64 => u64, nnz => u64,
                nnz => u64, CSR_FORMAT => i32)?;
            call!(self.library, "GrB_Matrix_wait", matrix.handle => Handle, MATERIALIZE => i32)?;
        }
        Ok(matrix)
    }

    /// A copy of `elements`.
    pub fn vector<T: Real>(&self, elements: &[T]) -> Result<Object> {
        let (element, len) = (self.builtin(&format!("GrB_{}", T::GRAPHBLAS))?, elements.len() as u64);
        let ids = Vec::from_iter(0..len);
        let mut vector = Object { library: self.library, free: "GrB_Vector_free", handle: null_mut() };
        // SAFETY: these are the functions' types, and the arrays have the length given.
        unsafe {
            call!(self.library, "GrB_Vector_new", &mut vector.handle => *mut Handle, element => Handle, len => u64)?;
            call!(self.library, format!("GrB_Vector_build_{}", T::GRAPHBLAS), vector.handle => Handle,
                ids.as_ptr() => *const u64, elements.as_ptr() => *const T, len => u64, null_mut() => Handle)?;
            call!(self.library, "GrB_Vector_wait", vector.handle => Handle, MATERIALIZE => i32)?;
        }
        Ok(vector)
    }

    /// The `len` elements of a vector, with zeros where it has none.
    pub fn elements<T: Real>(&self, vector: &Object, len: usize) -> Result<Vec<T>> {
        let (mut ids, mut values, mut count) = (vec![0; len], vec![T::ZERO; len], len as u64);
        // SAFETY: this is the function's type, and it refuses a vector with more than `count` entries.
        unsafe {
            call!(self.library, format!("GrB_Vector_extractTuples_{}", T::GRAPHBLAS), ids.as_mut_ptr() => *mut u64,
                values.as_mut_ptr() => *mut T, &mut count => *mut u64, vector.handle => Handle)?;
        }
        let mut elements = vec![T::ZERO; len];
        ids.into_iter().zip(values).take(count as usize).for_each(|(id, value)| elements[id as usize] = value);
        Ok(elements)
    }

    /// A job that sets `y = A x`, or `y += A x`, which GraphBLAS does in place.
    pub fn spmv<T: Real>(&self, a: &Object, x: &Object, y: &Object, adds: bool) -> Result<impl FnMut() -> Result<()>> {
        type Mxv = unsafe extern "C" fn(Handle, Handle, Handle, Handle, Handle, Handle, Handle) -> i32;
        // SAFETY: this is the function's type.
        let mxv: Mxv = unsafe { self.library.get("GrB_mxv")? };
        let semiring = self.builtin(&format!("GrB_PLUS_TIMES_SEMIRING_{}", T::GRAPHBLAS))?;
        let add = if adds { self.builtin(&format!("GrB_PLUS_{}", T::GRAPHBLAS))? } else { null_mut() };
        Ok(move || {
            // SAFETY: the objects are live, and GraphBLAS checks their shapes.
            check("GrB_mxv", unsafe { mxv(y.handle, null_mut(), add, semiring, a.handle, x.handle, null_mut()) })
        })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: `free` is the function for this kind of object, and accepts null.
        unsafe { call!(self.library, self.free, &mut self.handle => *mut Handle) }.expect("GraphBLAS frees its object");
    }
}
