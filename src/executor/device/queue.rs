//! Orders the queues that share a piece of memory. A lone queue never records a marker.

use super::Driver;
use crate::Result;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Nothing that these locks guard is left half changed by a panic.
pub(in crate::executor) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A driver, and a count of what it has queued.
pub(super) struct Queue {
    driver: Box<dyn Driver>,
    id: u64,
    queued: AtomicU64,
    /// For each other queue, the count up to which this one already follows it.
    followed: Mutex<Vec<(u64, u64)>>,
}

impl Queue {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            driver,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            queued: AtomicU64::new(0),
            followed: Mutex::default(),
        }
    }

    #[inline]
    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    /// Calls `enqueue` once other queues' conflicting work on `memory` is ordered before it. Each
    /// piece comes with whether it is written.
    pub fn submit<'a>(
        self: &Arc<Self>,
        memory: impl Iterator<Item = (&'a Uses, bool)> + Clone,
        enqueue: impl FnOnce(&dyn Driver) -> Result<()>,
    ) -> Result<()> {
        for (uses, writes) in memory.clone() {
            let uses = lock(&uses.0);
            // A newcomer waits for everything, as it cannot know which use filled the memory.
            let newcomer = uses.iter().all(|past| past.queue.id != self.id);
            for past in uses.iter().filter(|past| past.queue.id != self.id) {
                self.follow(&past.queue, if writes || newcomer { past.last } else { past.last_write })?;
            }
        }
        enqueue(self.driver())?;
        let count = self.queued.fetch_add(1, Ordering::AcqRel) + 1;
        for (uses, writes) in memory {
            let mut uses = lock(&uses.0);
            let at = uses.iter().position(|past| past.queue.id == self.id).unwrap_or_else(|| {
                uses.push(Use { queue: self.clone(), last: 0, last_write: 0 });
                uses.len() - 1
            });
            let ours = &mut uses[at];
            ours.last = ours.last.max(count);
            if writes {
                ours.last_write = ours.last;
            }
        }
        Ok(())
    }

    /// Orders later work after all use of memory that is about to get a new owner.
    pub fn adopt(&self, uses: &mut Uses) -> Result<()> {
        let uses = uses.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        for past in uses.iter().filter(|past| past.queue.id != self.id) {
            self.follow(&past.queue, past.last)?;
        }
        uses.retain(|past| past.queue.id == self.id);
        Ok(())
    }

    fn follow(&self, other: &Self, count: u64) -> Result<()> {
        let mut followed = lock(&self.followed);
        let known = followed.iter().find(|(id, _)| *id == other.id).map_or(0, |&(_, count)| count);
        if count > known {
            let covered = other.queued.load(Ordering::Acquire);
            self.driver.follow(&*other.driver.mark()?)?;
            followed.retain(|(id, _)| *id != other.id);
            followed.push((other.id, covered));
        }
        Ok(())
    }
}

/// When each queue last used, and last wrote, one piece of memory.
#[derive(Default)]
pub(super) struct Uses(Mutex<Vec<Use>>);

struct Use {
    queue: Arc<Queue>,
    last: u64,
    last_write: u64,
}
