//! Graph algorithms as semiring products on an adjacency matrix, whose entry (`u`, `v`) is an edge
//! from `u` to `v`.

mod bfs;
mod components;
mod cores;
mod frontier;
mod pagerank;
mod paths;
mod predecessors;
mod strong;
mod triangles;

pub use bfs::{Levels, bfs};
pub use components::{Components, connected_components};
pub use cores::core_numbers;
pub use pagerank::{PageRank, PageRankOptions, pagerank};
pub use paths::shortest_paths;
pub use predecessors::{bfs_predecessors, path_predecessors};
pub use strong::strong_components;
pub use triangles::count_triangles;

use super::convert::ensure_square;
use crate::{CsrView, Exec, Index, Pattern, Result, Value, Vector};

fn node_count<T: Value, I: Index>(adjacency: &CsrView<'_, T, I>) -> Result<usize> {
    ensure_square(adjacency.rows(), adjacency.cols()).map(|()| adjacency.rows())
}

/// A set of `members`, which must ascend, is a matrix of one row.
fn node_set<I: Index>(nodes: usize, members: Vector<I>) -> Result<Pattern<I>> {
    Pattern::new(1, nodes, Vector::from_slice(members.exec(), &[0, members.len()].map(I::from_usize))?, members)
}

fn all_nodes<I: Index>(exec: &Exec, nodes: usize) -> Result<Pattern<I>> {
    node_set(nodes, Vector::sequence(exec, nodes)?)
}
