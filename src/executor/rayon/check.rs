//! Checks of index arrays. Each first asks, with no branches, whether a range has a fault at all.

use super::Rayon;
use crate::Result;
use crate::executor::op::{self, PatternFault};
use crate::index::Word;
use std::ops::Range;

pub(crate) fn check_ids<W: Word>(threads: &Rayon, op: op::CheckIds<'_>) -> Result<Option<usize>> {
    let (ids, bound) = (op.ids.host::<W>()?, W::from_usize(op.bound));
    Ok(threads.find_first(ids.len(), &|range| first_beyond(ids, range, bound)))
}

pub(crate) fn check_pattern<W: Word>(threads: &Rayon, op: op::CheckPattern<'_>) -> Result<Option<PatternFault>> {
    let (offsets, columns, cols) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, W::from_usize(op.cols));
    if let Some(row) = first_descent(threads, offsets) {
        return Ok(Some(PatternFault::Offsets(row)));
    }
    let fault = threads.find_first(columns.len(), &|range| {
        first_beyond(columns, range.clone(), cols).into_iter().chain(first_unsorted(offsets, columns, range)).min()
    });
    Ok(fault.map(PatternFault::Column))
}

pub(crate) fn equal<W: Word>(threads: &Rayon, op: op::Equal<'_>) -> Result<bool> {
    let (left, right) = (op.left.host::<W>()?, op.right.host::<W>()?);
    Ok(threads.find_first(left.len(), &|range| (left[range.clone()] != right[range]).then_some(0)).is_none())
}

/// The first position whose id is above the next one.
pub(super) fn first_descent<W: Word>(threads: &Rayon, ids: &[W]) -> Option<usize> {
    threads.find_first(ids.len().saturating_sub(1), &|range| {
        let mut pairs = ids[range.clone()].iter().zip(&ids[range.start + usize::from(!range.is_empty())..]);
        let descends = pairs.clone().fold(false, |found, (id, next)| found | (id > next));
        if descends { Some(range.start + pairs.position(|(id, next)| id > next)?) } else { None }
    })
}

fn first_beyond<W: Word>(ids: &[W], mut range: Range<usize>, bound: W) -> Option<usize> {
    let is_beyond = ids[range.clone()].iter().fold(false, |found, &id| found | (id >= bound));
    if is_beyond { range.find(|&at| ids[at] >= bound) } else { None }
}

/// The first position in `range` that is not above the one before it in its row.
fn first_unsorted<W: Word>(offsets: &[W], columns: &[W], range: Range<usize>) -> Option<usize> {
    let mut range = range.start.max(1)..range.end;
    if range.is_empty() {
        return None;
    }
    let position = |offset: W| (offset - offsets[0]).to_usize();
    let rows_before = |at: usize| offsets.partition_point(|&offset| position(offset) < at);
    let (first, end) = (rows_before(range.start), rows_before(range.end));
    let falls = |at: usize| columns[at] <= columns[at - 1];

    // Columns may fall only where a row starts.
    let pairs = columns[range.clone()].iter().zip(&columns[range.start - 1..]);
    let all_falls = pairs.filter(|(column, before)| column <= before).count();
    let starts = offsets[first..=end].windows(2);
    if all_falls == starts.filter(|ends| (ends[0] < ends[1]) & falls(position(ends[0]))).count() {
        return None;
    }
    range.find(|&at| falls(at) && offsets[first..end].binary_search_by_key(&at, |&offset| position(offset)).is_err())
}
