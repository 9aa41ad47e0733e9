//! The positions that one row has drawn.

use crate::index::Word;
use crate::random::Stream;
use std::collections::HashSet;
use std::ops::Range;

/// Up to this many, comparing each with all the others beats hashing.
const FEW: usize = 48;

/// Slots that fill with positions.
pub(super) struct Picks<'a, W> {
    slots: &'a mut [W],
    len: usize,
    /// A bit for the low six bits of each position, which settles most searches.
    summary: u64,
    /// The same positions, if there are many slots and they must differ.
    index: Option<HashSet<W>>,
}

impl<'a, W: Word> Picks<'a, W> {
    #[inline]
    pub fn new(slots: &'a mut [W], is_distinct: bool) -> Self {
        Self { index: (is_distinct && slots.len() > FEW).then(HashSet::new), slots, len: 0, summary: 0 }
    }

    /// How many slots are free.
    #[inline]
    pub fn missing(&self) -> usize {
        self.slots.len() - self.len
    }

    #[inline]
    pub fn contains(&self, position: usize) -> bool {
        self.summary >> (position % 64) & 1 != 0 && self.search(W::from_usize(position))
    }

    #[inline(never)]
    fn search(&self, position: W) -> bool {
        match &self.index {
            Some(index) => index.contains(&position),
            None => self.slots[..self.len].iter().fold(false, |found, &slot| found | (slot == position)),
        }
    }

    /// A slot must be free.
    #[inline]
    pub fn push_if(&mut self, wanted: bool, position: usize) {
        self.slots[self.len] = W::from_usize(position);
        self.len += usize::from(wanted);
        self.summary |= u64::from(wanted) << (position % 64);
        if self.index.is_some() {
            self.note(wanted, position);
        }
    }

    #[cold]
    fn note(&mut self, wanted: bool, position: usize) {
        if let (Some(index), true) = (&mut self.index, wanted) {
            index.insert(W::from_usize(position));
        }
    }
}

/// Fills `slots` with different positions among `items`, by Floyd's algorithm.
#[inline]
pub(super) fn distinct<W: Word>(mut random: Stream, items: Range<usize>, slots: &mut [W]) {
    let mut picks = Picks::new(slots, true);
    for last in items.end - picks.missing()..items.end {
        let drawn = items.start + random.exactly_below((last - items.start) as u64 + 1) as usize;
        picks.push_if(true, if picks.contains(drawn) { last } else { drawn });
    }
}
