//! sprs's matrices and views are borrowed or moved, both ways, with no copy.
//!
//! ```
//! use sparsile::CsrView;
//! use sprs::CsMat;
//!
//! let theirs = CsMat::new((3, 2), vec![0, 1, 3, 4], vec![0, 0, 1, 1], vec![1.0, 2.0, 3.0, 4.0]);
//! let last_rows = CsrView::try_from(theirs.slice_outer(1..))?;
//! assert_eq!(last_rows.mul(&[1.0, 10.0])?, [32.0, 40.0]);
//! # Ok::<(), sparsile::Error>(())
//! ```

use crate::error::error;
use crate::{Csc, Csr, CsrView, Error, Index, Result, Value};
use sprs::errors::StructureError;
use sprs::{CsMatBase, CsMatI, CsMatViewI, SpIndex};
use std::ops::Deref;

fn refused<A, B, C>((.., cause): (A, B, C, StructureError)) -> Error {
    error!(Invalid, "sprs refuses the matrix: {cause}")
}

/// Either storage order. The offsets need not start at 0.
impl<'a, T: Value, I: Index + SpIndex> TryFrom<CsMatViewI<'a, T, I>> for CsrView<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: CsMatViewI<'a, T, I>) -> Result<Self> {
        let (outer, inner, is_csr) = (matrix.outer_dims(), matrix.inner_dims(), matrix.is_csr());
        let (offsets, ids, values) = matrix.into_raw_storage();
        let stored = Self::new(outer, inner, offsets, ids, values)?;
        Ok(if is_csr { stored } else { stored.t() })
    }
}

impl<'a, T: Value, I: Index + SpIndex, O, C, V> TryFrom<&'a CsMatBase<T, I, O, C, V>> for CsrView<'a, T, I>
where
    O: Deref<Target = [I]>,
    C: Deref<Target = [I]>,
    V: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(matrix: &'a CsMatBase<T, I, O, C, V>) -> Result<Self> {
        matrix.view().try_into()
    }
}

/// A matrix that is stored by columns is rearranged.
impl<T: Value, I: Index + SpIndex> TryFrom<CsMatI<T, I>> for Csr<T, I> {
    type Error = Error;

    fn try_from(matrix: CsMatI<T, I>) -> Result<Self> {
        if matrix.is_csc() || !matrix.indptr().is_proper() {
            return CsrView::try_from(&matrix)?.to_csr();
        }
        let ((rows, cols), (offsets, columns, values)) = (matrix.shape(), matrix.into_raw_storage());
        Self::new(rows, cols, offsets, columns, values)
    }
}

/// A matrix that is stored by rows is rearranged.
impl<T: Value, I: Index + SpIndex> TryFrom<CsMatI<T, I>> for Csc<T, I> {
    type Error = Error;

    fn try_from(matrix: CsMatI<T, I>) -> Result<Self> {
        Ok(Csr::try_from(matrix.transpose_into())?.into_transpose())
    }
}

impl<T: Value, I: Index + SpIndex> TryFrom<Csr<T, I>> for CsMatI<T, I> {
    type Error = Error;

    fn try_from(matrix: Csr<T, I>) -> Result<Self> {
        let (shape, (offsets, columns, values)) = ((matrix.rows(), matrix.cols()), matrix.into_arrays());
        Self::try_new(shape, offsets.into_vec()?, columns.into_vec()?, values.into_vec()?).map_err(refused)
    }
}

impl<T: Value, I: Index + SpIndex> TryFrom<Csc<T, I>> for CsMatI<T, I> {
    type Error = Error;

    fn try_from(matrix: Csc<T, I>) -> Result<Self> {
        Ok(Self::try_from(matrix.into_transpose())?.transpose_into())
    }
}

impl<'a, T: Value, I: Index + SpIndex> TryFrom<&'a Csr<T, I>> for CsMatViewI<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: &'a Csr<T, I>) -> Result<Self> {
        let ((offsets, columns), values) = (matrix.pattern().as_slices()?, matrix.values().as_slice()?);
        Self::try_new((matrix.rows(), matrix.cols()), offsets, columns, values).map_err(refused)
    }
}

impl<'a, T: Value, I: Index + SpIndex> TryFrom<&'a Csc<T, I>> for CsMatViewI<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: &'a Csc<T, I>) -> Result<Self> {
        Ok(Self::try_from(matrix.as_transpose())?.transpose_into())
    }
}
