//! Exchanging rows and columns.

use super::{MovedPattern, NewMatrix, PatternRef};
use crate::Value;
use crate::executor::Array;
use crate::index::Word;

descriptor! {
    /// The transposed pattern, and where each of its entries came from.
    pub TransposePattern = transpose::transpose_pattern<W: Word> -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
    }
}

descriptor! {
    /// What [`TransposePattern`] and then [`Gather`](super::Gather) give, with no need
    /// to tell where the entries came from.
    pub Transpose = transpose::transpose<T: Value, W: Word> -> NewMatrix;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A value for each entry, never of type `()`.
        values: Array<'a>,
    }
}
