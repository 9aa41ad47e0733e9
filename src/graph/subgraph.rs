//! Induced subgraphs, with or without a halo.

use super::halo::Halos;
use super::reorder::joined;
use super::{Direction, Graph};
use crate::error::ensure;
use crate::{Index, Operand, Result, Triplets, UnsortedCsr, Vector, VectorView};

/// A graph on some nodes of another: the *inner* nodes that were asked for, and then their halo.
///
/// Its nodes are numbered from 0. Its edges are in the order of the whole graph's list, and have
/// their original ids and weights.
#[derive(Clone, Debug)]
pub struct Subgraph<I: Index = i32> {
    graph: Graph<I>,
    nodes: Vector<I>,
    positions: Vector<I>,
    inner: usize,
}

impl<I: Index> Subgraph<I> {
    pub(super) fn without_halo(graph: Graph<I>, nodes: Vector<I>, positions: Vector<I>) -> Self {
        Self { inner: nodes.len(), graph, nodes, positions }
    }

    /// The relabelled graph. Its [`edge_ids`](Graph::edge_ids) are the original ones.
    pub fn graph(&self) -> &Graph<I> {
        &self.graph
    }

    /// The original id of each node: the inner ones in the order given, then those that each hop
    /// added, ascending.
    pub fn nodes(&self) -> &Vector<I> {
        &self.nodes
    }

    /// The position of each edge in the whole graph's list, to select any other data of edges with.
    pub fn edge_positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// The number of inner nodes. The others are the halo.
    pub fn inner_count(&self) -> usize {
        self.inner
    }

    /// For each node, whether it is an inner one.
    pub fn inner_node_flags(&self) -> Result<Vector<bool>> {
        let mut flags = Vector::zeros(self.graph.exec(), self.nodes.len())?;
        flags.view_mut()?.slice(0..self.inner)?.fill(true)?;
        Ok(flags)
    }

    /// For each edge, whether it enters an inner node. Among the parts of a partition with at least
    /// one hop, every edge is thus an inner edge of exactly one.
    pub fn inner_edge_flags(&self) -> Result<Vector<bool>> {
        self.inner_node_flags()?.select(self.graph.targets())
    }
}

impl<I: Index> Graph<I> {
    /// The subgraph of `nodes`, which must all differ, with every edge between two of them.
    pub fn subgraph(&self, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Subgraph<I>> {
        self.halo(nodes, 0)
    }

    /// The subgraph of `nodes`, which must all differ, and of what lies within `hops` in-edges.
    ///
    /// With 0 hops it is the [induced subgraph](Self::subgraph). Each hop adds the in-edges of the
    /// nodes reached before it, and their sources. The search ends when no node is new.
    ///
    /// ```
    /// let chain = sparsile::graph::Graph::new(4, vec![0, 1, 2], vec![1, 2, 3])?;
    /// let part = chain.halo(&[2, 3], 1)?;
    /// assert_eq!(part.nodes().to_vec()?, [2, 3, 1]);
    /// assert_eq!(part.graph().edge_ids()?.to_vec()?, [1, 2]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn halo(&self, nodes: &(impl Operand<Element = I> + ?Sized), hops: usize) -> Result<Subgraph<I>> {
        let nodes = nodes.to_vector()?;
        nodes.ensure_on(self.exec(), "the list of nodes")?;
        let (exec, nodes) = (self.exec(), nodes.to(self.exec())?);
        nodes.ensure_below(self.node_count(), "node")?;
        let (rows, units) = (Vector::zeros(exec, nodes.len())?, Vector::<()>::zeros(exec, nodes.len())?);
        let set = Triplets::from_arrays(1, self.node_count(), rows, nodes.clone(), units)?.to_pattern()?;
        ensure!(
            set.nnz() == nodes.len(),
            Invalid,
            "a subgraph's nodes must all differ, but only {} of {} do",
            set.nnz(),
            nodes.len()
        );
        self.with_rings(&nodes, Halos::new(self, &set, hops)?.rings(0)?, hops)
    }

    /// The subgraph of `inner`, and of the nodes that each of up to `hops` hops added.
    pub(super) fn with_rings(
        &self,
        inner: &Vector<I>,
        rings: Vec<VectorView<'_, I>>,
        hops: usize,
    ) -> Result<Subgraph<I>> {
        let (exec, lists) = (self.exec(), Vec::from_iter([inner.view()].into_iter().chain(rings)));
        // Nodes that the last hop reached bring no edges.
        let receivers = lists.iter().take(hops.max(1)).map(|list| list.len()).sum();
        let nodes = joined(exec, &lists)?;
        let edges = self.adjacency(Direction::In)?.select(&nodes.view().slice(0..receivers)?, &nodes)?;

        let count = edges.positions().len();
        let ends = Vector::from_slice(exec, &[I::from_usize(0), I::from_usize(count)])?;
        let list =
            UnsortedCsr::new(1, self.edge_count(), ends, edges.positions().clone(), Vector::<()>::zeros(exec, count)?)?;
        let (list, order) = list.sorted_with_positions()?;
        let (sources, targets) = (edges.neighbours().select(&order)?, edges.multi_pattern().row_ids()?.select(&order)?);
        let graph = self.lend_edges(Graph::unchecked(nodes.len(), sources, targets), list.column_ids())?;
        Ok(Subgraph { graph, nodes, positions: list.column_ids().clone(), inner: inner.len() })
    }
}
