//! Incomplete factors of the blocks along a distributed matrix's diagonal.

use super::Matrix;
use crate::executor::op::SUM_BLOCK;
use crate::solve::{Incomplete, IncompleteFactors, Part};
use crate::{Csr, Float, Result};

impl<T: Float> Matrix<T> {
    /// This rank's part of the preconditioner that `options` make of the whole matrix.
    ///
    /// Their [blocks](Incomplete::block_size) have 256 rows unless they say otherwise, and none may lie across two ranks:
    /// see [`Split::multiple_of`](super::Split::multiple_of). Larger ones need fewer iterations.
    pub fn incomplete(&self, options: Incomplete) -> Result<IncompleteFactors<T>> {
        let options = options.block_size(options.block.unwrap_or(SUM_BLOCK));
        self.with_blocks(options, |blocks, part| options.factor_part(blocks, part))
    }

    /// [Updates](IncompleteFactors::update) what [`Self::incomplete`] made, after an [update](Self::update).
    pub fn update_incomplete(&self, factors: &mut IncompleteFactors<T>) -> Result<()> {
        self.with_blocks(factors.options(), |blocks, part| factors.update_part(blocks, part))
    }

    fn with_blocks<R>(&self, options: Incomplete, work: impl FnOnce(&Csr<T>, Part<'_, T>) -> Result<R>) -> Result<R> {
        let rows = self.row_distribution();
        rows.ranks().ensure_same(format!("{options:?}"), "the preconditioner")?;
        let blocks = self.diagonal_blocks(options.block.unwrap_or(SUM_BLOCK))?;
        work(&blocks, Part { all: rows, id: &|row| rows.ids()[row] })
    }
}
