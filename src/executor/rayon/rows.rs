//! Walking a pattern by even shares of its entries, so that a long row is shared like any other.

use super::Rayon;
use super::tasks::{Disjoint, share};
use crate::Result;
use crate::index::Word;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The first position whose id is above the next one.
pub(super) fn first_descent<W: Word>(threads: &Rayon, ids: &[W]) -> Option<usize> {
    threads.find_first(ids.len().saturating_sub(1), &|range| {
        let mut pairs = ids[range.clone()].iter().zip(&ids[range.start + usize::from(!range.is_empty())..]);
        let descends = pairs.clone().fold(false, |found, (id, next)| found | (id > next));
        if descends { Some(range.start + pairs.position(|(id, next)| id > next)?) } else { None }
    })
}

/// Each row that reaches into `entries`, with its part of them. Empty rows in between come too.
#[inline]
pub(super) fn row_parts<W: Word>(offsets: &[W], entries: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (position, Range { start, end }) = (|offset: W| (offset - offsets[0]).to_usize(), entries);
    let first = offsets.partition_point(|&offset| position(offset) <= start) - 1;
    let parts = offsets[first..].windows(2).map(move |ends| position(ends[0]).max(start)..position(ends[1]).min(end));
    (first..).zip(parts.take_while(move |part| part.start < end))
}

/// The sum of `count` over the even shares of `0..len` before each of `tasks`, and then over all.
pub(super) fn task_starts(
    threads: &Rayon,
    len: usize,
    tasks: usize,
    count: &(dyn Fn(Range<usize>) -> u64 + Sync),
) -> Vec<u64> {
    let counts = Vec::from_iter((0..tasks).map(|_| AtomicU64::new(0)));
    threads.for_each(tasks, &|task| counts[task].store(count(share(len, task, tasks)), Relaxed));
    let mut starts = vec![0u64; tasks + 1];
    for (task, count) in counts.into_iter().enumerate() {
        starts[task + 1] = starts[task].saturating_add(count.into_inner());
    }
    starts
}

/// Turns a zero and then each row's count into offsets, if `ensure` accepts their total.
pub(super) fn counts_to_offsets<W: Word>(
    threads: &Rayon,
    offsets: &mut [W],
    ensure: &dyn Fn(u64) -> Result<usize>,
) -> Result<usize> {
    let (len, tasks) = (offsets.len(), threads.tasks_for(offsets.len()));
    let starts = task_starts(threads, len, tasks, &|rows| {
        offsets[rows].iter().fold(0, |sum: u64, count| sum.saturating_add(count.to_usize() as u64))
    });
    let (total, offsets) = (ensure(starts[tasks])?, Disjoint::new(offsets));
    threads.for_each(tasks, &|task| {
        let mut end = W::from_usize(starts[task] as usize);
        // SAFETY: the shares do not overlap.
        for offset in unsafe { offsets.slice(share(len, task, tasks)) } {
            end += *offset;
            *offset = end;
        }
    });
    Ok(total)
}
