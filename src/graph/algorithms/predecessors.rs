//! The trees of searches, from their levels or distances.

use super::paths::sum_or_greatest;
use super::{Levels, bfs, node_count};
use crate::error::ensure;
use crate::expr::{self, Expr, Input, by_column, by_row};
use crate::{CsrView, Index, Ordered, Pattern, Result, Vector};

/// For each node, the least one that comes just before it on a path with the fewest edges. It is -1 for the source,
/// and where there is no path. `levels` are what [`bfs`] found in the same graph.
///
/// ```
/// use sparsile::graph::{Graph, bfs, bfs_predecessors};
///
/// let edges = Graph::new(4, vec![0, 1, 3], vec![1, 2, 0])?.to_pattern()?;
/// assert_eq!(bfs_predecessors(&edges, &bfs(&edges, 0)?)?.to_vec()?, [-1, 0, 1, -1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn bfs_predecessors<'a, I: Index>(
    adjacency: impl Into<CsrView<'a, (), I>>,
    levels: &Levels,
) -> Result<Vector<i64>> {
    let (edges, levels) = (adjacency.into(), levels.levels());
    ensure_one_each(node_count(&edges)?, levels.len(), "levels")?;
    // Narrow levels are quicker to gather. A node that was not reached gets all bits set.
    let levels = expr::map(levels, |level| level.eq(Levels::UNREACHED).select(-1i64, level).convert::<I>())?;
    let (edges, none) = (edges.to_csr()?, I::from_usize(usize::MAX));
    least_sources(edges.pattern(), (by_row(&levels), by_column(&levels)), |(from, to)| {
        from.ne(none) & from.convert::<u64>().wrapping_add(1u64).convert::<I>().eq(to)
    })
}

/// For each node, one that comes just before it on a shortest path. It is -1 for the source, and where there is no
/// path. `distances` are what [`shortest_paths`](super::shortest_paths) found for the same lengths and source.
///
/// They always lead back to the source, even among cycles of length zero, and the lengths on the way add up to the
/// distance to the bit.
///
/// ```
/// use sparsile::graph::{Graph, path_predecessors, shortest_paths};
///
/// let lengths = Graph::new(3, vec![0, 0, 1], vec![1, 2, 2])?.with_weights(vec![1.0, 5.0, 2.0])?.to_lengths()?;
/// let distances = shortest_paths(&lengths, 0)?;
/// assert_eq!(path_predecessors(&lengths, 0, &distances)?.to_vec()?, [-1, 0, 1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn path_predecessors<'a, T: Ordered, I: Index>(
    lengths: impl Into<CsrView<'a, T, I>>,
    source: usize,
    distances: &Vector<T>,
) -> Result<Vector<i64>> {
    let lengths = lengths.into();
    ensure_one_each(node_count(&lengths)?, distances.len(), "distances")?;
    let (lengths, start) = (lengths.to_csr()?, distances.get(source)?);
    ensure!(start == T::ZERO, Invalid, "the distances are not from node {source}, which has {start:?}");
    let is_tight = expr::map(
        (lengths.pattern(), lengths.values(), by_row(distances), by_column(distances)),
        |(_, length, from, to)| from.max(to).max(length).lt(T::GREATEST) & sum_or_greatest(from, length).eq(to),
    )?;
    let tight = lengths.pattern().filter(&is_tight)?.pattern().clone();
    // Only an edge that leads no farther can close a cycle.
    match expr::position((&tight, by_row(distances), by_column(distances)), |(_, from, to)| from.ge(to))? {
        None => least_sources(&tight, expr::row(), |_| true.into()),
        Some(_) => bfs_predecessors(&tight, &bfs(&tight, source)?),
    }
}

fn ensure_one_each(nodes: usize, len: usize, what: &str) -> Result<()> {
    ensure!(len == nodes, Shape, "there are {len} {what} for {nodes} nodes");
    Ok(())
}

/// For each node, the least that has an edge to it which `counts`, or -1.
fn least_sources<I: Index, Ends: Input>(
    edges: &Pattern<I>,
    ends: Ends,
    counts: impl FnOnce(Ends::Symbols) -> Expr<bool>,
) -> Result<Vector<i64>> {
    let mut least = Vector::filled(edges.exec(), edges.rows(), u64::MAX)?;
    expr::scatter_min(&mut least, (edges, expr::column(), expr::row(), ends), |(_, to, from, ends)| {
        // The other edges offer nothing, to a node that stays in the cache.
        let counts = counts(ends);
        (counts.select(to, 0usize), counts.select(from.convert::<u64>(), u64::MAX))
    })?;
    expr::map(&least, |node| node.convert())
}
