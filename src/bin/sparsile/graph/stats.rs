//! `sparsile graph stats`

use super::{GraphName, Job, to_positions};
use crate::report::Report;
use clap::Args;
use sparsile::graph::{Graph, connected_components, count_triangles};
use sparsile::io::NodeIds;
use sparsile::{Index, Result};

#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    pub(super) file: GraphName,
}

impl Job for Stats {
    fn run<I: Index>(&self, graph: &Graph<I>, _: &NodeIds, report: Report) -> Result<Report> {
        let directed = graph.to_pattern()?;
        let upper = directed.add(directed.t())?.upper(1)?.pattern().clone();
        let simple = upper.add(upper.t())?;
        let (sources, targets) = (graph.sources().to_vec()?, graph.targets().to_vec()?);
        let max_degree = to_positions(&simple.offsets())?.windows(2).map(|ends| ends[1] - ends[0]).max();
        Ok(report
            .fact("self_loops", sources.iter().zip(&targets).filter(|(source, target)| source == target).count())
            .fact("duplicate_edges", graph.edge_count() - directed.nnz())
            .fact("simple_edges", upper.nnz())
            .fact("components", connected_components(&simple)?.count())
            .fact("triangles", count_triangles(&simple)?)
            .fact("max_degree", max_degree.unwrap_or(0)))
    }
}
