//! The lock-free part of a team: one caller posts a job, and helpers claim its tasks.
//!
//! `tests/loom.rs` compiles this file with another `sync`, and checks its interleavings. Loom models sequential
//! consistency only for fences, so each store that must precede a load has one.

use super::share;
use super::sync::{AtomicBool, AtomicUsize, UnsafeCell, fence, linger_until, wait_until};
use crossbeam_utils::CachePadded;
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Mutex, PoisonError};

pub type Task<'a> = &'a (dyn Fn(usize) + Sync);

pub struct Board {
    has_caller: CachePadded<AtomicBool>,
    job: CachePadded<Job>,
    /// One for each thread. The caller has the first.
    slots: Box<[CachePadded<Slot>]>,
    /// All are kept until the round is closed, because dropping one could panic again.
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

#[derive(Default)]
struct Job {
    /// Odd while a job is open.
    round: AtomicUsize,
    task: UnsafeCell<Option<Task<'static>>>,
    /// How many times the last job's task is to run.
    tasks: AtomicUsize,
    /// The slots of the present parallel region, or 0 once it is to end.
    region: AtomicUsize,
}

// SAFETY: the caller writes `task` only while no round is open and no helper is working.
unsafe impl Sync for Job {}

#[derive(Default)]
struct Slot {
    /// How many tasks of this slot's share have been claimed.
    claimed: AtomicUsize,
    is_working: AtomicBool,
}

impl Board {
    pub fn new(threads: usize) -> Self {
        let slots = (0..threads).map(|_| CachePadded::default()).collect();
        Self { has_caller: Default::default(), job: Default::default(), slots, panics: Mutex::default() }
    }

    pub fn has_caller(&self) -> bool {
        self.has_caller.load(Relaxed)
    }

    /// Runs `task` once for each number below `tasks`, unless another caller is here. It calls `wake`,
    /// which must not panic, if the present region has too few helpers.
    pub fn try_run(&self, tasks: usize, task: Task<'_>, wake: impl FnOnce()) -> bool {
        if self.has_caller.swap(true, Acquire) {
            return false;
        }
        let (job, slots) = (&self.job, self.slots_for(tasks));
        self.slots[..slots].iter().for_each(|slot| slot.claimed.store(0, Relaxed));
        // SAFETY: no helper reads the job between rounds. This call outlasts every use of `task`,
        // because nothing unwinds before the round is closed and the helpers have left it.
        job.task.with_mut(|posted| unsafe { *posted = Some(std::mem::transmute::<Task<'_>, Task<'static>>(task)) });
        job.tasks.store(tasks, Relaxed);
        let round = job.round.load(Relaxed);
        job.round.store(round.wrapping_add(1), Release);
        // Either this thread sees that the region has ended, or the dispatcher sees the job.
        fence(SeqCst);
        if job.region.load(Relaxed) < slots {
            wake();
        }

        self.work(0, tasks, task);

        job.round.store(round.wrapping_add(2), Relaxed);
        fence(SeqCst);
        wait_until(|| self.slots[1..].iter().all(|slot| !slot.is_working.load(Acquire)));
        let panics = std::mem::take(&mut *self.panics.lock().unwrap_or_else(PoisonError::into_inner));
        self.has_caller.store(false, Release);
        panics.into_iter().next().is_none_or(|cause| panic::resume_unwind(cause))
    }

    fn slots_for(&self, tasks: usize) -> usize {
        tasks.min(self.slots.len())
    }

    /// Does the share of `slot`, and then what the others have not begun. A helper stops early if its
    /// region is to end, so that the next can start.
    fn work(&self, slot: usize, tasks: usize, task: Task<'_>) {
        let slots = self.slots_for(tasks);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for owner in (slot..slots).chain(0..slot) {
                let (share, claimed) = (share(tasks, owner, slots), &self.slots[owner].claimed);
                while claimed.load(Relaxed) < share.len() && (slot == 0 || self.job.region.load(Relaxed) > 0) {
                    share.clone().nth(claimed.fetch_add(1, Relaxed)).map(task);
                }
            }
        }));
        if let Err(cause) = outcome {
            self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(cause);
        }
    }

    /// Runs parallel regions until no task is left to claim. In each, `fork` gets a number of slots, and
    /// must call [`Self::help`] once for each but the first, and wait for those calls.
    pub fn dispatch(&self, fork: impl Fn(usize)) {
        loop {
            let slots = self.slots_for(self.job.tasks.load(Relaxed));
            self.job.region.store(slots, Relaxed);
            fork(slots);
            fence(SeqCst);
            let (is_open, tasks) = (self.job.round.load(Acquire) % 2 == 1, self.job.tasks.load(Relaxed));
            let slots = self.slots_for(tasks);
            let is_left = |slot: usize| self.slots[slot].claimed.load(Relaxed) < share(tasks, slot, slots).len();
            if !(is_open && (0..slots).any(is_left)) {
                return;
            }
        }
    }

    /// Serves jobs from slot `number` of `slots`, until none comes, one needs more slots, or it `is_late`.
    ///
    /// # Safety
    /// No other thread may be helping from this slot, and it must not be the first.
    pub unsafe fn help(&self, number: usize, slots: usize, is_late: impl Fn() -> bool) {
        let (job, slot, mut served) = (&self.job, &self.slots[number], 0);
        let is_over = || job.region.load(Relaxed) == 0;
        let open_round = |served| Some(job.round.load(Relaxed)).filter(|round| round % 2 == 1 && *round != served);
        while linger_until(|| open_round(served).is_some() || is_over()) && !is_over() {
            let Some(round) = open_round(served) else { continue };
            served = round;
            if self.slots_for(job.tasks.load(Relaxed)) > slots {
                break;
            }
            // Either the caller sees this flag, or this thread sees that the round has closed.
            slot.is_working.store(true, Relaxed);
            fence(SeqCst);
            if job.round.load(Acquire) == round
                // SAFETY: the job stays as it is until the flag falls.
                && let (Some(task), tasks) = (job.task.with(|posted| unsafe { *posted }), job.tasks.load(Relaxed))
                && number < tasks
            {
                self.work(number, tasks, task);
            }
            slot.is_working.store(false, Release);
            if is_late() {
                break;
            }
        }
        job.region.store(0, Relaxed);
    }
}
