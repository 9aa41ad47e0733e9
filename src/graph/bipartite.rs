//! Graphs between two sets of nodes, such as users and items.

use super::reorder::joined;
use super::{Graph, NegativeOptions, Negatives};
use crate::error::ensure;
use crate::index::ensure_fits;
use crate::{Csr, Dense, Element, Index, Operand, Pattern, Result, Scalar, Vector, expr};

/// One of the two sets of nodes of a [`Bipartite`] graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The rows of a matrix.
    Left,
    /// Its columns.
    Right,
}

/// Edges between two sides, each of which numbers its nodes from 0.
///
/// Samples and walks take its [`graph`](Self::graph), in which the right nodes follow the left ones.
///
/// ```
/// use sparsile::graph::{Bipartite, SampleOptions, Sampler, Side};
///
/// let ratings = Bipartite::new(2, 3, vec![0, 1, 1], vec![2, 2, 0])?;
/// let sampler = Sampler::new(ratings.graph(), &SampleOptions::neighbours([5, 5]))?;
/// let sample = sampler.sample(&ratings.nodes(Side::Right, &[0])?, 0)?;
/// assert_eq!(ratings.on_side(Side::Right, sample.inputs())?.to_vec()?, [0, 2]);
/// assert_eq!(ratings.on_side(Side::Left, sample.inputs())?.to_vec()?, [1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bipartite<I: Index = i32> {
    graph: Graph<I>,
    split: usize,
}

impl<I: Index> Bipartite<I> {
    /// Takes the number of nodes on each side, and the two ends of each edge.
    pub fn new(
        left_count: usize,
        right_count: usize,
        left: impl Into<Vector<I>>,
        right: impl Into<Vector<I>>,
    ) -> Result<Self> {
        let (left, right) = (left.into(), right.into());
        let (exec, edges) = (left.exec(), left.len());
        let nodes = ensure_fits::<I>((left_count as u64).saturating_add(right_count as u64), "nodes")?;
        ensure_fits::<I>(2 * edges as u64, "edges in both directions")?;
        ensure!(right.len() == edges, Shape, "there are {} right ends for {edges} edges", right.len());
        left.ensure_below(left_count, "left node")?;
        right.ensure_below(right_count, "right node")?;
        let (right, ids) = (shifted(&right, left_count)?, Vector::sequence(exec, edges)?);
        right.ensure_on(exec, "the list of right ends")?;
        let both = |first: &Vector<I>, second: &Vector<I>| joined(exec, &[first.view(), second.view()]);
        let graph = Graph::unchecked(nodes, both(&left, &right)?, both(&right, &left)?);
        Ok(Self { graph: graph.with_edge_ids(both(&ids, &ids)?)?, split: left_count })
    }

    /// The graph with an edge for each entry of a pattern of any shape.
    pub fn from_pattern(pattern: &Pattern<I>) -> Result<Self> {
        Self::new(pattern.rows(), pattern.cols(), pattern.row_ids()?, pattern.column_ids())
    }

    /// As [`Self::from_pattern`], with the values as weights.
    pub fn from_csr<T: Scalar>(matrix: &Csr<T, I>) -> Result<Self> {
        Self::from_pattern(matrix.pattern())?.with_weights(matrix.values().cast()?)
    }

    /// The graph with a weight for each edge.
    pub fn with_weights(&self, weights: impl Into<Vector<f64>>) -> Result<Self> {
        let (weights, edges) = (weights.into(), self.edge_count());
        ensure!(weights.len() == edges, Shape, "there are {} weights for {edges} edges", weights.len());
        Ok(Self { graph: self.graph.with_weights(joined(weights.exec(), &[weights.view(); 2])?)?, ..*self })
    }

    /// The graph on `exec`.
    pub fn to(&self, exec: &crate::Exec) -> Result<Self> {
        Ok(Self { graph: self.graph.to(exec)?, ..*self })
    }

    /// The number of nodes on a side.
    pub fn node_count(&self, side: Side) -> usize {
        self.span(side).len()
    }

    /// The number of edges, each counted once.
    pub fn edge_count(&self) -> usize {
        self.graph.edge_count() / 2
    }

    /// Both sides as one graph. It lists the edges from left to right, and then all back again with the same ids
    /// and weights.
    pub fn graph(&self) -> &Graph<I> {
        &self.graph
    }

    /// What these `nodes` of one side are in [`Self::graph`].
    pub fn nodes(&self, side: Side, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Vector<I>> {
        let nodes = nodes.to_vector()?;
        nodes.ensure_below(self.node_count(side), if side == Side::Left { "left node" } else { "right node" })?;
        shifted(&nodes, self.span(side).start)
    }

    /// Those of these `nodes` of [`Self::graph`] that are on `side`, in their order and by that side's numbers.
    pub fn on_side(&self, side: Side, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Vector<I>> {
        let (nodes, span) = (nodes.to_vector()?, self.span(side));
        nodes.ensure_below(self.graph.node_count(), "node")?;
        expr::compact(&nodes, |node| {
            let own = node.convert::<usize>().wrapping_sub(span.start);
            (own.lt(span.len()), own.convert())
        })
    }

    /// A row for each of these `nodes` of [`Self::graph`], from the features of its side. Both must be equally wide.
    pub fn gather<T: Element>(&self, nodes: &Vector<I>, left: &Dense<T>, right: &Dense<T>) -> Result<Dense<T>> {
        for (side, features) in [(Side::Left, left), (Side::Right, right)] {
            let (rows, count) = (features.rows(), self.node_count(side));
            ensure!(rows == count, Shape, "there are {rows} rows of features for {count} nodes on the side {side:?}");
        }
        ensure!(left.cols() == right.cols(), Shape, "the sides have {} and {} features", left.cols(), right.cols());
        let (lefts, rights) = (self.on_side(Side::Left, nodes)?, self.on_side(Side::Right, nodes)?);
        let (from_left, from_right) = (left.select_rows(&lefts)?, right.select_rows(&rights)?);
        let both = joined(nodes.exec(), &[from_left.elements().view(), from_right.elements().view()])?;
        let lefts_so_far = expr::scan(nodes, |node| node.convert::<usize>().lt(self.split).convert::<usize>())?;
        let rows = expr::map((nodes, &lefts_so_far, expr::index()), |(node, so_far, at)| {
            node.convert::<usize>().lt(self.split).select(so_far - 1, at - so_far + lefts.len())
        })?;
        Dense::from_rows(nodes.len(), left.cols(), both)?.select_rows(&rows)
    }

    /// Negatives for [`Self::graph`] that pair each node with one of the other side.
    pub fn negatives(&self, options: &NegativeOptions) -> Result<Negatives<I>> {
        Negatives::across(&self.graph, Some(self.split), options)
    }

    fn span(&self, side: Side) -> std::ops::Range<usize> {
        if side == Side::Left { 0..self.split } else { self.split..self.graph.node_count() }
    }
}

fn shifted<I: Index>(nodes: &Vector<I>, by: usize) -> Result<Vector<I>> {
    expr::map(nodes, |node| node + I::from_usize(by))
}
