//! Distances from one node, by min-plus products with the nodes that last came closer.

use super::{all_nodes, node_count};
use crate::error::{ensure, error};
use crate::graph::{Direction, Graph};
use crate::semiring::{MinPlus, Semiring};
use crate::{Csr, CsrView, Index, MulOptions, Ordered, Pattern, Result, SpgemmOptions, ValueFor, Vector, Widest};

/// What [`bfs`] found.
#[derive(Clone, Debug)]
pub struct Levels {
    levels: Vector<i64>,
    depth: usize,
    reached: usize,
}

impl Levels {
    /// The level of a node that no path leads to.
    pub const UNREACHED: i64 = i64::MAX;

    /// For each node, the fewest edges on a path to it.
    pub fn levels(&self) -> &Vector<i64> {
        &self.levels
    }

    /// The greatest level of a node that was reached. The source has level 0.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The number of nodes that were reached, the source included.
    pub fn reached(&self) -> usize {
        self.reached
    }
}

/// Breadth-first search from `source`, along the edges' direction.
///
/// A level costs what its own edges do, so deep graphs such as road networks are no slower.
///
/// ```
/// use sparsile::graph::{Graph, Levels, bfs};
///
/// let graph = Graph::new(4, vec![0, 1, 3], vec![1, 2, 0])?;
/// let found = bfs(&graph.to_pattern()?, 0)?;
/// assert_eq!(found.levels().to_vec()?, [0, 1, 2, Levels::UNREACHED]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn bfs<'a, I: Index>(adjacency: impl Into<CsrView<'a, (), I>>, source: usize) -> Result<Levels> {
    let (mut frontiers, mut reached) = (0, 0);
    let levels = relax(&adjacency.into(), source, |size| (frontiers, reached) = (frontiers + 1, reached + size))?;
    Ok(Levels { levels, depth: frontiers - 1, reached })
}

/// The length of a shortest path from `source` to each node: infinity, or an integer type's
/// maximum, where there is none. For a [`Graph`], pass [`Graph::to_lengths`].
///
/// An edge of length NaN counts as absent. Lengths may be negative, but a cycle of negative length
/// within reach is an error, which takes a round for each node to find.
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
    MinPlus: Semiring<T>,
{
    relax::<T, T, I>(&lengths.into(), source, |_| {})
}

/// Bellman and Ford's rounds, over only the edges that can shorten a path. `observe` gets the size
/// of each frontier.
fn relax<A, T: Ordered, I: Index>(
    edges: &CsrView<'_, A, I>,
    source: usize,
    mut observe: impl FnMut(usize),
) -> Result<Vector<T>>
where
    A: ValueFor<T> + Widest<T, T, Arithmetic = T>,
    MinPlus: Semiring<T>,
{
    let (exec, nodes) = (edges.exec(), node_count(edges)?);
    ensure!(source < nodes, OutOfRange, "node {source} is out of range: there are {nodes}, counted from 0");
    // From this size, one parallel pass over all edges beats following the frontier's own.
    let large = (nodes / 16).max(256);
    let ids = |ids: &[usize]| Vector::from_iter(ids.iter().map(|&id| I::from_usize(id)));
    let mut offers = Csr::<T, I>::new(1, nodes, ids(&[0, 1]), ids(&[source]), vec![T::ZERO])?.to(exec)?;
    let mut distances = Vector::filled(exec, nodes, <MinPlus as Semiring<T>>::ZERO)?;
    for _ in 0..=nodes {
        let frontier = offers.filter(&distances.scatter_min(&offers.pattern().column_ids(), offers.values())?)?;
        if frontier.nnz() == 0 {
            return Ok(distances);
        }
        observe(frontier.nnz());
        offers = if frontier.nnz() < large {
            frontier.multiply_with(edges, &SpgemmOptions::new().semiring(MinPlus))?
        } else {
            let mut least = Vector::<T>::zeros(exec, nodes)?;
            edges.t().mul_with::<Vector<T>, Vector<T>, _>(
                &distances,
                &mut least,
                &MulOptions::new().semiring(MinPlus),
            )?;
            Csr::from_pattern(&all_nodes(exec, nodes)?, least)?
        };
    }
    Err(error!(Invalid, "a cycle of negative length can be reached from node {source}, so no path is shortest"))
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
