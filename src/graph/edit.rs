//! Graphs with more or fewer edges and nodes. Edges keep their order, ids and weights.

use super::reorder::joined;
use super::{Direction, Graph, Subgraph};
use crate::error::{ensure, error};
use crate::expr::{self, Expr, table};
use crate::index::ensure_fits;
use crate::{Index, Operand, Pattern, Result, Triplets, Vector};

/// The weight that [`Graph::simplify`] gives to parallel edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// That of the first in the list.
    First,
    /// Their sum. In a graph with no weights, their number.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl<I: Index> Graph<I> {
    /// The graph with `count` more nodes, which have no edges.
    pub fn add_nodes(&self, count: usize) -> Result<Self> {
        let nodes = ensure_fits::<I>((self.node_count() as u64).saturating_add(count as u64), "nodes")?;
        Self::unchecked(nodes, self.sources().clone(), self.targets().clone())
            .with_data(self.given_edge_ids(), self.weights())
    }

    /// The graph with the edges of `more` after its own, and the nodes of the larger of the two.
    ///
    /// Unless `more` was given ids, its edges get those after the greatest here. If both have edges, both or
    /// neither must have weights.
    ///
    /// ```
    /// use sparsile::graph::Graph;
    ///
    /// let chain = Graph::new(3, vec![0, 1], vec![1, 2])?;
    /// let edited = chain.remove_edges(&[0])?.add_edges(&Graph::new(4, vec![2], vec![3])?)?;
    /// assert_eq!((edited.node_count(), edited.edge_ids()?.to_vec()?), (4, vec![1, 2]));
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn add_edges(&self, more: &Self) -> Result<Self> {
        let exec = self.exec();
        more.sources().ensure_on(exec, "the graph of edges to add")?;
        ensure_fits::<I>(self.edge_count() as u64 + more.edge_count() as u64, "edges")?;
        let both = |ours: &Vector<I>, theirs: &Vector<I>| joined(exec, &[ours.view(), theirs.view()]);
        let ids = match (self.given_edge_ids(), more.given_edge_ids()) {
            (None, None) => None,
            (_, Some(theirs)) => Some(both(&self.edge_ids()?, theirs)?),
            (Some(ours), None) => {
                let next = expr::max(ours, |id| id)?.map_or(0, |(id, _)| id.to_usize() + 1);
                ensure_fits::<I>(next as u64 + more.edge_count() as u64, "edge ids")?;
                Some(both(
                    ours,
                    &expr::map(expr::range(exec, more.edge_count()), |at| at.wrapping_add(next).convert())?,
                )?)
            }
        };
        let lacking = [self, more].into_iter().find(|graph| graph.weights().is_none() && graph.edge_count() > 0);
        let weights = Vec::from_iter([self, more].into_iter().filter_map(|graph| Some(graph.weights()?.view())));
        ensure!(
            lacking.is_none() || weights.iter().all(|weights| weights.is_empty()),
            Invalid,
            "only one of the two graphs has weights; use `with_weights` on the other, or `without_weights`"
        );
        let weights = (lacking.is_none() && !weights.is_empty()).then(|| joined(exec, &weights)).transpose()?;
        let (sources, targets) = (both(self.sources(), more.sources())?, both(self.targets(), more.targets())?);
        Self::unchecked(self.node_count().max(more.node_count()), sources, targets)
            .with_data(ids.as_ref(), weights.as_ref())
    }

    /// The graph with the edges whose flag is true.
    pub fn filter_edges(&self, flags: &(impl Operand<Element = bool> + ?Sized)) -> Result<Self> {
        let (flags, edges) = (flags.to_vector()?, self.edge_count());
        ensure!(flags.len() == edges, Shape, "there are {} flags for {edges} edges", flags.len());
        flags.ensure_on(self.exec(), "the list of flags")?;
        self.edges_at(&flags.true_positions()?)
    }

    /// The graph without the edges that have these ids, which may repeat. An id that no edge has is an error.
    ///
    /// A mirror image from [`Self::to_symmetric`] shares its edge's id, and so goes with it.
    pub fn remove_edges(&self, ids: &(impl Operand<Element = I> + ?Sized)) -> Result<Self> {
        let (exec, ids, own) = (self.exec(), ids.to_vector()?, self.edge_ids()?);
        ids.ensure_on(exec, "the list of edge ids")?;
        // Ids may be far apart, so they are looked up, in a matrix of one row.
        let missing = |id: I| error!(OutOfRange, "no edge has the id {id}");
        let ends = expr::min(&own, |id| id)?.zip(expr::max(&own, |id| id)?);
        if let Some(at) =
            expr::position(&ids, |id| ends.map_or(true.into(), |(low, high)| id.lt(low.0) | id.gt(high.0)))?
        {
            return Err(missing(ids.get(at)?));
        }
        let wide = |ids: &Vector<I>| expr::map(ids, |id| id.convert::<u64>());
        let (rows, units) = (Vector::zeros(exec, ids.len())?, Vector::<()>::zeros(exec, ids.len())?);
        let bound = ends.map_or(0, |(_, high)| high.0.to_usize() + 1);
        let set = Triplets::from_arrays(1, bound, rows, wide(&ids)?, units)?.to_pattern()?;
        let entries = set.lookup()?.find_all(&Vector::zeros(exec, 1)?, &wide(&own)?)?;
        let matched = marks(set.nnz(), &expr::compact(&entries, |entry| (entry.ne(u64::MAX), entry))?)?;
        match expr::position(&matched, |mark| mark.eq(0u32))? {
            Some(entry) => Err(missing(I::from_usize(set.column_ids().get(entry)? as usize))),
            None => self.filter_edges(&expr::map(&entries, |entry| entry.eq(u64::MAX))?),
        }
    }

    /// The graph without these nodes, which may repeat, and their edges. The others are numbered anew in their
    /// order, and [`Subgraph::nodes`] tells what each was.
    pub fn remove_nodes(&self, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Subgraph<I>> {
        let gone = self.node_marks(&nodes.to_vector()?)?;
        let places = expr::offsets(&gone, |gone| gone.eq(0u32).convert::<I>())?;
        let (kept, positions) =
            (expr::map(&gone, |gone| gone.eq(0u32))?.true_positions()?, self.edges_apart_from(&gone)?);
        let renumbered = |ends: &Vector<I>| places.select(&ends.select(&positions)?);
        let graph = Self::unchecked(kept.len(), renumbered(self.sources())?, renumbered(self.targets())?);
        Ok(Subgraph::without_halo(self.lend_edges(graph, &positions)?, kept, positions))
    }

    /// The graph without the edges of these nodes. All nodes keep their numbers.
    pub fn isolate_nodes(&self, nodes: &(impl Operand<Element = I> + ?Sized)) -> Result<Self> {
        self.edges_at(&self.edges_apart_from(&self.node_marks(&nodes.to_vector()?)?)?)
    }

    /// The graph without its self loops.
    pub fn remove_self_loops(&self) -> Result<Self> {
        self.filter_edges(&expr::map((self.sources(), self.targets()), |(source, target)| source.ne(target))?)
    }

    /// The graph with no self loops, and of parallel edges only the first, which gets the `merged` weight.
    pub fn simplify(&self, merged: Merge) -> Result<Self> {
        self.remove_self_loops()?.merge_parallel_edges(merged)
    }

    /// [`Self::simplify`], but self loops stay.
    pub fn merge_parallel_edges(&self, merged: Merge) -> Result<Self> {
        let (exec, outgoing, edges) = (self.exec(), self.adjacency(Direction::Out)?, self.edge_count());
        let groups =
            outgoing.multi_pattern().groups().cloned().map_or_else(|| Vector::sequence(exec, edges + 1), Ok)?;
        let pairs = Pattern::new(groups.len() - 1, edges, groups.clone(), Vector::sequence(exec, edges)?)?;
        let firsts = outgoing.positions().select(&groups.view().slice(0..pairs.rows())?)?;
        let (positions, order) = expr::sort_by_key((&firsts, expr::index()), |pair| pair)?;
        let weights = match (merged, self.weights()) {
            (Merge::Sum, _) => self.to_csr::<f64>()?.values().clone(),
            (Merge::First, _) | (_, None) => return self.edges_at(&positions),
            (Merge::Min, _) => expr::row_min((&pairs, &self.weights_by(Direction::Out)?), |(_, weight)| weight)?.0,
            (Merge::Max, _) => expr::row_max((&pairs, &self.weights_by(Direction::Out)?), |(_, weight)| weight)?.0,
        };
        self.edges_at(&positions)?.with_weights(weights.select(&order)?)
    }

    fn edges_at(&self, positions: &Vector<I>) -> Result<Self> {
        let graph =
            Self::unchecked(self.node_count(), self.sources().select(positions)?, self.targets().select(positions)?);
        self.lend_edges(graph, positions)
    }

    fn node_marks(&self, nodes: &Vector<I>) -> Result<Vector<u32>> {
        nodes.ensure_on(self.exec(), "the list of nodes")?;
        nodes.ensure_below(self.node_count(), "node")?;
        marks(self.node_count(), &nodes.to(self.exec())?)
    }

    /// The positions of the edges with no marked end.
    fn edges_apart_from(&self, marks: &Vector<u32>) -> Result<Vector<I>> {
        let inputs = (self.sources(), self.targets(), table(marks));
        expr::map(inputs, |(from, to, marks)| (marks.get_or(from, 0u32) | marks.get_or(to, 0u32)).eq(0u32))?
            .true_positions()
    }

    pub(super) fn with_data(self, ids: Option<&Vector<I>>, weights: Option<&Vector<f64>>) -> Result<Self> {
        let graph = ids.map_or(Ok(self.clone()), |ids| self.with_edge_ids(ids.clone()))?;
        weights.map_or(Ok(graph.clone()), |weights| graph.with_weights(weights.clone()))
    }
}

/// `len` zeros, with 1 at each of `places`.
fn marks<I: Index>(len: usize, places: &Vector<I>) -> Result<Vector<u32>> {
    let mut marks = Vector::zeros(places.exec(), len)?;
    expr::scatter_max(&mut marks, places, |place| (place, Expr::from(1u32))).map(|()| marks)
}
