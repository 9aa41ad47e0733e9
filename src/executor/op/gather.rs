//! Moving listed rows of a dense matrix.

use crate::executor::{Array, ArrayMut, Strided};

descriptor! {
    /// Row `i` of the target is row `ids[i]` of the source. A vector has one column.
    pub GatherRows -> ();
    reads {
        /// Values or ids, with at least one column, and never of type `()`.
        source: Strided<'a>,
        /// A row of the source for each row of the target.
        ids: Array<'a>,
    }
    writes {
        /// The rows, one after the other.
        target: ArrayMut,
    }
}
