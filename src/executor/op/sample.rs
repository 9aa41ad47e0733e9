//! Choosing items of rows at random, and numbering their columns by first occurrence.
//!
//! The documentation of `graph::Sampler` defines every draw.

use super::{Capacity, NewPattern, PatternRef};
use crate::executor::{Array, ArrayMut, Buffer, Memo};
use crate::random::Stream;

/// Which items one step of a [`RowSampler`](crate::row_sampling::RowSampler) takes from each of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Draw {
    /// This many different ones, or all if the row has no more.
    Distinct(usize),
    /// This many independent draws, or none if the row is empty.
    Repeated(usize),
    /// Each with the probability of this number over the row's length. There is one draw for each
    /// column, which all rows share, so they agree on their columns as far as they can.
    Shared(usize),
    /// All that lie in this many columns, which are drawn uniformly from those that the rows have.
    Columns(usize),
}

impl Draw {
    /// Every item.
    pub const ALL: Self = Self::Distinct(usize::MAX);
}

/// The weights of rows whose items are sorted by class, and which have no zero weight.
#[derive(Clone, Copy)]
pub(crate) struct WeightClasses<'a> {
    /// An `f64` for each item.
    pub(crate) weights: Array<'a>,
    /// The classes that each row has; with `groups`, a [`MultiPattern`](crate::MultiPattern) of its items.
    pub(crate) classes: PatternRef<'a>,
    pub(crate) groups: Option<Array<'a>>,
}

impl WeightClasses<'_> {
    /// The class of the least weight. The weights of class `c` lie above `2^(1023 - c)`, and are at
    /// most twice that.
    pub const LAST: usize = 2098;
    /// A proposal tells this many classes apart, and treats all lighter ones as the next.
    pub const SPAN: usize = 24;
    /// The most proposals in one round.
    pub const ROUND: usize = 32;
}

/// Square compressed rows to sample from. A row's columns are in any order, and may repeat.
#[derive(Clone, Copy)]
pub(crate) struct SampleSource<'a> {
    pub(crate) size: usize,
    /// From 0. There may be one to spare.
    pub(crate) offsets: Array<'a>,
    pub(crate) columns: Array<'a>,
    pub(crate) labels: Array<'a>,
    /// Only with [`Draw::Distinct`] and [`Draw::Repeated`].
    pub(crate) weights: Option<WeightClasses<'a>>,
    /// For each row, the label of an item on the diagonal that it gets before those it draws. Never
    /// with [`Draw::Columns`].
    pub(crate) diagonal: Option<Array<'a>>,
    /// Holds the executor's tables between calls.
    pub(crate) memo: &'a Memo,
}

/// What one step took. All buffers have the width of the source's indices.
#[derive(Debug)]
pub(crate) struct SampledStep {
    pub(crate) list: Buffer,
    pub(crate) items: NewPattern,
    pub(crate) labels: Buffer,
    pub(crate) merged: Option<(NewPattern, Buffer)>,
    pub(crate) candidates: usize,
}

impl SampledStep {
    /// `items` has a row for each id of the last list. Its columns are places in the new `list`,
    /// sorted, with repeats in the order they were taken. `merged` is `None` exactly if nothing
    /// repeats, and otherwise the pattern and groups of a [`MultiPattern`](crate::MultiPattern).
    /// `candidates` is the number of columns that [`Draw::Columns`] drew from, or else 0.
    pub fn new(
        list: Buffer,
        items: NewPattern,
        labels: Buffer,
        merged: Option<(NewPattern, Buffer)>,
        candidates: usize,
    ) -> Self {
        Self { list, items, labels, merged, candidates }
    }
}

/// What [`SampleRows`] took.
#[derive(Debug)]
pub struct Sampled {
    pub(crate) list: Buffer,
    pub(crate) places: Buffer,
    pub(crate) steps: Vec<SampledStep>,
}

impl Sampled {
    /// `list` is the start without its repeats, and `places` tells where each id of it went.
    pub(crate) fn new(list: Buffer, places: Buffer, steps: Vec<SampledStep>) -> Self {
        Self { list, places, steps }
    }
}

descriptor! {
    /// What [`RowSampler::sample`](crate::row_sampling::RowSampler::sample) describes, or `None` if an id of the
    /// start is out of range.
    SampleRows -> Option<Sampled>;
    reads {
        /// The rows.
        source: SampleSource<'a>,
        /// The first rows, unchecked and with repeats. There are none if the source has none.
        start: Array<'a>,
        /// Items of the source to pass over, in any order and with repeats. Any past the last do no harm.
        omitted: Option<Array<'a>>,
        /// What each step takes.
        steps: &'a [Draw],
        /// The seed and the batch number.
        key: (u64, u64),
        /// Whether a row of the source has a column twice.
        has_repeats: bool,
        /// What to ask before a step's items are allocated.
        capacity: Capacity,
    }
}

impl SampleRows<'_> {
    /// The stream that those of the rows and columns of `step` branch from.
    pub(crate) fn stream(&self, step: usize) -> Stream {
        Stream::new(self.key.0).branch(self.key.1).branch(step as u64)
    }

    /// Whether `step` can take a column twice in one row.
    pub(crate) fn may_repeat(&self, step: usize) -> bool {
        self.has_repeats || matches!(self.steps[step], Draw::Repeated(2..))
    }
}

descriptor! {
    /// Gives each item two keys, by which a stable sort makes the source of samples. Returns the first
    /// item whose weight is negative or not finite.
    ClassifyItems -> Option<usize>;
    reads {
        /// The offsets of square rows, from 0.
        offsets: Array<'a>,
        /// The column of each item, sorted within each row.
        columns: Array<'a>,
        /// The label of each item.
        labels: Array<'a>,
        /// An `f64` for each item, if they have weights.
        weights: Option<Array<'a>>,
    }
    writes {
        /// Each item's row, or the number of rows if it cannot be drawn: if its weight is zero, or
        /// it went to `diagonal`.
        row_ids: ArrayMut,
        /// The class of each item's weight: see [`WeightClasses`]. It is 0 without weights, and for
        /// an item that cannot be drawn.
        classes: ArrayMut,
        /// Empty, or for each row the label of its first item on the diagonal, with all bits set
        /// if there is none.
        diagonal: ArrayMut,
    }
}
