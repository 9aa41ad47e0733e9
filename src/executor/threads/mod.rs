//! The threads and the vector instructions that the tuned host kernels run on.

pub(super) mod host;
pub(super) mod instructions;
pub(super) mod tasks;
mod team;

use crate::Result;
use crate::error::{ensure, error};
use instructions::Instructions;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, LazyLock};
use team::Team;
pub(super) use team::wait_until;

/// The parallel host executor. Small jobs stay on the calling thread.
///
/// The default uses the pool that the caller is in, or else Rayon's global one. A caller from outside
/// the pool works in place of one of its threads.
///
/// ```
/// use sparsile::{Exec, executor::Rayon};
///
/// let exec = Exec::from(Rayon::with_threads(2)?);
/// assert!(exec.is_host());
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rayon {
    /// Of the pool that was given.
    team: Option<Arc<Team>>,
    /// Never more than the processor has.
    pub(crate) instructions: Instructions,
}

impl Rayon {
    /// Runs on the caller's pool.
    pub fn with_pool(pool: Arc<ThreadPool>) -> Self {
        Self { team: Some(Team::new(Some(pool), true)), ..Self::default() }
    }

    /// Runs on a new pool of `threads` threads.
    pub fn with_threads(threads: usize) -> Result<Self> {
        ensure!(threads > 0, Invalid, "an executor needs at least one thread");
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|cause| error!(Unavailable, "cannot start {threads} threads: {cause}"))?;
        Ok(Self { team: Some(Team::new(Some(pool.into()), false)), ..Self::default() })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    /// Runs `work` so that its parallel iterators use this executor's pool.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self.pool() {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        self.team.as_ref()?.pool.as_deref()
    }

    /// The pool's team, unless this thread is one of the pool's own.
    #[inline]
    fn team(&self) -> Option<&Arc<Team>> {
        static GLOBAL: LazyLock<Arc<Team>> = LazyLock::new(|| Team::new(None, false));
        let inside = self.pool().map_or_else(rayon::current_thread_index, ThreadPool::current_thread_index);
        inside.is_none().then(|| self.team.as_ref().unwrap_or_else(|| &GLOBAL))
    }
}
