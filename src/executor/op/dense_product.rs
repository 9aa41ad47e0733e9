//! The product of two dense matrices.

use super::Factor;
use crate::executor::{Strided, StridedMut};

/// An element's terms are cut into chunks of this many. Each is a chain of fused multiply-adds from
/// zero, and the chunks' sums are added as the terms of a row are: see [`RUN`](super::RUN).
///
/// A complex term `a b` adds `a.re b.re` and then `-a.im b.im` to the real part, and `a.re b.im` and
/// then `a.im b.re` to the imaginary part.
pub(crate) const CHUNK: usize = 256;

descriptor! {
    /// `C = alpha A B + beta C`, for each slab of the inner index.
    DenseProduct -> ();
    reads {
        a: Strided<'a>,
        conjugates_a: bool,
        b: Strided<'a>,
        /// The terms in a slab: one chunk, or a run of them.
        slab: usize,
        alpha: Factor,
        beta: Factor,
    }
    writes {
        /// The slabs' results, one below the other. It is not empty.
        c: StridedMut,
    }
}
