//! The values of a matrix that averages.

use super::PatternRef;
use crate::Scalar;
use crate::executor::{Array, ArrayMut};
use crate::index::Word;

descriptor! {
    /// Divides the number of each entry's items by that of its row's. Both are first rounded to
    /// `f64` if that is what the values are made of, and otherwise to `f32`.
    RowShares = shares::row_shares<T: Scalar, W: Word> -> ();
    reads {
        /// The entries, with offsets from 0.
        pattern: PatternRef<'a>,
        /// Where each entry's items start, and the last one's end, or `None` if each has one.
        groups: Option<Array<'a>>,
    }
    writes {
        /// A floating-point value for each entry.
        shares: ArrayMut,
    }
}

impl RowShares<'_> {
    /// Whether the division is in `f64`.
    pub(crate) fn is_double(&self) -> bool {
        matches!(self.shares.array().element(), crate::ElementType::F64 | crate::ElementType::C64)
    }
}
