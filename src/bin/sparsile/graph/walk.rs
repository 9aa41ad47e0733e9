//! `sparsile graph walk`

use super::{GraphName, Job, id_of, table};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, WalkOptions, Walker};
use sparsile::io::NodeIds;
use sparsile::{Index, Result};
use std::path::PathBuf;

#[derive(Args)]
pub struct Walk {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The nodes to start from, an id on each line; repeat one for several walks
    #[arg(long, value_name = "FILE")]
    pub(super) seeds: PathBuf,
    /// The steps after the seed; a node with no way out ends a walk sooner
    #[arg(long, value_name = "N")]
    length: usize,
    /// Follow edges in proportion to their weights
    #[arg(long)]
    weighted: bool,
    /// Mirror each edge that has no opposite
    #[arg(long)]
    undirected: bool,
    /// The probability that a step goes back to the seed
    #[arg(long, value_name = "R", default_value_t = 0.0, allow_negative_numbers = true)]
    restart: f64,
    /// node2vec's return parameter: above 1, steps back are rarer
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    p: f64,
    /// node2vec's in-out parameter: above 1, walks stay nearer
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    q: f64,
    /// The same seed gives the same walks on every executor
    #[arg(long, value_name = "N", default_value_t = 0)]
    rng_seed: u64,
    /// Write a line for each step: walk, step and node
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: PathBuf,
}

impl Job for Walk {
    fn needs_weights(&self) -> bool {
        self.weighted
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let seeds = ids.read_nodes::<I>(&self.seeds)?.to(graph.exec())?;
        let graph = if self.undirected { graph.to_symmetric()? } else { graph.clone() };
        let options = WalkOptions::new(self.length).weighted(self.weighted).restart(self.restart);
        let walker = Walker::new(&graph, &options.node2vec(self.p, self.q).rng_seed(self.rng_seed))?;
        let (nodes, mut lines) = (walker.walk(&seeds, 0)?.into_elements().into_vec()?, 0);
        let draft = table::draft(&self.output, &["walk", "step", "node"], |row| {
            for (walk, nodes) in nodes.chunks(self.length + 1).enumerate() {
                for (step, node) in nodes.iter().take_while(|&&node| node != walker.ended()).enumerate() {
                    row(&[&walk, &step, &id_of(ids, node.to_usize())])?;
                    lines += 1;
                }
            }
            Ok(())
        });
        draft?.commit()?;
        Ok(report.fact("walks", seeds.len()).fact("steps", lines - seeds.len()))
    }
}
