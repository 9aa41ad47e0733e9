//! Exchanging rows and columns.

use super::{MovedPattern, NewMatrix, PatternRef};
use crate::executor::Array;

descriptor! {
    /// The transposed pattern, and where each of its entries came from.
    pub TransposePattern -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
    }
}

descriptor! {
    /// What [`TransposePattern`] and then a gather of the values give, with no need
    /// to tell where the entries came from.
    pub Transpose -> NewMatrix;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A value for each entry, never of type `()`.
        values: Array<'a>,
    }
}
