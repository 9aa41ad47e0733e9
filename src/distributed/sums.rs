//! Adds the sums of blocks across ranks, in the tree that one process uses.
//!
//! A rank's blocks make up a few whole branches of that tree. It sends their sums, and joining two
//! neighbouring lists of branches is an associative operation, so the ranks may be grouped in any way.

use super::Ranks;
use super::channel::Topic;
use crate::Result;
use crate::vector::MAX_SUMS;
use std::ops::Range;

/// The real numbers in the sums of one pass.
pub(super) const MAX_WIDTH: usize = 2 * MAX_SUMS;
/// A run of blocks has at most one rising and one falling branch of each height.
const MAX_BRANCHES: usize = 2 * u64::BITS as usize;

/// The sums of the largest whole branches that cover the blocks `start..end`. A message is the part
/// of this that can be in use.
#[repr(C)]
pub(super) struct Branches {
    start: u64,
    end: u64,
    count: u64,
    width: u64,
    /// Whether to round each sum to `f32`, which gives the bits of adding in `f32`.
    is_single: u64,
    has_failed: u64,
    sums: [f64; MAX_BRANCHES * MAX_WIDTH],
}

const HEADER_WORDS: usize = std::mem::offset_of!(Branches, sums) / size_of::<u64>();

impl Branches {
    pub fn new(start: usize, width: usize, is_single: bool) -> Self {
        let (start, width, is_single) = (start as u64, width as u64, is_single.into());
        Self { start, end: start, count: 0, width, is_single, has_failed: 0, sums: [0.0; _] }
    }

    /// Marks sums that this rank could not compute.
    pub fn fail(&mut self) {
        self.has_failed = 1;
    }

    fn branch(&self, at: u64) -> Range<usize> {
        (at * self.width) as usize..((at + 1) * self.width) as usize
    }

    /// Adds the last branch to the one before it.
    fn join(&mut self) {
        self.count -= 1;
        for (left, right) in self.branch(self.count - 1).zip(self.branch(self.count)) {
            let sum = self.sums[left] + self.sums[right];
            self.sums[left] = if self.is_single == 1 { f64::from(sum as f32) } else { sum };
        }
    }

    /// Appends a branch of `blocks`, a power of two.
    #[inline]
    pub fn push(&mut self, mut blocks: u64, sums: impl Iterator<Item = f64>) {
        let branch = self.branch(self.count);
        self.sums[branch].iter_mut().zip(sums).for_each(|(place, sum)| *place = sum);
        (self.count, self.end) = (self.count + 1, self.end + blocks);
        while self.end.is_multiple_of(2 * blocks) && self.end - self.start >= 2 * blocks {
            self.join();
            blocks *= 2;
        }
    }

    /// Appends the blocks that follow these.
    fn append(&mut self, later: &Self) {
        self.has_failed |= later.has_failed;
        if self.has_failed == 1 {
            return;
        }
        for at in 0..later.count {
            let blocks = 1 << self.end.trailing_zeros().min((later.end - self.end).ilog2());
            self.push(blocks, later.sums[later.branch(at)].iter().copied());
        }
    }

    /// The totals of branches that start at block 0, unless a rank has failed.
    pub fn totals(&mut self) -> Option<&[f64]> {
        while self.count > 1 {
            self.join();
        }
        (self.has_failed == 0).then_some(&self.sums[..self.width as usize])
    }

    fn words(&mut self) -> &mut [u64] {
        // SAFETY: every field is made of eight-byte numbers, for which any bits are valid.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), size_of::<Self>() / size_of::<u64>()) }
    }

    /// Replaces each rank's branches by those of all `blocks`.
    pub fn reduce(&mut self, ranks: &Ranks, blocks: usize) -> Result<()> {
        let len = HEADER_WORDS + 2 * (blocks.max(1).ilog2() as usize + 1) * self.width as usize;
        ranks.channel().reduce(Topic::Sums, &mut self.words()[..len], &|earlier, later| {
            let (mut left, mut right) = (Self::new(0, 0, false), Self::new(0, 0, false));
            left.words()[..len].copy_from_slice(earlier);
            right.words()[..len].copy_from_slice(later);
            left.append(&right);
            later.copy_from_slice(&left.words()[..len]);
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// More ranks than a test can start, joined in any grouping.
    #[test]
    fn any_cuts_give_the_sum_of_one_process() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut level = Vec::from_iter((0..random.usize(1..700)).map(|_| (random.f32() - 0.5) * 1e3));
            let mut cuts = Vec::from_iter((0..random.usize(0..40)).map(|_| random.usize(0..=level.len())));
            cuts.extend([0, level.len()]);
            cuts.sort();
            let mut parts = Vec::from_iter(cuts.windows(2).map(|ends| {
                let mut branches = Branches::new(ends[0], 1, true);
                level[ends[0]..ends[1]].iter().for_each(|&sum| branches.push(1, [sum.into()].into_iter()));
                branches
            }));
            while parts.len() > 1 {
                let at = random.usize(1..parts.len());
                let later = parts.remove(at);
                parts[at - 1].append(&later);
                assert!(parts[at - 1].count <= 2 * (u64::from(level.len().ilog2()) + 1));
            }
            while level.len() > 1 {
                level = level.chunks(2).map(|pair| pair.iter().sum()).collect();
            }
            assert_eq!(parts[0].totals(), Some(&[level[0].into()][..]));
        }
    }
}
