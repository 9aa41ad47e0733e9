//! Draws by weight. Rows go through their rounds together, so that their reads overlap.

use super::picks::Picks;
use crate::Result;
use crate::executor::op::{HostPattern, WeightClasses};
use crate::executor::rayon::instructions::prefetch;
use crate::index::Word;
use crate::random::Stream;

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

/// A row that is still drawing.
struct Row<'a, W> {
    id: usize,
    random: Stream,
    picks: Picks<'a, W>,
    /// The first item not yet taken, and the entry of its class.
    first: usize,
    entry: usize,
}

/// The tickets from `before` on stand for the items from `first` on, `2^shift` of them for each.
#[derive(Clone, Copy, Default)]
struct Run {
    before: u64,
    first: usize,
    shift: usize,
}

/// Collects rows, and fills their slots whenever there are enough.
pub(super) struct Draws<'a, W> {
    classes: Classes<'a, W>,
    is_distinct: bool,
    rows: Vec<Row<'a, W>>,
    /// This round's proposals, row after row: an item, and the draw that judges it.
    proposals: Vec<(usize, u64)>,
}

impl<'a, W: Word> Draws<'a, W> {
    const TOGETHER: usize = 48;

    pub fn new(classes: Classes<'a, W>, is_distinct: bool) -> Self {
        Self { classes, is_distinct, rows: Vec::new(), proposals: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, id: usize, first: usize, random: Stream, slots: &'a mut [W]) {
        prefetch(&raw const self.classes.pattern.offsets[id]);
        self.rows.push(Row { id, random, picks: Picks::new(slots, self.is_distinct), first, entry: 0 });
        if self.rows.len() == Self::TOGETHER {
            self.finish();
        }
    }

    /// Fills the slots of all rows added so far.
    pub fn finish(&mut self) {
        let Self { classes, is_distinct, ref mut rows, ref mut proposals } = *self;
        for row in rows.iter_mut() {
            row.entry = classes.pattern.start(row.id);
            prefetch(&raw const classes.pattern.columns[row.entry]);
            classes.groups.inspect(|groups| prefetch(&raw const groups[row.entry]));
        }
        let mut runs = [Run::default(); SPAN + 1];
        while !rows.is_empty() {
            proposals.clear();
            for row in rows.iter_mut() {
                while is_distinct && row.picks.contains(row.first) {
                    row.first += 1;
                    row.entry += usize::from(classes.start(row.entry + 1) == row.first);
                }
                let (runs, tickets) = list_runs(&classes, row, &mut runs);
                proposals.extend((0..row.picks.missing().min(WeightClasses::ROUND)).map(|_| {
                    let ticket = row.random.exactly_below(tickets);
                    let run = runs[runs[1..].iter().filter(|run| run.before <= ticket).count()];
                    let item = run.first + ((ticket - run.before) >> run.shift) as usize;
                    prefetch(classes.weights.as_ptr().wrapping_add(item));
                    (item, row.random.next())
                }));
            }
            let mut proposals = proposals.iter();
            rows.retain_mut(|row| {
                let top = classes.class(row.entry);
                for &(item, draw) in proposals.by_ref().take(row.picks.missing().min(WeightClasses::ROUND)) {
                    let is_taken = is_distinct && row.picks.contains(item);
                    row.picks.push_if(Weight::new(classes.weights[item]).passes(draw, top) & !is_taken, item);
                }
                row.picks.missing() > 0
            });
        }
    }
}

/// The runs of a row's items from its first on, and the number of their tickets.
#[inline]
fn list_runs<'r, W: Word>(classes: &Classes<'_, W>, row: &Row<'_, W>, runs: &'r mut [Run]) -> (&'r [Run], u64) {
    let (top, end) = (classes.class(row.entry), classes.pattern.start(row.id + 1));
    let (mut entry, mut first, mut before, mut len) = (row.entry, row.first, 0, 0);
    while entry < end {
        let shift = SPAN.saturating_sub(classes.class(entry) - top);
        runs[len] = Run { before, first, shift };
        entry = if shift == 0 { end } else { entry + 1 };
        before += ((classes.start(entry) - first) as u64) << shift;
        (first, len) = (classes.start(entry), len + 1);
    }
    (&runs[..len], before)
}
