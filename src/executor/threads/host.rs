//! Threads for work that runs on the host whatever the executor, such as orderings and pivoting.

use super::Rayon;
use super::instructions::Vectorized;
use crate::Float;

#[derive(Clone, Debug)]
pub(crate) struct Threads {
    rayon: Rayon,
    count: usize,
}

impl Threads {
    pub fn new(rayon: Rayon) -> Self {
        Self { count: rayon.threads(), rayon }
    }

    /// The calling thread alone.
    pub fn alone(&self) -> Self {
        Self { rayon: self.rayon.clone(), count: 1 }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Runs `work` in the pool, where tasks can nest and an idle thread takes up any of them.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        if self.count == 1 { work() } else { self.rayon.install(|| rayon::scope(|_| work())) }
    }

    #[inline]
    pub fn for_each(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        if self.count == 1 || tasks < 2 { (0..tasks).for_each(task) } else { self.rayon.for_each(tasks, task) }
    }

    #[inline(always)]
    pub fn vectorized<T: Float>(&self, kernel: impl Vectorized) {
        self.rayon.vectorized::<T::Real, _>(kernel);
    }
}
