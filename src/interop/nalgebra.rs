//! nalgebra's vectors, matrices and their views are operands, of any size and stride.
//!
//! ```
//! use nalgebra::{DMatrix, DVector};
//!
//! let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
//! let y = a.mul(&DVector::from_vec(vec![1.0, 10.0]))?;
//! assert_eq!(y, DVector::from_vec(vec![21.0, 30.0]));
//!
//! let mut block = DMatrix::<f64>::zeros(2, 3);
//! a.mul_into(&y, &mut block.column_mut(2))?;
//! assert_eq!(block[(1, 2)], 90.0);
//! # Ok::<(), sparsile::Error>(())
//! ```

use super::dense::foreign_operand;
use crate::{Dense, Element, Result};
use nalgebra::{Const, Dim, Dyn, Matrix, RawStorage, RawStorageMut, VecStorage};

type Tall<T, C> = Matrix<T, Dyn, C, VecStorage<T, Dyn, C>>;

fn by_columns<T: Element, C: Dim>(result: Dense<T>) -> Result<Tall<T, C>> {
    let (rows, cols) = (result.rows(), result.cols());
    let elements = if cols == 1 { result.into_elements().into_vec() } else { result.t().to_vec() }?;
    Ok(Matrix::from_data(VecStorage::new(Dyn(rows), C::from_usize(cols), elements)))
}

fn signed((row_stride, col_stride): (usize, usize)) -> (isize, isize) {
    (row_stride.cast_signed(), col_stride.cast_signed())
}

// SAFETY: `RawStorage` promises that the pointer, the shape and the strides describe its elements.
foreign_operand! {
    unsafe impl[R: Dim, S: RawStorage<T, R, Const<N>>, const N: usize] Matrix<T, R, Const<N>, S>, is_vector: N == 1,
    owned: Tall<U, Const<N>> = |result| by_columns(result)?,
    parts: |matrix| (matrix.as_ptr(), matrix.shape(), signed(matrix.strides())),
    parts_mut[S: RawStorageMut<T, R, Const<N>>]: (matrix.as_mut_ptr(), matrix.shape(), signed(matrix.strides())),
}

// SAFETY: as above.
foreign_operand! {
    unsafe impl[R: Dim, S: RawStorage<T, R, Dyn>] Matrix<T, R, Dyn, S>, is_vector: false,
    owned: Tall<U, Dyn> = |result| by_columns(result)?,
    parts: |matrix| (matrix.as_ptr(), matrix.shape(), signed(matrix.strides())),
    parts_mut[S: RawStorageMut<T, R, Dyn>]: (matrix.as_mut_ptr(), matrix.shape(), signed(matrix.strides())),
}
