//! From triplets to CSR: group them by row, sort the rows that need it, and merge repeats.

use super::Rayon;
use super::buckets::{self, Sorted};
use super::partition::rows_of_task;
use super::rows::first_descent;
use super::tasks::{Disjoint, counts_to_starts};
use crate::executor::op::{self, CompressedPattern, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Strategy};
use rayon::slice::ParallelSliceMut;

pub(crate) fn compress<W: Word>(threads: &Rayon, op: op::Compress<'_>) -> Result<CompressedPattern> {
    let (row_ids, column_ids) = (op.row_ids.host::<W>()?, op.column_ids.host::<W>()?);
    let mut sorted = match first_descent(threads, row_ids) {
        None => already_by_row(threads, op.rows, row_ids, column_ids)?,
        Some(_) => buckets::sort(
            threads,
            row_ids,
            op.rows,
            &|range, ids| ids.copy_from_slice(&column_ids[range]),
            W::from_usize,
        )?,
    };
    let mut distinct = sort_rows(threads, &mut sorted)?;
    let entries = counts_to_starts(&mut distinct);
    if entries == row_ids.len() {
        return Ok(CompressedPattern::new(NewPattern::new(sorted.offsets, sorted.partners), sorted.cargo.into(), None));
    }
    distinct.push(entries);
    let (structure, groups) = merge_repeats(threads, &sorted, &distinct)?;
    Ok(CompressedPattern::new(structure, sorted.cargo.into(), Some(groups.into())))
}

fn already_by_row<W: Word>(threads: &Rayon, rows: usize, row_ids: &[W], column_ids: &[W]) -> Result<Sorted<W>> {
    let mut sorted = Sorted::zeroed(rows, row_ids.len())?;
    threads.for_chunks(&mut sorted.partners, |range, columns| columns.copy_from_slice(&column_ids[range]));
    threads.for_chunks(&mut sorted.cargo, |range, positions| {
        positions.iter_mut().zip(range).for_each(|(position, at)| *position = W::from_usize(at));
    });
    threads.for_chunks(&mut sorted.offsets[1..], |rows, ends| {
        let before = |row: usize| row_ids.partition_point(|id| id.to_usize() < row);
        let entries = before(rows.start)..before(rows.end);
        for at in entries.clone() {
            ends[row_ids[at].to_usize() - rows.start] = W::from_usize(at + 1);
        }
        // An empty row ends where the one before it does.
        ends.iter_mut().fold(W::from_usize(entries.start), |before, end| {
            *end = before.max(*end);
            *end
        });
    });
    Ok(sorted)
}

/// Sorts each row by column and position. Returns the number of distinct entries of each task.
fn sort_rows<W: Word>(threads: &Rayon, sorted: &mut Sorted<W>) -> Result<Vec<usize>> {
    let (offsets, tasks) = (&sorted.offsets, threads.tasks_for(sorted.offsets.len() + sorted.partners.len()));
    let mut distinct = vec![0; tasks];
    let counts = Disjoint::new(&mut distinct);
    let (columns, positions) = (Disjoint::new(&mut sorted.partners), Disjoint::new(&mut sorted.cargo));
    threads.try_for_each(tasks, &|task| {
        let (mut scratch, mut count) = (Vec::new(), 0);
        for row in rows_of_task(offsets, Strategy::MergePath, task, tasks) {
            let entries = offsets[row].to_usize()..offsets[row + 1].to_usize();
            // SAFETY: each row belongs to one task.
            let (columns, positions) = unsafe { (columns.slice(entries.clone()), positions.slice(entries)) };
            count += columns.len();
            if !columns.is_sorted_by(|a, b| a < b) {
                sort_row(threads, columns, positions, &mut scratch)?;
                count -= columns.windows(2).filter(|pair| pair[0] == pair[1]).count();
            }
        }
        // SAFETY: each task has its own count.
        unsafe { counts.set(task, count) };
        Ok(())
    })?;
    Ok(distinct)
}

fn sort_row<W: Word>(threads: &Rayon, columns: &mut [W], positions: &mut [W], scratch: &mut Vec<u64>) -> Result<()> {
    let len = columns.len();
    // One word for each entry sorts much faster than a pair, and only vast matrices need more.
    let all_bits = columns.iter().chain(&*positions).fold(0, |bits, id| bits | id.to_usize() as u64);
    let words = if all_bits >> 32 == 0 { len } else { 2 * len };
    if scratch.len() < words {
        *scratch = zeroed(words)?;
    }
    let (word, id) = (|id: W| id.to_usize() as u64, |word: u64| W::from_usize(word as usize));
    if words == len {
        let keys = &mut scratch[..len];
        (0..len).for_each(|at| keys[at] = word(columns[at]) << 32 | word(positions[at]));
        sort_words(threads, keys);
        (0..len).for_each(|at| (columns[at], positions[at]) = (id(keys[at] >> 32), id(keys[at] & 0xffff_ffff)));
    } else {
        let pairs = scratch[..words].as_chunks_mut().0;
        (0..len).for_each(|at| pairs[at] = [columns[at], positions[at]].map(word));
        sort_pairs(pairs);
        (0..len).for_each(|at| [columns[at], positions[at]] = pairs[at].map(id));
    }
    Ok(())
}

fn sort_words(threads: &Rayon, words: &mut [u64]) {
    if threads.tasks_for(words.len()) == 1 {
        words.sort_unstable()
    } else {
        threads.install(|| words.par_sort_unstable())
    }
}

/// Not generic, so it is compiled once.
fn sort_pairs(pairs: &mut [[u64; 2]]) {
    pairs.sort_unstable();
}

/// The pattern without repeats, and where each entry's group starts. Task `t` of [`sort_rows`]
/// makes the entries `starts[t]..starts[t + 1]`.
fn merge_repeats<W: Word>(threads: &Rayon, sorted: &Sorted<W>, starts: &[usize]) -> Result<(NewPattern, Vec<W>)> {
    let (tasks, old) = (starts.len() - 1, &sorted.offsets);
    let (mut offsets, mut columns, mut groups) =
        (zeroed(old.len())?, zeroed(starts[tasks])?, zeroed(starts[tasks] + 1)?);
    let shared = (Disjoint::new(&mut offsets[1..]), Disjoint::new(&mut columns), Disjoint::new(&mut groups[1..]));
    threads.for_each(tasks, &|task| {
        let (rows, entries) = (rows_of_task(old, Strategy::MergePath, task, tasks), starts[task]..starts[task + 1]);
        // SAFETY: each task has its own rows and entries.
        let (row_ends, columns, group_ends) =
            unsafe { (shared.0.slice(rows.clone()), shared.1.slice(entries.clone()), shared.2.slice(entries)) };
        let mut len = 0;
        for (row, row_end) in rows.zip(row_ends) {
            let mut last = W::MISSING;
            for at in old[row].to_usize()..old[row + 1].to_usize() {
                let column = sorted.partners[at];
                len += usize::from(std::mem::replace(&mut last, column) != column);
                (columns[len - 1], group_ends[len - 1]) = (column, W::from_usize(at + 1));
            }
            *row_end = W::from_usize(starts[task] + len);
        }
    });
    Ok((NewPattern::new(offsets, columns), groups))
}
