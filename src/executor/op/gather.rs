//! Moving elements to where a new pattern wants them.

use crate::executor::{Array, ArrayMut, Strided};
use crate::index::Word;
use crate::{Element, Value};

descriptor! {
    /// `target[i] = source[positions[i]]`. A position with all bits set gives zero.
    pub Gather = gather::gather<T: Value, W: Word> -> ();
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

descriptor! {
    /// Row `i` of the target is row `ids[i]` of the source. A vector has one column.
    pub GatherRows = gather::gather_rows<T: Element, W: Word> -> ();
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
