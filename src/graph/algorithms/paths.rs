//! Shortest paths from one node.

mod signed;

pub(super) use signed::sum_or_greatest;

use super::frontier::{Budget, Search, least_offers};
use crate::error::error;
use crate::graph::{Direction, Graph};
use crate::{Csr, CsrView, Index, Ordered, Pattern, Result, Value, Vector, Widest, expr};

/// The length of a shortest path from `source` to each node: infinity, or an integer type's
/// maximum, where there is none. For a [`Graph`], pass [`Graph::to_lengths`].
///
/// An edge of that length, or of NaN, counts as absent. A distance that `T` cannot hold is an error.
/// Lengths may be negative, but a cycle within reach whose exact length is negative is an error.
///
/// With negative lengths the search is several times slower, and at worst takes a round for each node.
///
/// ```
/// use sparsile::graph::{Graph, shortest_paths};
///
/// let graph = Graph::new(3, vec![0, 0, 1], vec![1, 2, 2])?.with_weights(vec![1.0, 5.0, 2.0])?;
/// assert_eq!(shortest_paths(&graph.to_lengths()?, 0)?.to_vec()?, [0.0, 1.0, 3.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn shortest_paths<'a, T, I: Index>(lengths: impl Into<CsrView<'a, T, I>>, source: usize) -> Result<Vector<T>>
where
    T: Ordered + Widest<T, T, Arithmetic = T>,
{
    let edges = lengths.into();
    let (mut search, lengths) = (Search::new(&edges, source)?, edges.stored_values());
    // No path of edges up to this length overflows.
    let safe: T = (T::max_value().convert::<f64>() / (2.0 * edges.rows() as f64)).convert();
    let is_plain = expr::position(&lengths, |x| x.lt(T::ZERO) | (x.gt(safe) & x.lt(T::GREATEST)))?.is_none();
    if !is_plain && expr::position(&lengths, |x| x.lt(T::ZERO))?.is_some() {
        return signed::distances(&edges, search.distances, source);
    }
    settle(&mut search, &edges)?;
    if !is_plain {
        let reached = expr::map(&search.distances, |distance| distance.lt(T::GREATEST).select(T::ZERO, distance))?;
        let inputs = (&least_offers(&edges, &reached)?, &search.distances);
        if let Some(node) =
            expr::position(inputs, |(offer, distance)| offer.lt(T::GREATEST) & distance.eq(T::GREATEST))?
        {
            return Err(overflow::<T>(node));
        }
    }
    Ok(search.distances)
}

fn overflow<T: Value>(node: usize) -> crate::Error {
    error!(Overflow, "the distance to node {node} overflows {}; cast the lengths to a wider type", T::TYPE)
}

/// Rounds are parallel, but may follow an edge many times, and be many. So once they have cost what Dijkstra's
/// serial algorithm would, that takes over. The distances are the same: a rounded sum rises with both its terms.
pub(super) fn settle<T, I: Index>(search: &mut Search<T, I>, edges: &CsrView<'_, T, I>) -> Result<()>
where
    T: Ordered + Widest<T, T, Arithmetic = T>,
{
    let (mut budget, offsets) = (Budget::new(edges), edges.resolve()?.pattern.offsets());
    let ends = offsets.view().slice(1..offsets.len())?;
    while search.frontier.nnz() > 0 {
        let nodes = search.frontier.pattern().column_ids();
        let degrees = expr::sum((&nodes, expr::table(&offsets), expr::table(&ends)), |(node, starts, ends)| {
            let at = |offsets: expr::Table<I>| offsets.get_or(node, I::default()).convert::<u64>();
            at(ends).wrapping_sub(at(starts)).convert::<f32>()
        })?;
        let is_dense = f64::from(degrees) > budget.whole / 16.0;
        if !budget.spend(if is_dense { budget.whole * budget.dense } else { f64::from(degrees) * budget.sparse }) {
            return edges.dijkstra(&nodes, &mut search.distances);
        }
        search.advance(edges, is_dense)?;
    }
    Ok(())
}

impl<I: Index> Graph<I> {
    /// The matrix for [`shortest_paths`]: the least weight of the edges between each two nodes, or
    /// 1 if the graph has no weights.
    pub fn to_lengths(&self) -> Result<Csr<f64, I>> {
        let (outgoing, exec) = (self.adjacency(Direction::Out)?, self.exec());
        let (pattern, edges) = (outgoing.pattern(), self.edge_count());
        let Some(weights) = self.weights() else {
            return Csr::from_pattern(pattern, Vector::filled(exec, pattern.nnz(), 1.0)?);
        };
        let Some(groups) = outgoing.multi_pattern().groups() else { return self.to_csr() };
        let entries = Pattern::new(pattern.nnz(), edges, groups.clone(), Vector::sequence(exec, edges)?)?;
        let mut least = Vector::filled(exec, pattern.nnz(), f64::INFINITY)?;
        least.scatter_min(&entries.row_ids()?, &weights.select(outgoing.positions())?)?;
        Csr::from_pattern(pattern, least)
    }
}
