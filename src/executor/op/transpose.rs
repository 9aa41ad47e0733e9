//! Exchanging rows and columns.

use super::{Moved, PatternRef, Valued};
use crate::Value;
use crate::executor::Array;
use crate::index::Word;

descriptor! {
    /// The transposed pattern, and where each of its entries came from.
    pub Transpose = transpose::transpose<W: Word> -> Moved;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
    }
}

descriptor! {
    /// What [`Transpose`] and then [`Gather`](super::Gather) give, with no need
    /// to tell where the entries came from.
    pub TransposeMatrix = transpose::transpose_matrix<T: Value, W: Word> -> Valued;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A value for each entry, never of type `()`.
        values: Array<'a>,
    }
}
