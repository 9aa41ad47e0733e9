//! One step: count, draw, fetch, number and sort. Only the numbering is serial.

use super::numbering::Numbering;
use super::picks::{self, FEW};
use super::weighted::{Classes, Draws};
use crate::Result;
use crate::executor::op::{self, Capacity, Choice, SampledStep, Structure};
use crate::executor::rayon::Rayon;
use crate::executor::rayon::instructions::prefetch;
use crate::executor::rayon::partition::by_work;
use crate::executor::rayon::tasks::Disjoint;
use crate::executor::{Buffer, zeroed};
use crate::index::Word;
use crate::random::Stream;
use std::ops::Range;

/// How many scattered reads are asked for ahead.
const AHEAD: usize = 24;
/// What drawing and fetching an item costs, in entries of a product.
const ITEM_WORK: usize = 12;

pub(super) struct Step<'a, W> {
    threads: &'a Rayon,
    capacity: Capacity,
    may_repeat: bool,
    choice: Choice,
    stream: Stream,
    columns: &'a [W],
    labels: &'a [W],
    classes: Option<Classes<'a, W>>,
    diagonal: Option<&'a [W]>,
    /// Each row's id, and where its items start and end.
    rows: Vec<[W; 3]>,
    /// For [`Choice::Columns`]: how many there are, and the greatest draw of those to take.
    candidates: usize,
    greatest: Option<u64>,
}

impl<'a, W: Word> Step<'a, W> {
    pub fn new(
        threads: &'a Rayon,
        op: &'a op::SampleRows<'_>,
        number: usize,
        numbering: &mut Numbering<'_, W>,
    ) -> Result<Self> {
        let (source, list) = (op.source, numbering.list());
        let offsets = source.offsets.host::<W>()?;
        let rows = list.iter().enumerate().map(|(at, &id)| {
            if let Some(later) = list.get(at + AHEAD) {
                prefetch(offsets.as_ptr().wrapping_add(later.to_usize()));
            }
            [id, offsets[id.to_usize()], offsets[id.to_usize() + 1]]
        });
        let mut step = Self {
            threads,
            capacity: op.capacity,
            may_repeat: op.may_repeat(number),
            choice: op.steps[number],
            stream: op.stream(number),
            columns: source.columns.host()?,
            labels: source.labels.host()?,
            classes: source.weights.map(Classes::new).transpose()?,
            diagonal: source.diagonal.map(|diagonal| diagonal.host()).transpose()?,
            rows: rows.collect(),
            candidates: 0,
            greatest: None,
        };
        if let Choice::Columns(count) = step.choice {
            step.draw_columns(count, numbering)?;
        }
        Ok(step)
    }

    /// Leaves the list empty.
    fn draw_columns(&mut self, count: usize, numbering: &mut Numbering<'_, W>) -> Result<()> {
        numbering.clear();
        let mut scratch = Vec::new();
        for row in 0..self.rows.len() {
            self.columns[self.items(row)].clone_into(&mut scratch);
            numbering.renumber(&mut scratch)?;
        }
        let mut draws = Vec::from_iter(numbering.list().iter().map(|&column| self.draw_of(column).state()));
        self.candidates = draws.len();
        self.greatest = count.min(draws.len()).checked_sub(1).map(|last| *draws.select_nth_unstable(last).1);
        numbering.clear();
        Ok(())
    }

    #[inline]
    fn items(&self, row: usize) -> Range<usize> {
        self.rows[row][1].to_usize()..self.rows[row][2].to_usize()
    }

    #[inline]
    fn draw_of(&self, id: W) -> Stream {
        self.stream.branch(id.to_usize() as u64)
    }

    /// The items of a row that the draws of their columns let through.
    #[inline]
    fn passing(&self, row: usize) -> impl Iterator<Item = usize> {
        let items = self.items(row);
        // A draw is below the limit exactly if `draw * len / 2^64` is below the count.
        let limit = match self.choice {
            Choice::Shared(count) => ((count as u128) << 64).div_ceil(items.len().max(1) as u128),
            _ => self.greatest.map_or(0, |greatest| u128::from(greatest) + 1),
        };
        items.filter(move |&at| u128::from(self.draw_of(self.columns[at]).state()) < limit)
    }

    /// Runs `task` on ranges of rows, whose work adds up to `ends`.
    fn for_rows(&self, ends: &[W], factor: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
        let (rows, before) = (self.rows.len(), |row: usize| ends[row].to_usize() + row);
        let tasks = self.threads.tasks_for(before(rows).saturating_mul(factor));
        self.threads.for_each(tasks, &|number| task(by_work(rows, &before, number, tasks)));
    }

    /// The sum before each row, and last the total, of `count`.
    fn offsets_of(&self, count: impl Fn(usize) -> usize) -> Result<Vec<W>> {
        let (mut offsets, mut total) = (zeroed::<W>(self.rows.len() + 1)?, 0_usize);
        for (row, end) in offsets[1..].iter_mut().enumerate() {
            total = total.saturating_add(count(row));
            *end = W::from_usize(total);
        }
        self.capacity.ensure(total as u64).map(|_| offsets)
    }

    /// Where each row's items go, and where those start whose reading is the row's work.
    fn count(&self) -> Result<(Vec<W>, Option<Vec<W>>)> {
        let (own, len) = (usize::from(self.diagonal.is_some()), |row: usize| self.items(row).len());
        Ok(match self.choice {
            Choice::Distinct(count) => (self.offsets_of(|row| own + len(row).min(count))?, None),
            Choice::Repeated(count) => (self.offsets_of(|row| own + if len(row) > 0 { count } else { 0 })?, None),
            Choice::Shared(_) | Choice::Columns(_) => {
                let (read, mut counts) = (self.offsets_of(len)?, zeroed::<usize>(self.rows.len())?);
                let shared = Disjoint::new(&mut counts);
                // SAFETY: each row belongs to one task.
                self.for_rows(&read, 2, &|rows| {
                    rows.for_each(|row| unsafe { shared.set(row, self.passing(row).count()) })
                });
                (self.offsets_of(|row| own + counts[row])?, Some(read))
            }
        })
    }

    pub fn take(self, numbering: &mut Numbering<'_, W>) -> Result<SampledStep> {
        let (offsets, read) = self.count()?;
        let total = offsets[self.rows.len()].to_usize();
        let (mut columns, mut labels) = (zeroed::<W>(total)?, zeroed::<W>(total)?);
        let mut pass = |columns: &mut [W], work: &[W], factor, task: &Pass<'_, W>| {
            let (columns, labels) = (Disjoint::new(columns), Disjoint::new(&mut labels));
            self.for_rows(work, factor, &|rows| {
                let ends = &offsets[rows.start..=rows.end];
                let items = ends[0].to_usize()..ends[rows.len()].to_usize();
                // SAFETY: each row, and so each item, belongs to one task.
                unsafe { task(rows.start, ends, columns.slice(items.clone()), labels.slice(items)) };
            });
        };
        pass(&mut columns, read.as_ref().unwrap_or(&offsets), ITEM_WORK, &|first, ends, columns, labels| {
            self.draw(first, ends, labels);
            self.fetch(first, ends, columns, labels);
        });
        numbering.renumber(&mut columns)?;
        pass(&mut columns, &offsets, 2, &|_, ends, columns, labels| sort_rows(ends, columns, labels));

        let merged = if self.may_repeat { merge(&offsets, &columns)? } else { None };
        let list = numbering.list().to_vec();
        Ok(SampledStep::new(list.into(), Structure::new(offsets, columns), labels.into(), merged, self.candidates))
    }

    /// Writes the positions of the items that the rows from `first` on take.
    fn draw(&self, first: usize, ends: &[W], mut positions: &mut [W]) {
        let is_distinct = matches!(self.choice, Choice::Distinct(_));
        let mut weighted = self.classes.map(|classes| Draws::new(classes, is_distinct));
        for (row, ends) in (first..).zip(ends.windows(2)) {
            let slots = positions.split_off_mut(..(ends[1] - ends[0]).to_usize()).expect("the offsets cover them");
            let (slots, items, id) =
                (&mut slots[usize::from(self.diagonal.is_some())..], self.items(row), self.rows[row][0]);
            let set = |(slot, at): (&mut W, usize)| *slot = W::from_usize(at);
            match (self.choice, &mut weighted) {
                _ if slots.is_empty() => {}
                (Choice::Shared(_) | Choice::Columns(_), _) => slots.iter_mut().zip(self.passing(row)).for_each(set),
                (Choice::Distinct(_), _) if slots.len() == items.len() => slots.iter_mut().zip(items).for_each(set),
                (_, Some(weighted)) => weighted.add(id.to_usize(), items.start, self.draw_of(id), slots),
                (Choice::Distinct(_), None) => picks::distinct(self.draw_of(id), items, slots),
                (Choice::Repeated(_), None) => {
                    let mut random = self.draw_of(id);
                    slots.fill_with(|| W::from_usize(items.start + random.exactly_below(items.len() as u64) as usize));
                }
            }
        }
        weighted.iter_mut().for_each(Draws::finish);
    }

    /// Reads the items whose positions are in `labels`.
    fn fetch(&self, first: usize, ends: &[W], columns: &mut [W], labels: &mut [W]) {
        // The slots for the diagonal read item 0 first, so that this loop need not know of rows.
        for at in 0..if self.columns.is_empty() { 0 } else { labels.len() } {
            if let Some(later) = labels.get(at + AHEAD) {
                prefetch(self.columns.as_ptr().wrapping_add(later.to_usize()));
                prefetch(self.labels.as_ptr().wrapping_add(later.to_usize()));
            }
            let position = labels[at].to_usize();
            (columns[at], labels[at]) = (self.columns[position], self.labels[position]);
        }
        if let Some(diagonal) = self.diagonal {
            for (&[id, ..], &start) in self.rows[first..].iter().zip(&ends[..ends.len() - 1]) {
                let at = (start - ends[0]).to_usize();
                (columns[at], labels[at]) = (id, diagonal[id.to_usize()]);
            }
        }
    }
}

/// Work on some rows: the first, their offsets, and their columns and labels.
type Pass<'a, W> = dyn Fn(usize, &[W], &mut [W], &mut [W]) + Sync + 'a;

/// Sorts each row by column, keeping the order of repeats.
fn sort_rows<W: Word>(ends: &[W], columns: &mut [W], labels: &mut [W]) {
    let (mut many, mut few) = (Vec::new(), ([W::zero(); FEW], [W::zero(); FEW]));
    for row in ends.windows(2) {
        let items = (row[0] - ends[0]).to_usize()..(row[1] - ends[0]).to_usize();
        let (len, columns, labels) = (items.len(), &mut columns[items.clone()], &mut labels[items]);
        if len > FEW {
            many.clear();
            many.extend(columns.iter().copied().zip(labels.iter().copied()));
            many.sort_by_key(|item| item.0);
            (0..len).for_each(|at| (columns[at], labels[at]) = many[at]);
            continue;
        }
        // Counting what goes before each item has no branch that depends on the data.
        (0..len).for_each(|at| (few.0[at], few.1[at]) = (columns[at], labels[at]));
        for (at, &column) in few.0[..len].iter().enumerate() {
            let goes_before =
                |&(other, &theirs): &(usize, &W)| theirs < column + W::from_usize(usize::from(other < at));
            let rank = few.0[..len].iter().enumerate().filter(goes_before).count();
            (columns[rank], labels[rank]) = (column, few.1[at]);
        }
    }
}

/// Sorted rows without their repeats, and where each entry's items start, if anything repeats.
fn merge<W: Word>(offsets: &[W], columns: &[W]) -> Result<Option<(Structure, Buffer)>> {
    let (mut ends, mut kept, mut groups) =
        (zeroed(offsets.len())?, zeroed(columns.len() + 1)?, zeroed(columns.len() + 1)?);
    let mut len = 0;
    for (row, end) in offsets.windows(2).zip(&mut ends[1..]) {
        let mut last = W::MISSING;
        for at in row[0].to_usize()..row[1].to_usize() {
            (kept[len], groups[len]) = (columns[at], W::from_usize(at));
            len += usize::from(std::mem::replace(&mut last, columns[at]) != columns[at]);
        }
        *end = W::from_usize(len);
    }
    groups[len] = W::from_usize(columns.len());
    kept.truncate(len);
    groups.truncate(len + 1);
    Ok((len < columns.len()).then(|| (Structure::new(ends, kept), groups.into())))
}
