//! What products learn about a pattern once.

use super::super::Rayon;
use super::super::tasks::{Disjoint, counts_to_starts, share};
use crate::error::error;
use crate::executor::Memo;
use crate::executor::op::HostPattern;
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

/// Below this many rows nothing is worth knowing: the processor learns where each one ends.
const FEW_ROWS: usize = 1 << 15;

/// Columns that span more than this do not find `x` in a near cache.
const FAR: usize = 1 << 17;

/// How to take the rows of a window.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "it is a byte for each row, and a box would be a cache miss")]
pub(super) enum Walk {
    InOrder {
        is_even: bool,
    },
    /// In order, with `x` prefetched. Waiting for it hides any wrong guess about a row's end.
    Scattered,
    /// In this order, so that the processor guesses where their loops end.
    ByLength {
        order: [u8; WINDOW],
        is_even: bool,
    },
}

const PLAIN_WALK: Walk = Walk::InOrder { is_even: false };

pub(super) struct Analysis {
    /// What `Automatic` stands for.
    pub strategy: Strategy,
    windows: Vec<Walk>,
}

impl Analysis {
    #[inline]
    pub fn of<'a, W: Word>(threads: &Rayon, memo: &'a Memo, pattern: HostPattern<'_, W>) -> Result<&'a Self> {
        static NONE: Analysis = Analysis { strategy: Strategy::MergePath, windows: Vec::new() };
        if pattern.rows() < FEW_ROWS {
            return Ok(&NONE);
        }
        memo.get_or_make(|| Self::new(threads, pattern))
    }

    #[inline(never)]
    fn new<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>) -> Result<Self> {
        let (rows, nnz) = (pattern.rows(), pattern.columns.len());
        let (count, tasks) = (rows.div_ceil(WINDOW), threads.tasks_for(rows));
        let mut windows = Vec::new();
        windows.try_reserve_exact(count).map_err(|_| error!(OutOfMemory, "not enough memory to order {rows} rows"))?;
        windows.resize(count, PLAIN_WALK);
        let (shared, heaviest) = (Disjoint::new(&mut windows), AtomicUsize::new(0));
        threads.for_each(tasks, &|task| {
            let mut most = 0;
            for window in share(count, task, tasks) {
                let offsets = &pattern.offsets[window * WINDOW..=rows.min((window + 1) * WINDOW)];
                most = most.max((offsets[offsets.len() - 1] - offsets[0]).to_usize());
                // SAFETY: each window belongs to one task.
                unsafe { shared.set(window, choose_walk(pattern, offsets)) };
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
        self.windows.get(row / WINDOW).unwrap_or(&PLAIN_WALK)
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

fn choose_walk<W: Word>(pattern: HostPattern<'_, W>, offsets: &[W]) -> Walk {
    let [first, end] = [offsets[0], offsets[offsets.len() - 1]].map(|offset| offset.to_usize() - pattern.base);
    if pattern.cols > FAR && is_scattered(&pattern.columns[first..end]) {
        return Walk::Scattered;
    }
    let lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]).to_usize().min(WINDOW - 1));
    let changes = lengths.clone().zip(lengths.clone().skip(1)).filter(|(len, next)| len != next).count();
    if changes <= offsets.len() / 8 {
        return Walk::InOrder { is_even: is_even(offsets, &IN_ORDER) };
    }
    let (mut cursors, mut order) = ([0; WINDOW], [0; WINDOW]);
    lengths.clone().for_each(|len| cursors[len] += 1);
    counts_to_starts(&mut cursors);
    for (row, len) in lengths.enumerate() {
        order[cursors[len]] = row as u8;
        cursors[len] += 1;
    }
    Walk::ByLength { order, is_even: is_even(offsets, &order) }
}

/// Whether most entries lie in rows that come in fours of one length.
fn is_even<W: Word>(offsets: &[W], order: &[u8; WINDOW]) -> bool {
    let length = |row: &u8| (offsets[usize::from(*row) + 1] - offsets[usize::from(*row)]).to_usize();
    let (rows, entries) = (offsets.len() - 1, (offsets[offsets.len() - 1] - offsets[0]).to_usize());
    let stretches = order[..rows].chunk_by(|a, b| length(a) == length(b));
    stretches.map(|rows| rows.len() % 4 * length(&rows[0])).sum::<usize>() <= entries / 4
}
