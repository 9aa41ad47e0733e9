//! A sample: a stack of layers of nodes, with a block of edges between each two.

use super::{Graph, Messages};
use crate::error::ensure;
use crate::row_sampling::RowSample;
use crate::{Csr, Dense, Element, Index, MultiPattern, Number, Operand, Pattern, Result, Scalar, Vector, expr};

/// The id and the position of a self loop that sampling added: -1, or the greatest value of an unsigned type. No
/// edge can have it, and [`Vector::select`] refuses it.
pub fn added_edge_id<I: Index>() -> I {
    I::from_usize(usize::MAX)
}

/// How many of the graph's edges those of a block stand for.
#[derive(Clone, Debug)]
pub(super) enum Importance {
    One,
    /// With a vector of it for the nodes of the farther layer.
    Equal(f64, Vector<f64>),
    Unequal {
        of_edges: Vector<f64>,
        of_nodes: Option<Vector<f64>>,
    },
}

/// The elements of `data` at `positions`, or `added` for a self loop that sampling added.
fn at_positions<T: Element, I: Index>(data: &Vector<T>, positions: &Vector<I>, added: T) -> Result<Vector<T>> {
    expr::map((positions, expr::table(data)), |(position, data)| data.get_or(position, added))
}

/// What a [`Sampler`](super::Sampler) drew, on the graph's executor.
#[derive(Clone, Debug)]
pub struct Sample<I: Index = i32> {
    layers: Vec<Vector<I>>,
    seed_map: Vector<I>,
    blocks: Vec<Block<I>>,
    graph_nodes: usize,
    batch: u64,
}

impl<I: Index> Sample<I> {
    /// `importances` has one for each step, or none if the steps tell them.
    pub(super) fn new(drawn: RowSample<I>, importances: Vec<Importance>, graph: &Graph<I>, batch: u64) -> Result<Self> {
        let (mut blocks, mut importances, graph_nodes) = (Vec::new(), importances.into_iter(), graph.node_count());
        for step in drawn.steps {
            let nodes = step.items.cols();
            let importance = match step.candidates.map(|candidates| candidates as f64 / nodes.max(1) as f64) {
                Some(weight) => Importance::Equal(weight, Vector::filled(graph.exec(), nodes, weight)?),
                None => importances.next().unwrap_or(Importance::One),
            };
            let ids = graph.given_edge_ids().map(|ids| at_positions(ids, &step.labels, added_edge_id())).transpose()?;
            let (edges, positions) = (step.items, step.labels);
            blocks.push(Block { edges, positions, ids, graph_weights: graph.weights().cloned(), importance });
        }
        Ok(Self { layers: drawn.lists, seed_map: drawn.places, blocks, graph_nodes, batch })
    }

    /// The graph's id of each node of each layer: the seeds, and then a layer for each hop.
    ///
    /// A layer starts with the one before it, and goes on with the new nodes in the order that
    /// they were reached. Only in layer-wise sampling does it hold just the nodes that were drawn.
    pub fn layers(&self) -> &[Vector<I>] {
        &self.layers
    }

    /// The first layer: the seeds in their order, with repeats merged.
    pub fn seeds(&self) -> &Vector<I> {
        &self.layers[0]
    }

    /// For each seed as it was given, its place in [`Self::seeds`].
    pub fn seed_map(&self) -> &Vector<I> {
        &self.seed_map
    }

    /// The last layer, whose features a network starts from.
    pub fn inputs(&self) -> &Vector<I> {
        &self.layers[self.blocks.len()]
    }

    /// The edges of each hop. Block `h` has a row for each node of layer `h`, and a column for each
    /// of layer `h + 1`, so a network goes through them from the last to the first.
    pub fn blocks(&self) -> &[Block<I>] {
        &self.blocks
    }

    /// The batch number that it was drawn with.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// The rows of [`Self::inputs`], from `features` with a row for each node of the graph, on the
    /// device that holds both.
    pub fn gather<X: Operand + ?Sized>(&self, features: &X) -> Result<Dense<X::Element>> {
        let (features, nodes) = (features.as_dense(), self.graph_nodes);
        ensure!(features.rows() == nodes, Shape, "there are {} rows of features for {nodes} nodes", features.rows());
        features.select_rows(self.inputs())
    }
}

/// The edges of one hop, as compressed rows. Nodes are numbered by their places in their layers.
///
/// A row's edges are sorted by neighbour. Parallel edges, and an edge that was drawn again, are
/// each listed here; the pattern and the matrices have one entry for them all.
#[derive(Clone, Debug)]
pub struct Block<I: Index = i32> {
    edges: MultiPattern<I>,
    positions: Vector<I>,
    /// `None` if the ids are the positions.
    ids: Option<Vector<I>>,
    graph_weights: Option<Vector<f64>>,
    importance: Importance,
}

impl<I: Index> Block<I> {
    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Node `n` of the nearer layer has the edges `offsets[n]..offsets[n + 1]`.
    pub fn offsets(&self) -> &Vector<I> {
        self.edges.offsets()
    }

    /// The place of each edge's other end in the farther layer.
    pub fn neighbours(&self) -> &Vector<I> {
        self.edges.column_ids()
    }

    /// The graph's id of each edge, or [`added_edge_id`].
    pub fn edge_ids(&self) -> &Vector<I> {
        self.ids.as_ref().unwrap_or(&self.positions)
    }

    /// The position of each edge in the graph's list, to select any data of edges with, or [`added_edge_id`].
    pub fn edge_positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// Gathers the weight of each edge, if the graph has weights. An added self loop has the weight 1.
    pub fn weights(&self) -> Result<Option<Vector<f64>>> {
        self.graph_weights.as_ref().map(|weights| at_positions(weights, &self.positions, 1.0)).transpose()
    }

    /// In layer-wise sampling, a weight for each node of the farther layer: one over the
    /// probability that it was drawn or, with replacement, its draws over their expected number.
    pub fn importance(&self) -> Option<&Vector<f64>> {
        match &self.importance {
            Importance::One => None,
            Importance::Equal(_, of_nodes) => Some(of_nodes),
            Importance::Unequal { of_nodes, .. } => of_nodes.as_ref(),
        }
    }

    /// What each edge counts as in [`Self::sum`]: in layer-wise sampling its neighbour's [importance](Self::importance),
    /// in LABOR with weights or probabilities one over the probability that it was kept, and otherwise 1.
    pub fn edge_importance<T: Scalar>(&self) -> Result<Vector<T>> {
        let weight = match &self.importance {
            Importance::One => 1.0,
            &Importance::Equal(weight, _) => weight,
            Importance::Unequal { of_edges, .. } => {
                return of_edges.cast().map_err(|cause| cause.within("an importance"));
            }
        };
        let value = T::checked_from_number(Number::Real(weight));
        let value =
            value.ok_or_else(|| crate::error::error!(Overflow, "the importance {weight} does not fit {}", T::TYPE))?;
        Vector::filled(self.edges.exec(), self.edge_count(), value)
    }

    /// The edges, for message passing with gradients.
    pub fn messages(&self) -> Result<Messages<I>> {
        Messages::new(&self.edges)
    }

    /// The matrix that sums over each node's distinct neighbours. It costs nothing to get.
    pub fn pattern(&self) -> &Pattern<I> {
        self.edges.pattern()
    }

    /// The rows with their repeats. Its [`sum`](MultiPattern::sum) makes a matrix of any values
    /// for the edges.
    pub fn multi_pattern(&self) -> &MultiPattern<I> {
        &self.edges
    }

    /// The matrix that sums over each node's edges, each with its [importance](Self::edge_importance). Where they
    /// have one, the sum is an unbiased estimate of that over all edges.
    pub fn sum<T: Scalar>(&self) -> Result<Csr<T, I>> {
        self.edges.sum(&self.edge_importance()?)
    }

    /// The matrix that averages over each node's edges. A node with none gets zero.
    pub fn mean<T: Scalar>(&self) -> Result<Csr<T, I>> {
        self.edges.mean()
    }
}
