//! Nearly every read of a walk misses the cache, and depends on the last. So a group of walks goes in step: each
//! pass asks for what the next one reads.

use super::Rayon;
use super::instructions::prefetch;
use super::tasks::{Disjoint, share};
use crate::Result;
use crate::executor::op::{self, WalkRows};
use crate::index::Word;
use crate::random::Stream;
use std::hint::select_unpredictable;

const GROUP: usize = 128;
/// What a step costs, in entries of a product.
const STEP_WORK: usize = 16;

pub(crate) fn walk<W: Word>(threads: &Rayon, op: op::Walk<'_>) -> Result<()> {
    let (rows, seeds, width) = (op.host_rows::<W>()?, op.seeds.host::<W>()?, op.steps + 1);
    let (stream, restart, biases, walks) = (op.stream, op.restart, op.biases, Disjoint::new(op.rows.host::<W>()?));
    let tasks = threads.tasks_for((seeds.len() * width).saturating_mul(STEP_WORK));
    let tasks = tasks.min(seeds.len().div_ceil(GROUP).max(threads.threads()));
    threads.for_each(tasks, &|task| {
        let (part, mut group) = (share(seeds.len(), task, tasks), Group::new(rows));
        for numbers in part.clone().step_by(GROUP).map(|first| first..part.end.min(first + GROUP)) {
            // SAFETY: each walk belongs to one task.
            let walks = unsafe { walks.slice(numbers.start * width..numbers.end * width) };
            walks.fill(W::MISSING);
            group.walkers.clear();
            for (start, number) in (0..).step_by(width).zip(numbers) {
                let (random, row) = (stream.branch(number as u64), seeds[number]);
                walks[start] = row;
                group.walkers.push(Walker { random, start, row, previous: W::MISSING, proposals: 0, item: 0 });
            }
            for step in 1..width {
                match (rows.tickets, restart, biases) {
                    _ if group.walkers.is_empty() => break,
                    (None, 0, None) => group.step_uniformly(),
                    _ => group.step(walks, restart, biases),
                }
                group.walkers.iter().for_each(|walker| walks[walker.start + step] = walker.row);
            }
        }
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct Walker<W> {
    random: Stream,
    /// Where its walk starts in the output.
    start: usize,
    row: W,
    previous: W,
    /// How many more this step may make, and the last one.
    proposals: usize,
    item: usize,
}

impl<W: Word> Walker<W> {
    #[inline]
    fn go(&mut self, rows: &WalkRows<'_, W>, row: W) {
        prefetch(rows.offsets.as_ptr().wrapping_add(row.to_usize()));
        self.previous = std::mem::replace(&mut self.row, row);
    }
}

/// A binary search for the last element that is at most `wanted`, or else the first.
#[derive(Clone, Copy)]
struct Search<T> {
    walker: usize,
    first: usize,
    len: usize,
    wanted: T,
}

/// Halves all searches in turn. Those that have ended go to the back.
#[inline]
fn search_all<T: Copy + Ord>(elements: &[T], searches: &mut [Search<T>]) {
    searches.iter().for_each(|search| prefetch(elements.as_ptr().wrapping_add(search.first + search.len / 2)));
    let mut open = searches;
    while !open.is_empty() {
        let mut kept = 0;
        for at in 0..open.len() {
            let mut search = open[at];
            let middle = search.first + search.len / 2;
            search.first = select_unpredictable(elements[middle] <= search.wanted, middle, search.first);
            search.len -= search.len / 2;
            prefetch(elements.as_ptr().wrapping_add(search.first + search.len / 2));
            open[at] = open[kept];
            open[kept] = search;
            kept += usize::from(search.len > 1);
        }
        open = &mut open[..kept];
    }
}

struct Group<'a, W> {
    rows: WalkRows<'a, W>,
    /// Those that have not ended.
    walkers: Vec<Walker<W>>,
    /// Those that have yet to make this step.
    waiting: Vec<usize>,
    by_ticket: Vec<Search<u64>>,
    by_column: Vec<Search<W>>,
}

impl<'a, W: Word> Group<'a, W> {
    fn new(rows: WalkRows<'a, W>) -> Self {
        Self { rows, walkers: vec![], waiting: vec![], by_ticket: vec![], by_column: vec![] }
    }

    fn step_uniformly(&mut self) {
        let rows = self.rows;
        self.walkers.retain_mut(|walker| {
            let items = rows.items(walker.row);
            walker.item = items.start + walker.random.exactly_below(items.len().max(1) as u64) as usize;
            prefetch(rows.columns.as_ptr().wrapping_add(walker.item));
            !items.is_empty()
        });
        self.walkers.iter_mut().for_each(|walker| walker.go(&rows, rows.columns[walker.item]));
    }

    fn step(&mut self, walks: &[W], restart: u64, biases: Option<[f64; 3]>) {
        let rows = self.rows;
        self.walkers.retain(|walker| !rows.items(walker.row).is_empty());
        for (number, walker) in self.walkers.iter_mut().enumerate() {
            if restart > 0 && walker.random.next() < restart {
                walker.go(&rows, walks[walker.start]);
                walker.previous = W::MISSING;
                continue;
            }
            let items = rows.items(walker.row);
            if let Some(tickets) = rows.tickets {
                [items.start, items.end].into_iter().for_each(|end| prefetch(tickets.as_ptr().wrapping_add(end)));
            }
            walker.proposals = items.len() + op::Walk::SPARE_PROPOSALS;
            self.waiting.push(number);
        }
        while !self.waiting.is_empty() {
            self.propose();
            self.judge(biases);
        }
    }

    fn propose(&mut self) {
        let rows = self.rows;
        for &number in &self.waiting {
            let walker = &mut self.walkers[number];
            let items = rows.items(walker.row);
            let first = rows.tickets_before(items.start);
            let wanted = first + walker.random.exactly_below(rows.tickets_before(items.end) - first);
            if rows.tickets.is_some() {
                self.by_ticket.push(Search { walker: number, first: items.start, len: items.len(), wanted });
            } else {
                walker.item = wanted as usize;
                prefetch(rows.columns.as_ptr().wrapping_add(walker.item));
            }
        }
        search_all(rows.tickets.unwrap_or_default(), &mut self.by_ticket);
        for found in self.by_ticket.drain(..) {
            self.walkers[found.walker].item = found.first;
            prefetch(rows.columns.as_ptr().wrapping_add(found.first));
        }
    }

    /// Leaves those waiting whose proposal failed.
    fn judge(&mut self, biases: Option<[f64; 3]>) {
        let Self { rows, walkers, waiting, by_column, .. } = self;
        let Some(biases @ [back, near, far]) = biases else {
            return waiting.drain(..).for_each(|number| {
                let walker = &mut walkers[number];
                walker.go(rows, rows.columns[walker.item]);
            });
        };
        let waits = |walker: &mut Walker<W>, column: W, stands: bool| {
            walker.proposals -= 1;
            match (stands, walker.proposals) {
                (true, _) => walker.go(rows, column),
                (false, 1..) => return true,
                (false, 0) => {
                    let column = rows.step_directly(&mut walker.random, walker.previous, walker.row, biases);
                    walker.go(rows, column);
                }
            }
            false
        };
        waiting.retain(|&number| {
            let walker = &mut walkers[number];
            let column = rows.columns[walker.item];
            if walker.previous == W::MISSING {
                return waits(walker, column, true);
            }
            let drawn = walker.random.fraction();
            // Only a draw between the two other biases needs to know which applies.
            if column == walker.previous || (drawn < near) == (drawn < far) {
                return waits(walker, column, drawn < if column == walker.previous { back } else { near });
            }
            let items = rows.items(walker.previous);
            by_column.push(Search { walker: number, first: items.start, len: items.len(), wanted: column });
            false
        });
        search_all(rows.columns, by_column);
        for Search { walker, first, wanted, .. } in by_column.drain(..) {
            if waits(&mut walkers[walker], wanted, (rows.columns[first] == wanted) == (near > far)) {
                waiting.push(walker);
            }
        }
    }
}
