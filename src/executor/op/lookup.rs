//! From a row and a column to an entry's position.

use super::PatternRef;
use crate::executor::{Array, ArrayMut, Buffer};

/// How a [`Lookup`](crate::Lookup) finds a column in one row. A row gets the first kind that is
/// allowed and suits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LookupKind {
    /// The row has no gaps, so a subtraction is enough.
    Full,
    /// A bit for each column from the row's first to its last, and a rank for each 32 bits. It suits
    /// a row with an entry for every 32 of those columns.
    Bitmap,
    /// A hash table that is less than half full: two indices for each entry, and one more.
    Hash,
    /// A binary search, which needs no memory and is always allowed.
    Search,
}

/// The tables of all rows of a pattern.
///
/// A bitmap has an even number of words: for each 32 columns from the row's first, their bits and
/// then, if any is set, the number of the row's entries before them. A hash table has `2 len + 1`
/// words, each 0 or one more than an entry's place in its row. A column is looked for from
/// `first_slot` on, wrapping round, up to a 0. Other rows have no words.
#[derive(Debug)]
pub struct LookupTables {
    pub(crate) starts: Buffer,
    pub(crate) words: Buffer,
}

impl LookupTables {
    /// Odd, and close to 2^64 over the golden ratio.
    pub(crate) const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    /// `starts` are the `u64` offsets of the rows in `words`, which have the pattern's index width.
    pub(crate) fn new(starts: impl Into<Buffer>, words: impl Into<Buffer>) -> Self {
        Self { starts: starts.into(), words: words.into() }
    }

    /// The starts and the words.
    pub(crate) fn arrays(&self) -> (Array<'_>, Array<'_>) {
        (self.starts.array(), self.words.array())
    }

    /// Where the search for `column` starts in a hash table.
    #[inline]
    pub(crate) fn first_slot(column: usize, slots: usize) -> usize {
        // Columns a fixed step apart would cluster after one multiplication alone.
        let mixed = (column as u64).wrapping_mul(Self::MULTIPLIER);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(Self::MULTIPLIER);
        ((u128::from(mixed) * slots as u128) >> 64) as usize
    }
}

descriptor! {
    /// Chooses a [`LookupKind`] for each row, and fills its table. An empty row has none.
    BuildLookup -> LookupTables;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// The kinds to choose from.
        allowed: &'a [LookupKind],
    }
}

descriptor! {
    /// Finds entries by row and column. A list of one id stands for that id in every query.
    Find -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// Its tables, or `None` to search every row.
        tables: Option<&'a LookupTables>,
        /// Whether a row with no table and no gaps may skip the search.
        subtracts: bool,
        /// The row of each query.
        row_ids: Array<'a>,
        /// The column of each query.
        column_ids: Array<'a>,
    }
    writes {
        /// For each query its position, with all bits set if there is none. Or, if these are
        /// `bool`, whether there is one.
        answers: ArrayMut,
    }
}
