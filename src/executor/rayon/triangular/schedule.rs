//! The order in which threads take the rows of a triangle.
//!
//! A row's level is one more than the highest of the rows that it reads. Rows are cut into chunks that fit a
//! cache, and each chunk is sorted by level, so that neighbours seldom wait for each other. A thread takes the
//! next chunk, and follows the threads on earlier ones a few levels behind.

use crate::Result;
use crate::executor::op::{self, HostPattern, PackedLayout, TriangleLayout};
use crate::executor::threads::tasks::Disjoint;
use crate::executor::threads::{Rayon, wait_until};
use crate::executor::{reserved, zeroed};
use crate::index::Word;
use crossbeam_utils::CachePadded;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Rows whose sums run side by side.
pub(super) const BUNDLE: usize = 4;
/// Rows plus entries in a chunk.
const CHUNK_WORK: Range<usize> = 1 << 13..1 << 17;
/// Rows plus entries between two looks at the other threads.
const STEP_WORK: usize = 1 << 10;

pub(super) struct Schedule<W> {
    pub chunks: Vec<Chunk<W>>,
    /// How many can be kept busy.
    threads: usize,
    /// For each chunk, the level below which its rows are done.
    progress: Mutex<Vec<CachePadded<AtomicUsize>>>,
}

#[derive(Default)]
pub(super) struct Chunk<W> {
    pub rows: Range<usize>,
    /// A list of bundles, whose values lie in the slots in the same order:
    ///
    /// - `2 joint + has_tails`, and [`BUNDLE`] rows;
    /// - the first `joint` columns of each, interleaved; none is a row of the bundle;
    /// - with tails, for each row the number of its other columns, and those.
    ///
    /// A row's pivot follows its last value. A lone row is `MISSING`, the row, and a tail.
    pub code: Vec<W>,
    steps: Vec<Step>,
}

pub(super) struct Step {
    pub code: Range<usize>,
    pub slots: Range<usize>,
    /// Of its first row.
    level: usize,
    /// The level below which earlier chunks must be done.
    needs: usize,
}

type Work<'a, W> = dyn Fn(usize, &Chunk<W>, Option<&Step>) + Sync + 'a;

/// The rows of a triangle, without their diagonal.
struct Rows<'a, W> {
    pattern: HostPattern<'a, W>,
    is_upper: bool,
    has_pivots: bool,
    lengths: Vec<W>,
    levels: Vec<W>,
    diagonal: Vec<W>,
}

pub(crate) fn analyse_triangle<W: Word>(threads: &Rayon, op: op::AnalyseTriangle<'_>) -> Result<TriangleLayout> {
    let rows = Rows::<W>::new(op.pattern.host()?, op.triangle)?;
    let (size, len) = (rows.lengths.len(), |row: usize| rows.lengths[row].to_usize());
    let entries: usize = (0..size).map(len).sum();
    let most = ((size + entries) / (4 * threads.threads())).clamp(CHUNK_WORK.start, CHUNK_WORK.end);
    let (mut cuts, mut work, mut slots) = (vec![(0, 0)], 0, 0);
    for turn in 0..size {
        let len = len(rows.row(turn));
        (work, slots) = (work + len + 1, slots + len + usize::from(rows.has_pivots));
        if work >= most || turn + 1 == size {
            cuts.push((turn + 1, slots));
            work = 0;
        }
    }

    let (mut sources, mut chunks) = (zeroed::<W>(slots)?, Vec::from_iter(cuts[1..].iter().map(|_| Chunk::default())));
    let shared = (Disjoint::new(&mut sources), Disjoint::new(&mut chunks));
    threads.try_for_each(cuts.len() - 1, &|number| {
        let ((first, slot), (end, last_slot)) = (cuts[number], cuts[number + 1]);
        // SAFETY: each task has a chunk and slots of its own.
        let (sources, chunk) = unsafe { (shared.0.slice(slot..last_slot), shared.1.slice(number..number + 1)) };
        chunk[0] = rows.chunk(if rows.is_upper { size - end..size - first } else { first..end }, slot, sources)?;
        Ok(())
    })?;
    let progress = Mutex::new(chunks.iter().map(|_| CachePadded::default()).collect());
    let schedule = PackedLayout::new(Schedule { threads: useful_threads(&chunks), chunks, progress }, slots);
    Ok(TriangleLayout { triangle: op.triangle, schedule, sources: sources.into(), diagonal: rows.diagonal.into() })
}

impl<'a, W: Word> Rows<'a, W> {
    fn new(pattern: HostPattern<'a, W>, triangle: op::Triangle) -> Result<Self> {
        let (size, is_upper, has_pivots) = (pattern.rows(), triangle.is_upper(), !triangle.is_unit());
        let (lengths, levels, diagonal) = (zeroed(size)?, zeroed(size)?, zeroed(size)?);
        let mut rows = Self { pattern, is_upper, has_pivots, lengths, levels, diagonal };
        for turn in 0..size {
            let row = rows.row(turn);
            let (mut len, mut level, mut diagonal) = (0, W::zero(), W::MISSING);
            for at in (0..pattern.row(row).len()).map(|k| rows.entry(row, k)) {
                let col = pattern.columns[at].to_usize();
                if col == row || (col < row) == is_upper {
                    diagonal = if col == row { W::from_usize(at) } else { diagonal };
                    break;
                }
                (len, level) = (len + 1, level.max(rows.levels[col] + W::one()));
            }
            (rows.lengths[row], rows.levels[row], rows.diagonal[row]) = (W::from_usize(len), level, diagonal);
        }
        Ok(rows)
    }

    fn row(&self, turn: usize) -> usize {
        if self.is_upper { self.pattern.rows() - 1 - turn } else { turn }
    }

    /// Entry `k` of a row, from its far end.
    fn entry(&self, row: usize, k: usize) -> usize {
        if self.is_upper { self.pattern.start(row + 1) - 1 - k } else { self.pattern.start(row) + k }
    }

    /// How many entries of a row come before the one in column `col`, if it has that.
    fn before(&self, row: W, col: W) -> Option<usize> {
        let columns = &self.pattern.columns[self.pattern.row(row.to_usize())];
        columns.binary_search(&col).ok().map(|at| if self.is_upper { columns.len() - 1 - at } else { at })
    }

    fn chunk(&self, rows: Range<usize>, first_slot: usize, sources: &mut [W]) -> Result<Chunk<W>> {
        // Rows of one length come together, so that the processor guesses where loops end.
        let mut order =
            Vec::from_iter(rows.clone().map(|row| (self.levels[row], self.lengths[row], W::from_usize(row))));
        order.sort_unstable();
        let (mut code, mut steps) = (reserved::<W>(sources.len() + 3 * rows.len())?, Vec::<Step>::new());
        let (mut slot, whole) = (0, order.chunks_exact(BUNDLE));
        for bundle in whole.clone().chain(whole.remainder().chunks(1)) {
            if steps.last().is_none_or(|step| step.code.len() >= STEP_WORK) {
                let (code, slots) = (code.len()..code.len(), first_slot + slot..first_slot + slot);
                steps.push(Step { code, slots, level: bundle[0].0.to_usize(), needs: 0 });
            }
            let mut joint = if bundle.len() == 1 { 0 } else { usize::MAX };
            for (number, &(level, len, row)) in bundle.iter().enumerate() {
                let earlier = bundle[..number].iter().filter(|other| other.0 < level);
                joint =
                    earlier.filter_map(|other| self.before(row, other.2)).fold(joint.min(len.to_usize()), usize::min);
            }
            let has_tails = bundle.len() == 1 || bundle.iter().any(|&(_, len, _)| len.to_usize() > joint);
            code.push(if bundle.len() == 1 { W::MISSING } else { W::from_usize(2 * joint + usize::from(has_tails)) });
            code.extend(bundle.iter().map(|&(.., row)| row));

            let (step, last) = (steps.len() - 1, |row: W| self.has_pivots.then(|| self.diagonal[row.to_usize()]));
            let (step, mut put) = (&mut steps[step], |source: W| (sources[slot], slot) = (source, slot + 1));
            let mut take = |code: &mut Vec<W>, row: W, k: usize| {
                let at = self.entry(row.to_usize(), k);
                let col = self.pattern.columns[at];
                if !rows.contains(&col.to_usize()) {
                    step.needs = step.needs.max(self.levels[col.to_usize()].to_usize() + 1);
                }
                code.push(col);
                W::from_usize(at)
            };
            (0..joint).for_each(|k| bundle.iter().for_each(|&(.., row)| put(take(&mut code, row, k))));
            for &(_, len, row) in bundle {
                code.extend(has_tails.then(|| len - W::from_usize(joint)));
                (joint..len.to_usize()).map(|k| take(&mut code, row, k)).chain(last(row)).for_each(&mut put);
            }
            (step.code.end, step.slots.end) = (code.len(), first_slot + slot);
        }
        Ok(Chunk { rows, code, steps })
    }
}

/// All the work over that on the longest path, with each chunk waiting only for the one before it.
fn useful_threads<W>(chunks: &[Chunk<W>]) -> usize {
    let (mut total, mut longest, mut before) = (0, 1, Vec::<(usize, usize)>::new());
    for chunk in chunks {
        let mut time = 0;
        let ends = chunk.steps.iter().map(|step| {
            let awaited = before.partition_point(|&(level, _)| level < step.needs).checked_sub(1);
            time = time.max(awaited.map_or(0, |awaited| before[awaited].1)) + step.code.len();
            (step.level, time)
        });
        before = ends.collect();
        (total, longest) = (total + chunk.code.len(), longest.max(time));
    }
    (total as f64 / longest as f64 + 0.6) as usize
}

impl<W: Word> Schedule<W> {
    /// Calls `work` for each chunk with `None`, and then with each of its steps once the rows that it reads are done.
    /// It also gets a number below `threads.threads()` that no other call has meanwhile, and must not panic.
    pub fn run(&self, threads: &Rayon, width: usize, work: &Work<'_, W>) {
        let total = self.chunks.iter().map(|chunk| chunk.code.len()).sum::<usize>().saturating_mul(width);
        let tasks = threads.tasks_in_loops(total).min(threads.threads()).min(self.threads);
        // A second caller works alone.
        let Some(progress) = self.progress.try_lock().ok().filter(|_| tasks > 1) else {
            for chunk in &self.chunks {
                work(0, chunk, None);
                chunk.steps.iter().for_each(|step| work(0, chunk, Some(step)));
            }
            return;
        };
        progress.iter().for_each(|level| level.store(0, Relaxed));
        let (progress, next) = (&progress[..], AtomicUsize::new(0));
        // A thread waits only for earlier chunks, and each of those is in the hands of a running thread.
        threads.for_each(tasks, &|task| {
            let mut oldest = 0;
            loop {
                let (number, mut done) = (next.fetch_add(1, Relaxed), 0);
                let Some(chunk) = self.chunks.get(number) else { return };
                work(task, chunk, None);
                for step in &chunk.steps {
                    progress[number].store(step.level, Release);
                    if done < step.needs {
                        oldest +=
                            progress[oldest..number].iter().take_while(|at| at.load(Acquire) == usize::MAX).count();
                        let least = || {
                            progress[oldest..number].iter().fold(usize::MAX, |least, at| least.min(at.load(Acquire)))
                        };
                        wait_until(|| least() >= step.needs);
                        done = least();
                    }
                    work(task, chunk, Some(step));
                }
                progress[number].store(usize::MAX, Release);
            }
        });
    }
}

/// Calls `visit` for each row of some bundles.
pub(super) fn for_rows<W: Word>(mut code: &[W], mut visit: impl FnMut(usize)) {
    while let [header, rest @ ..] = code {
        let (count, header) = if *header == W::MISSING { (1, 1) } else { (BUNDLE, header.to_usize()) };
        rest[..count].iter().for_each(|row| visit(row.to_usize()));
        code = &rest[count * (1 + header / 2)..];
        (0..count * (header % 2)).for_each(|_| code = &code[1 + code[0].to_usize()..]);
    }
}
