//! Which elements of a vector each rank holds, and sums over all of them.

use super::Ranks;
use super::ranks::Route;
use super::sums::Branches;
use crate::error::{ensure, error};
use crate::executor::op::SUM_BLOCK;
use crate::index::ensure_fits;
use crate::solve::{Collective, discovery};
use crate::vector::MAX_SUMS;
use crate::vector::Pass;
use crate::{Complex, DenseView, Element, Float, Operand, OperandMut, Result, Vector};
use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Gives each rank a run of a vector's elements, or of a matrix's rows.
///
/// After a [`Split`](super::Split) by assignment, the runs are of renumbered rows. Files and the ids
/// that methods take keep the original numbers.
#[derive(Clone)]
pub struct Distribution(Arc<Shared>);

struct Shared {
    ranks: Ranks,
    /// Where each rank's run starts, and the last ends.
    cuts: Vec<usize>,
    new_ids: Option<Vec<usize>>,
    /// The [`BlockSums`] of the type last used.
    scratch: Mutex<Box<dyn Any + Send>>,
}

struct BlockSums<T> {
    made: Vector<T>,
    on_host: Vec<T>,
}

impl Distribution {
    /// Runs of about equal length.
    pub fn even(ranks: &Ranks, len: usize) -> Result<Self> {
        ranks.ensure_same(len, "the length")?;
        let cut = |rank: usize| (len.div_ceil(SUM_BLOCK) as u128 * rank as u128 / ranks.size() as u128) as usize;
        Self::with_cuts(
            ranks,
            (0..=ranks.size()).map(|rank| len.min(cut(rank).saturating_mul(SUM_BLOCK))).collect(),
            None,
        )
    }

    /// Every rank must pass the same cuts, each at a multiple of a block or at the end.
    pub(super) fn with_cuts(ranks: &Ranks, cuts: Vec<usize>, new_ids: Option<Vec<usize>>) -> Result<Self> {
        let longest = cuts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
        fits_a_rank(longest, "rows")?;
        Ok(Self(Arc::new(Shared { ranks: ranks.clone(), cuts, new_ids, scratch: Mutex::new(Box::new(())) })))
    }

    /// The ranks.
    pub fn ranks(&self) -> &Ranks {
        &self.0.ranks
    }

    /// The elements on all ranks together.
    pub fn total(&self) -> usize {
        self.0.cuts[self.0.cuts.len() - 1]
    }

    /// This rank's run.
    pub fn range(&self) -> Range<usize> {
        let rank = self.ranks().rank();
        self.0.cuts[rank]..self.0.cuts[rank + 1]
    }

    /// The original number of each of this rank's elements.
    pub fn ids(&self) -> Vec<usize> {
        let (range, mut ids) = (self.range(), Vec::from_iter(self.range()));
        for (id, new) in self.0.new_ids.iter().flatten().enumerate().filter(|(_, new)| range.contains(new)) {
            ids[new - range.start] = id;
        }
        ids
    }

    /// This rank's part of the vector whose elements are all `value`.
    pub fn filled<T: Element>(&self, value: T) -> Result<Vector<T>> {
        self.ranks().agree(Vector::filled(self.ranks().exec(), self.range().len(), value))
    }

    /// Tells a solver that is looking for it that an operator is spread like this.
    pub(super) fn announce(&self) {
        fn shared<T: Float>(of: &Distribution) -> Box<dyn Any> {
            Box::new(Collective::<T>::share(of))
        }
        if self.ranks().size() > 1 {
            discovery::note(|| {
                [shared::<f32>, shared::<f64>, shared::<Complex<f32>>, shared::<Complex<f64>>].map(|of| of(self))
            });
        }
    }

    /// The [dot product](crate::vector::dot) of two whole vectors, from each rank's parts.
    pub fn dot<T: Float>(
        &self,
        x: &(impl Operand<Element = T> + ?Sized),
        y: &(impl Operand<Element = T> + ?Sized),
    ) -> Result<T> {
        let mut pass = Pass::new();
        let (x, y) = self.ranks().agree(pass.read(x).and_then(|x| Ok((x, pass.read(y)?))))?;
        self.only_sum(pass.dot(x, y, 0))
    }

    /// The [norm](crate::vector::norm) of a whole vector, from each rank's part.
    pub fn norm<T: Float>(&self, x: &(impl Operand<Element = T> + ?Sized)) -> Result<T::Real> {
        let mut pass = Pass::new();
        let x = self.ranks().agree(pass.read(x))?;
        Ok(self.only_sum(pass.norm(x, 0))?.parts().0)
    }

    fn only_sum<T: Float>(&self, pass: &mut Pass<'_, T>) -> Result<T> {
        let mut sum = self.ranks().agree(Vector::zeros(self.ranks().exec(), 1))?;
        self.run(pass, &mut sum)?;
        sum.get(0)
    }

    pub(super) fn cuts(&self) -> &[usize] {
        &self.0.cuts
    }

    pub(super) fn renumbered(&self, id: usize) -> usize {
        self.0.new_ids.as_ref().map_or(id, |new_ids| new_ids[id])
    }

    /// Plans to send an element for each of these renumbered ids to its owner. Returns the order in
    /// which to send them, which keeps the order of those with one owner.
    pub(super) fn route(&self, ids: &[usize]) -> Result<(Route, Vec<usize>)> {
        let owner = |&id: &usize| self.0.cuts.partition_point(|&cut| cut <= id) - 1;
        let mut counts = vec![0; self.ranks().size()];
        ids.iter().for_each(|id| counts[owner(id)] += 1);
        let mut next = Vec::from_iter(counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))));
        let mut order = vec![0; ids.len()];
        for (at, rank) in ids.iter().map(owner).enumerate() {
            order[next[rank]] = at;
            next[rank] += 1;
        }
        Ok((self.ranks().route(&counts)?, order))
    }

    /// Refuses, on this rank alone, an operand that is not its part. The message calls it `what`.
    pub(super) fn check<T: Element>(&self, part: DenseView<'_, T>, what: &str) -> Result<()> {
        let len = self.range().len();
        ensure!(part.rows() == len, Shape, "{what} has {} rows here, but this rank holds {len}", part.rows());
        self.ranks().exec().ensure_reaches(part.strided.span(), what)
    }

    /// Runs the pass, and appends the sums of this rank's blocks to `branches`.
    fn sum_blocks<T: Float>(
        &self,
        pass: &mut Pass<'_, T>,
        scalars: &mut Vector<T>,
        count: usize,
        branches: &mut Branches,
    ) -> Result<()> {
        let (len, exec, mut scratch) =
            (self.range().len(), self.ranks().exec(), self.0.scratch.lock().unwrap_or_else(PoisonError::into_inner));
        ensure!(
            pass.length() == Some(len),
            Shape,
            "a vector has {} elements here, but this rank holds {len}",
            pass.length().unwrap_or(0)
        );
        let blocks = len.div_ceil(SUM_BLOCK);
        if !scratch.is::<BlockSums<T>>() {
            let made = Vector::<T>::zeros(exec, blocks * MAX_SUMS)?;
            *scratch = Box::new(BlockSums { on_host: made.to_vec()?, made });
        }
        let BlockSums { made, on_host } = scratch.downcast_mut::<BlockSums<T>>().expect("it was just made");
        pass.launch(Some(scalars.array_mut()?), Some(made.array_mut()?.slice(0..blocks * count)))?;
        let sums = &mut on_host[..blocks * count];
        sums.as_dense_mut()?.copy_from(&made.view().slice(0..blocks * count)?)?;
        for block in sums.chunks(count) {
            let parts = |sum: &T| <[T::Real; 2]>::from(sum.parts()).into_iter().take(reals_in::<T>());
            branches.push(1, block.iter().flat_map(parts).map(Into::into));
        }
        Ok(())
    }
}

fn reals_in<T: Float>() -> usize {
    size_of::<T>() / size_of::<T::Real>()
}

/// Refuses a count of `what` that is too large for a rank's 32-bit indices.
pub(super) fn fits_a_rank(count: usize, what: &str) -> Result<usize> {
    ensure_fits::<i32>(count as u64, what)
        .map_err(|_| error!(Overflow, "{count} {what} are too many for one rank; use more ranks"))
}

impl crate::solve::Sealed for Distribution {}

impl<T: Float> Collective<T> for Distribution {
    fn run(&self, pass: &mut Pass<'_, T>, scalars: &mut Vector<T>) -> Result<()> {
        let count = pass.sums();
        if !(1..=MAX_SUMS).contains(&count) {
            return pass.run_with(scalars);
        }
        let first = self.range().start.div_ceil(SUM_BLOCK);
        let mut branches = Branches::new(first, count * reals_in::<T>(), size_of::<T::Real>() == size_of::<f32>());
        let outcome = self.sum_blocks(pass, scalars, count, &mut branches).inspect_err(|_| branches.fail());
        let blocks = self.total().div_ceil(SUM_BLOCK);
        if let Err(lost) = branches.reduce(self.ranks(), blocks) {
            return outcome.and(Err(lost));
        }
        let Some(reals) = branches.totals() else { return self.ranks().agree(outcome) };

        let mut totals = [T::ZERO; MAX_SUMS];
        for (total, parts) in totals.iter_mut().zip(reals.chunks(reals_in::<T>())) {
            *total = T::from_number(crate::Number::Complex(parts[0], parts[parts.len() - 1]));
        }
        let on_device = (!scalars.exec().is_host()).then(|| Vector::from_slice(scalars.exec(), &totals)).transpose()?;
        let (exec, scalars) = scalars.parts_mut()?;
        pass.publish(exec, on_device.as_ref().map_or(totals[..].into(), Vector::array), scalars.array().into())
    }

    fn max(&self, value: u64) -> Result<u64> {
        self.ranks().max(value)
    }

    fn agree(&self, outcome: Result<()>) -> Result<()> {
        self.ranks().agree(outcome)
    }

    fn part(&self) -> Option<(Range<usize>, usize)> {
        Some((self.range(), self.total()))
    }

    fn merge(&self, words: &mut [u64]) -> Result<()> {
        let join =
            |earlier: &[u64], later: &mut [u64]| later.iter_mut().zip(earlier).for_each(|(to, from)| *to |= from);
        self.ranks().channel().reduce(super::channel::Topic::Sums, words, &join)
    }

    fn share(&self) -> Arc<dyn Collective<T>> {
        Arc::new(self.clone())
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Distribution({:?} of {} on rank {})", self.range(), self.total(), self.ranks().rank())
    }
}
