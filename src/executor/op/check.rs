//! Checks of arrays that nobody has vouched for.

use crate::executor::Array;
use crate::index::Word;

/// The first thing wrong with the arrays of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PatternFault {
    /// This row ends before it starts. Faults of this kind come before any other.
    Offsets(usize),
    /// The column at this position is out of range, or not above the one before it in its row.
    Column(usize),
}

descriptor! {
    /// Finds the position of the first id that, read as unsigned, is not below a bound.
    CheckIds = check::check_ids<W: Word> -> Option<usize>;
    reads {
        /// The ids.
        ids: Array<'a>,
        /// The number of valid ids.
        bound: usize,
    }
}

descriptor! {
    /// Finds the first fault in CSR arrays, read as unsigned.
    CheckPattern = check::check_pattern<W: Word> -> Option<PatternFault>;
    reads {
        /// The number of columns.
        cols: usize,
        /// One or more offsets. Only this is known: the last is the first plus the entry count.
        offsets: Array<'a>,
        /// The column of each entry.
        columns: Array<'a>,
    }
}

descriptor! {
    /// Tells whether two index arrays of one length and width are equal.
    Equal = check::equal<W: Word> -> bool;
    reads {
        /// One array.
        left: Array<'a>,
        /// The other.
        right: Array<'a>,
    }
}
