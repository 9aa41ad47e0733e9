//! Updates of a matrix's stored entries from dense operands.

use super::{Arithmetic, Factor, PatternRef};
use crate::executor::{ArrayMut, Strided};

/// How a new term gets into a stored value: `alpha term + beta value`, rounded once.
#[derive(Clone, Copy, Debug)]
pub struct Blend {
    pub(crate) alpha: Factor,
    pub(crate) beta: Factor,
    pub(crate) arithmetic: Arithmetic,
}

impl Blend {
    /// The factor of the new term.
    pub fn alpha(&self) -> Factor {
        self.alpha
    }

    /// The factor of the stored value.
    pub fn beta(&self) -> Factor {
        self.beta
    }

    /// The type that everything is converted to first. The semiring is always plus-times.
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }
}

descriptor! {
    /// Blends into each entry (`i`, `j`) the sum over `k` of `left[i][k] right[j][k]`.
    ///
    /// Products are summed in fours, as `(p0 + p1) + (p2 + p3)`, where missing ones are zero. Four
    /// number `n` is added to lane `n % 8`, left to right from zero. The lanes are summed in
    /// neighbouring pairs, those sums in pairs, and those too.
    pub Sddmm -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A row for each row of the pattern.
        left: Strided<'a>,
        /// A row of the same length and type for each column of the pattern.
        right: Strided<'a>,
        /// The factors and the arithmetic.
        blend: Blend,
    }
    writes {
        /// A value for each entry.
        values: ArrayMut,
    }
}

descriptor! {
    /// Blends into each entry the element of a dense matrix at the same place.
    pub AddDense -> ();
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A matrix of the same shape. A stride of 0 repeats one row or column.
        dense: Strided<'a>,
        /// The factors and the arithmetic.
        blend: Blend,
    }
    writes {
        /// A value for each entry.
        values: ArrayMut,
    }
}
