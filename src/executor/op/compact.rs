//! Finding the flags that are set.

use crate::executor::{Array, Buffer};

descriptor! {
    /// Lists the positions of the flags that are true. Returns new offsets, which cut that list into
    /// the same rows, and the list.
    Compact -> [Buffer; 2];
    reads {
        /// Ascending positions among the flags, counted from the first. There may be none.
        offsets: Array<'a>,
        flags: Array<'a>,
    }
}
