//! Handing out runs of rows to threads, with no allocation.

use crate::executor::{Rayon, reserved, zeroed};
use crate::index::Word;
use crate::{Element, Result};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The threads that one operation uses.
#[derive(Clone, Copy)]
pub(crate) struct Workers<'a> {
    pub threads: &'a Rayon,
    pub count: usize,
    /// How many runs the rows are cut into.
    pub runs: usize,
}

impl<'a> Workers<'a> {
    /// As many workers as this many simple steps are worth waking.
    pub fn for_work(threads: &'a Rayon, steps: u64) -> Self {
        const STEPS_FOR_A_WORKER: u64 = 20_000;
        // Weights only estimate the work, so each worker takes several runs. But taking one locks, and 16
        // workers spend longer in that queue than in runs much shorter than this.
        const STEPS_FOR_A_RUN: u64 = 50_000;
        let workers = (steps / STEPS_FOR_A_WORKER).clamp(1, threads.threads() as u64);
        let runs = if workers == 1 { 1 } else { (steps / STEPS_FOR_A_RUN).clamp(8 * workers, 32 * workers) };
        Self { threads, count: workers as usize, runs: runs as usize }
    }

    /// Calls `work` once for each worker, with its number.
    pub fn run(&self, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        self.threads.try_for_each(self.count, work)
    }

    /// `len` zeros. An allocator clears reused memory on one thread, so the workers do it instead.
    pub fn zeroed<T: Element>(self, len: usize) -> Result<Vec<T>> {
        // Beyond this glibc always maps new pages, which come cleared.
        const REUSED_BYTES: Range<usize> = 1 << 19..32 << 20;
        if self.count == 1 || !REUSED_BYTES.contains(&len.saturating_mul(size_of::<T>())) {
            return zeroed(len);
        }
        let mut zeros = reserved::<T>(len)?;
        let jobs = Jobs::new(zeros.spare_capacity_mut().chunks_mut(len.div_ceil(self.count)));
        self.run(&|_| {
            while let Some(part) = jobs.take() {
                part.fill(MaybeUninit::zeroed());
            }
            Ok(())
        })?;
        // SAFETY: the workers have cleared all of the space, and zero bytes are valid elements.
        unsafe { zeros.set_len(len) };
        Ok(zeros)
    }

    /// Cuts rows into runs of about equal weight. `before(row)` is the weight of the rows before it.
    pub fn cut<F: Fn(usize) -> usize>(self, rows: usize, before: F) -> impl Iterator<Item = Range<usize>> + use<F> {
        let (share, mut next) = (before(rows).div_ceil(self.runs), 0);
        std::iter::from_fn(move || {
            let start = next;
            if start == rows {
                return None;
            }
            let (goal, mut end) = (before(start) + share, rows);
            next += 1;
            while next < end {
                let middle = next + (end - next) / 2;
                if before(middle) < goal { next = middle + 1 } else { end = middle }
            }
            Some(start..next)
        })
    }

    /// Like [`cut`](Self::cut), with each run's part of `output`. A row's part starts at `start(row)`.
    pub fn cut_output<P: Split>(
        self,
        rows: usize,
        before: impl Fn(usize) -> usize,
        start: impl Fn(usize) -> usize,
        output: P,
    ) -> impl Iterator<Item = (Range<usize>, P)> {
        let mut rest = Some(output);
        self.cut(rows, before).map_while(move |run| {
            let (part, after) = rest.take()?.split(start(run.end) - start(run.start));
            rest = Some(after);
            Some((run, part))
        })
    }

    /// The offsets of rows of these lengths, and the number of entries, which they may not hold.
    pub fn offsets<W: Word>(
        self,
        rows: usize,
        before: &(dyn Fn(usize) -> usize + Sync),
        length: &(dyn Fn(usize) -> usize + Sync),
    ) -> Result<(Vec<W>, u64)> {
        let mut offsets = self.zeroed::<W>(rows + 1)?;
        let jobs = Jobs::new(self.cut_output(rows, before, |row| row, &mut offsets[1..]));
        self.run(&|_| {
            while let Some((run, lengths)) = jobs.take() {
                run.zip(lengths).for_each(|(row, target)| *target = W::from_usize(length(row)));
            }
            Ok(())
        })?;
        drop(jobs);
        let entries = accumulate(&mut offsets);
        Ok((offsets, entries))
    }

    /// Calls `write` with runs of rows and their part of `output`, which has these offsets.
    pub fn fill<W: Word, P: Split>(
        self,
        offsets: &[W],
        before: &(dyn Fn(usize) -> usize + Sync),
        output: P,
        write: impl Fn(Range<usize>, P) + Sync,
    ) -> Result<()> {
        let jobs = Jobs::new(self.cut_output(offsets.len() - 1, before, |row| offsets[row].to_usize(), output));
        self.run(&|_| {
            while let Some((run, part)) = jobs.take() {
                write(run, part);
            }
            Ok(())
        })
    }
}

/// Replaces each length with the sum up to it, and gives the last sum in full.
pub(super) fn accumulate<W: Word>(lengths: &mut [W]) -> u64 {
    let mut sum = 0u64;
    for length in lengths {
        sum = sum.saturating_add(length.to_usize() as u64);
        *length = W::from_usize(sum as usize);
    }
    sum
}

/// Jobs that workers take in order.
pub(crate) struct Jobs<J>(Mutex<J>);

impl<J: Iterator> Jobs<J> {
    pub fn new(jobs: J) -> Self {
        Self(Mutex::new(jobs))
    }

    pub fn take(&self) -> Option<J::Item> {
        lock(&self.0).next()
    }
}

/// A panic in a semiring leaves nothing behind that the next user depends on.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One or more slices of one length, which are cut together.
pub(crate) trait Split: Sized + Send {
    fn split(self, at: usize) -> (Self, Self);
}

impl<T: Send> Split for &mut [T] {
    fn split(self, at: usize) -> (Self, Self) {
        self.split_at_mut(at)
    }
}

impl<A: Split> Split for Option<A> {
    fn split(self, at: usize) -> (Self, Self) {
        self.map(|slices| slices.split(at)).unzip()
    }
}

impl<A: Split, B: Split> Split for (A, B) {
    fn split(self, at: usize) -> (Self, Self) {
        let (a, b) = (self.0.split(at), self.1.split(at));
        ((a.0, b.0), (a.1, b.1))
    }
}
