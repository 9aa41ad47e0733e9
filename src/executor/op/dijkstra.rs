//! Min-plus products to their fixed point, one row at a time.

use super::{Constant, PatternRef};
use crate::executor::{Array, ArrayMut};

descriptor! {
    /// Lowers `distances[column]` to `distances[row] + length`, a sum that saturates, until no entry can.
    /// It is serial on every executor, and reads each row at most once.
    Dijkstra -> ();
    reads {
        /// Square.
        pattern: PatternRef<'a>,
        /// One for each entry. None is negative.
        lengths: Array<'a>,
        /// The only rows whose entries can lower a distance at first. They all differ.
        starts: Array<'a>,
        /// Where sums saturate.
        greatest: Constant,
    }
    writes {
        /// One for each row. None is negative or NaN.
        distances: ArrayMut,
    }
}
