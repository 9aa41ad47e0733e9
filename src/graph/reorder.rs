//! Graphs with the same edges in another order, or with their mirror images added.

use super::{Direction, Graph};
use crate::error::ensure;
use crate::expr::{self, Expr};
use crate::index::ensure_fits;
use crate::{Element, Exec, Index, Permutation, Result, Vector, VectorView};

impl<I: Index> Graph<I> {
    /// The graph whose node `n` is node `order.ids()[n]` of this one. The edges keep their order,
    /// ids and weights.
    pub fn reorder_nodes(&self, order: &Permutation<I>) -> Result<Self> {
        let nodes = self.node_count();
        ensure!(order.len() == nodes, Shape, "the permutation has {} elements for {nodes} nodes", order.len());
        order.ids().ensure_on(self.exec(), "the permutation")?;
        let places = order.inverse().ids().to(self.exec())?;
        let graph = Self::unchecked(nodes, places.select(self.sources())?, places.select(self.targets())?);
        graph.with_data(self.given_edge_ids(), self.weights())
    }

    /// The graph with its edges listed and numbered from 0 in the order of an adjacency: CSR order
    /// for `Out`, and CSC order for `In`. With it comes the id that each edge had here.
    pub fn renumber_edges(&self, direction: Direction) -> Result<(Self, Vector<I>)> {
        let adjacency = self.adjacency(direction)?;
        let positions = adjacency.positions();
        let graph =
            Self::unchecked(self.node_count(), self.sources().select(positions)?, self.targets().select(positions)?);
        Ok((self.lend_weights(graph, positions)?, adjacency.edge_ids().clone()))
    }

    /// The graph with as many edges from `v` to `u` as from `u` to `v`.
    ///
    /// The edges stay as they are. Each one that has no opposite to pair with gets a mirror image at
    /// the end of the list, with its id and weight. So a symmetric graph gains nothing.
    pub fn to_symmetric(&self) -> Result<Self> {
        let (exec, unpaired) = (self.exec(), self.unpaired_edges()?);
        ensure_fits::<I>(self.edge_count() as u64 + unpaired.len() as u64, "edges")?;
        let extended =
            |kept: &Vector<I>, mirrored: &Vector<I>| joined(exec, &[kept.view(), mirrored.select(&unpaired)?.view()]);
        let (sources, targets) = (extended(self.sources(), self.targets())?, extended(self.targets(), self.sources())?);
        let positions = Vector::sequence(exec, self.edge_count())?;
        self.lend_edges(Self::unchecked(self.node_count(), sources, targets), &extended(&positions, &positions)?)
    }

    /// The positions of the edges that outnumber their opposites, by source and target.
    fn unpaired_edges(&self) -> Result<Vector<I>> {
        let (exec, count, outgoing) = (self.exec(), self.edge_count(), self.adjacency(Direction::Out)?);
        let (rows, lookup) = (outgoing.multi_pattern(), self.lookup()?);
        let (sources, targets) = (rows.row_ids()?, rows.column_ids());
        let groups = rows.groups().cloned().map_or_else(|| Vector::sequence(exec, count + 1), Ok)?;
        let (own, opposite) = (lookup.find_all(&sources, targets)?, lookup.find_all(targets, &sources)?);
        let inputs = (&own, &opposite, outgoing.positions(), expr::index(), expr::table(&groups));
        expr::compact(inputs, |(own, opposite, position, at, groups)| {
            // An opposite that is missing has its group start and end at 0.
            let start = |entry: Expr<usize>| groups.get_or(entry, I::default()).convert::<usize>();
            let (own, opposite) = (own.convert::<usize>(), opposite.convert::<usize>());
            let opposites = start(opposite.wrapping_add(1)).wrapping_sub(start(opposite));
            // Counting each edge and the parallel ones after it leaves the first few unpaired.
            (start(own.wrapping_add(1)).wrapping_sub(at).gt(opposites), position)
        })
    }

    /// `graph` with the ids and weights of the edges that lie at `positions` here.
    pub(super) fn lend_edges(&self, graph: Self, positions: &Vector<I>) -> Result<Self> {
        let ids = self.given_edge_ids().map_or_else(|| Ok(positions.clone()), |ids| ids.select(positions))?;
        self.lend_weights(graph.with_edge_ids(ids)?, positions)
    }

    fn lend_weights(&self, graph: Self, positions: &Vector<I>) -> Result<Self> {
        match self.weights() {
            Some(weights) => graph.with_weights(weights.select(positions)?),
            None => Ok(graph),
        }
    }
}

/// The lists, one after another.
pub(super) fn joined<T: Element>(exec: &Exec, lists: &[VectorView<'_, T>]) -> Result<Vector<T>> {
    let (mut all, mut start) = (Vector::zeros(exec, lists.iter().map(VectorView::len).sum())?, 0);
    for list in lists {
        all.view_mut()?.slice(start..start + list.len())?.copy_from(list)?;
        start += list.len();
    }
    Ok(all)
}
