//! What to sample, and a graph made ready for it.

mod exclusion;
mod importance;

pub use exclusion::Exclusion;

use super::draws::{first_unfit, relative_to_all};
use super::{Direction, Graph, Sample};
use crate::error::{ensure, error};
use crate::index::ensure_fits;
use crate::row_sampling::{Draw, RowSampler};
use crate::{Exec, Index, Operand, Result, Vector, expr};
use exclusion::Excluded;
use importance::ImportanceSampler;
use std::sync::Arc;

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
    probabilities: Option<Vector<f64>>,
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

    /// Layer-wise sampling: each layer is that many nodes, drawn from the neighbours of
    /// the last layer, with all edges between the two. See [`Block::importance`](super::Block::importance).
    pub fn layer_wise(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self::new(Method::Layers, sizes.into_iter().collect())
    }

    fn new(method: Method, sizes: Vec<usize>) -> Self {
        Self {
            method,
            sizes,
            direction: Direction::In,
            weighted: false,
            probabilities: None,
            replace: false,
            self_loops: false,
            seed: 0,
        }
    }

    /// Which edges of a node to draw from.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Whether draws go by the edges' weights. Those must be finite and not negative, and an edge of weight zero is
    /// never drawn. A layer's candidate counts as the sum of the weights of its edges with the last layer.
    ///
    /// Neighbours and layers are drawn one by one among those that are left, in proportion to their weights. LABOR
    /// keeps an edge with a probability in proportion to its weight but at most 1, such that a node keeps the fanout on
    /// average.
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, ..self }
    }

    /// Draws nodes in proportion to these, one for each node, from any executor. They must be finite and not negative,
    /// but need not add up to 1. With [`Self::weighted`], each multiplies the weights of the edges that lead to its node.
    pub fn node_probabilities(self, probabilities: impl Into<Vector<f64>>) -> Self {
        Self { probabilities: Some(probabilities.into()), ..self }
    }

    /// Whether an edge, or a layer's node, can be drawn again. Not for [`Self::labor`].
    ///
    /// A node with any edge then gets exactly the fanout. A layer makes as many independent draws as its size, and
    /// holds each node once.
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

    /// The nodes' probabilities over the greatest of them.
    fn probabilities_for<I: Index>(&self, graph: &Graph<I>) -> Result<Option<Vector<f64>>> {
        let Some(given) = &self.probabilities else { return Ok(None) };
        let (given, nodes) = (given.to(graph.exec())?, graph.node_count());
        ensure!(given.len() == nodes, Shape, "there are {} probabilities for {nodes} nodes", given.len());
        match first_unfit(&given)? {
            Some((value, node)) => {
                Err(error!(Invalid, "node {node} has the probability {value}, but it must be finite and not negative"))
            }
            None => relative_to_all(&given).map(Some),
        }
    }

    fn steps<I: Index>(&self) -> Result<Vec<Draw>> {
        let is_plain = self.method != Method::Labor || !self.replace;
        ensure!(is_plain, Unsupported, "LABOR decides each edge once, so it cannot draw with replacement");
        for &size in self.sizes.iter().filter(|&&size| self.replace && size != Self::ALL) {
            ensure_fits::<I>(size as u64, "draws with replacement")?;
        }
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
/// It keeps an id for every node, for each batch that it has drawn at the same time.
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
///
/// # The draws
///
/// **Streams.** Arithmetic wraps at 2^64, `mix` is SplitMix64's finalizer, and `G` is `0x9e3779b97f4a7c15`.
///
/// | operation | definition |
/// | --- | --- |
/// | `new(key)` | the state `s = mix(key)` |
/// | `branch(part)` | `new(s + (part + 1) G)` |
/// | `next()` | `s += G`, then `mix(s)` |
/// | `below(n)` | the high 64 bits of `next() * n`, drawn again while the low ones are below `2^64 mod n` |
///
/// In hop `h`, counted from 0, node `v` has the stream `new(seed).branch(batch).branch(h).branch(v)`. Its *key* is that
/// stream's first state; no two nodes have the same. A stream's *fraction* is the high 52 bits of its first state, plus
/// a half, over 2^52.
///
/// **Edges.** A node's `d` edges are counted in the order of its adjacency, without zero weights, edges that are left
/// out, and the loop that `self_loops` takes. With weights they are first sorted, stably, by descending *level*: the
/// `e` with `2^(e - 1) < weight <= 2^e`. For a fanout `k`:
///
/// - **Without replacement, `k >= d`:** all, in order.
/// - **Uniform, with replacement:** `below(d)`, `k` times.
/// - **Uniform, without:** Floyd's algorithm. For `j` from `d - k` to `d - 1`, take `below(j + 1)`, or `j` if that is
///   already taken.
/// - **Weighted:** rounds, until `k` are taken.
///   1. Start from the first edge not yet taken, or with replacement from the first. An edge's *gap* is how far its
///      level is below that one's. It gets `2^max(0, 24 - gap)` tickets, in order.
///   2. Make `min(32, k - taken)` proposals. Each is the edge that holds ticket `below(tickets)`, and `u = next()`.
///   3. A proposal stands if `u / 2^64 < weight / 2^level`, and the first `gap - 24` bits that `new(u)` gives are zero,
///      and, without replacement, the edge is not yet taken.
///
///   An edge that is left out keeps its tickets, and counts as taken.
///
///   Tickets times the chance to stand is proportional to the weight with no rounding, from the least subnormal to the
///   greatest `f64`. The draws are as exact as the generator is random.
/// - **LABOR-0:** the edges whose neighbour's key has `key * d / 2^64 < k`, in order.
/// - **Layer-wise:** the edges whose neighbour is among the `size` with the least keys, in order.
///
/// **Unequal importances.** These draws are expressions in `f64`, in which a weight below 2^-1022 of the greatest (for
/// LABOR, the node's greatest) counts as that. `u` is the fraction of the neighbour's stream.
///
/// | draw | takes | importance |
/// | --- | --- | --- |
/// | LABOR with weights | the edges with `u t < weight`, where `t` makes `min(1, weight / t)` add up to `k` over the node's edges | `max(1, t / weight)` |
/// | a layer with scores | the `size` nodes with the least times `-ln(u) / score` | `1 / (1 - exp(-score T))`, where `T` is the next time |
/// | a layer with replacement, or of one node with scores | for draw `i`, the node at the fraction of the hop's `branch(i)` of the running sum of scores | its draws over their expected number |
/// | a uniform layer, above | | candidates over size |
///
/// New nodes are numbered as they first come up: node after node of the layer, and draw after draw.
///
/// **Shuffles.** Epoch `e` has the stream `new(seed).branch(2^64 - 1).branch(e)`. For `i` from the last position down
/// to 1, seed `i` changes places with seed `below(i + 1)`.
#[derive(Clone, Debug)]
pub struct Sampler<I: Index = i32> {
    graph: Graph<I>,
    options: SampleOptions,
    engine: Engine<I>,
}

#[derive(Clone, Debug)]
enum Engine<I: Index> {
    Rows(Arc<RowSampler<I>>, Vec<Draw>),
    Importance(Arc<ImportanceSampler<I>>),
}

impl<I: Index> Sampler<I> {
    /// Checks the options, the weights and the probabilities, and prepares the graph. With any of those, or self loops,
    /// that takes a copy of its edges.
    pub fn new(graph: &Graph<I>, options: &SampleOptions) -> Result<Self> {
        let (steps, direction) = (options.steps::<I>()?, options.direction);
        let (adjacency, probabilities) = (graph.adjacency(direction)?, options.probabilities_for(graph)?);
        let needs_importance =
            options.method != Method::Neighbours && (options.weighted || options.replace || probabilities.is_some());
        let mut weights = match options.weighted {
            false => None,
            true if needs_importance || probabilities.is_some() => Some(graph.checked_weights_by(direction)?),
            true => Some(graph.weights_by(direction)?),
        };
        if let Some(of_nodes) = &probabilities {
            let mut products = of_nodes.select(adjacency.neighbours())?;
            if let Some(weights) = &weights {
                expr::update(&mut products, weights, |a, b| {
                    a.min(b).gt(0.0).select((a * b).max(f64::from_bits(1)), 0.0)
                })?;
            }
            weights = Some(products);
        }
        let engine = if needs_importance {
            Engine::Importance(ImportanceSampler::new(adjacency, weights, probabilities, options)?.into())
        } else {
            let prepare =
                |labels| RowSampler::new(adjacency.multi_pattern(), labels, weights.as_ref(), options.self_loops);
            // A message names an edge by its id.
            let rows = prepare(adjacency.positions()).map_err(|cause| {
                prepare(adjacency.edge_ids()).err().unwrap_or(cause).within("cannot sample the edges")
            })?;
            Engine::Rows(rows.into(), steps)
        };
        Ok(Self { graph: graph.clone(), options: options.clone(), engine })
    }

    /// The executor that holds the graph and the samples.
    pub fn exec(&self) -> &Exec {
        self.graph.exec()
    }

    /// The graph that it samples.
    pub fn graph(&self) -> &Graph<I> {
        &self.graph
    }

    /// Samples from `seeds`, which must be on the graph's device. Each `batch` has draws of its own.
    pub fn sample(&self, seeds: &(impl Operand<Element = I> + ?Sized), batch: u64) -> Result<Sample<I>> {
        self.draw(&seeds.to_vector()?, None, batch)
    }

    /// [`Self::sample`], with the probabilities of the graph that lacks the edges at these `positions` of its list and,
    /// with [`Exclusion::Pairs`], all others between their ends. That graph is never built.
    ///
    /// A node whose self loop is left out gets an added one, if the options ask for self loops.
    pub fn sample_without(
        &self,
        seeds: &(impl Operand<Element = I> + ?Sized),
        positions: &(impl Operand<Element = I> + ?Sized),
        exclusion: Exclusion,
        batch: u64,
    ) -> Result<Sample<I>> {
        let positions = positions.to_vector()?;
        positions.ensure_on(self.exec(), "the list of edges")?;
        positions.ensure_below(self.graph.edge_count(), "edge position")?;
        self.draw(&seeds.to_vector()?, Some((&positions, exclusion)), batch)
    }

    /// The positions to leave out have been checked.
    pub(super) fn draw(
        &self,
        seeds: &Vector<I>,
        without: Option<(&Vector<I>, Exclusion)>,
        batch: u64,
    ) -> Result<Sample<I>> {
        let excluded = without.filter(|(positions, _)| !positions.is_empty());
        let excluded = excluded
            .map(|(positions, how)| Excluded::new(&self.graph, self.options.direction, positions, how))
            .transpose()?;
        let drawn = match &self.engine {
            Engine::Rows(rows, steps) => {
                let items = excluded.as_ref().map(|excluded| &excluded.items);
                rows.sample_without(seeds, items, steps, (self.seed(), batch)).map(|drawn| (drawn, Vec::new()))
            }
            Engine::Importance(sampler) => sampler.sample(seeds, excluded.as_ref(), &self.options, batch),
        };
        let (drawn, importances) = drawn.map_err(|cause| match cause.kind() {
            crate::ErrorKind::OutOfRange => self.check_seeds(seeds).err().unwrap_or(cause),
            _ => cause,
        })?;
        Sample::new(drawn, importances, &self.graph, batch)
    }

    pub(super) fn check_seeds(&self, seeds: &Vector<I>) -> Result<()> {
        seeds.ensure_below(self.graph.node_count(), "seed node")
    }

    pub(super) fn seed(&self) -> u64 {
        self.options.seed
    }
}
