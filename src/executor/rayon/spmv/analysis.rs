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

/// A row whose columns span more than this does not find `x` in a near cache.
const FAR: usize = 1 << 17;

/// The rows of a window by length, so that the processor guesses where their loops end.
type Order = [u8; WINDOW];

pub(super) struct Analysis {
    /// What `Automatic` stands for.
    pub strategy: Strategy,
    windows: Vec<Option<Order>>,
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
        windows.resize(count, None);
        let (shared, heaviest) = (Disjoint::new(&mut windows), AtomicUsize::new(0));
        threads.for_each(tasks, &|task| {
            let mut most = 0;
            for window in share(count, task, tasks) {
                let offsets = &pattern.offsets[window * WINDOW..=rows.min((window + 1) * WINDOW)];
                most = most.max((offsets[offsets.len() - 1] - offsets[0]).to_usize());
                // SAFETY: each window belongs to one task.
                unsafe { shared.set(window, by_length(pattern, offsets)) };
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

    /// The order for the window that `row` lies in, unless its rows are best taken as they come.
    #[inline]
    pub fn order(&self, row: usize) -> Option<&Order> {
        self.windows.get(row / WINDOW)?.as_ref()
    }
}

/// `None` if most rows are as long as their neighbours, or if waiting for `x` hides any wrong guess.
fn by_length<W: Word>(pattern: HostPattern<'_, W>, offsets: &[W]) -> Option<Order> {
    let lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]).to_usize().min(WINDOW - 1));
    let changes = lengths.clone().zip(lengths.clone().skip(1)).filter(|(len, next)| len != next).count();
    if changes <= offsets.len() / 8 {
        return None;
    }
    if pattern.cols > FAR {
        let position = |offset: W| offset.to_usize() - pattern.base;
        let sample = offsets.windows(2).step_by(8).map(|ends| &pattern.columns[position(ends[0])..position(ends[1])]);
        let is_far = sample.filter(|row| row.len() > 1).map(|row| (row[row.len() - 1] - row[0]).to_usize() > FAR);
        if is_far.map(|is_far| if is_far { 1 } else { -1 }).sum::<i32>() > 0 {
            return None;
        }
    }
    let (mut cursors, mut order) = ([0; WINDOW], [0; WINDOW]);
    lengths.clone().for_each(|len| cursors[len] += 1);
    counts_to_starts(&mut cursors);
    for (row, len) in lengths.enumerate() {
        order[cursors[len]] = row as u8;
        cursors[len] += 1;
    }
    Some(order)
}
