//! Epochs of batches of edges, for link prediction.

use super::reorder::joined;
use super::{Batches, Exclusion, Loader, Negatives, Sample, Sampler};
use crate::error::ensure;
use crate::index::ensure_fits;
use crate::{Index, Result, Scalar, Vector, expr};

/// Cuts a list of edges into batches, adds negative pairs, and samples from the ends of them all.
///
/// By default a batch's samples leave out its edges and their reverses, so that a network cannot see what it is
/// to predict. Shuffles and batch numbers are those of a [`Loader`].
///
/// ```
/// use sparsile::graph::{EdgeLoader, Graph, NegativeOptions, Negatives, SampleOptions, Sampler};
///
/// let graph = Graph::new(5, vec![0, 1, 2], vec![1, 2, 3])?.to_symmetric()?;
/// let sampler = Sampler::new(&graph, &SampleOptions::neighbours([10, 5]))?;
/// let negatives = Negatives::new(&graph, &NegativeOptions::uniform())?;
/// let loader = EdgeLoader::new(&sampler, vec![0, 1, 2], 3)?.negatives(&negatives, 1);
/// for batch in loader.epoch(0)? {
///     let batch = batch?;
///     assert_eq!(batch.labels::<f32>()?.to_vec()?, [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
///     assert_eq!(batch.sample().blocks()[0].edge_count(), 0);
/// }
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EdgeLoader<I: Index = i32> {
    /// Its seeds are positions of edges.
    loader: Loader<I>,
    negatives: Option<(Negatives<I>, usize)>,
    exclusion: Option<Exclusion>,
}

impl<I: Index> EdgeLoader<I> {
    /// Checks the `positions` of edges in the sampler's graph, from any executor, and keeps them on the graph's.
    pub fn new(sampler: &Sampler<I>, positions: impl Into<Vector<I>>, batch_size: usize) -> Result<Self> {
        let positions = positions.into().to(sampler.exec())?;
        positions.ensure_below(sampler.graph().edge_count(), "edge position")?;
        Ok(Self {
            loader: Loader::over(sampler, positions, batch_size)?,
            negatives: None,
            exclusion: Some(Exclusion::Pairs),
        })
    }

    /// Adds `count` negative pairs for each edge, with that edge's source.
    pub fn negatives(self, negatives: &Negatives<I>, count: usize) -> Self {
        Self { negatives: Some((negatives.clone(), count)), ..self }
    }

    /// What a batch's samples leave out, if anything. The default is [`Exclusion::Pairs`].
    pub fn exclude(self, exclusion: impl Into<Option<Exclusion>>) -> Self {
        Self { exclusion: exclusion.into(), ..self }
    }

    /// Whether each epoch shuffles the edges, as it does by default.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { loader: self.loader.shuffle(shuffle), ..self }
    }

    /// Whether to leave out a last batch that is not full. By default it is kept.
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { loader: self.loader.drop_last(drop_last), ..self }
    }

    /// The number of batches in an epoch.
    pub fn batch_count(&self) -> usize {
        self.loader.batch_count()
    }

    /// The batches of one epoch, in order.
    pub fn epoch(&self, epoch: u64) -> Result<Batches<'_, I, EdgeBatch<I>>> {
        self.loader.batches(epoch, |positions, batch| self.batch(positions, batch))
    }

    fn batch(&self, positions: Vector<I>, batch: u64) -> Result<EdgeBatch<I>> {
        let (sampler, edges) = (self.loader.sampler(), positions.len());
        let (exec, graph) = (sampler.exec(), sampler.graph());
        let (sources, targets) =
            (graph.sources().select_trusted(&positions)?, graph.targets().select_trusted(&positions)?);
        let count = self.negatives.as_ref().map_or(0, |&(_, count)| count);
        ensure_fits::<I>((count as u64).saturating_add(2).saturating_mul(edges as u64), "ends of pairs")?;
        // The first `edges` elements of a list, again and again.
        let cycled = |list: &Vector<I>, times: usize| {
            expr::map((expr::range(exec, edges * times), expr::table(list)), |(at, list)| list.get(at % edges))
        };
        let others = match &self.negatives {
            Some((negatives, _)) => {
                let (ours, theirs) = (graph.node_count(), negatives.node_count());
                ensure!(ours == theirs, Shape, "the negatives are among {theirs} nodes, but the sampler has {ours}");
                negatives.sample(&cycled(&sources, count)?, batch)?
            }
            None => Vector::zeros(exec, 0)?,
        };
        let seeds = joined(exec, &[sources.view(), targets.view(), others.view()])?;
        let sample = sampler.draw(&seeds, self.exclusion.map(|exclusion| (&positions, exclusion)), batch)?;
        let (sources, targets) =
            (cycled(sample.seed_map(), 1 + count)?, sample.seed_map().view().slice(edges..seeds.len())?.to_vector()?);
        Ok(EdgeBatch { positions, sources, targets, sample })
    }
}

/// A batch of an [`EdgeLoader`]. Its *pairs* are its edges, and then the negatives: the first of each edge, the
/// second of each, and so on.
#[derive(Clone, Debug)]
pub struct EdgeBatch<I: Index = i32> {
    positions: Vector<I>,
    sources: Vector<I>,
    targets: Vector<I>,
    sample: Sample<I>,
}

impl<I: Index> EdgeBatch<I> {
    /// The position of each edge in the graph's list.
    pub fn edge_positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// The sample whose seeds are the ends of all pairs.
    pub fn sample(&self) -> &Sample<I> {
        &self.sample
    }

    /// For each pair, the place of its source among the sample's [seeds](Sample::seeds).
    pub fn sources(&self) -> &Vector<I> {
        &self.sources
    }

    /// For each pair, the place of its target among the sample's seeds.
    pub fn targets(&self) -> &Vector<I> {
        &self.targets
    }

    /// For each pair, 1 if it is an edge and 0 if it is a negative.
    pub fn labels<T: Scalar>(&self) -> Result<Vector<T>> {
        expr::map(expr::range(self.sources.exec(), self.sources.len()), |at| at.lt(self.positions.len()).convert())
    }
}
