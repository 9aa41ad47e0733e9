//! nalgebra-sparse's matrices are borrowed as views, or moved in and out with no copy.
//!
//! ```
//! use nalgebra::DVector;
//! use nalgebra_sparse::CsrMatrix;
//! use sparsile::{Csr, CsrView};
//!
//! let theirs = CsrMatrix::<f64>::identity(3) * 2.0;
//! let x = DVector::from_vec(vec![1.0, 2.0, 3.0]);
//! assert_eq!(CsrView::try_from(&theirs)?.mul(&x)?, &theirs * &x);
//!
//! let ours = Csr::try_from(theirs)?;
//! assert_eq!(CsrMatrix::try_from(ours)?.values(), [2.0; 3]);
//! # Ok::<(), sparsile::Error>(())
//! ```

use crate::error::error;
use crate::{Csc, Csr, CsrView, Error, Exec, Index, Result, Triplets, Value};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix, SparseFormatError};

fn refused(cause: SparseFormatError) -> Error {
    error!(Invalid, "nalgebra-sparse refuses the matrix: {cause}")
}

impl<'a, T: Value> TryFrom<&'a CsrMatrix<T>> for CsrView<'a, T, usize> {
    type Error = Error;

    fn try_from(matrix: &'a CsrMatrix<T>) -> Result<Self> {
        let (offsets, columns, values) = matrix.csr_data();
        Self::new(matrix.nrows(), matrix.ncols(), offsets, columns, values)
    }
}

impl<'a, T: Value> TryFrom<&'a CscMatrix<T>> for CsrView<'a, T, usize> {
    type Error = Error;

    fn try_from(matrix: &'a CscMatrix<T>) -> Result<Self> {
        let (offsets, rows, values) = matrix.csc_data();
        Ok(Self::new(matrix.ncols(), matrix.nrows(), offsets, rows, values)?.t())
    }
}

impl<T: Value> TryFrom<CsrMatrix<T>> for Csr<T, usize> {
    type Error = Error;

    fn try_from(matrix: CsrMatrix<T>) -> Result<Self> {
        let (rows, cols, (offsets, columns, values)) = (matrix.nrows(), matrix.ncols(), matrix.disassemble());
        Self::new(rows, cols, offsets, columns, values)
    }
}

impl<T: Value> TryFrom<CscMatrix<T>> for Csc<T, usize> {
    type Error = Error;

    fn try_from(matrix: CscMatrix<T>) -> Result<Self> {
        Ok(Csr::try_from(matrix.transpose_as_csr())?.into_transpose())
    }
}

impl<T: Value, I: Index> TryFrom<Csr<T, I>> for CsrMatrix<T> {
    type Error = Error;

    fn try_from(matrix: Csr<T, I>) -> Result<Self> {
        let wide = matrix.cast_index::<usize>()?;
        // Arrays that are still shared would be copied.
        drop(matrix);
        let (rows, cols, (offsets, columns, values)) = (wide.rows(), wide.cols(), wide.into_arrays());
        Self::try_from_csr_data(rows, cols, offsets.into_vec()?, columns.into_vec()?, values.into_vec()?)
            .map_err(refused)
    }
}

impl<T: Value, I: Index> TryFrom<Csc<T, I>> for CscMatrix<T> {
    type Error = Error;

    fn try_from(matrix: Csc<T, I>) -> Result<Self> {
        Ok(CsrMatrix::try_from(matrix.into_transpose())?.transpose_as_csc())
    }
}

impl<T: Value> TryFrom<CooMatrix<T>> for Triplets<T, usize> {
    type Error = Error;

    fn try_from(matrix: CooMatrix<T>) -> Result<Self> {
        let (rows, cols, (row_ids, column_ids, values)) = (matrix.nrows(), matrix.ncols(), matrix.disassemble());
        Self::from_arrays(rows, cols, row_ids, column_ids, values)
    }
}

/// Copies the triplets.
impl<T: Value> TryFrom<&CooMatrix<T>> for Triplets<T, usize> {
    type Error = Error;

    fn try_from(matrix: &CooMatrix<T>) -> Result<Self> {
        let ids = |ids| crate::Vector::from_slice(Exec::host(), ids);
        let values = crate::Vector::from_slice(Exec::host(), matrix.values())?;
        Self::from_arrays(
            matrix.nrows(),
            matrix.ncols(),
            ids(matrix.row_indices())?,
            ids(matrix.col_indices())?,
            values,
        )
    }
}

impl<T: Value, I: Index> TryFrom<Triplets<T, I>> for CooMatrix<T> {
    type Error = Error;

    fn try_from(list: Triplets<T, I>) -> Result<Self> {
        let (rows, cols, (row_ids, column_ids, values)) = (list.rows(), list.cols(), list.into_arrays());
        let widened = |ids: crate::Vector<I>| Ok::<_, Error>(ids.into_vec()?.into_iter().map(I::to_usize).collect());
        Self::try_from_triplets(rows, cols, widened(row_ids)?, widened(column_ids)?, values.into_vec()?)
            .map_err(refused)
    }
}
