//! Sorts the rows that a step took, and merges their repeats.

use crate::Result;
use crate::executor::op::NewPattern;
use crate::executor::{Buffer, zeroed};
use crate::index::Word;

/// Sorts each row by column, keeping the order of repeats. The arrays start with the first row.
pub(super) fn sort_rows<W: Word>(ends: &[W], columns: &mut [W], labels: &mut [W]) {
    let mut items = Vec::new();
    // Reading wide from a row's neighbour just after writing it would stall, so read from copies.
    let (old_columns, old_labels) = (columns.to_vec(), labels.to_vec());
    for row in ends.windows(2) {
        let (start, len) = ((row[0] - ends[0]).to_usize(), (row[1] - row[0]).to_usize());
        let (old_columns, old_labels) = (&old_columns[start..], &old_labels[start..][..len]);
        let mut put =
            |from: usize, to: usize| (columns[start + to], labels[start + to]) = (old_columns[from], old_labels[from]);
        if let (..=8, Some(window)) = (len, old_columns.first_chunk::<8>()) {
            rank(window, len, put);
        } else if let (..=16, Some(window)) = (len, old_columns.first_chunk::<16>()) {
            rank(window, len, put);
        } else if let (..=32, Some(window)) = (len, old_columns.first_chunk::<32>()) {
            rank(window, len, put);
        } else {
            items.extend(old_columns[..len].iter().copied().zip(0..));
            items.sort_unstable();
            items.drain(..).enumerate().for_each(|(to, (_, from))| put(from, to));
        }
    }
}

/// Tells `put` where each of the first `len` columns goes, by counting those that go before it.
#[inline]
fn rank<W: Word, const N: usize>(columns: &[W; N], len: usize, mut put: impl FnMut(usize, usize)) {
    let mut ranks = [W::zero(); N];
    for (other, &theirs) in (0_i32..).zip(&columns[..len]) {
        for (at, (rank, &column)) in ranks.iter_mut().zip(columns).enumerate() {
            let bound = column + W::from_usize(usize::from(other < at as i32));
            *rank += W::from_usize(usize::from(theirs < bound));
        }
    }
    ranks[..len].iter().enumerate().for_each(|(from, to)| put(from, to.to_usize()));
}

/// Sorted rows without their repeats, and where each entry's items start, if anything repeats.
pub(super) fn merge<W: Word>(offsets: &[W], columns: &[W]) -> Result<Option<(NewPattern, Buffer)>> {
    let (mut ends, mut kept, mut groups) =
        (zeroed(offsets.len())?, zeroed(columns.len() + 1)?, zeroed(columns.len() + 1)?);
    let mut len = 0;
    for (row, end) in offsets.windows(2).zip(&mut ends[1..]) {
        let mut last = W::MISSING;
        for (at, &column) in (row[0].to_usize()..).zip(&columns[row[0].to_usize()..row[1].to_usize()]) {
            (kept[len], groups[len]) = (column, W::from_usize(at));
            len += usize::from(std::mem::replace(&mut last, column) != column);
        }
        *end = W::from_usize(len);
    }
    groups[len] = W::from_usize(columns.len());
    kept.truncate(len);
    groups.truncate(len + 1);
    Ok((len < columns.len()).then(|| (NewPattern::new(ends, kept), groups.into())))
}
