//! What the board synchronizes with, in the form that loom can replace.

pub use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// How long helpers wait for the next job.
pub const LINGER: Duration = Duration::from_micros(100);
/// How long the caller waits for the helpers' last tasks before it naps.
const PATIENCE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Whether `is_ready` holds soon.
pub fn linger_until(is_ready: impl Fn() -> bool) -> bool {
    spin_until(LINGER, is_ready)
}

pub fn wait_until(is_ready: impl Fn() -> bool) {
    if !spin_until(PATIENCE, &is_ready) {
        while !is_ready() {
            thread::sleep(LINGER / 2);
        }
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
