//! Arithmetic on each value alone.

use super::{Constant, Factor, PatternRef};
use crate::Scalar;
use crate::executor::{Array, ArrayMut};
use crate::index::Word;

descriptor! {
    /// `a[i][j] = factor ((rows[i] columns[j]) a[i][j])`, plus `shift` where `i == j`. Absent terms
    /// are left out. It runs in the values' arithmetic type, and the result is rounded once.
    pub Scale = scale::scale<T: Scalar, W: Word> -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A factor for each row, of the values' type.
        rows: Option<Array<'a>>,
        /// A factor for each column, of the values' type.
        columns: Option<Array<'a>>,
        /// The factor of all entries. `Zero` gives zero, whatever they held.
        factor: Factor,
        /// What to add on the diagonal.
        shift: Option<Constant>,
    }
    writes {
        /// A value for each entry, read and then written.
        values: ArrayMut,
    }
}

descriptor! {
    /// `target[i] = 1 / source[i]` for floating-point values, in their arithmetic type. Returns the
    /// position of the first result that is zero or not finite.
    ///
    /// With `r = b / a` and `d = a + b r`, the reciprocal of `a + b i` is `1 / d - (r / d) i` if
    /// `|a| >= |b|`, and that of `b + a i` is `r / d - (1 / d) i` if `|a| > |b|`.
    Reciprocal = scale::reciprocal<T: Scalar> -> Option<usize>;
    reads {
        /// The values.
        source: Array<'a>,
    }
    writes {
        /// As many of the same type.
        target: ArrayMut,
    }
}
