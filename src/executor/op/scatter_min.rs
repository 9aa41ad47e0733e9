//! Lowering chosen elements of a vector.

use crate::Ordered;
use crate::executor::{Array, ArrayMut};
use crate::index::Word;

descriptor! {
    /// `target[ids[k]] = min(target[ids[k]], values[k])` for each `k`.
    ///
    /// Only values that are less than the old element take part. Among those, -0 is less than +0,
    /// so that their order makes no difference.
    ScatterMin = scatter_min::scatter_min<T: Ordered, W: Word> -> ();
    reads {
        /// Positions in the target, which may repeat.
        ids: Array<'a>,
        /// A value for each id.
        values: Array<'a>,
    }
    writes {
        /// Read and then written.
        target: ArrayMut,
        /// A `bool` for each value: whether it is less than its element was before the call.
        lowers: ArrayMut,
    }
}
