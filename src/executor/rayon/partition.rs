//! Cutting a pattern's rows into tasks.

use super::tasks::share;
use crate::Strategy;
use crate::index::Word;
use std::ops::Range;

/// The rows of task `number` out of `tasks`. Together the tasks hold each row once.
///
/// A row too long for one task goes to the task it starts in, and leaves the next ones empty.
#[inline]
pub(super) fn rows_of_task<W: Word>(offsets: &[W], strategy: Strategy, number: usize, tasks: usize) -> Range<usize> {
    let rows = offsets.len() - 1;
    if tasks == 1 {
        return 0..rows;
    }
    let entries = |row: usize| (offsets[row] - offsets[0]).to_usize();
    match strategy {
        Strategy::Classical => share(rows, number, tasks),
        Strategy::LoadBalance => by_work(rows, &entries, number, tasks),
        _ => by_work(rows, &|row| row + entries(row), number, tasks),
    }
}

/// Part `number` of `0..len` cut into `parts` of about equal work.
pub(super) fn by_work(len: usize, work_before: &dyn Fn(usize) -> usize, number: usize, parts: usize) -> Range<usize> {
    let cut = |work: usize| {
        let (mut low, mut high) = (0, len);
        while low < high {
            let middle = low.midpoint(high);
            if work_before(middle) < work { low = middle + 1 } else { high = middle }
        }
        low
    };
    let work = share(work_before(len), number, parts);
    cut(work.start)..if number + 1 == parts { len } else { cut(work.end) }
}
