//! Graph files: edge lists, METIS and Matrix Market.

mod column;
mod declared;
mod edge_list;
mod fields;
mod ids;
mod layout;
mod lists;
mod metis;
mod names;
mod sample;
mod write;

pub use column::Column;
pub use ids::{NodeId, NodeIds};
pub use write::{write_edge_list, write_edge_list_with_ids};

use super::assemble::reserve;
use super::file::{Input, has_extension, unzipped};
use super::text::Text;
use super::{Field, ReadOptions, Reader};
use crate::error::{ensure, error};
use crate::graph::Graph;
use crate::index::ensure_fits;
use crate::{Csr, Dense, Element, Index, Result, Vector};
use std::fmt;
use std::path::Path;

/// Reads a graph in the format that its name asks for. See [`GraphFormat`].
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("friends.csv");
/// std::fs::write(&path, "source,target,weight\nAda,Bo,0.5\nCy,Ada,2\n").unwrap();
/// let file = sparsile::io::read_graph(&path)?;
/// let graph: sparsile::graph::Graph = file.to_graph()?;
/// assert_eq!(graph.sources().to_vec()?, [0, 2]);
/// assert_eq!(file.ids().node("Cy")?, 2);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn read_graph(path: impl AsRef<Path>) -> Result<GraphFile> {
    read_graph_with(path, &GraphOptions::new())
}

/// As [`read_graph`], with a format, limits, or answers to what an edge list leaves open.
pub fn read_graph_with(path: impl AsRef<Path>, options: &GraphOptions) -> Result<GraphFile> {
    GraphFile::read(path.as_ref(), options)
}

/// The format of a graph file. Each may be gzipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GraphFormat {
    /// An edge on each line: its source, its target and perhaps its weight. The default.
    EdgeList,
    /// A line of neighbours for each node; every one is an edge. For `.graph` and `.mgraph`.
    Metis,
    /// A square matrix, whose entry (`u`, `v`) is an edge from `u` to `v`. For `.mtx` and `.npz`.
    Matrix,
}

impl GraphFormat {
    fn of(path: &Path) -> Self {
        let is = |extension| has_extension(unzipped(path), extension);
        match () {
            () if is("graph") || is("mgraph") => Self::Metis,
            () if is("mtx") || is("npz") => Self::Matrix,
            () => Self::EdgeList,
        }
    }
}

/// How to read a graph file.
#[derive(Clone, Copy, Debug)]
pub struct GraphOptions {
    format: Option<GraphFormat>,
    limits: ReadOptions,
    weights: bool,
    ends: [Option<Column>; 2],
    weight_column: Option<Column>,
    header: Option<bool>,
    names: bool,
    uneven: bool,
    as_listed: bool,
}

impl GraphOptions {
    /// Goes by the file's name and contents.
    pub const fn new() -> Self {
        Self {
            format: None,
            limits: ReadOptions::new(),
            weights: true,
            ends: [None; 2],
            weight_column: None,
            header: None,
            names: false,
            uneven: false,
            as_listed: false,
        }
    }

    /// The format, whatever the file's name.
    pub const fn format(self, format: GraphFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Limits on the edges, which count as entries, and on the nodes, which count as rows.
    pub const fn limits(self, limits: ReadOptions) -> Self {
        Self { limits, ..self }
    }

    /// Whether to read the edges' weights, if the file has any. The default is true.
    pub const fn weights(self, weights: bool) -> Self {
        Self { weights, ..self }
    }

    /// The column of an edge list that holds the sources: its header, or its position from 0.
    pub fn source_column(self, column: impl Into<Column>) -> Self {
        Self { ends: [Some(column.into()), self.ends[1]], ..self }
    }

    /// The column that holds the targets.
    pub fn target_column(self, column: impl Into<Column>) -> Self {
        Self { ends: [self.ends[0], Some(column.into())], ..self }
    }

    /// The column that holds the weights.
    pub fn weight_column(self, column: impl Into<Column>) -> Self {
        Self { weight_column: Some(column.into()), ..self }
    }

    /// Whether an edge list's rows may differ in the number of their fields. The default is false.
    pub const fn uneven(self, uneven: bool) -> Self {
        Self { uneven, ..self }
    }

    /// Whether to pass over what an edge list declares: its counts, or that it is undirected or
    /// bipartite. The default is false.
    pub const fn as_listed(self, as_listed: bool) -> Self {
        Self { as_listed, ..self }
    }

    /// Whether an edge list starts with a header line.
    pub const fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Whether an edge list's ids are names even if most look like numbers. The default is false.
    pub const fn names(self, names: bool) -> Self {
        Self { names, ..self }
    }
}

impl Default for GraphOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// What a graph file holds: its edges, and the ids that it calls the nodes by.
#[derive(Clone)]
pub struct GraphFile {
    ids: NodeIds,
    /// Nodes, counted from 0.
    edges: Vec<[i64; 2]>,
    weights: Option<Vector<f64>>,
    node_weights: Option<Dense<i64>>,
    /// The edges that are declared undirected, but for self loops.
    mirrored: Vec<usize>,
    columns: Vec<String>,
}

impl GraphFile {
    fn read(path: &Path, options: &GraphOptions) -> Result<Self> {
        let within = |cause: crate::Error| cause.within(path.display());
        // Their rows can pass for edges.
        let other = ["adjlist", "lgl", "sif", "tgf"].into_iter().find(|ending| has_extension(unzipped(path), ending));
        if let (None, Some(ending)) = (options.format, other) {
            return Err(within(error!(
                Unsupported,
                "cannot read the .{ending} format; for an edge list, set the format option"
            )));
        }
        let read = match options.format.unwrap_or_else(|| GraphFormat::of(path)) {
            GraphFormat::EdgeList => edge_list::read,
            GraphFormat::Metis => metis::read,
            GraphFormat::Matrix => return Self::from_matrix(path, options),
        };
        open(path).and_then(|text| read(text, options)).map_err(within)
    }

    fn from_matrix(path: &Path, options: &GraphOptions) -> Result<Self> {
        let file = Reader::open_with(path, &options.limits)?;
        let (rows, cols) = (file.header().rows(), file.header().cols());
        ensure!(rows == cols, Shape, "{}: a graph needs a square matrix, not a {rows}x{cols} one", path.display());
        let (pattern, weights) = if options.weights && file.header().field() != Field::Pattern {
            let matrix: Csr<f64, i64> = file.read()?;
            (matrix.pattern().clone(), Some(matrix.values().clone()))
        } else {
            (file.read_pattern()?, None)
        };
        let mut edges = Vec::new();
        reserve(&mut edges, pattern.nnz())?;
        edges.extend(pattern.entries()?.map(|(row, col)| [row as i64, col as i64]));
        let first = if has_extension(path, "npz") { 0 } else { 1 };
        Ok(Self {
            ids: NodeIds::counted(first, rows)?,
            edges,
            weights,
            node_weights: None,
            mirrored: Vec::new(),
            columns: Vec::new(),
        })
    }

    /// The number of edges. One that is undirected counts in each direction.
    pub fn edge_count(&self) -> usize {
        self.edges.len() + self.mirrored.len()
    }

    /// The columns of an edge list that gave the sources, the targets and any weights: their
    /// headers, or else their numbers from 1. Other formats have none.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The id of each node.
    pub fn ids(&self) -> &NodeIds {
        &self.ids
    }

    /// Keeps only the ids.
    pub fn into_ids(self) -> NodeIds {
        self.ids
    }

    /// A row of weights for each node, if a METIS file has them.
    pub fn node_weights(&self) -> Option<&Dense<i64>> {
        self.node_weights.as_ref()
    }

    /// The graph, on the default executor. Its edges are in the order of the file; a matrix's are
    /// row after row. After them comes the opposite of each undirected edge, with the same id.
    pub fn to_graph<I: Index>(&self) -> Result<Graph<I>> {
        ensure_fits::<I>(self.ids.len() as u64, "nodes")?;
        let (listed, count) = (self.edges.len(), self.edge_count());
        let ends = |end: usize| {
            let opposites = self.mirrored.iter().map(|&at| self.edges[at][1 - end]);
            collect(
                count,
                self.edges.iter().map(|edge| edge[end]).chain(opposites).map(|node| I::from_usize(node as usize)),
            )
        };
        let mut graph = Graph::new(self.ids.len(), ends(0)?, ends(1)?)?;
        let mut weights = self.weights.clone();
        if count > listed {
            let ids = collect(count, (0..listed).chain(self.mirrored.iter().copied()).map(I::from_usize))?;
            weights = weights.map(|weights| weights.select(&ids)).transpose()?;
            graph = graph.with_edge_ids(ids)?;
        }
        match weights {
            Some(weights) => graph.with_weights(weights),
            None => Ok(graph),
        }
    }
}

fn collect<T: Element>(len: usize, items: impl Iterator<Item = T>) -> Result<Vector<T>> {
    let mut list = Vec::new();
    reserve(&mut list, len)?;
    list.extend(items);
    Ok(list.into())
}

impl fmt::Debug for GraphFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphFile({} nodes, {} edges)", self.ids.len(), self.edge_count())
    }
}

fn open(path: &Path) -> Result<Text> {
    Ok(Text::new(Input::open(path)?.into_text()?))
}
