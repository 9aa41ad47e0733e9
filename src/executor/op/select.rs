//! Choosing rows and columns.

use super::{Capacity, MovedPattern, PatternRef};
use crate::executor::Array;

/// The rows that [`SelectRows`] takes.
#[derive(Clone, Copy, Debug)]
pub enum RowChoice<'a> {
    /// Rows that follow each other.
    Range {
        /// The first row.
        first: usize,
        /// How many there are.
        count: usize,
    },
    /// Rows in any order, with repeats.
    List(Array<'a>),
}

impl RowChoice<'_> {
    /// The number of rows in the result.
    pub fn count(&self) -> usize {
        match self {
            Self::Range { count, .. } => *count,
            Self::List(ids) => ids.len(),
        }
    }
}

descriptor! {
    /// Takes rows, and from each the entries that lie in a range of columns and a band.
    ///
    /// Unlike other kernels, this one may be given sorted rows in which a column repeats.
    pub SelectRows -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// The rows.
        rows: RowChoice<'a>,
        /// The first column, which becomes column 0, and one past the last.
        columns: (usize, usize),
        /// The least `column - row` in the old pattern, and one past the greatest. They ascend.
        diagonals: (i64, i64),
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// Makes the pattern whose column `j` is column `ids[j]`. Memory use must not follow the old
    /// number of columns, which can be vast.
    pub SelectColumns -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// Columns in any order, with repeats.
        ids: Array<'a>,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}
