//! Inverting the small blocks along a diagonal.

use super::gather::conjugate_into;
use super::{Csr, CsrView, Pattern, Vector};
use crate::error::ensure;
use crate::executor::op::{self, MAX_INVERTED_BLOCK, NewPattern};
use crate::index::ensure_fits;
use crate::{Float, Index, Result};

impl<T: Float, I: Index> CsrView<'_, T, I> {
    /// The block-diagonal matrix whose blocks are the inverses of this square matrix's.
    ///
    /// Blocks have `size` rows, from 1 to 64, and the last has what is left. A block that has no
    /// finite inverse gets the reciprocals of its diagonal, with 1 in place of any that is not finite.
    pub fn invert_diagonal_blocks(&self, size: usize) -> Result<Csr<T, I>> {
        let (exec, rows) = (self.exec(), self.rows());
        ensure!(rows == self.cols(), Shape, "a {rows}x{} matrix is not square", self.cols());
        ensure!(
            (1..=MAX_INVERTED_BLOCK).contains(&size),
            Invalid,
            "a block has 1 to {MAX_INVERTED_BLOCK} rows, not {size}"
        );
        let rest = rows % size;
        let nnz = ensure_fits::<I>(
            ((rows - rest) as u64).saturating_mul(size as u64).saturating_add((rest * rest) as u64),
            "entries",
        )?;
        let (mut offsets, mut columns) = (exec.allocate(I::TYPE, rows + 1)?, exec.allocate(I::TYPE, nnz)?);
        let (matrix, mut inverses) = (self.resolve()?, Vector::<T>::unwritten(exec, nnz)?);
        exec.block_inverse(op::BlockInverse {
            pattern: matrix.pattern.operand(),
            values: matrix.values,
            size,
            offsets: offsets.array_mut(),
            columns: columns.array_mut(),
            inverses: inverses.array_mut()?,
            host: op::BlockInverse::host::<T, I::Word>(),
        })?;
        if matrix.conjugate {
            let plain = std::mem::replace(&mut inverses, Vector::unwritten(exec, nnz)?);
            conjugate_into::<T>(exec, plain.array(), true, inverses.array_mut()?)?;
        }
        Csr::from_pattern(&Pattern::from_structure(exec, rows, NewPattern::new(offsets, columns)), inverses)
    }
}
