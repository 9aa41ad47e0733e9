//! Index arrays that follow from a length or from offsets.

use crate::executor::{Array, ArrayMut};
use crate::index::Word;

descriptor! {
    /// `target[i] = i`.
    Sequence = rows::sequence<W: Word> -> ();
    reads {}
    writes {
        /// The ids.
        target: ArrayMut,
    }
}

descriptor! {
    /// The row of each entry.
    RowIds = rows::expand_rows<W: Word> -> ();
    reads {
        /// Ascending offsets, from 0 to the number of entries.
        offsets: Array<'a>,
    }
    writes {
        /// An id for each entry.
        target: ArrayMut,
    }
}
