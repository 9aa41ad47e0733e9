//! Index arrays that follow from a length, from offsets or from other ids.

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

descriptor! {
    /// `target[i] = left[i] - right[i]`, read as unsigned, or 0 where that would be negative.
    SubtractIds = rows::subtract_ids<W: Word> -> ();
    reads {
        /// The ids or offsets to subtract from.
        left: Array<'a>,
        /// As many of the same width.
        right: Array<'a>,
    }
    writes {
        /// The differences or, if these are `bool`, whether each is above zero.
        target: ArrayMut,
    }
}
