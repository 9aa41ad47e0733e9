//! Questions about edges, degrees and neighbours.

use super::{Direction, Graph};
use crate::error::ensure;
use crate::expr::{self, Expr};
use crate::{Index, Lookup, LookupKind, Operand, Result, Vector, VectorView};
use std::ops::Range;

/// The edges that [`Graph::edges_between`] found: pair after pair, and parallel ones in the order of
/// the edge list.
#[derive(Clone, Debug)]
pub struct Matches<I: Index = i32> {
    sources: Vector<I>,
    targets: Vector<I>,
    ids: Vector<I>,
    positions: Vector<I>,
    graph_weights: Option<Vector<f64>>,
    pairs: Vector<I>,
}

impl<I: Index> Matches<I> {
    /// The node that each edge leaves.
    pub fn sources(&self) -> &Vector<I> {
        &self.sources
    }

    /// The node that each edge enters.
    pub fn targets(&self) -> &Vector<I> {
        &self.targets
    }

    /// The id of each edge.
    pub fn edge_ids(&self) -> &Vector<I> {
        &self.ids
    }

    /// The position of each edge in the graph's list, to select any data of edges with.
    pub fn edge_positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// Gathers the weight of each edge, if the graph has weights.
    pub fn weights(&self) -> Result<Option<Vector<f64>>> {
        self.graph_weights.as_ref().map(|weights| weights.select(&self.positions)).transpose()
    }

    /// For each edge, the position of its pair among those asked for.
    pub fn pairs(&self) -> &Vector<I> {
        &self.pairs
    }
}

impl<I: Index> Graph<I> {
    /// Whether an edge goes from `source` to `target`. Waits for a device.
    pub fn has_edge(&self, source: usize, target: usize) -> Result<bool> {
        self.ensure_has_node(source)?;
        self.ensure_has_node(target)?;
        Ok(self.lookup()?.find(source, target)?.is_some())
    }

    /// For each pair, whether an edge goes from its source to its target. A list of one node stands
    /// for that node in every pair.
    ///
    /// ```
    /// let graph = sparsile::graph::Graph::new(3, vec![0, 0], vec![1, 2])?;
    /// assert_eq!(graph.has_edges(&[0], &[2, 0, 1])?.to_vec()?, [true, false, true]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn has_edges(
        &self,
        sources: &(impl Operand<Element = I> + ?Sized),
        targets: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<Vector<bool>> {
        self.lookup()?.contains_all(sources, targets).map_err(of_pairs)
    }

    /// Every edge of each pair, for the lists of [`Self::has_edges`].
    pub fn edges_between(
        &self,
        sources: &(impl Operand<Element = I> + ?Sized),
        targets: &(impl Operand<Element = I> + ?Sized),
    ) -> Result<Matches<I>> {
        let outgoing = self.adjacency(Direction::Out)?;
        let (items, pairs) = outgoing.multi_pattern().find_all(sources, targets).map_err(of_pairs)?;
        let positions = outgoing.positions().select(&items)?;
        Ok(Matches {
            sources: self.sources().select(&positions)?,
            targets: outgoing.neighbours().select(&items)?,
            ids: self.given_edge_ids().map_or_else(|| Ok(positions.clone()), |ids| ids.select(&positions))?,
            positions,
            graph_weights: self.weights().cloned(),
            pairs,
        })
    }

    /// Whether two edges have the same source and the same target.
    pub fn has_parallel_edges(&self) -> Result<bool> {
        Ok(self.adjacency(Direction::Out)?.multi_pattern().groups().is_some())
    }

    /// The number of edges that leave `node`, or that enter it. Waits for a device.
    pub fn degree(&self, node: usize, direction: Direction) -> Result<usize> {
        Ok(self.edges_of(node, direction)?.len())
    }

    /// The degree of every node.
    pub fn degrees(&self, direction: Direction) -> Result<Vector<I>> {
        self.degrees_of(&Vector::sequence(self.exec(), self.node_count())?, direction)
    }

    /// The degree of each of `nodes`.
    pub fn degrees_of(&self, nodes: &(impl Operand<Element = I> + ?Sized), direction: Direction) -> Result<Vector<I>> {
        let nodes = &nodes.to_vector()?;
        nodes.ensure_on(self.exec(), "the list of nodes")?;
        nodes.ensure_below(self.node_count(), "node")?;
        let offsets = self.adjacency(direction)?.offsets();
        expr::map((&nodes.to(self.exec())?, expr::table(offsets)), |(node, offsets)| {
            let start = |node: Expr<usize>| offsets.get_or(node, I::default()).convert::<usize>();
            start(node.convert::<usize>().wrapping_add(1)).wrapping_sub(start(node.convert())).convert()
        })
    }

    /// The neighbours of `node` in ascending order, once for each edge, and the ids of those edges.
    /// Both borrow the graph's memory. Waits for a device. For their weights, use [`Self::edges_between`].
    pub fn neighbours(&self, node: usize, direction: Direction) -> Result<(VectorView<'_, I>, VectorView<'_, I>)> {
        let (adjacency, edges) = (self.adjacency(direction)?, self.edges_of(node, direction)?);
        Ok((adjacency.neighbours().view().slice(edges.clone())?, adjacency.edge_ids().view().slice(edges)?))
    }

    fn edges_of(&self, node: usize, direction: Direction) -> Result<Range<usize>> {
        self.ensure_has_node(node)?;
        let offsets = self.adjacency(direction)?.offsets();
        Ok(offsets.get(node)?.to_usize()..offsets.get(node + 1)?.to_usize())
    }

    /// It has no tables, so it costs nothing to make.
    pub(super) fn lookup(&self) -> Result<Lookup<I>> {
        Lookup::with_kinds(self.adjacency(Direction::Out)?.pattern(), &[LookupKind::Full])
    }

    fn ensure_has_node(&self, node: usize) -> Result<()> {
        let nodes = self.node_count();
        ensure!(node < nodes, OutOfRange, "node {node} is out of range: there are {nodes}, counted from 0");
        Ok(())
    }
}

fn of_pairs(cause: crate::Error) -> crate::Error {
    cause.within("looking up sources (rows) and targets (columns)")
}
