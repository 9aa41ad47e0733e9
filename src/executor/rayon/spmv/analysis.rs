//! What products learn about a pattern once.

use super::super::Rayon;
use super::super::tasks::{Disjoint, counts_to_starts, share};
use crate::error::error;
use crate::executor::Memo;
use crate::executor::op::HostPattern;
use crate::index::Word;
use crate::{Result, Strategy};
use std::ops::Range;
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

/// Below this many rows and entries, nothing is worth knowing.
const SMALL: usize = 1 << 8;

pub(super) struct Analysis {
    /// What `Automatic` stands for.
    pub strategy: Strategy,
    /// For windows whose row lengths jump about, their rows by length. Equal neighbours can be summed
    /// side by side, and the processor guesses where their loops end.
    windows: Vec<Option<[u8; WINDOW]>>,
}

impl Analysis {
    #[inline]
    pub fn of<'a, W: Word>(threads: &Rayon, memo: &'a Memo, pattern: HostPattern<'_, W>) -> Result<&'a Self> {
        static NONE: Analysis = Analysis { strategy: Strategy::Classical, windows: Vec::new() };
        if pattern.rows() + pattern.columns.len() < SMALL {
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
                unsafe { shared.set(window, order_by_length(offsets)) };
            }
            heaviest.fetch_max(most, Relaxed);
        });
        let strategy = if count >= 64 && heaviest.into_inner() <= 2 * nnz.div_ceil(count) {
            Strategy::Classical
        } else if nnz / 64 >= rows {
            Strategy::LoadBalance
        } else {
            Strategy::MergePath
        };
        Ok(Self { strategy, windows })
    }

    /// The order for `rows`, if they are a whole window that has one.
    #[inline]
    pub fn by_length(&self, rows: &Range<usize>, all_rows: usize) -> Option<&[u8]> {
        let is_whole = rows.len() == WINDOW || (rows.start.is_multiple_of(WINDOW) && rows.end == all_rows);
        Some(&self.windows.get(rows.start / WINDOW)?.as_ref().filter(|_| is_whole)?[..rows.len()])
    }
}

fn order_by_length<W: Word>(offsets: &[W]) -> Option<[u8; WINDOW]> {
    let lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]).to_usize().min(WINDOW - 1));
    let changes = lengths.clone().zip(lengths.clone().skip(1)).filter(|(len, next)| len != next).count();
    if changes <= offsets.len() / 8 {
        return None;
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
