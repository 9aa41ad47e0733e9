//! Choosing rows and columns.

use super::Rayon;
use super::gather::AHEAD;
use super::instructions::prefetch;
use super::rewrite::{keep_mapped, rewrite};
use super::rows::first_descent;
use super::rows::{counts_to_offsets, row_parts};
use super::sort::Rows;
use super::tasks::Disjoint;
use crate::Result;
use crate::executor::op::{self, Capacity, HostPattern, MovedPattern, NewPattern, RowChoice};
use crate::executor::zeroed;
use crate::index::Word;

/// A table with a word for each old column pays while it is at most this many times the input.
const TABLE_RATIO: usize = 16;
/// How many rows ahead the columns of scattered rows are asked for.
const ROWS_AHEAD: usize = 8;

pub(crate) fn select_rows<W: Word>(threads: &Rayon, op: op::SelectRows<'_>) -> Result<MovedPattern> {
    let (pattern, (left, right), diagonals) = (op.pattern.host::<W>()?, op.columns, op.diagonals);
    let (first, ids) = match op.rows {
        RowChoice::Range { first, .. } => (first, &[][..]),
        RowChoice::List(ids) => (0, ids.host::<W>()?),
    };
    let (mut starts, mut offsets) = (zeroed::<W>(op.rows.count())?, zeroed::<W>(op.rows.count() + 1)?);
    let counts = Disjoint::new(&mut offsets[1..]);
    threads.for_chunks(&mut starts, |new_rows, starts| {
        for (new_row, start) in new_rows.zip(starts) {
            if let Some(later) = ids.get(new_row + AHEAD) {
                prefetch(pattern.offsets.as_ptr().wrapping_add(later.to_usize()));
            }
            let row = ids.get(new_row).map_or(first + new_row, |id| id.to_usize());
            let columns = &pattern.columns[pattern.row(row)];
            let cut = |diagonal: i64| (row as u64).saturating_add_signed(diagonal).clamp(left as u64, right as u64);
            let before = |diagonal: i64| match cut(diagonal) as usize {
                0 => 0,
                bound if bound == pattern.cols => columns.len(),
                bound => columns.partition_point(|id| id.to_usize() < bound),
            };
            let skipped = before(diagonals.0);
            *start = W::from_usize(pattern.start(row) + skipped);
            // SAFETY: each new row belongs to one task.
            unsafe { counts.set(new_row, W::from_usize(before(diagonals.1) - skipped)) };
        }
    });
    let nnz = counts_to_offsets(threads, &mut offsets, &|nnz| op.capacity.ensure(nnz))?;

    let (mut columns, mut positions) = (zeroed::<W>(nnz)?, zeroed::<W>(nnz)?);
    let (shared, left) = ((Disjoint::new(&mut columns), Disjoint::new(&mut positions)), W::from_usize(left));
    threads.for_ranges(nnz, &|entries| {
        for (row, part) in row_parts(&offsets, entries) {
            if let Some(later) = starts.get(row + ROWS_AHEAD) {
                prefetch(pattern.columns.as_ptr().wrapping_add(later.to_usize()));
            }
            let from = starts[row].to_usize() + part.start - offsets[row].to_usize();
            let old = pattern.columns[from..from + part.len()].iter().zip(from..);
            // SAFETY: each new entry belongs to one task.
            let (columns, positions) = unsafe { (shared.0.slice(part.clone()), shared.1.slice(part)) };
            for ((column, position), (&id, at)) in columns.iter_mut().zip(positions).zip(old) {
                (*column, *position) = (id - left, W::from_usize(at));
            }
        }
    });
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

pub(crate) fn select_columns<W: Word>(threads: &Rayon, op: op::SelectColumns<'_>) -> Result<MovedPattern> {
    let (pattern, ids) = (op.pattern.host::<W>()?, op.ids.host::<W>()?);
    let has_table = pattern.cols / TABLE_RATIO <= pattern.columns.len() + ids.len();
    let [offsets, columns, positions] = match has_table.then(|| sole_copies(pattern.cols, ids)).transpose()?.flatten() {
        Some(table) => keep_mapped(threads, pattern, |at| table[pattern.columns[at].to_usize()])?,
        None => copy_columns(threads, pattern, ids, has_table, op.capacity)?,
    };
    let [columns, positions] = match first_descent(threads, ids) {
        None => [columns, positions],
        Some(_) => {
            Rows { cols: ids.len(), offsets: &offsets, columns: &columns, labels: Some(&positions) }.sorted(threads)?
        }
    };
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

/// The new id of each old column, or `MISSING`. There is no such table if an id repeats.
fn sole_copies<W: Word>(cols: usize, ids: &[W]) -> Result<Option<Vec<W>>> {
    let mut table = zeroed::<W>(cols)?;
    table.fill(W::MISSING);
    let mut copies = ids.iter().enumerate();
    let is_sole =
        copies.all(|(new, old)| std::mem::replace(&mut table[old.to_usize()], W::from_usize(new)) == W::MISSING);
    Ok(is_sole.then_some(table))
}

/// Replaces each entry by all its copies, which leaves rows unsorted unless the ids ascend.
fn copy_columns<W: Word>(
    threads: &Rayon,
    pattern: HostPattern<'_, W>,
    ids: &[W],
    has_table: bool,
    capacity: Capacity,
) -> Result<[Vec<W>; 3]> {
    let offsets = [W::zero(), W::from_usize(ids.len())];
    let [old, new] = Rows { cols: pattern.cols, offsets: &offsets, columns: ids, labels: None }.sorted(threads)?;
    let mut table = zeroed::<W>(if has_table { pattern.cols + 1 } else { 0 })?;
    if has_table {
        old.iter().for_each(|id| table[id.to_usize() + 1] += W::one());
        counts_to_offsets(threads, &mut table, &|total| Ok(total as usize))?;
    }
    let copies = |at: usize| {
        let column = pattern.columns[at];
        if has_table {
            return &new[table[column.to_usize()].to_usize()..table[column.to_usize() + 1].to_usize()];
        }
        let first = old.partition_point(|&id| id < column);
        let is_chosen = old.get(first) == Some(&column);
        &new[first..first + if is_chosen { old[first..].partition_point(|&id| id == column) } else { 0 }]
    };
    rewrite(
        threads,
        pattern,
        &|nnz| capacity.ensure(nnz),
        &|entries| entries.fold(0, |sum, at| sum.saturating_add(copies(at).len() as u64)),
        &|entries, columns, positions| {
            let mut len = 0;
            for at in entries {
                for &column in copies(at) {
                    (columns[len], positions[len]) = (column, W::from_usize(at));
                    len += 1;
                }
            }
            len
        },
    )
}
