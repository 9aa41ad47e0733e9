//! CSR arrays whose rows are in any order.

use crate::executor::{Array, ArrayMut};

descriptor! {
    /// Sorts each row by column. Entries with one column keep their order.
    pub SortRows -> ();
    reads {
        /// The number of columns.
        cols: usize,
        /// Ascending offsets, from 0 to the number of entries.
        offsets: Array<'a>,
        /// The column of each entry.
        columns: Array<'a>,
        /// An index that travels with each entry, or `None` for its position.
        labels: Option<Array<'a>>,
    }
    writes {
        /// The columns in their new order.
        sorted_columns: ArrayMut,
        /// The labels in their new order.
        sorted_labels: ArrayMut,
    }
}
