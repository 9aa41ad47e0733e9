//! petgraph's graphs are copied in and out. Node and edge indices are kept.
//!
//! ```
//! use petgraph::graph::{DiGraph, UnGraph};
//! use sparsile::graph::Graph;
//!
//! let roads = UnGraph::<(), f64>::from_edges([(0, 1, 2.5), (1, 2, 4.0)]);
//! let graph: Graph = Graph::from_weighted_petgraph(&roads, |&length| length)?;
//! assert_eq!(graph.to_csr::<f64>()?.mul(&[1.0; 3])?, [2.5, 6.5, 4.0]);
//!
//! let both_ways: DiGraph<(), f64> = (&graph).try_into()?;
//! assert_eq!(both_ways.edge_count(), 4);
//! # Ok::<(), sparsile::Error>(())
//! ```

use crate::error::ensure;
use crate::graph::Graph;
use crate::index::ensure_fits;
use crate::{Error, Index, Result, Vector};
use petgraph::graph::{DiGraph, IndexType, NodeIndex};
use petgraph::visit::{EdgeIndexable, EdgeRef, GraphProp, IntoEdgeReferences, NodeIndexable};

/// Each edge with the indices of its ends. An undirected one comes both ways, unless it is a loop.
fn arcs<G>(graph: G) -> impl Iterator<Item = (G::EdgeRef, usize, usize)>
where
    G: IntoEdgeReferences + NodeIndexable + GraphProp,
{
    graph.edge_references().flat_map(move |edge| {
        let (source, target) = (graph.to_index(edge.source()), graph.to_index(edge.target()));
        let count = if graph.is_directed() || source == target { 1 } else { 2 };
        [(edge, source, target), (edge, target, source)].into_iter().take(count)
    })
}

impl<I: Index> Graph<I> {
    /// Copies a petgraph `Graph`, `StableGraph` or `GraphMap`, with no weights.
    ///
    /// Nodes keep their indices, so a removed one becomes an isolated one. An edge's id is its
    /// index, and an undirected edge becomes two with one id.
    pub fn from_petgraph<G>(graph: G) -> Result<Self>
    where
        G: IntoEdgeReferences + NodeIndexable + EdgeIndexable + GraphProp,
    {
        ensure_fits::<I>(graph.edge_bound() as u64, "edges")?;
        let id = |edge: G::EdgeRef| EdgeIndexable::to_index(&graph, edge.id());
        let lists = arcs(graph).map(|(edge, u, v)| (I::from_usize(id(edge)), I::from_usize(u), I::from_usize(v)));
        let (ids, sources, targets): (Vec<I>, Vec<I>, Vec<I>) = lists.collect();
        Self::new(graph.node_bound(), sources, targets)?.with_edge_ids(ids)
    }

    /// As [`Self::from_petgraph`], with what `weight` makes of each edge's data.
    pub fn from_weighted_petgraph<G>(graph: G, mut weight: impl FnMut(&G::EdgeWeight) -> f64) -> Result<Self>
    where
        G: IntoEdgeReferences + NodeIndexable + EdgeIndexable + GraphProp,
    {
        Self::from_petgraph(graph)?.with_weights(Vector::from_iter(arcs(graph).map(|(edge, ..)| weight(edge.weight()))))
    }
}

/// From any executor. An edge's index is its position in the list, and its weight 1 if it has none.
impl<I: Index, Ix: IndexType> TryFrom<&Graph<I>> for DiGraph<(), f64, Ix> {
    type Error = Error;

    fn try_from(graph: &Graph<I>) -> Result<Self> {
        let (nodes, edges, limit) = (graph.node_count(), graph.edge_count(), <Ix as IndexType>::max().index());
        ensure!(
            nodes.max(edges) <= limit,
            Overflow,
            "{nodes} nodes and {edges} edges overflow petgraph's index type, whose limit is {limit}"
        );
        let weights = graph.weights().map(Vector::to_vec).transpose()?.unwrap_or_default();
        let mut copy = Self::with_capacity(nodes, edges);
        for _ in 0..nodes {
            copy.add_node(());
        }
        let node = |id: I| NodeIndex::new(id.to_usize());
        for (at, (source, target)) in graph.sources().to_vec()?.into_iter().zip(graph.targets().to_vec()?).enumerate() {
            copy.add_edge(node(source), node(target), weights.get(at).copied().unwrap_or(1.0));
        }
        Ok(copy)
    }
}
