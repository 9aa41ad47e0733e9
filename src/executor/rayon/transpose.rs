//! Transposes: straight into place where columns stay near each other, or else through buckets.

use super::Rayon;
use super::buckets::{self, Sorted};
use super::gather::AHEAD;
use super::instructions::prefetch;
use super::tasks::{Disjoint, share};
use crate::executor::op::{self, HostPattern, MovedPattern, NewMatrix, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Element, Result, Value};
use std::ops::Range;

/// With this many entries and columns the work stays in the cache, and is done before threads pay.
const SMALL: usize = 1 << 19;
/// Rows whose columns are summed up as one span.
const BAND: usize = 256;
/// A band that spans more columns than this writes all over the output.
const NEAR: usize = 1 << 17;
/// A row that reaches the columns of several tasks is searched by each. For each entry, this many
/// searches are worth spare tasks,
const SEARCHED_FREELY: f64 = 1.0 / 256.0;
/// and this many still beat buckets.
const SEARCHED_AT_MOST: f64 = 1.0 / 32.0;

pub(crate) fn transpose_pattern<W: Word>(threads: &Rayon, op: op::TransposePattern<'_>) -> Result<MovedPattern> {
    let sorted = by_column(threads, op.pattern.host::<W>()?, W::from_usize)?;
    Ok(MovedPattern::new(NewPattern::new(sorted.offsets, sorted.partners), sorted.cargo))
}

pub(crate) fn transpose<T: Value, W: Word>(threads: &Rayon, op: op::Transpose<'_>) -> Result<NewMatrix> {
    let values = op.values.host::<T>()?;
    let sorted = by_column(threads, op.pattern.host::<W>()?, move |position| values[position])?;
    Ok(NewMatrix::new(NewPattern::new(sorted.offsets, sorted.partners), sorted.cargo))
}

/// The entries by column, each with its row and what `cargo_of` gives for its position.
fn by_column<W: Word, P: Element>(
    threads: &Rayon,
    pattern: HostPattern<'_, W>,
    cargo_of: impl Fn(usize) -> P + Copy + Sync,
) -> Result<Sorted<W, P>> {
    if pattern.columns.len() + pattern.cols <= SMALL {
        return serially(pattern, cargo_of);
    }
    let spans = spans(threads, pattern)?;
    let bands = Bands { pattern, spans: spans.as_chunks().0 };
    match bands.direct_tasks(threads) {
        Some(tasks) => bands.transpose(threads, tasks, cargo_of),
        None => buckets::sort(
            threads,
            pattern.columns,
            pattern.cols,
            &|entries, rows| row_ids(pattern, entries, rows),
            cargo_of,
        ),
    }
}

fn serially<W: Word, P: Element>(pattern: HostPattern<'_, W>, cargo_of: impl Fn(usize) -> P) -> Result<Sorted<W, P>> {
    let mut sorted = Sorted::zeroed(pattern.cols, pattern.columns.len())?;
    let (cursors, rows, cargo) = (&mut sorted.offsets[1..], &mut sorted.partners[..], &mut sorted.cargo[..]);
    pattern.columns.iter().for_each(|id| cursors[id.to_usize()] += W::one());
    cursors.iter_mut().fold(W::zero(), |start, count| start + std::mem::replace(count, start));
    for row in 0..pattern.rows() {
        for (position, id) in (pattern.start(row)..).zip(&pattern.columns[pattern.row(row)]) {
            let cursor = &mut cursors[id.to_usize()];
            let at = std::mem::replace(cursor, *cursor + W::one()).to_usize();
            (rows[at], cargo[at]) = (W::from_usize(row), cargo_of(position));
        }
    }
    Ok(sorted)
}

/// Writes the row of each of `entries`.
fn row_ids<W: Word>(pattern: HostPattern<'_, W>, entries: Range<usize>, ids: &mut [W]) {
    let first = pattern.offsets.partition_point(|offset| offset.to_usize() - pattern.base <= entries.start) - 1;
    // Marking where rows start, and then carrying the marks on, has no branch on a row's length.
    ids.fill(W::zero());
    for row in (first + 1..).take_while(|&row| pattern.start(row) < entries.end) {
        ids[pattern.start(row) - entries.start] = W::from_usize(row);
    }
    ids.iter_mut().fold(W::from_usize(first), |row, id| {
        *id = row.max(*id);
        *id
    });
}

fn rows_of_band(band: usize, rows: usize) -> Range<usize> {
    band * BAND..rows.min((band + 1) * BAND)
}

/// For each band, its least column and one past its greatest. An empty band has two zeros.
fn spans<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>) -> Result<Vec<usize>> {
    let bands = pattern.rows().div_ceil(BAND);
    let mut spans = zeroed(2 * bands)?;
    let (shared, tasks) = (Disjoint::new(spans.as_chunks_mut().0), threads.tasks_for(pattern.rows()));
    threads.for_each(tasks, &|task| {
        for band in share(bands, task, tasks) {
            let rows = rows_of_band(band, pattern.rows()).map(|row| &pattern.columns[pattern.row(row)]);
            let ends = rows.filter_map(|row| Some([row.first()?.to_usize(), row.last()?.to_usize() + 1]));
            let span = ends.reduce(|span, row| [span[0].min(row[0]), span[1].max(row[1])]);
            // SAFETY: each band belongs to one task.
            unsafe { shared.set(band, span.unwrap_or_default()) };
        }
    });
    Ok(spans)
}

/// The direct way: a task owns a range of columns, and reads only the bands that reach into it.
struct Bands<'a, W> {
    pattern: HostPattern<'a, W>,
    spans: &'a [[usize; 2]],
}

impl<W: Word> Bands<'_, W> {
    fn entries(&self, band: usize) -> Range<usize> {
        let rows = rows_of_band(band, self.pattern.rows());
        self.pattern.start(rows.start)..self.pattern.start(rows.end)
    }

    /// The most tasks that would not read rows too many times over, unless buckets are better.
    fn direct_tasks(&self, threads: &Rayon) -> Option<usize> {
        let (nnz, widths) = (self.pattern.columns.len(), self.spans.iter().map(|span| span[1] - span[0]));
        let mut tasks = threads.tasks_for(nnz + self.pattern.cols);
        let far = widths.clone().enumerate().filter(|&(_, width)| width > NEAR);
        if far.map(|(band, _)| self.entries(band).len()).sum::<usize>() > nnz / 4 {
            return None;
        }
        // The number of rows that each cut between two tasks goes through, on average.
        let cut_rows = widths.map(|width| width as f64).sum::<f64>() * BAND as f64 / self.pattern.cols.max(1) as f64;
        let searched = |tasks: usize| cut_rows * (tasks - 1) as f64 / nnz as f64;
        while tasks > threads.threads() && searched(tasks) > SEARCHED_FREELY {
            tasks = threads.threads().max(tasks / 2);
        }
        (nnz == 0 || searched(tasks) <= SEARCHED_AT_MOST).then_some(tasks)
    }

    /// Calls `visit` with each row and its entries in `columns`. Returns how many lie before those.
    /// Unless it `NEEDS_ROWS`, a band that lies within the columns comes in one piece.
    #[inline(always)]
    fn visit<const NEEDS_ROWS: bool>(
        &self,
        columns: &Range<usize>,
        mut visit: impl FnMut(usize, Range<usize>),
    ) -> usize {
        let (pattern, mut before) = (self.pattern, 0);
        for (band, &[least, end]) in self.spans.iter().enumerate() {
            if end <= columns.start {
                before += self.entries(band).len();
            } else if !NEEDS_ROWS && columns.start <= least && end <= columns.end {
                visit(band * BAND, self.entries(band));
            } else if least < columns.end {
                for row in rows_of_band(band, pattern.rows()) {
                    let Range { start, end: mut stop } = pattern.row(row);
                    let below = |bound| pattern.columns[start..stop].partition_point(|id| id.to_usize() < bound);
                    let skipped = if least < columns.start { below(columns.start) } else { 0 };
                    if end > columns.end {
                        stop = start + below(columns.end);
                    }
                    before += skipped;
                    visit(row, start + skipped..stop);
                }
            }
        }
        before
    }

    fn transpose<P: Element>(
        &self,
        threads: &Rayon,
        tasks: usize,
        cargo_of: impl Fn(usize) -> P + Copy + Sync,
    ) -> Result<Sorted<W, P>> {
        let mut sorted = Sorted::zeroed(self.pattern.cols, self.pattern.columns.len())?;
        let ends = Disjoint::new(&mut sorted.offsets[1..]);
        let (rows, cargo) = (Disjoint::new(&mut sorted.partners), Disjoint::new(&mut sorted.cargo));
        threads.for_each(tasks, &|task| {
            let (ours, ids, rows, cargo, cargo_of) =
                (share(self.pattern.cols, task, tasks), self.pattern.columns, rows, cargo, cargo_of);
            // SAFETY: each task has its own columns.
            let (cursors, first) = (unsafe { ends.slice(ours.clone()) }, ours.start);
            let before = self.visit::<false>(&ours, |_, entries| {
                ids[entries].iter().for_each(|id| cursors[id.to_usize() - first] += W::one());
            });
            cursors.iter_mut().fold(W::from_usize(before), |start, count| start + std::mem::replace(count, start));
            self.visit::<true>(&ours, move |row, entries| {
                for (position, id) in entries.clone().zip(&ids[entries]) {
                    // Writes that miss the cache wait for each other, so both the place of a later
                    // entry and this column's next cache line are asked for in time.
                    let later = ids.get(position + AHEAD).and_then(|id| cursors.get(id.to_usize().wrapping_sub(first)));
                    if let Some(later) = later {
                        prefetch(cargo.pointer(later.to_usize()));
                    }
                    let cursor = &mut cursors[id.to_usize() - first];
                    let at = std::mem::replace(cursor, *cursor + W::one()).to_usize();
                    prefetch(rows.pointer(at + 64 / size_of::<W>()));
                    prefetch(cargo.pointer(at + 64 / size_of::<P>().max(1)));
                    // SAFETY: the cursor stays within the entries of a column of this task.
                    unsafe {
                        rows.set(at, W::from_usize(row));
                        cargo.set(at, cargo_of(position));
                    }
                }
            });
        });
        Ok(sorted)
    }
}
