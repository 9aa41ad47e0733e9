//! Changes of element type.

use crate::executor::{Array, ArrayMut};
use crate::index::Word;
use crate::{Scalar, Value};

descriptor! {
    /// Converts values by [`Scalar::checked_from_number`]. Returns the position of the first one
    /// that does not fit, and then leaves the target unspecified.
    Cast = cast::cast<T: Value, U: Scalar> -> Option<usize>;
    reads {
        /// The values.
        source: Array<'a>,
    }
    writes {
        /// As many values of the new type.
        target: ArrayMut,
    }
}

descriptor! {
    /// `target[i] = source[i] - base`, for ids or offsets that fit the target's width.
    CastIndices = cast::cast_indices<V: Word, W: Word> -> ();
    reads {
        /// The ids or offsets.
        source: Array<'a>,
        /// What to subtract.
        base: usize,
    }
    writes {
        /// As many of either width.
        target: ArrayMut,
    }
}
