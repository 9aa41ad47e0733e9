//! Random walks from row to row. The documentation of `graph::Walker` defines every draw.

use crate::Result;
use crate::executor::{Array, ArrayMut};
use crate::index::Word;
use crate::random::Stream;
use std::ops::Range;

descriptor! {
    /// Walks from each seed: a step draws an item of the row, and goes to the row of its column.
    Walk -> ();
    reads {
        /// The offsets of square rows, from 0.
        offsets: Array<'a>,
        /// Sorted within each row.
        columns: Array<'a>,
        /// The `u64` tickets before each item, and last all of them. Each item has some, or without this, one.
        tickets: Option<Array<'a>>,
        /// The first row of each walk.
        seeds: Array<'a>,
        /// The steps of a walk.
        steps: usize,
        /// The stream that those of the walks branch from.
        stream: Stream,
        /// A step whose first draw is below this goes back to the seed. For 0, nothing is drawn.
        restart: u64,
        /// The chance that a proposal stands if it leads back, to a column of the row before, or elsewhere.
        /// All are positive.
        biases: Option<[f64; 3]>,
    }
    writes {
        /// The seed and each step's row, walk after walk. After an empty row, all bits are set.
        rows: ArrayMut,
    }
}

impl<'a> Walk<'a> {
    /// A step stops proposing after as many failures as its row has items, and this many more.
    pub(crate) const SPARE_PROPOSALS: usize = 8;

    pub(crate) fn host_rows<W: Word>(&self) -> Result<WalkRows<'a, W>> {
        let tickets = self.tickets.map(|tickets| tickets.host()).transpose()?;
        Ok(WalkRows { offsets: self.offsets.host()?, columns: self.columns.host()?, tickets })
    }
}

/// The rows of a [`Walk`] on the host.
#[derive(Clone, Copy)]
pub(crate) struct WalkRows<'a, W> {
    pub offsets: &'a [W],
    pub columns: &'a [W],
    pub tickets: Option<&'a [u64]>,
}

impl<W: Word> WalkRows<'_, W> {
    #[inline]
    pub fn items(&self, row: W) -> Range<usize> {
        self.offsets[row.to_usize()].to_usize()..self.offsets[row.to_usize() + 1].to_usize()
    }

    #[inline]
    pub fn tickets_before(&self, item: usize) -> u64 {
        self.tickets.map_or(item as u64, |tickets| tickets[item])
    }

    /// Which of the biases a step to `column` has.
    pub fn kind(&self, previous: W, column: W) -> usize {
        if column == previous {
            0
        } else {
            1 + usize::from(self.columns[self.items(previous)].binary_search(&column).is_err())
        }
    }

    /// A biased step that cannot fail: it draws a kind, and then one of that kind's tickets.
    pub fn step_directly(&self, random: &mut Stream, previous: W, row: W, biases: [f64; 3]) -> W {
        let listed = self.items(row).map(|at| {
            (
                self.columns[at],
                self.kind(previous, self.columns[at]),
                self.tickets_before(at + 1) - self.tickets_before(at),
            )
        });
        let mut totals = [0; 3];
        listed.clone().for_each(|(_, kind, tickets)| totals[kind] += tickets);
        let [back, near, far] = [0, 1, 2].map(|kind| totals[kind] as f64 * biases[kind]);
        let drawn = random.fraction() * (back + near + far);
        let kind = if drawn >= back + near && far > 0.0 { 2 } else { usize::from(drawn >= back && near > 0.0) };
        let mut ticket = random.exactly_below(totals[kind]);
        for (column, _, tickets) in listed.filter(|item| item.1 == kind) {
            let Some(left) = ticket.checked_sub(tickets) else { return column };
            ticket = left;
        }
        unreachable!("an item holds the ticket")
    }
}
