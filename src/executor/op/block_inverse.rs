//! Inverting the small blocks along a diagonal.

use super::PatternRef;
use crate::executor::{Array, ArrayMut};

/// The most rows in a block of [`BlockInverse`].
pub(crate) const MAX_INVERTED_BLOCK: usize = 64;

descriptor! {
    /// Makes the block-diagonal matrix whose blocks are the inverses of a square matrix's.
    ///
    /// It is Gauss-Jordan elimination in place. The pivot is the first entry with the largest
    /// `|re| + |im|`, and its row is multiplied by its reciprocal. A block whose result is not finite
    /// gets the reciprocals of its diagonal instead, with 1 for any that is not finite.
    BlockInverse -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// Its values.
        values: Array<'a>,
        /// The rows in each block but the last, which may have fewer.
        size: usize,
    }
    writes {
        /// The offsets of the result, which stores its blocks in full.
        offsets: ArrayMut,
        /// Its columns.
        columns: ArrayMut,
        /// Its values.
        inverses: ArrayMut,
    }
}
