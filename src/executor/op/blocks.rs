//! Block CSR: a pattern whose entries are dense squares, each stored row after row.

use super::{Capacity, MovedPattern, PatternRef, Product};
use crate::executor::{Array, StridedMut};

/// A pattern of square blocks. Its rows, columns and values all fit its index type.
#[derive(Clone, Copy, Debug)]
pub struct BlocksRef<'a> {
    pub(crate) pattern: PatternRef<'a>,
    pub(crate) size: usize,
}

impl<'a> BlocksRef<'a> {
    /// An entry for each block.
    pub fn pattern(&self) -> PatternRef<'a> {
        self.pattern
    }

    /// The rows and columns of one block, at least 1.
    pub fn size(&self) -> usize {
        self.size
    }
}

descriptor! {
    /// The blocks that hold an entry, and the old position of each of their elements, with all bits
    /// set where there was none.
    pub CsrToBlocks -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// The rows and columns of one block. It divides those of the pattern.
        size: usize,
        /// What to ask, with the number of elements, before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// The pattern with an entry for each element of each block, and where its value lies.
    pub BlocksToCsr -> MovedPattern;
    reads {
        /// The blocks.
        blocks: BlocksRef<'a>,
    }
}

descriptor! {
    /// [`Spmv`](super::Spmv) with the matrix that [`BlocksToCsr`] stands for, never conjugated.
    pub BlockSpmv -> ();
    reads {
        /// `A`'s blocks.
        blocks: BlocksRef<'a>,
        /// Their values, block after block.
        values: Array<'a>,
        /// The input, of one column, the factors and the arithmetic.
        product: Product<'a>,
    }
    writes {
        /// The output.
        y: StridedMut,
    }
}
