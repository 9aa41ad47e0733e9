//! Graph algorithms as semiring products on an adjacency matrix, whose entry (`u`, `v`) is an edge
//! from `u` to `v`.

mod bfs;
mod components;
mod frontier;
mod pagerank;
mod paths;
mod triangles;

pub use bfs::{Levels, bfs};
pub use components::{Components, connected_components};
pub use pagerank::{PageRank, PageRankOptions, pagerank};
pub use paths::shortest_paths;
pub use triangles::count_triangles;

use super::convert::ensure_square;
use crate::{CsrView, Exec, Index, Pattern, Result, Value, Vector};

fn node_count<T: Value, I: Index>(adjacency: &CsrView<'_, T, I>) -> Result<usize> {
    ensure_square(adjacency.rows(), adjacency.cols()).map(|()| adjacency.rows())
}

/// A set of nodes is a matrix of one row. This one has them all.
fn all_nodes<I: Index>(exec: &Exec, nodes: usize) -> Result<Pattern<I>> {
    Pattern::new(1, nodes, Vector::from_slice(exec, &[0, nodes].map(I::from_usize))?, Vector::sequence(exec, nodes)?)
}
