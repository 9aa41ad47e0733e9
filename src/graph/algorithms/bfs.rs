//! Breadth-first search.

use super::frontier::{Budget, Search};
use crate::{CsrView, Index, Result, Vector, expr};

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
    let edges = adjacency.into();
    let (mut search, mut budget) = (Search::<i64, I>::new(&edges, source)?, Budget::new(&edges));
    // From this size, one parallel pass over all edges beats following the frontier's own.
    let (large, mut frontiers, mut reached) = ((edges.rows() / 16).max(256), 0, 0);
    while let size @ 1.. = search.frontier.nnz() {
        // No edge is followed twice, so only many rounds with little to do are a waste.
        if size < 512 && !budget.spend(0.0) && frontiers >= 32 {
            return finish_serially(&edges, search);
        }
        (frontiers, reached) = (frontiers + 1, reached + size);
        search.advance(&edges, size >= large)?;
    }
    Ok(Levels { levels: search.distances, depth: frontiers - 1, reached })
}

fn finish_serially<I: Index>(edges: &CsrView<'_, (), I>, search: Search<i64, I>) -> Result<Levels> {
    let (pattern, ones) = (edges.resolve()?.pattern, Vector::filled(edges.exec(), edges.nnz(), 1)?);
    let mut levels = search.distances;
    CsrView::from_pattern(&pattern, &ones)?.dijkstra(&search.frontier.pattern().column_ids(), &mut levels)?;
    let deepest = expr::max(&levels, |level| level.lt(Levels::UNREACHED).select(level, 0))?;
    let reached = expr::count(&levels, |level| level.lt(Levels::UNREACHED))?;
    Ok(Levels { depth: deepest.map_or(0, |(level, _)| level as usize), reached, levels })
}
