//! The graph layer, on every executor.

#[path = "../common/mod.rs"]
mod common;

mod algorithms;
mod distributions;
mod edges;
mod files;
mod loader;
#[cfg(all(feature = "metis", unix))]
mod metis;
mod partition;
mod paths;
mod query;
mod sample;

use sparsile::graph::Graph;
use sparsile::{Exec, Result};

/// The graph with these edges, each a source and a target, on `exec`.
fn graph_of(exec: &Exec, nodes: usize, edges: &[(i32, i32)]) -> Result<Graph> {
    let (sources, targets): (Vec<i32>, Vec<i32>) = edges.iter().copied().unzip();
    Graph::new(nodes, sources, targets)?.to(exec)
}
