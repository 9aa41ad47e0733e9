//! Writing dense operands without arithmetic.

use crate::executor::{Strided, StridedMut};

descriptor! {
    /// Copies between two layouts of one shape and type.
    CopyDense -> ();
    reads {
        /// What to copy.
        source: Strided<'a>,
    }
    writes {
        /// Where to.
        target: StridedMut,
    }
}
