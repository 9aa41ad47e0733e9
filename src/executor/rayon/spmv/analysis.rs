//! What products learn about a pattern once.

use super::super::Rayon;
use super::super::tasks::{Disjoint, counts_to_starts, share};
use crate::error::error;
use crate::executor::Memo;
use crate::executor::op::{HostPattern, RUN};
use crate::index::Word;
use crate::{Result, Strategy};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Rows are reordered only within windows of this many, so one byte names a row.
pub(super) const WINDOW: usize = 1 << u8::BITS;

/// The rows of a window as they come.
pub(super) static IN_ORDER: [u8; WINDOW] = {
    let (mut rows, mut row) = ([0; WINDOW], 0);
    while row < WINDOW {
        rows[row] = row as u8;
        row += 1;
    }
    rows
};

/// Below this many entries nothing is worth knowing.
const FEW_ENTRIES: usize = 1 << 11;

/// Rows are sorted within stretches of about this many entries, which a prefetch can run ahead of.
pub(super) const STRETCH: usize = 1 << 11;

/// From this mean length, waiting for memory hides a wrong guess about a row's end.
const HIDES_A_GUESS: usize = 8;
/// From this one, rows gain by going in fours.
const FILLS_A_FOUR: usize = 12;

/// A longer row has enough runs of its own to keep the processor busy.
const LONGEST_SORTED: usize = 4 * RUN;

/// Columns that span more than this do not find `x` in a near cache.
const FAR: usize = 1 << 17;

/// How to take the rows of a window.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "it is a byte for each row, and a box would be a cache miss")]
pub(super) enum Walk {
    InOrder,
    /// In order, with `x` prefetched. Waiting for it hides any wrong guess about a row's end.
    Scattered,
    /// In this order, so that neighbours are about as long, and the processor guesses where their loops end.
    ByLength([u8; WINDOW]),
    /// Four at a time, by length if there is an order.
    Fours(Option<[u8; WINDOW]>),
}

pub(super) struct Analysis {
    /// What `Automatic` stands for.
    pub strategy: Strategy,
    windows: Vec<Walk>,
}

impl Analysis {
    #[inline]
    pub fn of<'a, W: Word>(
        threads: &Rayon,
        memo: &'a Memo,
        pattern: HostPattern<'_, W>,
        in_fours: bool,
    ) -> Result<&'a Self> {
        struct InFours(Analysis);
        static NONE: Analysis = Analysis { strategy: Strategy::MergePath, windows: Vec::new() };
        if pattern.columns.len() < FEW_ENTRIES {
            return Ok(&NONE);
        }
        let make = || Self::new(threads, pattern, in_fours);
        if in_fours { memo.get_or_make(|| make().map(InFours)).map(|kept| &kept.0) } else { memo.get_or_make(make) }
    }

    #[inline(never)]
    fn new<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>, in_fours: bool) -> Result<Self> {
        let (rows, nnz) = (pattern.rows(), pattern.columns.len());
        let (count, tasks) = (rows.div_ceil(WINDOW), threads.tasks_for(rows));
        let mut windows = Vec::new();
        windows.try_reserve_exact(count).map_err(|_| error!(OutOfMemory, "not enough memory to order {rows} rows"))?;
        windows.resize(count, Walk::InOrder);
        let (shared, heaviest) = (Disjoint::new(&mut windows), AtomicUsize::new(0));
        threads.for_each(tasks, &|task| {
            let mut most = 0;
            for window in share(count, task, tasks) {
                let offsets = &pattern.offsets[window * WINDOW..=rows.min((window + 1) * WINDOW)];
                most = most.max((offsets[offsets.len() - 1] - offsets[0]).to_usize());
                // SAFETY: each window belongs to one task.
                unsafe { shared.set(window, choose_walk(pattern, offsets, in_fours)) };
            }
            heaviest.fetch_max(most, Relaxed);
        });
        let strategy = if heaviest.into_inner() <= 2 * nnz.div_ceil(count) {
            Strategy::Classical
        } else if nnz / 64 >= rows {
            Strategy::LoadBalance
        } else {
            Strategy::MergePath
        };
        Ok(Self { strategy, windows })
    }

    /// How to take the window that `row` lies in.
    #[inline]
    pub fn walk(&self, row: usize) -> &Walk {
        self.windows.get(row / WINDOW).unwrap_or(&Walk::InOrder)
    }
}

/// Whether most of a few entries read `x` far from all that the entries just before them read.
fn is_scattered<W: Word>(columns: &[W]) -> bool {
    const SAMPLES: usize = 5;
    const RECENT: usize = 48;
    const NEAR: usize = 64;
    let samples = (1..=SAMPLES).map(|sample| columns.len() / (SAMPLES + 1) * sample);
    let is_alone = |end: usize| {
        let distance = |at: usize| columns[at].to_usize().abs_diff(columns[end].to_usize());
        let recent = end.saturating_sub(RECENT)..end;
        // A long row climbs slowly, so only the other samples show how far it ranges.
        recent.clone().all(|at| distance(at) > NEAR) && recent.chain(samples.clone()).any(|at| distance(at) > FAR)
    };
    columns.len() > SAMPLES && samples.clone().filter(|&at| is_alone(at)).count() > SAMPLES / 2
}

/// How many `lengths` a branch predictor would miss. It expects the one that last followed the same three, or else a repeat.
fn surprises(lengths: impl Iterator<Item = u8>) -> usize {
    let (mut followers, mut history) = ([u8::MAX; 1 << 10], 0u32);
    let is_surprise = |&len: &u8| {
        let place = (history << 8).wrapping_mul(0x9e37_79b1) >> 22;
        let (known, last) = (std::mem::replace(&mut followers[place as usize], len), history as u8);
        history = history << 8 | u32::from(len);
        len != if known == u8::MAX { last } else { known }
    };
    lengths.filter(is_surprise).count()
}

fn choose_walk<W: Word>(pattern: HostPattern<'_, W>, offsets: &[W], in_fours: bool) -> Walk {
    let [first, end] = [offsets[0], offsets[offsets.len() - 1]].map(|offset| offset.to_usize() - pattern.base);
    if pattern.cols > FAR && is_scattered(&pattern.columns[first..end]) {
        return Walk::Scattered;
    }
    let rows = offsets.len() - 1;
    let surprises = || surprises((0..rows).map(|row| length(offsets, row) as u8));
    // A row out of order costs about two thirds of a wrong guess, and less as one of four.
    if in_fours && end - first >= FILLS_A_FOUR * rows {
        Walk::Fours((4 * surprises() > rows).then(|| by_length(offsets)))
    } else if end - first < HIDES_A_GUESS * rows && 3 * surprises() > 2 * rows {
        Walk::ByLength(by_length(offsets))
    } else {
        Walk::InOrder
    }
}

fn length<W: Word>(offsets: &[W], row: usize) -> usize {
    (offsets[row + 1] - offsets[row]).to_usize().min(LONGEST_SORTED)
}

fn by_length<W: Word>(offsets: &[W]) -> [u8; WINDOW] {
    let (rows, length) = (offsets.len() - 1, |row| length(offsets, row));
    let (mut order, mut first) = ([0; WINDOW], 0);
    while first < rows {
        let within = offsets[first..rows].partition_point(|&offset| (offset - offsets[first]).to_usize() < STRETCH);
        let (stretch, mut cursors) = (first..rows.min(first + within.next_multiple_of(4)), [0; LONGEST_SORTED + 1]);
        stretch.clone().for_each(|row| cursors[length(row)] += 1);
        counts_to_starts(&mut cursors);
        for row in stretch.clone() {
            order[first + cursors[length(row)]] = row as u8;
            cursors[length(row)] += 1;
        }
        first = stretch.end;
    }
    order
}
