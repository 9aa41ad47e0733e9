//! Writing dense operands without arithmetic.

use super::Constant;
use crate::Element;
use crate::executor::{Strided, StridedMut};

descriptor! {
    /// Copies between two layouts of one shape and type.
    CopyDense = copy::copy<T: Element> -> ();
    reads {
        /// What to copy.
        source: Strided<'a>,
    }
    writes {
        /// Where to.
        target: StridedMut,
    }
}

descriptor! {
    /// Sets every element to one value.
    Fill = copy::fill<T: Element> -> ();
    reads {
        /// The value, of the target's type.
        value: Constant,
    }
    writes {
        /// The elements.
        target: StridedMut,
    }
}
