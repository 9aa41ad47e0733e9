//! One step: count, draw, fetch, number and sort.

use super::numbering::Numbering;
use super::omitted::{Omitted, past_gaps};
use super::order::{merge, sort_rows};
use super::picks;
use super::weighted::{Classes, Draws};
use crate::Result;
use crate::executor::memory::lock;
use crate::executor::op::{self, Capacity, Draw, NewPattern, SampledStep};
use crate::executor::rayon::Rayon;
use crate::executor::rayon::partition::by_work;
use crate::executor::threads::instructions::prefetch;
use crate::executor::threads::tasks::Disjoint;
use crate::executor::zeroed;
use crate::index::Word;
use crate::random::Stream;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many scattered reads are asked for ahead.
const AHEAD: usize = 24;
/// What drawing and fetching an item costs, in entries of a product.
const ITEM_WORK: usize = 12;

pub(super) struct Step<'a, W> {
    threads: &'a Rayon,
    capacity: Capacity,
    may_repeat: bool,
    choice: Draw,
    stream: Stream,
    columns: &'a [W],
    labels: &'a [W],
    classes: Option<Classes<'a, W>>,
    diagonal: Option<&'a [W]>,
    omitted: Option<&'a Omitted<W>>,
    /// Each row's id, and where its items start and end.
    rows: Vec<[W; 3]>,
    /// For [`Draw::Columns`]: how many there are, and the greatest draw of those to take.
    candidates: usize,
    greatest: Option<u64>,
    /// Where columns decide: where each row starts among all their items, and a bit for each item
    /// that passes. Each row starts a word.
    passing: Option<(Vec<W>, Vec<u64>)>,
}

impl<'a, W: Word> Step<'a, W> {
    pub fn new(
        threads: &'a Rayon,
        op: &'a op::SampleRows<'_>,
        number: usize,
        omitted: Option<&'a Omitted<W>>,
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
            omitted,
            rows: rows.collect(),
            candidates: 0,
            greatest: None,
            passing: None,
        };
        if let Draw::Columns(count) = step.choice {
            step.draw_columns(count, numbering)?;
        }
        if let Draw::Shared(_) | Draw::Columns(_) = step.choice {
            step.passing = Some(step.mark_passing()?);
        }
        Ok(step)
    }

    /// Leaves the list empty.
    fn draw_columns(&mut self, count: usize, numbering: &mut Numbering<'_, W>) -> Result<()> {
        numbering.clear();
        let mut scratch = Vec::new();
        for row in 0..self.rows.len() {
            scratch.clear();
            let Range { mut start, end } = self.items(row);
            for gap in self.gaps(row).iter().map(|gap| gap.to_usize()).chain([end]) {
                scratch.extend_from_slice(&self.columns[std::mem::replace(&mut start, gap + 1)..gap]);
            }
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

    /// The row's items that are omitted.
    #[inline]
    fn gaps(&self, row: usize) -> &'a [W] {
        self.omitted.map_or(&[], |omitted| omitted.among(self.items(row)))
    }

    #[inline]
    fn draw_of(&self, id: W) -> Stream {
        self.stream.branch(id.to_usize() as u64)
    }

    /// The greatest draw of a column that lets an item through, in a row of this length.
    fn greatest_passing(&self, len: usize) -> Option<u64> {
        match self.choice {
            Draw::Shared(count) if count >= len => Some(u64::MAX),
            // Up to here, `draw * len / 2^64` is below the count.
            Draw::Shared(count) => (((count as u128) << 64).div_ceil(len as u128) as u64).checked_sub(1),
            _ => self.greatest,
        }
    }

    fn mark_passing(&self) -> Result<(Vec<W>, Vec<u64>)> {
        let starts = self.offsets_of(|row| self.items(row).len())?;
        let mut bits = zeroed::<u64>(words_of(&starts, self.rows.len()))?;
        let shared = Disjoint::new(&mut bits);
        self.for_rows(&starts, 2, &|rows| {
            for row in rows {
                if let Some(later) = self.rows.get(row + 2) {
                    prefetch(self.columns.as_ptr().wrapping_add(later[1].to_usize()));
                }
                let (columns, gaps) = (&self.columns[self.items(row)], self.gaps(row));
                let Some(greatest) = self.greatest_passing(columns.len() - gaps.len()) else { continue };
                // SAFETY: each row, and so each word, belongs to one task.
                let words = unsafe { shared.slice(words_of(&starts, row)..words_of(&starts, row + 1)) };
                for (word, columns) in words.iter_mut().zip(columns.chunks(64)) {
                    let passes = |&column: &W| u64::from(self.draw_of(column).state() <= greatest);
                    *word = columns.iter().rfold(0, |word, column| word << 1 | passes(column));
                }
                for gap in gaps.iter().map(|gap| gap.to_usize() - self.items(row).start) {
                    words[gap / 64] &= !(1 << (gap % 64));
                }
            }
        });
        Ok((starts, bits))
    }

    /// A row's words of [`Self::passing`].
    fn marks(&self, row: usize) -> &[u64] {
        self.passing.as_ref().map_or(&[], |(starts, bits)| &bits[words_of(starts, row)..words_of(starts, row + 1)])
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

    pub fn take(self, numbering: &mut Numbering<'_, W>) -> Result<SampledStep> {
        let (own, len) =
            (usize::from(self.diagonal.is_some()), |row: usize| self.items(row).len() - self.gaps(row).len());
        let offsets = match self.choice {
            Draw::Distinct(count) => self.offsets_of(|row| own + len(row).min(count)),
            Draw::Repeated(count) => self.offsets_of(|row| own + if len(row) > 0 { count } else { 0 }),
            _ => self.offsets_of(|row| self.marks(row).iter().fold(own, |sum, word| sum + word.count_ones() as usize)),
        }?;
        let total = offsets[self.rows.len()].to_usize();
        let (mut columns, mut labels) = (zeroed::<W>(total)?, zeroed::<W>(total)?);
        self.draw_and_number(&offsets, &mut columns, &mut labels, numbering)?;
        let shared = (Disjoint::new(&mut columns), Disjoint::new(&mut labels));
        self.for_rows(&offsets, 4, &|rows| {
            let items = offsets[rows.start].to_usize()..offsets[rows.end].to_usize();
            // SAFETY: each row, and so each item, belongs to one task.
            let (columns, labels) = unsafe { (shared.0.slice(items.clone()), shared.1.slice(items)) };
            sort_rows(&offsets[rows.start..=rows.end], columns, labels);
        });

        let merged = if self.may_repeat { merge(&offsets, &columns)? } else { None };
        let list = numbering.list().to_vec();
        Ok(SampledStep::new(list.into(), NewPattern::new(offsets, columns), labels.into(), merged, self.candidates))
    }

    /// Parts of the rows are drawn in parallel. They must be numbered in order, which any thread
    /// that finds the next part ready does while the others go on drawing.
    fn draw_and_number(
        &self,
        offsets: &[W],
        columns: &mut [W],
        labels: &mut [W],
        numbering: &mut Numbering<'_, W>,
    ) -> Result<()> {
        let (rows, before) = (self.rows.len(), |row: usize| offsets[row].to_usize() + row);
        let tasks = self.threads.tasks_for(before(rows).saturating_mul(ITEM_WORK));
        let (columns, labels, started) = (Disjoint::new(columns), Disjoint::new(labels), AtomicUsize::new(0));
        let drawn = Vec::from_iter((0..tasks).map(|_| Mutex::new(None)));
        let turn = Mutex::new((0, numbering));
        let number_ready = |(next, numbering): &mut (usize, &mut Numbering<'_, W>)| {
            while let Some(columns) = drawn.get(*next).and_then(|part| lock(part).take()) {
                numbering.renumber(columns)?;
                *next += 1;
            }
            Ok(())
        };
        self.threads.try_for_each(tasks, &|_| {
            let part = started.fetch_add(1, Relaxed);
            let rows = by_work(rows, &before, part, tasks);
            let ends = &offsets[rows.start..=rows.end];
            let items = ends[0].to_usize()..ends[rows.len()].to_usize();
            // SAFETY: each row, and so each item, belongs to one part, and each part to one task.
            let (columns, labels) = unsafe { (columns.slice(items.clone()), labels.slice(items)) };
            self.draw(rows.start, ends, labels);
            self.fetch(rows.start, ends, columns, labels);
            *lock(&drawn[part]) = Some(columns);
            turn.try_lock().map_or(Ok(()), |mut turn| number_ready(&mut turn))
        })?;
        number_ready(&mut lock(&turn))
    }

    /// Writes the positions of the items that the rows from `first` on take.
    fn draw(&self, first: usize, ends: &[W], mut positions: &mut [W]) {
        let is_distinct = matches!(self.choice, Draw::Distinct(_));
        let mut weighted = self.classes.map(|classes| Draws::new(classes, is_distinct));
        for (row, ends) in (first..).zip(ends.windows(2)) {
            let slots = positions.split_off_mut(..(ends[1] - ends[0]).to_usize()).expect("the offsets cover them");
            let (slots, items, id) =
                (&mut slots[usize::from(self.diagonal.is_some())..], self.items(row), self.rows[row][0]);
            // Uniform draws are made as if the gaps were closed.
            let gaps = self.gaps(row);
            let items = items.start..items.end - gaps.len();
            let set = |(slot, at): (&mut W, usize)| *slot = W::from_usize(at);
            match (self.choice, &mut weighted) {
                _ if slots.is_empty() => {}
                (Draw::Shared(_) | Draw::Columns(_), _) => {
                    let mut slots = slots.iter_mut();
                    for (&(mut word), first) in self.marks(row).iter().zip((items.start..).step_by(64)) {
                        for slot in slots.by_ref().take(word.count_ones() as usize) {
                            set((slot, first + word.trailing_zeros() as usize));
                            word &= word - 1;
                        }
                    }
                    continue;
                }
                (Draw::Distinct(_), _) if slots.len() == items.len() => slots.iter_mut().zip(items).for_each(set),
                (_, Some(weighted)) => {
                    weighted.add(id.to_usize(), items.start, gaps, self.draw_of(id), slots);
                    continue;
                }
                (Draw::Distinct(_), None) => picks::distinct(self.draw_of(id), items, slots),
                (Draw::Repeated(_), None) => {
                    let mut random = self.draw_of(id);
                    slots.fill_with(|| W::from_usize(items.start + random.exactly_below(items.len() as u64) as usize));
                }
            }
            if !gaps.is_empty() {
                slots.iter_mut().for_each(|slot| *slot = past_gaps(gaps, *slot));
            }
        }
        weighted.iter_mut().for_each(Draws::finish);
    }

    /// Reads the items whose positions are in `labels`.
    #[inline(never)]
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

/// The words of bits before a row.
fn words_of<W: Word>(starts: &[W], row: usize) -> usize {
    starts[row].to_usize() / 64 + row
}
