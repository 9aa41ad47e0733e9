//! `sparsile graph paths`

use super::{GraphName, Job, id_of, table};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, path_predecessors, shortest_paths};
use sparsile::io::NodeIds;
use sparsile::{Error, ErrorKind, Index, Result, Vector, expr};
use std::path::PathBuf;

#[derive(Args)]
pub struct Paths {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The node to start from
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    from: String,
    /// Follow edges both ways
    #[arg(long)]
    undirected: bool,
    /// Give every edge the length 1, as in a file with no weights
    #[arg(long)]
    unweighted: bool,
    /// Write each node's distance, which is inf if it was not reached, and the node before it
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
}

impl Job for Paths {
    fn reads_weights(&self) -> bool {
        !self.unweighted
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let source = ids.node(&self.from)?;
        // The search would pass such an edge over, but in a file it is more likely a missing value.
        if let Some(edge) =
            graph.weights().map_or(Ok(None), |weights| expr::position(weights, |weight| weight.ne(weight)))?
        {
            let end = |ends: &Vector<I>| ends.get(edge).map(|node| id_of(ids, node.to_usize()));
            let cause =
                format!("the edge from {} to {} has the length NaN", end(graph.sources())?, end(graph.targets())?);
            return Err(Error::new(ErrorKind::Invalid, cause));
        }
        // Of two opposite edges, the shorter serves both ways.
        let lengths =
            if self.undirected { graph.add_edges(&graph.reversed())?.to_lengths() } else { graph.to_lengths() }?;
        let found = shortest_paths(&lengths, source)?;
        let distances = found.to_vec()?;
        if let Some(path) = &self.output {
            write(path, ids, &distances, &path_predecessors(&lengths, source, &found)?.to_vec()?)?;
        }
        let reached = distances.into_iter().filter(|distance| distance.is_finite());
        let report = report.fact("weighted", graph.weights().is_some()).fact("reached", reached.clone().count());
        Ok(report.fact("farthest", reached.fold(0.0, f64::max)))
    }
}

fn write(path: &std::path::Path, ids: &NodeIds, distances: &[f64], predecessors: &[i64]) -> Result<()> {
    let draft = table::draft(path, &["node", "distance", "predecessor"], |row| {
        distances.iter().zip(predecessors).enumerate().try_for_each(|(node, (distance, &before))| {
            let before = usize::try_from(before).map_or(String::new(), |before| id_of(ids, before).to_string());
            row(&[&id_of(ids, node), &format!("{distance:?}").trim_end_matches(".0"), &before])
        })
    });
    draft?.commit()
}
