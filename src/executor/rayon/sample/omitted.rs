//! The items that one call passes over.

use crate::Result;
use crate::executor::{Array, zeroed};
use crate::index::Word;
use std::ops::Range;

pub(super) struct Omitted<W> {
    /// Ascending.
    items: Vec<W>,
    /// How many lie before each stretch of `2^shift` items. Most stretches have none, and so need no search.
    before: Vec<W>,
    shift: u32,
}

impl<W: Word> Omitted<W> {
    /// Those of `listed` that are below `len`.
    pub fn new(listed: Array<'_>, len: usize) -> Result<Self> {
        let mut items = listed.to_vec::<W>()?;
        items.retain(|item| item.to_usize() < len);
        items.sort_unstable();
        items.dedup();
        let shift = (len / 8 / items.len().max(1)).max(1).ilog2();
        let mut before = zeroed::<W>((len >> shift) + 2)?;
        items.iter().for_each(|item| before[(item.to_usize() >> shift) + 1] += W::one());
        (1..before.len()).for_each(|at| before[at] = before[at] + before[at - 1]);
        Ok(Self { items, before, shift })
    }

    #[inline]
    pub fn among(&self, items: Range<usize>) -> &[W] {
        let (first, last) = (self.before[items.start >> self.shift], self.before[(items.end >> self.shift) + 1]);
        let near = &self.items[first.to_usize()..last.to_usize()];
        let below = |bound: usize| near.partition_point(|item| item.to_usize() < bound);
        if near.is_empty() { near } else { &near[below(items.start)..below(items.end)] }
    }
}

/// Where an item of a row really lies, if it would lie at `position` with the row's `gaps` closed.
pub(super) fn past_gaps<W: Word>(gaps: &[W], position: W) -> W {
    let (mut low, mut high) = (0, gaps.len());
    while low < high {
        let middle = low.midpoint(high);
        if gaps[middle] - W::from_usize(middle) <= position { low = middle + 1 } else { high = middle }
    }
    position + W::from_usize(low)
}
