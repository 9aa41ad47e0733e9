//! `sparsile graph components`

use super::{GraphName, Job, table, to_positions};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, connected_components, strong_components};
use sparsile::io::NodeIds;
use sparsile::{Index, Result};
use std::path::PathBuf;

#[derive(Args)]
pub struct Components {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// Join only nodes that reach each other along the edges' direction
    #[arg(long)]
    strong: bool,
    /// Follow edges both ways, as happens without --strong
    #[arg(long)]
    undirected: bool,
    /// Write each node's component; they are numbered from 0 as they first come up
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
}

impl Job for Components {
    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let find = if self.strong && !self.undirected { strong_components } else { connected_components };
        let (mut labels, mut sizes) = (to_positions(find(&graph.to_pattern()?)?.labels())?, Vec::<usize>::new());
        for node in 0..labels.len() {
            // A label is the component's least node, which has its number by now.
            labels[node] = if labels[node] == node { sizes.len() } else { labels[labels[node]] };
            sizes.resize(sizes.len().max(labels[node] + 1), 0);
            sizes[labels[node]] += 1;
        }
        if let Some(path) = &self.output {
            table::of_nodes(path, ids, "component", labels.iter())?.commit()?;
        }
        Ok(report.fact("components", sizes.len()).fact("largest", sizes.into_iter().max().unwrap_or(0)))
    }
}
