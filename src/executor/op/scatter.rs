//! Writing to listed places.

use crate::executor::{Array, Strided, StridedMut};

descriptor! {
    /// Sends row `i` of the source to row `ids[i]` of the target. A vector has one column.
    ///
    /// Of the rows with one id, the last stays. Or, if it `adds`, all are added to the target's row
    /// left to right, in the arithmetic type.
    ScatterRows -> ();
    reads {
        /// The values.
        source: Strided<'a>,
        /// A row of the target for each of theirs.
        ids: Array<'a>,
        /// Unless no id repeats: the rows of the source by id and then position, and where each
        /// id's rows start in that list and the last end.
        repeats: Option<(Array<'a>, Array<'a>)>,
        /// Whether to add.
        adds: bool,
    }
    writes {
        /// As many columns as the source has.
        target: StridedMut,
    }
}
