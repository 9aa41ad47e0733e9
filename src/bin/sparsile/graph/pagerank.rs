//! `sparsile graph pagerank`

use super::{GraphName, Job, id_of, table};
use crate::report::Report;
use clap::Args;
use serde_json::{Value as Json, json};
use sparsile::graph::{Graph, PageRankOptions, pagerank};
use sparsile::io::{NodeId, NodeIds};
use sparsile::{Error, ErrorKind, Index, Result};
use std::path::PathBuf;

/// The best nodes that the summary shows.
const SHOWN: usize = 5;

#[derive(Args)]
pub struct Pagerank {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The chance of following an edge, rather than jumping anywhere
    #[arg(long, value_name = "D", default_value_t = 0.85)]
    damping: f64,
    /// Stop once a step changes the ranks by at most this fraction
    #[arg(long, value_name = "T", default_value_t = 1e-10)]
    tol: f64,
    /// Give up after this many steps
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_iterations: usize,
    /// Follow edges in proportion to their weights
    #[arg(long)]
    weighted: bool,
    /// Mirror each edge that has no opposite
    #[arg(long)]
    undirected: bool,
    /// Write each node's rank
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
}

impl Job for Pagerank {
    fn needs_weights(&self) -> bool {
        self.weighted
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let matrix = if self.undirected { graph.to_symmetric()?.to_csr::<f64>() } else { graph.to_csr() }?;
        let options =
            PageRankOptions::new().damping(self.damping).tolerance(self.tol).max_iterations(self.max_iterations);
        let found = pagerank(&matrix, &options)?;
        let ranks = found.ranks().to_vec()?;
        if let Some(path) = &self.output {
            table::of_nodes(path, ids, "rank", ranks.iter().map(|rank| format!("{rank:?}")))?.commit()?;
        }

        let mut best = Vec::from_iter(0..ranks.len());
        best.sort_by(|&a, &b| ranks[b].total_cmp(&ranks[a]));
        let best = Vec::from_iter(best.iter().take(SHOWN).map(|&node| (id_of(ids, node), ranks[node])));
        let mut report = report.fact("iterations", found.iterations()).fact("converged", found.converged());
        if !found.converged() {
            report = report.failing(Error::new(ErrorKind::Limit, "the ranks did not converge; raise --max-iterations"));
        }
        let report = report
            .key("top", Json::from_iter(best.iter().map(|&(id, rank)| json!({ "node": to_json(id), "rank": rank }))));
        Ok(best.iter().zip(1..).fold(report, |report, ((id, rank), place)| {
            let name = if let NodeId::Text(text) = id { text.escape_debug().to_string() } else { id.to_string() };
            report.line(format!("rank {place}"), format!("{rank:.6}  {name}"))
        }))
    }
}

fn to_json(id: NodeId<'_>) -> Json {
    match id {
        NodeId::Number(number) => number.into(),
        NodeId::Text(text) => text.into(),
        other => other.to_string().into(),
    }
}
