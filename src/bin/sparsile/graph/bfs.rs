//! `sparsile graph bfs`

use super::{GraphName, Job, table};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, Levels, bfs};
use sparsile::io::NodeIds;
use sparsile::{Index, Result};
use std::path::PathBuf;

#[derive(Args)]
pub struct Bfs {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The node to start from
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    from: String,
    /// Follow edges both ways
    #[arg(long)]
    undirected: bool,
    /// Write each node's level, which is -1 if it was not reached
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
}

impl Job for Bfs {
    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let (source, mut pattern) = (ids.node(&self.from)?, graph.to_pattern()?);
        if self.undirected {
            pattern = pattern.add(pattern.t())?;
        }
        let found = bfs(&pattern, source)?;
        if let Some(path) = &self.output {
            let levels = found.levels().to_vec()?.into_iter();
            let levels = levels.map(|level| if level == Levels::UNREACHED { -1 } else { level });
            table::of_nodes(path, ids, "level", levels)?.commit()?;
        }
        Ok(report.fact("depth", found.depth()).fact("reached", found.reached()))
    }
}
