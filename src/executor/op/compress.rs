//! From triplets to CSR.

use super::NewPattern;
use crate::executor::{Array, Buffer};

/// A pattern made from triplets, and which triplets fall on each entry.
#[derive(Debug)]
pub struct CompressedPattern {
    pub(crate) structure: NewPattern,
    pub(crate) order: Buffer,
    pub(crate) groups: Option<Buffer>,
}

impl CompressedPattern {
    /// `order` lists the triplets by row, column and then position. Entry `e` is made of
    /// `order[groups[e]..groups[e + 1]]`; `groups` is `None` exactly if nothing repeats.
    pub fn new(structure: NewPattern, order: Buffer, groups: Option<Buffer>) -> Self {
        Self { structure, order, groups }
    }
}

descriptor! {
    /// Sorts positions given in any order, and merges repeats.
    pub Compress -> CompressedPattern;
    reads {
        /// The number of rows.
        rows: usize,
        /// The number of columns.
        cols: usize,
        /// The row of each triplet.
        row_ids: Array<'a>,
        /// The column of each triplet.
        column_ids: Array<'a>,
    }
}
