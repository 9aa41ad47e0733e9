//! Sums of rows that have more than one level of runs.

use super::Rayon;
use super::tasks::Disjoint;
use crate::executor::op::RUN;
use std::ops::Range;

/// The most entries that a run of runs holds. Kernels sum this much in one go.
pub(super) const PIECE: usize = RUN * RUN;

/// Who shares a row that would hold up its thread.
#[derive(Clone, Copy)]
pub(super) struct Sharing<'a> {
    pub threads: &'a Rayon,
    /// The entries of the whole product.
    pub entries: usize,
}

impl Sharing<'_> {
    /// Sharing disturbs the other tasks, so a row that is a small part of a thread's work stays whole.
    fn pays(&self, len: usize, weight: usize) -> bool {
        const SMALL_PART: usize = 8;
        self.threads.tasks_for(len.saturating_mul(weight)) > 1
            && len > self.entries / self.threads.threads() / SMALL_PART
    }
}

/// How to sum a long row, of any type of sum.
pub(super) struct LongSum<'a, T> {
    pub zero: T,
    pub add: fn(T, T) -> T,
    /// Sums up to [`PIECE`] entries.
    pub piece: &'a (dyn Fn(Range<usize>) -> T + Sync),
    /// `None` if the row may not be split.
    pub sharing: Option<Sharing<'a>>,
    /// The work of one entry.
    pub weight: usize,
}

impl<T: Copy + Send + Sync> LongSum<'_, T> {
    /// Cuts `entries` into at most [`RUN`] parts whose length is a power of `RUN`, and adds the sums
    /// of those in order, whoever worked them out.
    pub fn of(&self, entries: Range<usize>) -> T {
        if entries.len() <= PIECE {
            return (self.piece)(entries);
        }
        let len = RUN.pow((entries.len() - 1).ilog(RUN));
        let parts = entries.len().div_ceil(len);
        let part =
            |number: usize| self.of(entries.start + number * len..entries.end.min(entries.start + (number + 1) * len));
        let mut sums = [self.zero; RUN];
        match self.sharing.filter(|sharing| sharing.pays(entries.len(), self.weight)) {
            Some(Sharing { threads, .. }) => {
                let sums = Disjoint::new(&mut sums);
                // SAFETY: each task sets its own element.
                threads.for_each(parts, &|number| unsafe { sums.set(number, part(number)) });
            }
            None => (0..parts).for_each(|number| sums[number] = part(number)),
        }
        sums[..parts].iter().copied().fold(self.zero, self.add)
    }
}
