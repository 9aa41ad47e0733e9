//! Checks the lock-free part of the thread team under the interleavings and reorderings that loom finds.

#[path = "../src/executor/threads/team/board.rs"]
#[expect(dead_code)]
mod board;

use board::Board;
use loom::cell::UnsafeCell;
use loom::thread;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::{AtomicBool, AtomicUsize, fence};

    /// A helper may give up at any moment.
    pub fn linger_until(is_ready: impl Fn() -> bool) -> bool {
        is_ready()
    }

    pub fn wait_until(is_ready: impl Fn() -> bool) {
        while !is_ready() {
            loom::thread::yield_now();
        }
    }
}

fn share(len: usize, number: usize, parts: usize) -> std::ops::Range<usize> {
    len * number / parts..len * (number + 1) / parts
}

fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(model);
}

/// Loom fails on any access to these that is not ordered with the others.
struct Counts(Vec<UnsafeCell<usize>>);

// SAFETY: that is what is being checked.
unsafe impl Sync for Counts {}

impl Counts {
    fn add(&self, task: usize, step: usize) -> usize {
        // SAFETY: as above.
        self.0[task].with_mut(|count| unsafe {
            *count += step;
            *count
        })
    }
}

/// Offers a job. Each task must have run once on return, or none if the board was taken.
fn run(board: &Board, tasks: usize) {
    let counts = Counts((0..tasks).map(|_| UnsafeCell::new(0)).collect());
    let has_run = board.try_run(tasks, &|task| _ = counts.add(task, 1), || {});
    assert!((0..tasks).all(|task| counts.add(task, 0) == usize::from(has_run)));
}

fn spawn(board: &Arc<Board>, work: impl FnOnce(&Arc<Board>) + 'static) -> thread::JoinHandle<()> {
    let board = board.clone();
    thread::spawn(move || work(&board))
}

/// What the dispatcher does when it wakes. It is the first helper itself.
fn dispatch(board: &Arc<Board>) {
    board.dispatch(|slots| {
        // SAFETY: each slot gets one call.
        let help = move |board: &Board, slot| unsafe { board.help(slot, slots, || false) };
        let others = Vec::from_iter((2..slots).map(|slot| spawn(board, move |board| help(board, slot))));
        if slots > 1 {
            help(board, 1);
        }
        others.into_iter().for_each(|helper| helper.join().unwrap());
        thread::yield_now();
    });
}

#[test]
fn a_late_helper_never_mixes_two_jobs() {
    check(2, || {
        let board = Arc::new(Board::new(2));
        let dispatcher = spawn(&board, dispatch);
        run(&board, 2);
        run(&board, 2);
        dispatcher.join().unwrap();
    });
}

#[test]
fn two_helpers_share_a_job() {
    check(1, || {
        let board = Arc::new(Board::new(3));
        let dispatcher = spawn(&board, dispatch);
        run(&board, 3);
        dispatcher.join().unwrap();
    });
}

#[test]
fn two_callers_take_turns() {
    check(1, || {
        let board = Arc::new(Board::new(2));
        let threads = [spawn(&board, dispatch), spawn(&board, |board| run(board, 2))];
        run(&board, 2);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

/// A job that comes as a region ends either wakes the dispatcher, or is seen by it.
#[test]
fn no_wake_up_is_lost() {
    check(3, || {
        let board = Arc::new(Board::new(2));
        run(&board, 2);
        let dispatcher = std::sync::Mutex::new(Some(spawn(&board, dispatch)));
        let caller = thread::current().id();
        let (is_woken, is_helped) = (AtomicBool::new(false), AtomicBool::new(false));
        let task = |task| {
            if task == 1 {
                return is_helped.store(true, Relaxed);
            }
            // The caller holds its own task until the dispatcher would sleep.
            if thread::current().id() == caller {
                let dispatcher = dispatcher.lock().unwrap().take();
                dispatcher.unwrap().join().unwrap();
                assert!(is_woken.load(Relaxed) || is_helped.load(Relaxed));
            }
        };
        board.try_run(2, &task, || is_woken.store(true, Relaxed));
    });
}
