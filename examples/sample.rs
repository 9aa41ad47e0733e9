//! Samples batches of a graph, gathers their features and runs two layers of mean aggregation.
//!
//! `cargo run --release --features cuda --example sample -- cuda` prints what `rayon` prints.

use sparsile::graph::{Graph, Loader, SampleOptions, Sampler};
use sparsile::{Dense, Exec, Result, generate};

const FEATURES: usize = 16;

fn main() -> Result<()> {
    let exec: Exec = std::env::args().nth(1).as_deref().unwrap_or("rayon").parse()?;
    let graph: Graph = Graph::from_pattern(&generate::rmat(14)?)?.to(&exec)?;
    let nodes = graph.node_count();
    let features =
        Dense::from_rows(nodes, FEATURES, generate::random_values::<f32>(nodes * FEATURES, 1)?)?.to(&exec)?;

    // With self loops, a node's own features take part in its mean.
    let sampler = Sampler::new(&graph, &SampleOptions::neighbours([10, 5]).self_loops(true).rng_seed(42))?;
    let loader = Loader::new(&sampler, Vec::from_iter(0..4096), 1024)?;
    for sample in loader.epoch(0)? {
        let sample = sample?;
        let mut hidden = sample.gather(&features)?;
        for block in sample.blocks().iter().rev() {
            hidden = block.mean::<f32>()?.mul(&hidden)?;
        }
        let (seed, row) = (sample.seeds().get(0)?, hidden.view().block(0..1, 0..3)?.to_vec()?);
        println!(
            "batch {}: {} nodes feed {} seeds; node {seed} gets {row:?}",
            sample.batch(),
            sample.inputs().len(),
            hidden.rows()
        );
    }
    Ok(())
}
