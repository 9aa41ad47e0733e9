//! Sparse views, both ways.

use crate::error::ensure;
use crate::{Csc, Csr, CsrView, Error, Index, Result, Value};
use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef, SymbolicSparseRowMatRef};

/// The rows must be sorted, and have no unused space between them.
impl<'a, T: Value, I: Index + faer::Index> TryFrom<SparseRowMatRef<'a, I, T>> for CsrView<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: SparseRowMatRef<'a, I, T>) -> Result<Self> {
        let (symbolic, values) = matrix.parts();
        let (rows, cols, offsets, lengths, columns) = symbolic.parts();
        let fills = |(ends, len): (&[I], &I)| ends[0].to_usize() + len.to_usize() == ends[1].to_usize();
        ensure!(
            lengths.is_none_or(|lengths| offsets.windows(2).zip(lengths).all(fills)),
            Unsupported,
            "the faer matrix is not compressed: it has unused space between its rows or columns"
        );
        // faer's offsets always point into whole arrays.
        let used = offsets[0].to_usize()..offsets[rows].to_usize();
        Self::new(rows, cols, offsets, &columns[used.clone()], &values[used])
    }
}

/// The columns must be sorted, and have no unused space between them.
impl<'a, T: Value, I: Index + faer::Index> TryFrom<SparseColMatRef<'a, I, T>> for CsrView<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: SparseColMatRef<'a, I, T>) -> Result<Self> {
        Ok(Self::try_from(matrix.transpose())?.t())
    }
}

impl<'a, T: Value, I: Index + faer::Index> TryFrom<&'a SparseRowMat<I, T>> for CsrView<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: &'a SparseRowMat<I, T>) -> Result<Self> {
        matrix.as_ref().try_into()
    }
}

impl<'a, T: Value, I: Index + faer::Index> TryFrom<&'a SparseColMat<I, T>> for CsrView<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: &'a SparseColMat<I, T>) -> Result<Self> {
        matrix.as_ref().try_into()
    }
}

/// `J` is as wide as `I`.
fn lend<T: Value, I: Index, J: Index + faer::Index>(matrix: &Csr<T, I>) -> Result<SparseRowMatRef<'_, J, T>> {
    let (rows, cols, pattern) = (matrix.rows(), matrix.cols(), matrix.pattern().operand());
    let limit = if size_of::<J>() == size_of::<i32>() { i32::LIMIT } else { i64::LIMIT };
    let most = rows.max(cols).max(matrix.nnz());
    ensure!(most <= limit, Overflow, "faer's 32-bit indices stop at {limit}, short of {most}; use 64-bit indices");
    let (offsets, columns) = (pattern.offsets.host()?, pattern.columns.host()?);
    // SAFETY: a pattern's offsets ascend within its columns, which are sorted and in range, and the
    // sizes were just checked.
    let symbolic = unsafe { SymbolicSparseRowMatRef::new_unchecked(rows, cols, offsets, None, columns) };
    Ok(SparseRowMatRef::new(symbolic, matrix.values().as_slice()?))
}

/// faer's indices are unsigned, so signed ones are lent as their unsigned counterparts.
macro_rules! lend_as {
    ($($ours:ty => $theirs:ty),*) => {$(
        impl<'a, T: Value> TryFrom<&'a Csr<T, $ours>> for SparseRowMatRef<'a, $theirs, T> {
            type Error = Error;

            fn try_from(matrix: &'a Csr<T, $ours>) -> Result<Self> {
                lend(matrix)
            }
        }

        impl<'a, T: Value> TryFrom<&'a Csc<T, $ours>> for SparseColMatRef<'a, $theirs, T> {
            type Error = Error;

            fn try_from(matrix: &'a Csc<T, $ours>) -> Result<Self> {
                Ok(lend(matrix.as_transpose())?.transpose())
            }
        }
    )*};
}

lend_as!(i32 => u32, u32 => u32, i64 => u64, u64 => u64, usize => usize);
