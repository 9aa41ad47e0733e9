//! Lets a thread from outside the pool work beside the pool's own.
//!
//! Rayon puts such a caller to sleep while the pool works, and waking it takes longer than a small
//! product. Here the caller starts at once, and a dispatcher thread does the sleeping for it. That one
//! opens a parallel region, with the pool's threads as helpers. They stay a moment after a job, so that
//! in a loop they meet the next one awake and with their share of it still in the cache.

mod board;
mod sync;

use super::tasks::share;
use board::{Board, Task};
use crossbeam_utils::CachePadded;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use sync::LINGER;
pub(crate) use sync::wait_until;

/// After this long a region ends between two jobs, since its threads may owe the pool other work.
const LONGEST_REGION: Duration = Duration::from_millis(20);

pub(super) struct Team {
    /// `None` for the global pool.
    pub pool: Option<Arc<ThreadPool>>,
    dispatcher: OnceLock<Option<Thread>>,
    /// Whether the dispatcher is the only helper itself.
    dispatcher_helps: bool,
    started: Instant,
    /// When the last small job was offered, in nanoseconds since `started`.
    last_offer: CachePadded<AtomicU64>,
    board: Board,
}

impl Team {
    /// The threads of a pool that `is_users` may have been set up for the work, so the dispatcher cannot replace one.
    pub fn new(pool: Option<Arc<ThreadPool>>, is_users: bool) -> Arc<Self> {
        let threads = pool.as_ref().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads());
        Arc::new(Self {
            pool,
            dispatcher: OnceLock::new(),
            dispatcher_helps: threads == 2 && !is_users,
            started: Instant::now(),
            last_offer: CachePadded::default(),
            board: Board::new(threads),
        })
    }

    /// Whether small jobs follow each other so closely that helpers, once woken, would stay for more.
    pub fn is_in_a_loop(&self) -> bool {
        let (now, last) = (self.started.elapsed().as_nanos() as u64, self.last_offer.load(Relaxed));
        self.last_offer.store(now, Relaxed);
        now.abs_diff(last) < 2 * LINGER.as_nanos() as u64 && !self.board.has_caller()
    }

    /// Runs `task` once for each number below `tasks`, unless another caller has the team.
    pub fn try_run(self: &Arc<Self>, tasks: usize, task: Task<'_>) -> bool {
        let Some(dispatcher) = self.dispatcher.get_or_init(|| self.start_dispatcher()) else { return false };
        self.board.try_run(tasks, task, || dispatcher.unpark())
    }

    fn start_dispatcher(self: &Arc<Self>) -> Option<Thread> {
        let team = Arc::downgrade(self);
        let dispatch = move || {
            loop {
                thread::park();
                let Some(team) = team.upgrade() else { return };
                team.board.dispatch(|slots| team.fork(slots));
            }
        };
        Some(thread::Builder::new().name("sparsile-team".into()).spawn(dispatch).ok()?.thread().clone())
    }

    fn fork(&self, slots: usize) {
        let end = Instant::now() + LONGEST_REGION;
        // SAFETY: only the dispatcher forks, one region at a time, and each slot after the first gets one call.
        let help = |slot| unsafe { self.board.help(slot, slots, || Instant::now() > end) };
        // A thread woken from here would find both cores busy, and could queue behind the caller for milliseconds.
        if self.dispatcher_helps && slots == 2 {
            return help(1);
        }
        let help_all = || (1..slots).into_par_iter().with_max_len(1).for_each(help);
        match &self.pool {
            Some(pool) => pool.install(help_all),
            None => rayon::scope(|_| help_all()),
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.dispatcher.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").field("pool", &self.pool).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Rayon;
    use super::*;
    use std::panic::{self, AssertUnwindSafe};
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;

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
