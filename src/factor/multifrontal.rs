//! The numeric phase. A front sums its entries of the matrix and its children's updates, in the order of the plan,
//! eliminates what it can, and leaves an update for its parent. Whoever ends a front's last child goes on to it.

use super::dense::{Candidates, cholesky};
use super::panel::{Panel, View};
use super::plan::Plan;
use super::update::{Form, SHARED_WORK, subtract};
use super::{Budget, Failure};
use crate::executor::{Disjoint, Threads, share, zeroed};
use crate::order::lists::NONE;
use crate::{Float, Result};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A front that left its plan: it took or passed on delayed pivots, or took some off the diagonal.
pub(super) struct Pivoted<T> {
    /// The rows and columns that were fully summed: first those of the pivots, then those that were delayed.
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
    pub pivots: usize,
    /// The first of the pivots that stand in for zeros.
    pub first_null: usize,
    /// Its part of the factors, unless that is where the plan put it.
    pub values: Vec<T>,
}

/// What a front leaves.
#[derive(Default)]
struct Slot<T> {
    update: Vec<T>,
    pivoted: Option<Box<Pivoted<T>>>,
}

/// A child's update, whose first rows and columns are those that it delayed.
struct Child<T> {
    front: usize,
    update: Vec<T>,
    delayed: usize,
}

/// What a task reuses from front to front.
#[derive(Default)]
struct Worker<T> {
    /// By the logarithm of their length. Fresh memory would cost more than the sums in it.
    spare: Vec<Vec<Vec<T>>>,
    children: Vec<Child<T>>,
    places: Vec<u32>,
    rows: Vec<u32>,
    cols: Vec<u32>,
}

/// Of longer updates only the last two are kept for reuse, by all tasks together.
const LONGEST_SMALL: usize = 1 << 19;

impl<T: Float> Worker<T> {
    fn take(&mut self, len: usize, large: &Mutex<Vec<Vec<T>>>) -> Result<Vec<T>> {
        if len > LONGEST_SMALL {
            let mut large = lock(large);
            let fitting = large.iter().position(|spare| (len..4 * len).contains(&spare.len()));
            return fitting.map(|at| large.remove(at)).map_or_else(|| (large.clear(), zeroed(len + len / 8)).1, Ok);
        }
        let class = len.next_power_of_two().ilog2() as usize;
        self.spare.get_mut(class).and_then(Vec::pop).map_or_else(|| zeroed(1 << class), Ok)
    }

    fn release_children(&mut self, large: &Mutex<Vec<Vec<T>>>) {
        self.spare.resize_with(LONGEST_SMALL.ilog2() as usize + 1, Vec::new);
        for Child { update, .. } in self.children.drain(..) {
            match update.len() {
                len @ ..=LONGEST_SMALL => self.spare[len.ilog2() as usize].push(update),
                _ => {
                    let mut large = lock(large);
                    large.insert(0, update);
                    large.truncate(2);
                }
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Job<'a, T> {
    pub threads: &'a Threads,
    pub plan: &'a Plan,
    pub singletons: usize,
    pub values: &'a [T],
    /// For LU's pivots. Cholesky has none.
    pub threshold: Option<f64>,
    /// Whether to give up once delayed pivots have made the fronts several times as large.
    pub limits_delays: bool,
    pub budget: &'a Budget,
}

struct Progress<'a, T> {
    factors: Disjoint<'a, T>,
    slots: Vec<Mutex<Slot<T>>>,
    large: Mutex<Vec<Vec<T>>>,
    /// The elements of the fronts that took delayed pivots.
    unplanned: AtomicU64,
}

impl<T: Float> Job<'_, T> {
    /// Writes the `factors`, and returns for each front how it left the plan.
    pub fn run(&self, factors: &mut [T]) -> Result<Vec<Option<Box<Pivoted<T>>>>, Failure> {
        let Plan { parents, children, .. } = self.plan;
        let slots = Vec::from_iter(parents.iter().map(|_| Mutex::default()));
        let progress =
            Progress { factors: Disjoint::new(factors), slots, large: Mutex::default(), unplanned: 0.into() };
        let waiting = Vec::from_iter((0..parents.len()).map(|front| AtomicU32::new(children[front].len() as u32)));
        let leaves = Vec::from_iter((self.singletons..parents.len()).filter(|&front| children[front].is_empty()));
        // The failure that counts is the one that a single thread would meet.
        let (first_failed, failure, workers) = (AtomicUsize::new(usize::MAX), Mutex::new(None), Mutex::new(Vec::new()));
        let tasks = leaves.len().min(32 * self.threads.count() - 31);
        let climb = |task| {
            let mut worker = lock(&workers).pop().unwrap_or_default();
            for mut front in leaves[share(leaves.len(), task, tasks)].iter().copied() {
                while front < first_failed.load(Relaxed) {
                    if let Err(cause) = self.front(front, &progress, &mut worker) {
                        let mut failure = lock(&failure);
                        if front < first_failed.fetch_min(front, Relaxed) {
                            *failure = Some(cause);
                        }
                        return;
                    }
                    front = parents[front] as usize;
                    if front == NONE as usize || waiting[front].fetch_sub(1, AcqRel) > 1 {
                        break;
                    }
                }
            }
            lock(&workers).push(worker);
        };
        self.threads.install(|| self.threads.for_each(tasks, &climb));
        let outcome = lock(&failure).take().map_or(Ok(()), Err);
        outcome.map(|()| progress.slots.iter().map(|slot| lock(slot).pivoted.take()).collect())
    }

    fn front(&self, front: usize, progress: &Progress<'_, T>, worker: &mut Worker<T>) -> Result<(), Failure> {
        let (plan, threads, is_lu) = (self.plan, self.threads, self.threshold.is_some());
        worker.rows.clear();
        worker.cols.clear();
        for &child in &plan.children[front] {
            let (mut slot, before) = (lock(&progress.slots[child as usize]), worker.rows.len());
            if let Some(pivoted) = &slot.pivoted {
                worker.rows.extend(&pivoted.rows[pivoted.pivots..]);
                worker.cols.extend(&pivoted.cols[pivoted.pivots..]);
            }
            let (update, delayed) = (std::mem::take(&mut slot.update), worker.rows.len() - before);
            worker.children.push(Child { front: child as usize, update, delayed });
        }
        let (delayed, below) = (worker.rows.len(), plan.rows[front].len());
        let count = delayed + plan.columns(front).len();
        let (height, mut own) = (count + below, Vec::new());
        let block = match delayed {
            // SAFETY: each front runs once, and has this range to itself.
            0 => unsafe { progress.factors.slice(plan.offsets[front]..plan.offsets[front + 1]) },
            _ => {
                let len = count * (height + below);
                let unplanned = progress.unplanned.fetch_add(len as u64, Relaxed) + len as u64;
                if self.limits_delays && unplanned > 4 * plan.elements + (1 << 16) {
                    return Err(Failure::Delays);
                }
                self.budget.ensure(plan.elements + unplanned + (height * height) as u64)?;
                own = zeroed(len)?;
                &mut own[..]
            }
        };
        let (parts, whole) = ((block.len() * 16 / SHARED_WORK).clamp(1, threads.count()), Disjoint::new(block));
        let len = if is_lu { count * (height + below) } else { count * height };
        // SAFETY: the shares do not overlap.
        threads.for_each(parts, &|part| unsafe { whole.slice(share(len, part, parts)) }.fill(T::ZERO));
        let (panel, upper) = block.split_at_mut(height * count);
        let (mut panel, mut upper) =
            (Panel::new(panel, height, count), Panel::new(upper, below, if is_lu { count } else { 0 }));
        for entry in plan.entries(front) {
            let (row, col) = (entry.row as usize + delayed, entry.col as usize + delayed);
            let value = self.values[entry.source];
            match is_lu {
                false => *panel.at(row.max(col), row.min(col)) = if row < col { value.conjugate() } else { value },
                true if col < count => *panel.at(row, col) = value,
                true => *upper.at(col - count, row) = value,
            }
        }
        self.add_children(worker, count, Target::Candidates(panel.all(), upper.all()));

        let (mut pivots, mut first_null) = (count, count);
        if let Some(threshold) = self.threshold {
            let Worker { rows, cols, .. } = worker;
            rows.extend(plan.columns(front));
            cols.extend(plan.columns(front));
            let mut candidates = Candidates { threads, panel: panel.all(), upper: upper.all(), rows, cols, threshold };
            first_null = candidates.eliminate();
            pivots = if first_null < count { candidates.replace_null(first_null) } else { count };
            if pivots < count && below == 0 {
                return Err(Failure::Overflow);
            }
        } else {
            cholesky(threads, panel.all())
                .map_err(|col| Failure::Pivot(plan.order[plan.firsts[front] as usize + col]))?;
        }

        let (left, side) = (count - pivots, height - pivots);
        let mut values = worker.take(side * side, &progress.large)?;
        let (mut update, lower) = (Panel::new(&mut values, side, side), panel.view().part(count..height, 0..pivots));
        for col in 0..left {
            update.column(col).copy_from_slice(&panel.view().column(pivots + col)[pivots..]);
            (0..below).for_each(|at| *update.at(col, left + at) = upper.view().get(at, pivots + col));
        }
        let (mut update, form) =
            (update.part(left..side, left..side), Form { conjugates: !is_lu, is_lower: !is_lu, overwrites: true });
        subtract(
            threads,
            update.all(),
            lower,
            if is_lu { upper.view().part(0..below, 0..pivots) } else { lower },
            form,
        );
        self.add_children(worker, count, Target::Update(update));
        worker.release_children(&progress.large);

        if left > 0 {
            // The delayed columns join the rows of `U`.
            let (panel, upper) = (panel.view(), upper.view());
            let row =
                |row| (pivots..count).map(move |col| panel.get(row, col)).chain(upper.column(row).iter().copied());
            let rows = Vec::from_iter((0..pivots).flat_map(row));
            block[height * pivots..][..rows.len()].copy_from_slice(&rows);
        }
        let Worker { rows, cols, .. } = worker;
        let is_planned =
            !is_lu || (first_null == count && rows == cols && rows.iter().copied().eq(plan.columns(front)));
        let pivoted =
            (!is_planned).then(|| Pivoted { rows: rows.clone(), cols: cols.clone(), pivots, first_null, values: own });
        *lock(&progress.slots[front]) = Slot { update: values, pivoted: pivoted.map(Box::new) };
        Ok(())
    }

    /// Adds what the children's updates hold for `target`, in a front with `count` candidates.
    fn add_children(&self, Worker { children, places, .. }: &mut Worker<T>, count: usize, target: Target<'_, T>) {
        let (mut first, all_delayed) = (0, children.iter().map(|child| child.delayed as u32).sum::<u32>());
        for child in children {
            places.clear();
            places.extend(first..first + child.delayed as u32);
            places
                .extend(self.plan.relative[self.plan.rows.range(child.front)].iter().map(|place| place + all_delayed));
            first += child.delayed as u32;
            let (side, split) = (places.len(), places.partition_point(|&place| (place as usize) < count));
            places[split..]
                .iter_mut()
                .filter(|_| matches!(target, Target::Update(_)))
                .for_each(|place| *place -= count as u32);
            let (update, is_lu) = (View::new(&child.update, side, side), self.threshold.is_some());
            let (cols, rows) = match target {
                Target::Candidates(..) => (0..if is_lu { side } else { split }, if is_lu { split } else { side }),
                Target::Update(_) => (split..side, side - split),
            };
            let tasks = (cols.len() * rows * 16 / SHARED_WORK).clamp(1, 4 * self.threads.count() - 3);
            self.threads.for_each(tasks, &|task| {
                let (part, places) = (share(cols.len(), task, tasks), &places[..]);
                for col in cols.start + part.start..cols.start + part.end {
                    let (column, place) = (update.column(col), places[col] as usize);
                    // SAFETY: each column of the update has a place of its own, and so each task its own elements.
                    let (mut sums, top) = unsafe {
                        match &target {
                            Target::Candidates(panel, _) if col < split => {
                                (panel.alias(0..panel.rows, place..place + 1), 0)
                            }
                            Target::Update(sums) => (sums.alias(0..sums.rows, place..place + 1), split),
                            Target::Candidates(_, upper) => {
                                let mut sums = upper.alias(place - count..place - count + 1, 0..count);
                                places[..split]
                                    .iter()
                                    .zip(column)
                                    .for_each(|(&row, &term)| *sums.at(0, row as usize) += term);
                                continue;
                            }
                        }
                    };
                    let top = if is_lu { top } else { col };
                    add_at(sums.column(0), &places[top..], &column[top..]);
                }
            });
        }
    }
}

/// Adds `terms` at `places`, which ascend, and in large fronts mostly one by one.
#[inline(always)]
fn add_at<T: Float>(sums: &mut [T], places: &[u32], terms: &[T]) {
    let ((eights, rest), (term_eights, term_rest)) = (places.as_chunks::<8>(), terms.as_chunks::<8>());
    for (places, terms) in eights.iter().zip(term_eights) {
        match places[7].wrapping_sub(places[0]) {
            7 => sums[places[0] as usize..][..8].iter_mut().zip(*terms).for_each(|(sum, term)| *sum += term),
            _ => places.iter().zip(terms).for_each(|(&place, &term)| sums[place as usize] += term),
        }
    }
    rest.iter().zip(term_rest).for_each(|(&place, &term)| sums[place as usize] += term);
}

/// The candidates must be summed before they are eliminated. The rest can wait, and so need not be cleared first.
enum Target<'a, T> {
    Candidates(Panel<'a, T>, Panel<'a, T>),
    Update(Panel<'a, T>),
}
