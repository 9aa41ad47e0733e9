//! `sparsile bench sample`

use crate::bench::median_seconds;
use crate::report::Report;
use sparsile::graph::{Direction, Graph, SampleOptions, Sampler};
use sparsile::{Error, ErrorKind, Index, Result, Vector, generate};
use std::time::Instant;

const BATCH_SIZE: usize = 1024;
const FANOUTS: [usize; 3] = [15, 10, 5];
/// Enough different batches that one does not find the last one's edges in the cache.
const MOST_BATCHES: usize = 64;

/// Times batches of in-neighbours, by weight if the graph has weights.
pub fn run<I: Index>(graph: &Graph<I>, report: Report) -> Result<Report> {
    let (exec, weighted) = (graph.exec(), graph.weights().is_some());
    let start = exec.wait().map(|()| Instant::now())?;
    let sampler = Sampler::new(graph, &SampleOptions::neighbours(FANOUTS).weighted(weighted))?;
    let setup = exec.wait().map(|()| start.elapsed())?;

    let batches = random_batches(graph)?;
    let (mut calls, mut edges) = (0, 0);
    let median = median_seconds(exec, &mut || {
        let sample = sampler.sample(&batches[calls % batches.len()], calls as u64)?;
        edges += sample.blocks().iter().map(|block| block.edge_count()).sum::<usize>();
        calls += 1;
        Ok(())
    })?;
    Ok(report
        .fact("weighted", weighted)
        .fact("seeds", batches[0].len())
        .fact("sampled_edges", edges / calls)
        .seconds("setup", setup.as_secs_f64())
        .seconds("median", median))
}

/// Batches of nodes that have an in-edge. If there are too few for one, they are the only batch.
fn random_batches<I: Index>(graph: &Graph<I>) -> Result<Vec<Vector<I>>> {
    let offsets = graph.adjacency(Direction::In)?.offsets().to_vec()?;
    let keys = generate::random_values::<f64>(graph.node_count(), 5)?;
    let mut seeds =
        Vec::from_iter((0..keys.len()).filter(|&node| offsets[node] < offsets[node + 1]).map(I::from_usize));
    if seeds.is_empty() {
        return Err(Error::new(ErrorKind::Invalid, "the matrix has no entries, so there is nothing to sample"));
    }
    seeds.sort_unstable_by_key(|node| keys[node.to_usize()].to_bits());
    let batches = seeds.chunks_exact(BATCH_SIZE.min(seeds.len())).take(MOST_BATCHES);
    batches.map(|seeds| Vector::from_slice(graph.exec(), seeds)).collect()
}
