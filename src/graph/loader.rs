//! Epochs of batches of seeds, sampled ahead in parallel.

use super::draws::Purpose;
use super::{Sample, Sampler};
use crate::error::ensure;
use crate::executor::Backend;
use crate::{Index, Result, Vector};
use rayon::prelude::*;
use std::fmt;
use std::ops::Range;

/// Cuts a list of seeds into batches, in a new order for each epoch, and samples them.
///
/// A batch depends only on its epoch and its number, so a run can resume anywhere.
///
/// ```
/// use sparsile::graph::{Graph, Loader, SampleOptions, Sampler};
///
/// let graph = Graph::new(5, vec![0, 1, 2, 3], vec![1, 2, 3, 4])?;
/// let sampler = Sampler::new(&graph, &SampleOptions::neighbours([10, 5]))?;
/// let loader = Loader::new(&sampler, vec![0, 1, 2, 3, 4], 2)?;
/// assert_eq!(loader.batch_count(), 3);
/// for sample in loader.epoch(0)?.skip(2) {
///     assert_eq!(sample?.seeds().len(), 1);
/// }
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Loader<I: Index = i32> {
    sampler: Sampler<I>,
    seeds: Vector<I>,
    batch_size: usize,
    shuffle: bool,
    drop_last: bool,
}

impl<I: Index> Loader<I> {
    /// Checks `seeds`, from any executor, and keeps them on the graph's.
    pub fn new(sampler: &Sampler<I>, seeds: impl Into<Vector<I>>, batch_size: usize) -> Result<Self> {
        let seeds = seeds.into().to(sampler.exec())?;
        sampler.check_seeds(&seeds)?;
        Self::over(sampler, seeds, batch_size)
    }

    /// For any list that is on the graph's executor.
    pub(super) fn over(sampler: &Sampler<I>, seeds: Vector<I>, batch_size: usize) -> Result<Self> {
        ensure!(batch_size > 0, Invalid, "the batch size must be at least 1");
        Ok(Self { sampler: sampler.clone(), seeds, batch_size, shuffle: true, drop_last: false })
    }

    pub(super) fn sampler(&self) -> &Sampler<I> {
        &self.sampler
    }

    /// Whether each epoch shuffles the seeds, as it does by default.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Whether to leave out a last batch that is not full. By default it is kept.
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { drop_last, ..self }
    }

    /// The number of batches in an epoch.
    pub fn batch_count(&self) -> usize {
        if self.drop_last { self.seeds.len() / self.batch_size } else { self.seeds.len().div_ceil(self.batch_size) }
    }

    /// The batches of one epoch, in order. Batch `b` is drawn with the number
    /// `epoch * batch_count + b`.
    pub fn epoch(&self, epoch: u64) -> Result<Batches<'_, I>> {
        self.batches(epoch, |seeds, batch| self.sampler.sample(&seeds, batch))
    }

    /// What `make` makes of each batch's part of the list, and its number.
    pub(super) fn batches<'a, B>(
        &'a self,
        epoch: u64,
        make: impl Fn(Vector<I>, u64) -> Result<B> + Send + Sync + 'a,
    ) -> Result<Batches<'a, I, B>> {
        let seeds = if self.shuffle { self.seeds.select(&self.order(epoch)?)? } else { self.seeds.clone() };
        let first = epoch.wrapping_mul(self.batch_count() as u64);
        Ok(Batches {
            loader: self,
            make: Box::new(make),
            seeds,
            first,
            ready: Vec::new().into_iter(),
            left: 0..self.batch_count(),
        })
    }

    /// A shuffle of the seeds' positions, by Fisher and Yates.
    fn order(&self, epoch: u64) -> Result<Vector<u64>> {
        let mut random = Purpose::Shuffles.stream(self.sampler.seed()).branch(epoch);
        let mut order = Vec::from_iter(0..self.seeds.len() as u64);
        for last in (1..order.len()).rev() {
            order.swap(last, random.exactly_below(last as u64 + 1) as usize);
        }
        Vector::from(order).to(self.sampler.exec())
    }
}

/// The batches of one epoch. On Rayon it draws the next few at once, whenever none is ready.
///
/// `skip` and `nth` sample nothing that they pass over, so `loader.epoch(e)?.skip(b)` starts at
/// batch `b` at no cost.
///
/// A GPU takes one batch at a time, which is faster than two threads on its queue.
pub struct Batches<'a, I: Index = i32, B = Sample<I>> {
    loader: &'a Loader<I>,
    make: Box<dyn Fn(Vector<I>, u64) -> Result<B> + Send + Sync + 'a>,
    seeds: Vector<I>,
    /// The number that the epoch's first batch is drawn with.
    first: u64,
    ready: std::vec::IntoIter<Result<B>>,
    /// The batches after those.
    left: Range<usize>,
}

impl<I: Index, B: Send + Sync> Batches<'_, I, B> {
    fn sample(&self, batch: usize) -> Result<B> {
        let start = batch * self.loader.batch_size;
        let seeds =
            self.seeds.view().slice(start..self.seeds.len().min(start.saturating_add(self.loader.batch_size)))?;
        (self.make)(seeds.to_vector()?, self.first.wrapping_add(batch as u64))
    }

    fn sample_ahead(&mut self) {
        let samples = match self.loader.sampler.exec().backend() {
            Backend::Rayon(rayon) => {
                let batches = Vec::from_iter(self.left.by_ref().take(2 * rayon.threads()));
                rayon.install(|| batches.par_iter().with_max_len(1).map(|&batch| self.sample(batch)).collect())
            }
            // A GPU is parallel within a batch, and threads that share its queue only slow each other.
            _ => Vec::from_iter(self.left.next().map(|batch| self.sample(batch))),
        };
        self.ready = samples.into_iter();
    }
}

impl<I: Index, B: Send + Sync> Iterator for Batches<'_, I, B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let Some(further) = skipped.checked_sub(self.ready.len()) else { return self.ready.nth(skipped) };
        self.left.start += further.min(self.left.len());
        self.sample_ahead();
        self.ready.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.ready.len() + self.left.len();
        (len, Some(len))
    }
}

impl<I: Index, B: Send + Sync> ExactSizeIterator for Batches<'_, I, B> {}

impl<I: Index, B> fmt::Debug for Batches<'_, I, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({} left)", self.ready.len() + self.left.len())
    }
}
