//! Exchanging rows and columns.

use super::{Moved, PatternRef};
use crate::index::Word;

descriptor! {
    /// The transposed pattern, and where each of its entries came from.
    Transpose = transpose::transpose<W: Word> -> Moved;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
    }
}
