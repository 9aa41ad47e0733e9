//! Breadth-first search.

use super::frontier::Search;
use crate::{CsrView, Index, Result, Vector};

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
    let (mut search, mut frontiers, mut reached) = (Search::<i64, I>::new(&edges, source)?, 0, 0);
    // From this size, one parallel pass over all edges beats following the frontier's own.
    let large = (edges.rows() / 16).max(256);
    while let size @ 1.. = search.frontier.nnz() {
        (frontiers, reached) = (frontiers + 1, reached + size);
        search.advance(&edges, size >= large)?;
    }
    Ok(Levels { levels: search.distances, depth: frontiers - 1, reached })
}
