//! `sparsile graph sample`

use super::{GraphName, Job, id_of, table, to_positions};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, SampleOptions, Sampler};
use sparsile::io::NodeIds;
use sparsile::{Index, Result};
use std::path::PathBuf;

#[derive(Args)]
pub struct Sample {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The nodes to start from, an id on each line
    #[arg(long, value_name = "FILE")]
    pub(super) seeds: PathBuf,
    /// The edges to draw for each node in each hop, such as 15,10; `all` or -1 takes every one
    #[arg(long, value_name = "N,...", required = true, value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = parse_fanout)]
    fanouts: Vec<usize>,
    /// Draw edges in proportion to their weights
    #[arg(long)]
    weighted: bool,
    /// Let an edge be drawn again
    #[arg(long)]
    replace: bool,
    /// Mirror each edge that has no opposite
    #[arg(long)]
    undirected: bool,
    /// The same seed gives the same sample on every executor
    #[arg(long, value_name = "N", default_value_t = 0)]
    rng_seed: u64,
    /// Write a line for each drawn edge: hop, node, neighbour and edge
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: PathBuf,
}

fn parse_fanout(text: &str) -> Result<usize, std::num::ParseIntError> {
    if matches!(text.trim(), "all" | "-1") { Ok(SampleOptions::ALL) } else { text.trim().parse() }
}

impl Job for Sample {
    fn needs_weights(&self) -> bool {
        self.weighted
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let seeds = ids.read_nodes::<I>(&self.seeds)?.to(graph.exec())?;
        let options = SampleOptions::neighbours(self.fanouts.clone()).weighted(self.weighted).replace(self.replace);
        let graph = if self.undirected { graph.to_symmetric()? } else { graph.clone() };
        let sample = Sampler::new(&graph, &options.rng_seed(self.rng_seed))?.sample(&seeds, 0)?;

        let layers = sample.layers().iter().map(to_positions).collect::<Result<Vec<_>>>()?;
        let mut hops = Vec::new();
        for block in sample.blocks() {
            hops.push([
                to_positions(block.offsets())?,
                to_positions(block.neighbours())?,
                to_positions(block.edge_ids())?,
            ]);
        }
        write(&self.output, ids, &layers, &hops)?;
        Ok(report
            .fact("layer_nodes", Vec::from_iter(layers.iter().map(Vec::len)))
            .fact("hop_edges", Vec::from_iter(sample.blocks().iter().map(|block| block.edge_count()))))
    }
}

fn write(path: &std::path::Path, ids: &NodeIds, layers: &[Vec<usize>], hops: &[[Vec<usize>; 3]]) -> Result<()> {
    let draft = table::draft(path, &["hop", "node", "neighbour", "edge"], |row| {
        for (hop, [offsets, neighbours, edges]) in (1..).zip(hops) {
            for (&node, ends) in layers[hop - 1].iter().zip(offsets.windows(2)) {
                for at in ends[0]..ends[1] {
                    let neighbour = id_of(ids, layers[hop][neighbours[at]]);
                    row(&[&hop, &id_of(ids, node), &neighbour, &edges[at]])?;
                }
            }
        }
        Ok(())
    });
    draft?.commit()
}
