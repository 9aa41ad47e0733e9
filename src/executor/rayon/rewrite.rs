//! Replacing each entry by any number of others: count in even shares, then write.

use super::Rayon;
use super::rows::task_starts;
use super::tasks::{Disjoint, share};
use crate::Result;
use crate::executor::op::HostPattern;
use crate::executor::zeroed;
use crate::index::Word;
use std::ops::Range;

/// [`rewrite`] for entries that get one new column each, or `MISSING` to be dropped.
pub(super) fn keep_mapped<W: Word>(
    threads: &Rayon,
    pattern: HostPattern<'_, W>,
    new_column: impl Fn(usize) -> W + Sync,
) -> Result<[Vec<W>; 3]> {
    let count = |entries: Range<usize>| entries.filter(|&at| new_column(at) != W::MISSING).count() as u64;
    rewrite(threads, pattern, &|nnz| Ok(nnz as usize), &count, &|entries, columns, positions| {
        let mut len = 0;
        for at in entries {
            // Writing a dropped entry, for the next to overwrite, spares a branch that nobody can predict.
            let (Some(column), Some(position)) = (columns.get_mut(len), positions.get_mut(len)) else { break };
            (*column, *position) = (new_column(at), W::from_usize(at));
            len += usize::from(*column != W::MISSING);
        }
        len
    })
}

/// Writes what some entries of one row become to the start of the columns and the positions, and
/// returns how many there are.
type Write<'a, W> = dyn Fn(Range<usize>, &mut [W], &mut [W]) -> usize + Sync + 'a;

/// The new offsets, columns and positions, if `ensure` accepts the total that `count` gives.
pub(super) fn rewrite<W: Word>(
    threads: &Rayon,
    pattern: HostPattern<'_, W>,
    ensure: &dyn Fn(u64) -> Result<usize>,
    count: &(dyn Fn(Range<usize>) -> u64 + Sync),
    write: &Write<'_, W>,
) -> Result<[Vec<W>; 3]> {
    let (len, tasks) = (pattern.columns.len(), threads.tasks_for(pattern.columns.len()));
    let starts = task_starts(threads, len, tasks, count);
    let nnz = ensure(starts[tasks])?;
    let mut arrays = [zeroed::<W>(pattern.rows() + 1)?, zeroed(nnz)?, zeroed(nnz)?];
    let [offsets, columns, positions] = arrays.each_mut().map(|array| Disjoint::new(array));
    threads.for_each(tasks, &|task| {
        let (entries, ours) = (share(len, task, tasks), starts[task] as usize..starts[task + 1] as usize);
        let through = |end: usize| pattern.offsets.partition_point(|offset| offset.to_usize() - pattern.base <= end);
        let ends = through(entries.start)..through(entries.end);
        // SAFETY: a task owns what its entries become, and the offsets that end one of its entries.
        let (offsets, columns, positions) =
            unsafe { (offsets.slice(ends.clone()), columns.slice(ours.clone()), positions.slice(ours.clone())) };
        let (mut read, mut written) = (entries.start, 0);
        for (offset, next_row) in offsets.iter_mut().zip(ends) {
            let part = std::mem::replace(&mut read, pattern.start(next_row))..read;
            written += write(part, &mut columns[written..], &mut positions[written..]);
            *offset = W::from_usize(ours.start + written);
        }
        write(read..entries.end, &mut columns[written..], &mut positions[written..]);
    });
    Ok(arrays)
}
