//! Draws by weight. Rows go through their rounds together, so that their reads overlap.

use super::picks::Picks;
use crate::Result;
use crate::executor::op::{HostPattern, WeightClasses};
use crate::executor::rayon::instructions::prefetch;
use crate::index::Word;
use crate::random::Stream;
use std::hint::select_unpredictable;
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
    /// The first item not yet taken, and its class.
    first: usize,
    top: usize,
    /// The entries from that class on. Until the row starts, both ends hold its id.
    entries: Range<usize>,
    runs: usize,
    tickets: u64,
}

impl<W: Word> Row<'_, W> {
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

struct Proposal<'a> {
    row: usize,
    item: usize,
    weight: &'a f64,
    draw: u64,
}

/// Collects rows, and fills their slots whenever there are enough.
pub(super) struct Draws<'a, W> {
    classes: Classes<'a, W>,
    is_distinct: bool,
    rows: Vec<Row<'a, W>>,
    runs: Vec<Runs>,
    unfinished: Vec<usize>,
    proposals: Vec<Proposal<'a>>,
}

impl<'a, W: Word> Draws<'a, W> {
    const TOGETHER: usize = 64;

    pub fn new(classes: Classes<'a, W>, is_distinct: bool) -> Self {
        Self { classes, is_distinct, rows: Vec::new(), runs: Vec::new(), unfinished: Vec::new(), proposals: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, id: usize, first: usize, random: Stream, slots: &'a mut [W]) {
        prefetch(&raw const self.classes.pattern.offsets[id]);
        let picks = Picks::new(slots, self.is_distinct);
        self.rows.push(Row { random, picks, first, top: 0, entries: id..id, runs: 0, tickets: 0 });
        if self.rows.len() == Self::TOGETHER {
            self.finish();
        }
    }

    /// Fills the slots of all rows added so far.
    pub fn finish(&mut self) {
        let Self { classes, is_distinct, ref mut rows, ref mut runs, ref mut unfinished, ref mut proposals } = *self;
        for row in rows.iter_mut() {
            row.entries = classes.pattern.row(row.entries.start);
            prefetch(&raw const classes.pattern.columns[row.entries.start]);
            classes.groups.inspect(|groups| prefetch(&raw const groups[row.entries.start]));
        }
        runs.resize(runs.len().max(rows.len()), Runs::default());
        rows.iter_mut().zip(runs.iter_mut()).for_each(|(row, runs)| row.list_runs(&classes, runs));
        unfinished.extend(0..rows.len());
        while !unfinished.is_empty() {
            for &number in unfinished.iter() {
                let (row, runs) = (&mut rows[number], &mut runs[number]);
                while is_distinct && row.picks.contains(row.first) {
                    row.first += 1;
                    row.entries.start += usize::from(classes.start(row.entries.start + 1) == row.first);
                    row.runs = 0;
                }
                if row.runs == 0 {
                    row.list_runs(&classes, runs);
                }
                let (mut random, tickets) = (row.random, row.tickets);
                for _ in 0..row.picks.missing().min(WeightClasses::ROUND) {
                    let (ticket, draw) = (random.exactly_below(tickets), random.next());
                    let mut at =
                        runs[1..LIKELY_RUNS].iter().map(|run| usize::from(run.before <= ticket)).sum::<usize>();
                    while runs[at + 1].before <= ticket {
                        at += 1;
                    }
                    let item = runs[at].first + ((ticket - runs[at].before) >> runs[at].shift) as usize;
                    // A weight is above half its bound, so the lower half of draws need not read it.
                    let is_sure = (draw >> 63 == 0) & (runs[at].shift > 0);
                    let weight = select_unpredictable(is_sure, &f64::MAX, &classes.weights[item]);
                    prefetch(weight);
                    proposals.push(Proposal { row: number, item, weight, draw });
                }
                row.random = random;
            }
            for Proposal { row, item, weight, draw } in proposals.drain(..) {
                let row = &mut rows[row];
                let is_taken = is_distinct && row.picks.contains(item);
                row.picks.push_if(Weight::new(*weight).passes(draw, row.top) & !is_taken, item);
            }
            let mut kept = 0;
            for at in 0..unfinished.len() {
                unfinished[kept] = unfinished[at];
                kept += usize::from(rows[unfinished[at]].picks.missing() > 0);
            }
            unfinished.truncate(kept);
        }
        rows.clear();
    }
}
