//! ndarray's arrays and views of one or two dimensions are operands, with any strides that are not
//! negative.
//!
//! ```
//! use ndarray::{array, s};
//!
//! let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
//! let x = array![[1.0, 0.0, 2.0], [10.0, 0.0, 20.0]];
//! assert_eq!(a.mul(&x.column(0))?, array![21.0, 30.0]);
//! assert_eq!(a.mul(&x.slice(s![.., ..;2]))?, array![[21.0, 42.0], [30.0, 60.0]]);
//! # Ok::<(), sparsile::Error>(())
//! ```

use super::dense::foreign_operand;
use crate::error::error;
use crate::{Dense, Element, Result};
use ndarray::{Array1, Array2, ArrayBase, ArrayRef, Data, DataMut, Ix1, Ix2};

fn by_rows<T: Element>(result: Dense<T>) -> Result<Array2<T>> {
    let shape = (result.rows(), result.cols());
    Array2::from_shape_vec(shape, result.into_elements().into_vec()?).map_err(|cause| error!(Overflow, "{cause}"))
}

/// `as_mut_ptr` comes first, because it may copy a shared array and so change the strides.
macro_rules! operands {
    ([$($generics:tt)*] $vector:ty, $matrix:ty, [$($bounds:tt)*]) => {
        // SAFETY: these are the parts of an array whose elements the borrow covers.
        foreign_operand! {
            unsafe impl[$($generics)*] $vector, is_vector: true,
            owned: Array1<U> = |result| result.into_elements().into_vec()?.into(),
            parts: |array| (array.as_ptr(), (array.len(), 1), (array.strides()[0], 1)),
            parts_mut[$($bounds)*]: (array.as_mut_ptr(), (array.len(), 1), (array.strides()[0], 1)),
        }

        // SAFETY: as above.
        foreign_operand! {
            unsafe impl[$($generics)*] $matrix, is_vector: false,
            owned: Array2<U> = |result| by_rows(result)?,
            parts: |array| (array.as_ptr(), array.dim(), (array.strides()[0], array.strides()[1])),
            parts_mut[$($bounds)*]: (array.as_mut_ptr(), array.dim(), (array.strides()[0], array.strides()[1])),
        }
    };
}

operands!([S: Data<Elem = T>] ArrayBase<S, Ix1>, ArrayBase<S, Ix2>, [S: DataMut]);
operands!([] ArrayRef<T, Ix1>, ArrayRef<T, Ix2>, []);
