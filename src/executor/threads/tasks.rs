//! Sharing a job among threads. Tasks are `dyn`, so Rayon's machinery is compiled only once.

use super::Rayon;
use crate::Result;
use rayon::prelude::*;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Work is counted in entries and rows. Less than this is done before other threads could wake.
const SERIAL_WORK: usize = 1 << 16;
/// Less than this is done before a thread that is awake could hear of it, and answer.
const LOOPED_WORK: usize = 6 << 10;
const LEAST_TASK_WORK: usize = 1 << 14;
/// Spare tasks let a thread that is held up hand its share to the others.
const TASKS_PER_THREAD: usize = 16;

impl Rayon {
    /// How many tasks `work` is worth.
    #[inline]
    pub(crate) fn tasks_for(&self, work: usize) -> usize {
        if work < SERIAL_WORK {
            return 1;
        }
        match self.threads() {
            1 => 1,
            threads => (work / LEAST_TASK_WORK).min(threads * TASKS_PER_THREAD).next_multiple_of(2),
        }
    }

    /// [`Self::tasks_for`], for kernels that solvers call in a loop, where the helpers stay awake.
    #[inline]
    pub(crate) fn tasks_in_loops(&self, work: usize) -> usize {
        match work {
            ..LOOPED_WORK => 1,
            LOOPED_WORK..SERIAL_WORK if self.team().is_some_and(|team| team.is_in_a_loop()) => self.awake_for(work),
            _ => self.tasks_for(work),
        }
    }

    /// How many threads `work` is worth, if they are awake.
    #[inline]
    pub(crate) fn awake_for(&self, work: usize) -> usize {
        self.threads().min(2 * work / LOOPED_WORK).max(1)
    }

    /// Runs `task` once for each number below `tasks`. A lone task stays on the calling thread.
    #[inline]
    pub(crate) fn for_each(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        if tasks == 1 { task(0) } else { self.spread(tasks, task) }
    }

    fn spread(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        if !self.team().is_some_and(|team| team.try_run(tasks, task)) {
            self.install(|| (0..tasks).into_par_iter().with_max_len(1).for_each(task));
        }
    }

    /// [`Self::for_each`], for tasks that can fail.
    pub(crate) fn try_for_each(&self, tasks: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        let failure = std::sync::OnceLock::new();
        self.for_each(tasks, &|number| {
            if let Err(cause) = task(number) {
                failure.get_or_init(|| cause);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Cuts `0..len` into even ranges, and runs `task` on each.
    pub(crate) fn for_ranges(&self, len: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
        let tasks = self.tasks_for(len);
        self.for_each(tasks, &|number| task(share(len, number, tasks)));
    }

    /// Cuts `slice` into even chunks, and runs `task` on each with its positions.
    pub(crate) fn for_chunks<T: Send>(&self, slice: &mut [T], task: impl Fn(Range<usize>, &mut [T]) + Sync) {
        let (len, shared) = (slice.len(), Disjoint::new(slice));
        // SAFETY: the ranges do not overlap.
        self.for_ranges(len, &|range| task(range.clone(), unsafe { shared.slice(range) }));
    }

    /// The least position that `search` finds in any part of `0..len`.
    pub(crate) fn find_first(
        &self,
        len: usize,
        search: &(dyn Fn(Range<usize>) -> Option<usize> + Sync),
    ) -> Option<usize> {
        let first = AtomicUsize::new(usize::MAX);
        self.for_ranges(len, &|range| {
            if range.start < first.load(Relaxed) {
                first.fetch_min(search(range).unwrap_or(usize::MAX), Relaxed);
            }
        });
        Some(first.into_inner()).filter(|&first| first != usize::MAX)
    }
}

/// Part `number` of `0..len` cut into `parts` even ranges.
#[inline]
pub(crate) fn share(len: usize, number: usize, parts: usize) -> Range<usize> {
    let cut = |number: usize| len / parts * number + number.min(len % parts);
    cut(number)..cut(number + 1)
}

/// Replaces each count by the sum of those before it, and returns the total.
pub(crate) fn counts_to_starts<'a>(counts: impl IntoIterator<Item = &'a mut usize>) -> usize {
    counts.into_iter().fold(0, |total, count| total + std::mem::replace(count, total))
}

/// A slice that tasks write separate parts of.
pub(crate) struct Disjoint<'a, T>(NonNull<[T]>, PhantomData<&'a mut [T]>);

// SAFETY: each element is used by one thread at a time, as the methods demand.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<T> Clone for Disjoint<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self(slice.into(), PhantomData)
    }

    /// # Safety
    /// Nobody else may use `range` while the result lives.
    #[inline(always)]
    pub unsafe fn slice(self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.0.len());
        // SAFETY: the range was just checked, and the caller has it alone.
        unsafe { NonNull::slice_from_raw_parts(self.0.cast::<T>().add(range.start), range.len()).as_mut() }
    }

    /// # Safety
    /// Nobody else may be using the element.
    #[inline(always)]
    pub unsafe fn set(self, position: usize, value: T) {
        assert!(position < self.0.len());
        // SAFETY: the position was just checked, and the caller has it alone.
        unsafe { *self.0.cast::<T>().add(position).as_mut() = value };
    }

    /// For prefetching.
    #[inline(always)]
    pub fn pointer(self, position: usize) -> *const T {
        self.0.cast::<T>().as_ptr().wrapping_add(position)
    }
}
