//! The multiway merge of the rows of `B` that a row of `A` names.

use crate::Result;
use crate::error::error;
use crate::executor::op::HostPattern;
use crate::index::Word;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

/// For each row being merged: its next column, the entry of `A` that names it, and its next entry.
#[derive(Default)]
pub(super) struct Heap<W: Ord>(BinaryHeap<Reverse<(W, W, W)>>);

impl<W: Word> Heap<W> {
    pub fn ensure_len(&mut self, rows: usize) -> Result<()> {
        self.0.clear();
        self.0.try_reserve(rows).map_err(|_| error!(OutOfMemory, "not enough memory to merge {rows} rows"))
    }

    /// Gives each term of `row` as its column and its positions in `a` and `b`: by column, and
    /// then in ascending inner index.
    #[inline]
    pub fn merge(
        &mut self,
        a: &HostPattern<'_, W>,
        b: &HostPattern<'_, W>,
        row: usize,
        mut visit: impl FnMut(W, usize, usize),
    ) -> Result<()> {
        let row_in_b = |left: usize| b.row(a.columns[left].to_usize());
        self.ensure_len(a.row(row).len())?;
        for left in a.row(row) {
            if let Some(right) = row_in_b(left).next() {
                self.0.push(Reverse((b.columns[right], W::from_usize(left), W::from_usize(right))));
            }
        }
        while let Some(mut least) = self.0.peek_mut() {
            let Reverse((column, left, right)) = *least;
            visit(column, left.to_usize(), right.to_usize());
            let next = right.to_usize() + 1;
            if next < row_in_b(left.to_usize()).end {
                *least = Reverse((b.columns[next], left, W::from_usize(next)));
            } else {
                PeekMut::pop(least);
            }
        }
        Ok(())
    }
}
