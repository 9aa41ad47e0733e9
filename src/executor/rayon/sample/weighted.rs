//! Draws by weight. Rows go through their rounds together, so that their reads overlap.

use super::picks::Picks;
use crate::Result;
use crate::executor::op::{HostPattern, WeightClasses};
use crate::executor::threads::instructions::prefetch;
use crate::index::Word;
use crate::random::Stream;
use std::ops::Range;

const SPAN: usize = WeightClasses::SPAN;

/// A positive weight, as a fraction `significand / 2^bits` of its class's bound.
pub(super) struct Weight {
    significand: u64,
    bits: u32,
    pub class: usize,
}

impl Weight {
    #[inline]
    pub fn new(weight: f64) -> Self {
        let exponent = (weight.to_bits() >> 52).saturating_sub(1);
        let significand = weight.to_bits() - (exponent << 52);
        let bits = 64 - (significand - 1).leading_zeros();
        Self { significand, bits, class: WeightClasses::LAST - exponent as usize - bits as usize }
    }

    /// Whether a proposal stands, when the heaviest class left is `top`.
    #[inline]
    fn passes(&self, draw: u64, top: usize) -> bool {
        let passes = draw >> 1 >> (63 - self.bits) < self.significand;
        if self.class > top + SPAN { passes && all_zero(draw, self.class - top - SPAN) } else { passes }
    }
}

/// Whether the first `bits` bits of the stream with this key are zero.
#[cold]
fn all_zero(key: u64, bits: usize) -> bool {
    let mut random = Stream::new(key);
    (0..bits / 64).all(|_| random.next() == 0) && random.next().leading_zeros() as usize >= bits % 64
}

#[derive(Clone, Copy)]
pub(super) struct Classes<'a, W> {
    weights: &'a [f64],
    pattern: HostPattern<'a, W>,
    groups: Option<&'a [W]>,
}

impl<'a, W: Word> Classes<'a, W> {
    pub fn new(classes: WeightClasses<'a>) -> Result<Self> {
        let groups = classes.groups.map(|groups| groups.host()).transpose()?;
        Ok(Self { weights: classes.weights.host()?, pattern: classes.classes.host()?, groups })
    }

    /// The first item of an entry of the pattern.
    #[inline]
    fn start(&self, entry: usize) -> usize {
        self.groups.map_or(entry, |groups| groups[entry].to_usize())
    }

    #[inline]
    fn class(&self, entry: usize) -> usize {
        self.pattern.columns[entry].to_usize()
    }
}

/// The tickets from `before` on stand for the items from `first` on, `2^shift` of them for each.
#[derive(Clone, Copy, Default)]
struct Run {
    before: u64,
    first: usize,
    shift: usize,
}

/// A row that is drawing.
struct Row<'a, W> {
    random: Stream,
    picks: Picks<'a, W>,
    omitted: &'a [W],
    /// The first item not yet taken, and its class.
    first: usize,
    top: usize,
    /// The entries from that class on. Until the row starts, both ends hold its id.
    entries: Range<usize>,
    runs: usize,
    tickets: u64,
}

impl<W: Word> Row<'_, W> {
    /// Whether a proposal of `item` must fail.
    #[inline]
    fn is_spent(&self, item: usize, is_distinct: bool) -> bool {
        (is_distinct && self.picks.contains(item))
            || (!self.omitted.is_empty() && self.omitted.binary_search(&W::from_usize(item)).is_ok())
    }

    /// How many its next round makes.
    #[inline]
    fn proposals(&self) -> usize {
        self.picks.missing().min(WeightClasses::ROUND)
    }

    /// Hands out tickets to the items from the first on. The run after the last gets no ticket.
    #[inline]
    fn list_runs(&mut self, classes: &Classes<'_, W>, runs: &mut Runs) {
        let (mut entry, mut first) = (self.entries.start, self.first);
        (self.top, self.runs, self.tickets) = (classes.class(entry), 0, 0);
        while entry < self.entries.end {
            let shift = SPAN.saturating_sub(classes.class(entry) - self.top);
            runs[self.runs] = Run { before: self.tickets, first, shift };
            entry = if shift == 0 { self.entries.end } else { entry + 1 };
            self.tickets += ((classes.start(entry) - first) as u64) << shift;
            (first, self.runs) = (classes.start(entry), self.runs + 1);
        }
        runs[self.runs..][..LIKELY_RUNS].iter_mut().for_each(|run| run.before = u64::MAX);
    }
}

/// The first few runs have most tickets, and are searched without a branch.
const LIKELY_RUNS: usize = 4;

type Runs = [Run; SPAN + 1 + LIKELY_RUNS];

#[derive(Clone, Copy, Default)]
struct Proposal {
    row: usize,
    item: usize,
    draw: u64,
    weight: f64,
}

/// Collects rows, and fills their slots whenever there are enough.
pub(super) struct Draws<'a, W> {
    classes: Classes<'a, W>,
    is_distinct: bool,
    rows: Vec<Row<'a, W>>,
    runs: Vec<Runs>,
    unfinished: Vec<usize>,
    /// Space for a round's proposals, and for the numbers of those that must read their weight.
    proposals: Vec<Proposal>,
    unsure: Vec<usize>,
}

impl<'a, W: Word> Draws<'a, W> {
    const TOGETHER: usize = 256;

    pub fn new(classes: Classes<'a, W>, is_distinct: bool) -> Self {
        Self { classes, is_distinct, rows: vec![], runs: vec![], unfinished: vec![], proposals: vec![], unsure: vec![] }
    }

    #[inline]
    pub fn add(&mut self, id: usize, first: usize, omitted: &'a [W], random: Stream, slots: &'a mut [W]) {
        let picks = Picks::new(slots, self.is_distinct);
        self.rows.push(Row { random, picks, omitted, first, top: 0, entries: id..id, runs: 0, tickets: 0 });
        if self.rows.len() == Self::TOGETHER {
            self.finish();
        }
    }

    /// Fills the slots of all rows added so far.
    pub fn finish(&mut self) {
        self.start();
        while !self.unfinished.is_empty() {
            let (count, unsure) = self.propose();
            self.read_weights(unsure);
            self.judge(count);
        }
        self.rows.clear();
    }

    #[inline(never)]
    fn start(&mut self) {
        let Self { classes, rows, runs, .. } = self;
        rows.iter_mut().for_each(|row| row.entries = classes.pattern.row(row.entries.start));
        for row in rows.iter() {
            prefetch(classes.pattern.columns.as_ptr().wrapping_add(row.entries.start));
            classes.groups.inspect(|groups| prefetch(groups.as_ptr().wrapping_add(row.entries.start)));
        }
        runs.resize(runs.len().max(rows.len()), Runs::default());
        rows.iter_mut().zip(runs).for_each(|(row, runs)| row.list_runs(classes, runs));
        let capacity = rows.iter().map(Row::proposals).sum::<usize>().max(self.proposals.len());
        self.proposals.resize(capacity, Proposal::default());
        self.unsure.resize(capacity, 0);
        self.unfinished.extend(0..rows.len());
    }

    /// Returns the number of proposals, and of the unsure ones.
    #[inline(never)]
    fn propose(&mut self) -> (usize, usize) {
        let (classes, proposals, unsure) = (&self.classes, &mut self.proposals[..], &mut self.unsure[..]);
        let (mut count, mut unsure_count) = (0, 0);
        for &number in &self.unfinished {
            let (row, runs) = (&mut self.rows[number], &mut self.runs[number]);
            while row.is_spent(row.first, self.is_distinct) {
                row.first += 1;
                row.entries.start += usize::from(classes.start(row.entries.start + 1) == row.first);
                row.runs = 0;
            }
            if row.runs == 0 {
                row.list_runs(classes, runs);
            }
            let (mut random, tickets) = (row.random, row.tickets);
            for proposal in &mut proposals[count..][..row.proposals()] {
                let (ticket, draw) = (random.exactly_below(tickets), random.next());
                let mut at = runs[1..LIKELY_RUNS].iter().map(|run| usize::from(run.before <= ticket)).sum::<usize>();
                while runs[at + 1].before <= ticket {
                    at += 1;
                }
                let item = runs[at].first + ((ticket - runs[at].before) >> runs[at].shift) as usize;
                // A weight is above half its bound, so the lower half of draws pass whatever it is.
                *proposal = Proposal { row: number, item, draw, weight: f64::MAX };
                unsure[unsure_count] = count;
                unsure_count += usize::from((draw >> 63 != 0) | (runs[at].shift == 0));
                count += 1;
            }
            row.random = random;
        }
        (count, unsure_count)
    }

    /// A loop this short has many more reads in flight than prefetching from a longer one has.
    #[inline(never)]
    fn read_weights(&mut self, count: usize) {
        let (weights, proposals) = (self.classes.weights, &mut self.proposals[..]);
        self.unsure[..count].iter().for_each(|&at| proposals[at].weight = weights[proposals[at].item]);
    }

    #[inline(never)]
    fn judge(&mut self, count: usize) {
        let (rows, unfinished, is_distinct) = (&mut self.rows[..], &mut self.unfinished, self.is_distinct);
        for &Proposal { row, item, draw, weight } in &self.proposals[..count] {
            let row = &mut rows[row];
            let is_taken = row.is_spent(item, is_distinct);
            row.picks.push_if(Weight::new(weight).passes(draw, row.top) & !is_taken, item);
        }
        let mut kept = 0;
        for at in 0..unfinished.len() {
            unfinished[kept] = unfinished[at];
            kept += usize::from(rows[unfinished[at]].picks.missing() > 0);
        }
        unfinished.truncate(kept);
    }
}
