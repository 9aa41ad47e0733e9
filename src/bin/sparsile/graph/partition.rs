//! `sparsile graph partition`

use super::{GraphName, Job, id_of, table, to_positions};
use crate::files::Files;
use crate::report::Report;
use clap::{ArgGroup, Args};
use sparsile::graph::{self, Graph, Subgraph};
use sparsile::io::{Content, Draft, NodeIds};
use sparsile::{Error, ErrorKind, Index, Result, Vector};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

/// Each part is two files, so more than this and more than the nodes is taken as a mistake.
const MOST_SPARE_PARTS: usize = 1024;
const ASSIGNMENT: &str = "assignment.tsv";

#[derive(Args)]
#[command(group = ArgGroup::new("choice").required(true).multiple(true))]
pub struct Partition {
    #[command(flatten)]
    pub(super) file: GraphName,
    /// The number of parts, which METIS finds unless they are assigned
    #[arg(long, value_name = "K", group = "choice", value_parser = clap::value_parser!(u32).range(1..))]
    parts: Option<u32>,
    /// Each node's part, from 0: lines of an id and a part, or only the parts in the order of the nodes
    #[arg(long, value_name = "FILE", group = "choice")]
    assignment: Option<PathBuf>,
    /// How many in-edges deep the halo is
    #[arg(long, value_name = "H", default_value_t = 1)]
    hops: usize,
    /// Write the edges' weights too
    #[arg(long)]
    weighted: bool,
    /// The folder for assignment.tsv, and each part's part-N.nodes.tsv and part-N.edges.tsv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Job for Partition {
    fn needs_weights(&self) -> bool {
        self.weighted
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report> {
        let assigned = self.assignment.as_ref().map(|path| ids.read_parts::<I>(path)?.into_vec()).transpose()?;
        let used = assigned.iter().flatten().max().map_or(1, |last| last.to_usize() + 1);
        let count = self.parts.map_or(used, |parts| parts as usize);
        self.ensure_usable(count, used, ids.len())?;
        let partition = match assigned {
            Some(parts) => graph::Partition::new(count, Vector::from_slice(graph.exec(), &parts)?)?,
            None => with_metis(graph, count)?,
        };
        let parts = graph.split(&partition, self.hops)?;

        // Parts of two different partitions would look like one, so none is replaced until all are whole.
        let folder = &self.output;
        fs::create_dir_all(folder).map_err(|cause| Error::from(cause).within(folder.display()))?;
        let owners = to_positions(partition.assignment())?.into_iter();
        let mut drafts = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            drafts.extend(draft_part(folder, number, part, ids)?);
        }
        drafts.push(table::of_nodes(&folder.join(ASSIGNMENT), ids, "part", owners)?);
        drafts.into_iter().try_for_each(Draft::commit)?;
        Ok(report
            .fact("parts", count)
            .fact("edge_cut", graph.edge_cut(&partition)?)
            .fact("part_sizes", Vec::from_iter(parts.iter().map(Subgraph::inner_count)))
            .fact("halo_sizes", Vec::from_iter(parts.iter().map(|part| part.nodes().len() - part.inner_count()))))
    }
}

impl Partition {
    /// Adds the folder, and the files in it that may be replaced.
    pub(super) fn files(&self, files: Files) -> Files {
        let is_ours = |name: &str| {
            name == ASSIGNMENT
                || (name.starts_with("part-") && [".nodes.tsv", ".edges.tsv"].iter().any(|end| name.ends_with(end)))
        };
        let old = fs::read_dir(&self.output).into_iter().flatten().flatten();
        let old =
            Vec::from_iter(old.filter(|file| is_ours(&file.file_name().to_string_lossy())).map(|file| file.path()));
        files.reads(&self.assignment).writes([&self.output], Content::Folder).writes(&old, Content::Table)
    }

    fn ensure_usable(&self, count: usize, used: usize, nodes: usize) -> Result<()> {
        let spare = part_path(&self.output, count, "nodes");
        let cause = if used > count {
            format!("part {} is out of range: there are {count}, counted from 0", used - 1)
        } else if count > nodes.max(MOST_SPARE_PARTS) {
            format!("{count} parts are too many for {nodes} nodes")
        } else if spare.exists() {
            format!("{} would be left over from an earlier partition; use an empty folder", spare.display())
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Invalid, cause))
    }
}

fn part_path(folder: &Path, part: usize, what: &str) -> PathBuf {
    folder.join(format!("part-{part}.{what}.tsv"))
}

fn draft_part<I: Index>(folder: &Path, number: usize, part: &Subgraph<I>, ids: &NodeIds) -> Result<[Draft; 2]> {
    let (graph, nodes) = (part.graph(), to_positions(part.nodes())?);
    let (id, inner) = (|node: usize| id_of(ids, nodes[node]), |node: usize| u8::from(node < part.inner_count()));
    let node_table = table::draft(&part_path(folder, number, "nodes"), &["node", "inner"], |row| {
        (0..nodes.len()).try_for_each(|node| row(&[&id(node), &inner(node)]))
    })?;

    let (sources, targets) = (to_positions(graph.sources())?, to_positions(graph.targets())?);
    let (edges, weights) = (to_positions(&graph.edge_ids()?)?, graph.weights().map(|w| w.to_vec()).transpose()?);
    let header = &["source", "target", "edge", "inner", "weight"][..4 + usize::from(weights.is_some())];
    let edge_table = table::draft(&part_path(folder, number, "edges"), header, |row| {
        edges.iter().enumerate().try_for_each(|(at, edge)| {
            let weight = weights.as_ref().map_or(String::new(), |weights| format!("{:?}", weights[at]));
            let cells: [&dyn Display; 5] = [&id(sources[at]), &id(targets[at]), edge, &inner(targets[at]), &weight];
            row(&cells[..header.len()])
        })
    })?;
    Ok([node_table, edge_table])
}

#[cfg(feature = "metis")]
fn with_metis<I: Index>(graph: &Graph<I>, parts: usize) -> Result<graph::Partition<I>> {
    graph::Partition::metis(graph, parts, &graph::MetisOptions::new())
}

#[cfg(not(feature = "metis"))]
fn with_metis<I: Index>(_: &Graph<I>, _: usize) -> Result<graph::Partition<I>> {
    let cause = "--parts needs METIS, which this build lacks; build with --features cli,metis, or give --assignment";
    Err(Error::new(ErrorKind::Unsupported, cause))
}
