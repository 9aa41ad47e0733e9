//! `sparsile graph`. Its commands speak in the file's own node ids.

mod bfs;
mod components;
mod pagerank;
mod partition;
mod paths;
mod sample;
mod stats;
mod table;
mod walk;

use crate::files::Files;
use crate::input::with_index;
use crate::report::Report;
use crate::settings::{IndexWidth, Settings};
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand, ValueEnum};
use sparsile::graph::Graph;
use sparsile::io::{self, Column, Content, GraphFormat, GraphOptions, NodeId, NodeIds};
use sparsile::{Exec, Index, Result, Vector};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum GraphCommand {
    /// Count the edges, components and triangles of the simple undirected graph
    Stats(stats::Stats),
    /// Find each node's distance, in edges, from one node
    Bfs(bfs::Bfs),
    /// Find the shortest paths from one node, with weights as lengths
    Paths(paths::Paths),
    /// Find the connected components, or the strong ones
    Components(components::Components),
    /// Rank the nodes
    Pagerank(pagerank::Pagerank),
    /// Sample the in-neighbours of some nodes, over several hops
    Sample(sample::Sample),
    /// Walk at random along out-edges
    Walk(walk::Walk),
    /// Cut the graph into parts, and write each with its halo
    Partition(partition::Partition),
}

impl GraphCommand {
    pub fn files(&self) -> Files {
        let files = |graph: &GraphName| Files::default().reads([&graph.path]);
        match self {
            Self::Stats(job) => files(&job.file),
            Self::Bfs(job) => files(&job.file).writes(&job.output, Content::Table),
            Self::Paths(job) => files(&job.file).writes(&job.output, Content::Table),
            Self::Components(job) => files(&job.file).writes(&job.output, Content::Table),
            Self::Pagerank(job) => files(&job.file).writes(&job.output, Content::Table),
            Self::Sample(job) => files(&job.file).reads([&job.seeds]).writes([&job.output], Content::Table),
            Self::Walk(job) => files(&job.file).reads([&job.seeds]).writes([&job.output], Content::Table),
            Self::Partition(job) => job.files(files(&job.file)),
        }
    }

    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        match self {
            Self::Stats(job) => job.file.run(&job, settings, exec),
            Self::Bfs(job) => job.file.run(&job, settings, exec),
            Self::Paths(job) => job.file.run(&job, settings, exec),
            Self::Components(job) => job.file.run(&job, settings, exec),
            Self::Pagerank(job) => job.file.run(&job, settings, exec),
            Self::Sample(job) => job.file.run(&job, settings, exec),
            Self::Walk(job) => job.file.run(&job, settings, exec),
            Self::Partition(job) => job.file.run(&job, settings, exec),
        }
    }
}

/// A command's work on the loaded graph.
trait Job {
    fn needs_weights(&self) -> bool {
        false
    }

    /// Only a job that uses weights reads them, so no other is refused for a bad one.
    fn reads_weights(&self) -> bool {
        self.needs_weights()
    }

    fn run<I: Index>(&self, graph: &Graph<I>, ids: &NodeIds, report: Report) -> Result<Report>;
}

/// A graph named on the command line, and how to read it.
#[derive(Args)]
struct GraphName {
    /// METIS (.graph, .mgraph), a matrix (.mtx, .npz), or else an edge list; each may be gzipped
    #[arg(value_name = "G")]
    path: PathBuf,
    /// The format, whatever the file's name
    #[arg(long)]
    format: Option<Format>,
    /// Whether an edge list starts with a header [default: go by its first lines]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Take an edge list's ids as names, even if most look like numbers
    #[arg(long)]
    names: bool,
    /// The column of sources in an edge list: its header, or its number from 1 [default: as headed, or else the first]
    #[arg(long, value_name = "NAME|N", value_parser = column)]
    source_column: Option<Column>,
    /// The column of targets [default: as headed, or else the second]
    #[arg(long, value_name = "NAME|N", value_parser = column)]
    target_column: Option<Column>,
    /// The column of weights [default: `weight`, or else the one after the ends]
    #[arg(long, value_name = "NAME|N", value_parser = column)]
    weight_column: Option<Column>,
    /// Let an edge list's rows differ in the number of their fields
    #[arg(long)]
    uneven: bool,
    /// Pass over what an edge list declares: its counts, or that it is undirected or bipartite
    #[arg(long)]
    as_listed: bool,
}

fn column(text: &str) -> Result<Column, &'static str> {
    text.parse::<usize>()
        .map_or(Ok(text.into()), |number| Ok(number.checked_sub(1).ok_or("columns count from 1")?.into()))
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "edgelist", alias = "edges")]
    EdgeList,
    Metis,
    #[value(alias = "mtx")]
    MatrixMarket,
}

impl GraphName {
    fn run(&self, job: &impl Job, settings: &Settings, exec: &Exec) -> Result<Report> {
        let file = io::read_graph_with(&self.path, &self.options(settings).weights(job.reads_weights()))?;
        // Making the graph undirected can double its edges.
        let is_narrow = file.ids().len().max(2 * file.edge_count()) <= i32::LIMIT;
        let width = settings.index.unwrap_or(if is_narrow { IndexWidth::Narrow } else { IndexWidth::Wide });
        let columns = ["source_column", "target_column", "weight_column"].into_iter().zip(file.columns());
        let report = columns.fold(Report::default(), |report, (key, name)| {
            report.line(key.replace('_', " "), name.escape_debug().to_string()).key(key, name.as_str())
        });
        with_index!(width, |I| {
            let (graph, ids) = (file.to_graph::<I>()?.to(exec)?, file.into_ids());
            if job.needs_weights() && graph.weights().is_none() {
                let cause = format!("{}: --weighted needs weights, but the file has none", self.path.display());
                return Err(sparsile::Error::new(sparsile::ErrorKind::Invalid, cause));
            }
            job.run(&graph, &ids, report.fact("vertices", ids.len()).fact("edges", graph.edge_count()))
        })
    }

    fn options(&self, settings: &Settings) -> GraphOptions {
        let options = GraphOptions::new()
            .limits(settings.read_options())
            .names(self.names)
            .uneven(self.uneven)
            .as_listed(self.as_listed);
        let options = self.header.map_or(options, |header| options.header(header));
        let options = self.source_column.map_or(options, |column| options.source_column(column));
        let options = self.target_column.map_or(options, |column| options.target_column(column));
        let options = self.weight_column.map_or(options, |column| options.weight_column(column));
        match self.format {
            None => options,
            Some(Format::EdgeList) => options.format(GraphFormat::EdgeList),
            Some(Format::Metis) => options.format(GraphFormat::Metis),
            Some(Format::MatrixMarket) => options.format(GraphFormat::Matrix),
        }
    }
}

fn id_of(ids: &NodeIds, node: usize) -> NodeId<'_> {
    ids.id(node).expect("the graph's nodes are the file's")
}

/// Nodes or edges on the host.
fn to_positions<I: Index>(ids: &Vector<I>) -> Result<Vec<usize>> {
    Ok(ids.to_vec()?.into_iter().map(I::to_usize).collect())
}
