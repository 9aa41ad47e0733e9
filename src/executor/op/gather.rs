//! Moving elements to where a new pattern wants them.

use crate::Value;
use crate::executor::{Array, ArrayMut};
use crate::index::Word;

descriptor! {
    /// `target[i] = source[positions[i]]`. A position with all bits set gives zero.
    Gather = gather::gather<T: Value, W: Word> -> ();
    reads {
        /// The values.
        source: Array<'a>,
        /// A position for each element of the target, or `None` to keep the order.
        positions: Option<Array<'a>>,
        /// Whether to conjugate on the way. Never set unless the values are complex.
        conjugate: bool,
    }
    writes {
        /// The moved values.
        target: ArrayMut,
    }
}
