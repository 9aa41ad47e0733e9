//! Lets a thread from outside the pool work beside the pool's own.
//!
//! Rayon puts such a caller to sleep while the pool works, and waking it takes longer than a small
//! product. Here the caller starts at once, and a *dispatcher* thread does the sleeping for it. The dispatcher
//! brings in a *shift* of the pool's threads as helpers. They stay a moment after a job, so that in a
//! loop they meet the next one awake and with their share of it still in the cache.

use super::tasks::share;
use crossbeam_utils::CachePadded;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::any::Any;
use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{fmt, hint};

/// How long helpers wait for the next job.
const LINGER: Duration = Duration::from_micros(100);
/// After this long a shift ends between two jobs, since its threads may owe the pool other work.
const LONGEST_SHIFT: Duration = Duration::from_millis(20);
/// How long the caller waits for the helpers' last tasks before it naps.
const PATIENCE: Duration = Duration::from_millis(1);

type Task<'a> = &'a (dyn Fn(usize) + Sync);

pub(super) struct Team {
    /// `None` for the global pool.
    pub pool: Option<Arc<ThreadPool>>,
    dispatcher: OnceLock<Option<Thread>>,
    /// Whether the dispatcher takes the only helper's slot itself.
    dispatcher_helps: bool,
    caller: CachePadded<Caller>,
    board: CachePadded<Board>,
    /// One for each of the pool's threads. The caller has the first, so one of those stays free.
    slots: Box<[CachePadded<Slot>]>,
    /// All are kept until the round is closed, because dropping one could panic again.
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

struct Caller {
    is_present: AtomicBool,
    founded: Instant,
    /// When the last small job was offered, in nanoseconds since `founded`.
    last_offer: AtomicU64,
}

#[derive(Default)]
struct Board {
    /// Odd while a job is open.
    round: AtomicUsize,
    task: UnsafeCell<Option<Task<'static>>>,
    /// How many times the last job's task is to run.
    tasks: AtomicUsize,
    /// The slots of the present shift, or 0 once it is to end.
    shift: AtomicUsize,
}

// SAFETY: the caller writes `task` only while no round is open and no helper is working.
unsafe impl Sync for Board {}

#[derive(Default)]
struct Slot {
    /// How many tasks of this slot's share have been claimed.
    claimed: AtomicUsize,
    is_working: AtomicBool,
}

impl Team {
    /// The threads of a pool that `is_users` may have been set up for the work, so the dispatcher cannot replace one.
    pub fn new(pool: Option<Arc<ThreadPool>>, is_users: bool) -> Arc<Self> {
        let threads = pool.as_ref().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads());
        Arc::new(Self {
            pool,
            dispatcher: OnceLock::new(),
            dispatcher_helps: threads == 2 && !is_users,
            caller: CachePadded::new(Caller {
                is_present: false.into(),
                founded: Instant::now(),
                last_offer: 0.into(),
            }),
            board: CachePadded::default(),
            slots: (0..threads).map(|_| CachePadded::default()).collect(),
            panics: Mutex::default(),
        })
    }

    /// Whether small jobs follow each other so closely that helpers, once woken, would stay for more.
    pub fn is_in_a_loop(&self) -> bool {
        let caller = &self.caller;
        let (now, last) = (caller.founded.elapsed().as_nanos() as u64, caller.last_offer.load(Relaxed));
        caller.last_offer.store(now, Relaxed);
        now.abs_diff(last) < 2 * LINGER.as_nanos() as u64 && !caller.is_present.load(Relaxed)
    }

    /// Runs `task` once for each number below `tasks`, unless another caller has the team.
    pub fn try_run(self: &Arc<Self>, tasks: usize, task: Task<'_>) -> bool {
        let Some(dispatcher) = self.dispatcher.get_or_init(|| self.start_dispatcher()) else { return false };
        if self.caller.is_present.swap(true, Acquire) {
            return false;
        }
        let (board, slots) = (&self.board, self.slots_for(tasks));
        self.slots[..slots].iter().for_each(|slot| slot.claimed.store(0, Relaxed));
        // SAFETY: no helper reads the job between rounds. This call outlasts every use of `task`,
        // because nothing unwinds before the round is closed and the helpers have left it.
        unsafe { *board.task.get() = Some(std::mem::transmute::<Task<'_>, Task<'static>>(task)) };
        board.tasks.store(tasks, Relaxed);
        board.round.fetch_add(1, SeqCst);
        if board.shift.load(SeqCst) < slots {
            dispatcher.unpark();
        }

        self.work(0, tasks, task);

        board.round.fetch_add(1, SeqCst);
        let is_done = || self.slots[1..].iter().all(|slot| !slot.is_working.load(SeqCst));
        if !spin_until(PATIENCE, is_done) {
            while !is_done() {
                thread::sleep(LINGER / 2);
            }
        }
        let panics = std::mem::take(&mut *self.panics.lock().unwrap_or_else(PoisonError::into_inner));
        self.caller.is_present.store(false, Release);
        panics.into_iter().next().is_none_or(|cause| panic::resume_unwind(cause))
    }

    fn slots_for(&self, tasks: usize) -> usize {
        tasks.min(self.slots.len())
    }

    /// Does the share of `slot`, and then what the others have not begun. A helper stops early if its
    /// shift is to end, so that the next can start.
    fn work(&self, slot: usize, tasks: usize, task: Task<'_>) {
        let slots = self.slots_for(tasks);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for owner in (slot..slots).chain(0..slot) {
                let (share, claimed) = (share(tasks, owner, slots), &self.slots[owner].claimed);
                while claimed.load(Relaxed) < share.len() && (slot == 0 || self.board.shift.load(Relaxed) > 0) {
                    share.clone().nth(claimed.fetch_add(1, Relaxed)).map(task);
                }
            }
        }));
        if let Err(cause) = outcome {
            self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(cause);
        }
    }

    fn start_dispatcher(self: &Arc<Self>) -> Option<Thread> {
        let team = Arc::downgrade(self);
        let dispatcher =
            thread::Builder::new().name("sparsile-dispatcher".into()).spawn(move || Self::dispatcher(&team));
        Some(dispatcher.ok()?.thread().clone())
    }

    fn dispatcher(team: &Weak<Self>) {
        loop {
            thread::park();
            let Some(team) = team.upgrade() else { return };
            team.run_shift();
            while team.has_unclaimed_tasks() {
                team.run_shift();
            }
        }
    }

    fn has_unclaimed_tasks(&self) -> bool {
        let (is_open, tasks) = (self.board.round.load(SeqCst) % 2 == 1, self.board.tasks.load(Relaxed));
        let slots = self.slots_for(tasks);
        is_open && (0..slots).any(|slot| self.slots[slot].claimed.load(Relaxed) < share(tasks, slot, slots).len())
    }

    fn run_shift(&self) {
        let (slots, end) = (self.slots_for(self.board.tasks.load(Relaxed)), Instant::now() + LONGEST_SHIFT);
        self.board.shift.store(slots, SeqCst);
        // A thread woken from here would find both cores busy, and could queue behind the caller for milliseconds.
        if self.dispatcher_helps && slots == 2 {
            return self.help(1, slots, end);
        }
        let help = || (1..slots).into_par_iter().with_max_len(1).for_each(|slot| self.help(slot, slots, end));
        match &self.pool {
            Some(pool) => pool.install(help),
            None => rayon::scope(|_| help()),
        }
    }

    fn help(&self, number: usize, slots: usize, end: Instant) {
        let (board, slot, mut served) = (&self.board, &self.slots[number], 0);
        let is_over = || board.shift.load(Relaxed) == 0;
        let open_round = |served| Some(board.round.load(Relaxed)).filter(|round| round % 2 == 1 && *round != served);
        while spin_until(LINGER, || open_round(served).is_some() || is_over()) && !is_over() {
            let Some(round) = open_round(served) else { continue };
            served = round;
            if self.slots_for(board.tasks.load(Relaxed)) > slots {
                break;
            }
            // Either the caller sees this flag, or this thread sees that the round has closed.
            slot.is_working.store(true, SeqCst);
            if board.round.load(SeqCst) == round
                // SAFETY: the job stays as it is until the flag falls.
                && let (Some(task), tasks) = (unsafe { *board.task.get() }, board.tasks.load(Relaxed))
                && number < tasks
            {
                self.work(number, tasks, task);
            }
            slot.is_working.store(false, Release);
            if Instant::now() > end {
                break;
            }
        }
        board.shift.store(0, SeqCst);
    }
}

/// Whether `is_ready` held within `limit`. Threads that wait for a core get their turn meanwhile.
fn spin_until(limit: Duration, is_ready: impl Fn() -> bool) -> bool {
    const SPINS: usize = 128;
    let mut start = None;
    loop {
        for _ in 0..SPINS {
            if is_ready() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        }
        thread::yield_now();
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.dispatcher.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Team({} slots)", self.slots.len())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Rayon;
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn each_task_runs_once_whoever_calls() {
        let teams = [2, 4].map(|threads| Rayon::with_threads(threads).unwrap());
        let call = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for threads in teams.iter().cycle().take(4000) {
                let counts = Vec::from_iter((0..random.usize(1..20)).map(|_| AtomicUsize::new(0)));
                let count = |task: usize| _ = counts[task].fetch_add(1, Relaxed);
                threads.for_each(counts.len(), &|task| threads.for_each(2, &|_| count(task)));
                assert!(counts.iter().all(|count| count.load(Relaxed) == 2));
            }
        };
        thread::scope(|scope| (0..3).for_each(|seed| _ = scope.spawn(move || call(seed))));
    }

    #[test]
    fn a_users_pool_supplies_the_helper() {
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
        let (barrier, in_pool) = (Barrier::new(2), AtomicUsize::new(0));
        Rayon::with_pool(pool.clone()).for_each(2, &|_| {
            barrier.wait();
            in_pool.fetch_add(usize::from(pool.current_thread_index().is_some()), Relaxed);
        });
        assert_eq!(in_pool.into_inner(), 1);
    }

    /// The barrier opens only once a helper is at work.
    #[test]
    fn a_helper_comes_and_its_panic_reaches_the_caller() {
        let (teams, barrier) = ([2, 3].map(|threads| Rayon::with_threads(threads).unwrap()), Barrier::new(2));
        for (round, threads) in (0..50u32).flat_map(|round| teams.iter().map(move |threads| (round, threads))) {
            let task = |task| {
                barrier.wait();
                if task == 1 {
                    panic::resume_unwind(Box::new(round));
                }
            };
            let cause = panic::catch_unwind(AssertUnwindSafe(|| threads.for_each(2, &task))).unwrap_err();
            assert_eq!(cause.downcast_ref(), Some(&round));
            // The next job comes before, as or after the helper leaves.
            thread::sleep(LINGER * round / 25);
        }
    }
}
