//! A CSR matrix times a dense matrix.

use super::{PatternRef, Product, Strategy};
use crate::executor::{Array, StridedMut};

descriptor! {
    /// `Y = alpha A X + beta Y`, for two or more columns. Each gets the bits of its own
    /// [`Spmv`](super::Spmv).
    pub Spmm -> ();
    reads {
        /// `A`'s pattern.
        pattern: PatternRef<'a>,
        /// `A`'s values; of type `()` if all count as 1.
        values: Array<'a>,
        /// The input, the factors and the arithmetic.
        product: Product<'a>,
        /// How to share out the work.
        strategy: Strategy,
    }
    writes {
        /// The output.
        y: StridedMut,
    }
}
