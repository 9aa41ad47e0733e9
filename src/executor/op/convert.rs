//! Between CSR and dense matrices.

use super::{Capacity, NewMatrix, PatternRef};
use crate::executor::{Array, Strided, StridedMut};

descriptor! {
    /// Writes each entry to its place in a dense matrix, and leaves the other elements alone.
    pub CsrToDense -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A value for each entry.
        values: Array<'a>,
    }
    writes {
        /// A matrix of the same shape and type.
        target: StridedMut,
    }
}

descriptor! {
    /// The elements of a dense matrix that do not equal zero.
    pub DenseToCsr -> NewMatrix;
    reads {
        /// The matrix, whose shape fits the index type.
        source: Strided<'a>,
        /// The width of the result's indices: `U32` or `U64`.
        word: crate::ElementType,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}
