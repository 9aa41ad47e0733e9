//! What to sample, and a graph made ready for it.

use super::sample::EdgeData;
use super::{Direction, Graph, Sample};
use crate::error::{ensure, error};
use crate::row_sampling::{Draw, RowSampler};
use crate::{Exec, Index, Operand, Result, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Neighbours,
    Labor,
    Layers,
}

/// How a [`Sampler`] draws. By default it follows in-edges, uniformly and without replacement.
#[derive(Clone, Debug)]
pub struct SampleOptions {
    method: Method,
    sizes: Vec<usize>,
    direction: Direction,
    weighted: bool,
    replace: bool,
    self_loops: bool,
    seed: u64,
}

impl SampleOptions {
    /// As a fanout or a size: all that there are, each once.
    pub const ALL: usize = usize::MAX;

    /// Neighbour sampling: in each hop every node reached so far draws that hop's fanout of its
    /// edges. The first fanout is for the seeds.
    pub fn neighbours(fanouts: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Method::Neighbours, fanouts.into_iter().collect())
    }

    /// LABOR-0: a node keeps each edge with the probability fanout / degree, so it has the fanout on
    /// average. All edges of one neighbour share a draw, so fewer nodes are reached.
    pub fn labor(fanouts: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Method::Labor, fanouts.into_iter().collect())
    }

    /// Layer-wise sampling: each layer is that many nodes, drawn uniformly from the neighbours of
    /// the last layer, with all edges between the two. See [`Block::importance`](super::Block::importance).
    pub fn layer_wise(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Method::Layers, sizes.into_iter().collect())
    }

    fn new(method: Method, sizes: Vec<usize>) -> Self {
        Self { method, sizes, direction: Direction::In, weighted: false, replace: false, self_loops: false, seed: 0 }
    }

    /// Which edges of a node to draw from.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Whether each draw picks an edge in proportion to its weight. Weights must be finite and not
    /// negative, and an edge of weight zero is never drawn. Only for [`Self::neighbours`].
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, ..self }
    }

    /// Whether an edge can be drawn again. Only for [`Self::neighbours`].
    pub fn replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Whether every node gets a self loop beside the edges that it draws: its first own one, or
    /// else one with the id [`added_edge_id`](super::added_edge_id). Not for [`Self::layer_wise`].
    pub fn self_loops(self, self_loops: bool) -> Self {
        Self { self_loops, ..self }
    }

    /// The seed of all draws. The default is 0.
    pub fn rng_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn steps(&self) -> Result<Vec<Draw>> {
        let is_plain = self.method == Method::Neighbours || !(self.weighted || self.replace);
        ensure!(is_plain, Unsupported, "only neighbour sampling can use weights or replacement");
        ensure!(
            self.method != Method::Layers || !self.self_loops,
            Unsupported,
            "layer-wise sampling adds no self loops"
        );
        let choice = |&size: &usize| match self.method {
            Method::Layers => Draw::Columns(size),
            _ if size == Self::ALL => Draw::ALL,
            Method::Labor => Draw::Shared(size),
            Method::Neighbours if self.replace => Draw::Repeated(size),
            Method::Neighbours => Draw::Distinct(size),
        };
        Ok(self.sizes.iter().map(choice).collect())
    }
}

/// Draws samples of a graph, on the executor that holds it.
///
/// A sample depends only on the graph, the options, the seed nodes and the batch number: never on
/// the executor or its threads. Clones share their memory, and threads may sample at once.
///
/// ```
/// use sparsile::graph::{Graph, SampleOptions, Sampler};
/// use sparsile::Dense;
///
/// let graph = Graph::new(4, vec![1, 2, 3], vec![0, 0, 2])?;
/// let features = Dense::from_rows(4, 1, vec![0.0, 10.0, 20.0, 30.0])?;
/// let sampler = Sampler::new(&graph, &SampleOptions::neighbours([15]).rng_seed(7))?;
///
/// let sample = sampler.sample(&[2, 0], 0)?;
/// assert_eq!(sample.inputs().to_vec()?, [2, 0, 3, 1]);
/// let means = sample.blocks()[0].mean::<f64>()?.mul(&sample.gather(&features)?)?;
/// assert_eq!(means.to_vec()?, [30.0, 15.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sampler<I: Index = i32> {
    rows: RowSampler<I>,
    steps: Vec<Draw>,
    edges: EdgeData<I>,
    nodes: usize,
    seed: u64,
}

impl<I: Index> Sampler<I> {
    /// Checks the options and the weights, and prepares the graph. With weights or self loops that
    /// takes a sorted copy of its edges.
    pub fn new(graph: &Graph<I>, options: &SampleOptions) -> Result<Self> {
        let (steps, adjacency) = (options.steps()?, graph.adjacency(options.direction)?);
        let weights = match (options.weighted, graph.weights()) {
            (false, _) => None,
            (true, Some(weights)) => Some(weights.select(adjacency.positions())?),
            (true, None) => return Err(error!(Invalid, "sampling by weight needs a graph with weights")),
        };
        let prepare = |labels| RowSampler::new(adjacency.multi_pattern(), labels, weights.as_ref(), options.self_loops);
        // A message names an edge by its id.
        let rows = prepare(adjacency.positions())
            .map_err(|cause| prepare(adjacency.edge_ids()).err().unwrap_or(cause).within("cannot sample the edges"))?;
        rows.check(&steps)?;
        Ok(Self { rows, steps, edges: EdgeData::of(graph), nodes: graph.node_count(), seed: options.seed })
    }

    /// The executor that holds the graph and the samples.
    pub fn exec(&self) -> &Exec {
        self.rows.exec()
    }

    /// Samples from `seeds`, which must be on the graph's device. Each `batch` has draws of its own.
    pub fn sample(&self, seeds: &(impl Operand<Element = I> + ?Sized), batch: u64) -> Result<Sample<I>> {
        let seeds = &seeds.to_vector()?;
        let drawn = self.rows.sample(seeds, &self.steps, self.seed, batch).map_err(|cause| match cause.kind() {
            crate::ErrorKind::OutOfRange => self.check_seeds(seeds).err().unwrap_or(cause),
            _ => cause,
        })?;
        Sample::new(drawn, &self.edges, self.nodes, batch)
    }

    pub(super) fn check_seeds(&self, seeds: &Vector<I>) -> Result<()> {
        seeds.ensure_below(self.nodes, "seed node")
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed
    }
}
