//! Orders the queues that share a piece of memory. A lone queue never records a marker.

use super::Driver;
use crate::Result;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Nothing that these locks guard is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A driver, and a count of what it has queued.
pub(crate) struct Queue {
    driver: Box<dyn Driver>,
    queued: AtomicU64,
    /// For each other queue, the count up to which this one already follows it.
    followed: Mutex<Vec<(Weak<Queue>, u64)>>,
}

impl Queue {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        Self { driver, queued: AtomicU64::new(0), followed: Mutex::default() }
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
            let mut uses = lock(&uses.0);
            uses.retain(|past| past.queue.strong_count() > 0);
            // A newcomer waits for everything, as it cannot know which use filled the memory.
            let newcomer = uses.iter().all(|past| !self.is(&past.queue));
            for past in uses.iter().filter(|past| !self.is(&past.queue)) {
                self.follow(&past.queue, if writes || newcomer { past.last } else { past.last_write })?;
            }
        }
        enqueue(self.driver())?;
        let count = self.queued.fetch_add(1, Ordering::AcqRel) + 1;
        for (uses, writes) in memory {
            let mut uses = lock(&uses.0);
            let at = uses.iter().position(|past| self.is(&past.queue)).unwrap_or_else(|| {
                uses.push(Use { queue: Arc::downgrade(self), last: 0, last_write: 0 });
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
        for past in uses.iter().filter(|past| !self.is(&past.queue)) {
            self.follow(&past.queue, past.last)?;
        }
        uses.retain(|past| self.is(&past.queue));
        Ok(())
    }

    #[inline]
    fn is(&self, queue: &Weak<Self>) -> bool {
        std::ptr::eq(self, queue.as_ptr())
    }

    fn follow(&self, queue: &Weak<Self>, count: u64) -> Result<()> {
        // A device finishes its work before it lets go of its queue.
        let Some(other) = queue.upgrade() else { return Ok(()) };
        let mut followed = lock(&self.followed);
        let known = followed.iter().find(|(known, _)| other.is(known)).map_or(0, |&(_, count)| count);
        if count > known {
            let covered = other.queued.load(Ordering::Acquire);
            self.driver.follow(&*other.driver.mark()?)?;
            followed.retain(|(known, _)| !other.is(known) && known.strong_count() > 0);
            followed.push((queue.clone(), covered));
        }
        Ok(())
    }
}

/// When each queue last used, and last wrote, one piece of memory.
#[derive(Default)]
pub(crate) struct Uses(Mutex<Vec<Use>>);

struct Use {
    /// Weak, or long-lived memory would keep every queue that ever read it, with its kernels.
    queue: Weak<Queue>,
    last: u64,
    last_write: u64,
}
