//! The greatest terms of a product, and where they are.

use crate::executor::{Array, ArrayMut};

descriptor! {
    /// For each row and each column of `x`, the greatest of the terms `weight * x[column]`: the first NaN, or else
    /// the first that no other beats.
    RowMax -> ();
    reads {
        /// From 0.
        offsets: Array<'a>,
        /// A row of `x` for each item.
        columns: Array<'a>,
        /// One for each item, or else all are 1.
        weights: Option<Array<'a>>,
        /// Reals, row after row.
        x: Array<'a>,
        /// The columns of `x` and of the outputs, at least 1.
        width: usize,
    }
    writes {
        /// Zero for an empty row.
        values: ArrayMut,
        /// The item of each value. All bits are set for an empty row.
        winners: ArrayMut,
    }
}
