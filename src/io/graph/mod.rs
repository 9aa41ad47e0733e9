//! Graph files: edge lists, METIS and Matrix Market.

mod edge_list;
mod fields;
mod ids;
mod layout;
mod lists;
mod metis;
mod names;
mod write;

pub use ids::{NodeId, NodeIds};
pub use write::{write_edge_list, write_edge_list_with_ids};

use super::assemble::{reserve, zeros};
use super::file::{Input, has_extension, unzipped};
use super::text::Text;
use super::{Field, ReadOptions, Reader};
use crate::error::ensure;
use crate::graph::Graph;
use crate::index::ensure_fits;
use crate::{Csr, Dense, Index, Result, Vector};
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
    weight_column: Option<usize>,
    header: Option<bool>,
    names: bool,
}

impl GraphOptions {
    /// Goes by the file's name and contents.
    pub const fn new() -> Self {
        Self {
            format: None,
            limits: ReadOptions::new(),
            weights: true,
            weight_column: None,
            header: None,
            names: false,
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

    /// The column of an edge list that holds the weights, counted from 0.
    pub const fn weight_column(self, column: usize) -> Self {
        Self { weight_column: Some(column), ..self }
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
}

impl GraphFile {
    fn read(path: &Path, options: &GraphOptions) -> Result<Self> {
        let within = |cause: crate::Error| cause.within(path.display());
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
        Ok(Self { ids: NodeIds::counted(first, rows)?, edges, weights, node_weights: None })
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.edges.len()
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
    /// row after row.
    pub fn to_graph<I: Index>(&self) -> Result<Graph<I>> {
        ensure_fits::<I>(self.ids.len() as u64, "nodes")?;
        let ends = |end: usize| {
            let mut nodes = zeros::<I>(self.edges.len())?;
            nodes.iter_mut().zip(&self.edges).for_each(|(node, edge)| *node = I::from_usize(edge[end] as usize));
            Ok::<_, crate::Error>(nodes)
        };
        let graph = Graph::new(self.ids.len(), ends(0)?, ends(1)?)?;
        match &self.weights {
            Some(weights) => graph.with_weights(weights.clone()),
            None => Ok(graph),
        }
    }
}

impl fmt::Debug for GraphFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphFile({} nodes, {} edges)", self.ids.len(), self.edges.len())
    }
}

fn open(path: &Path) -> Result<Text> {
    Ok(Text::new(Input::open(path)?.into_text()?))
}
