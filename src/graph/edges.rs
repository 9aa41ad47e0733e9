//! The graph type: a list of edges, from which all else is derived.

use super::{Adjacency, Direction};
use crate::error::ensure;
use crate::index::ensure_fits;
use crate::{Element, Exec, Index, Result, Vector};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A directed graph that may have parallel edges, self loops and weights.
///
/// Nodes are numbered from 0. An edge has a *position* in the edge list, and an *id* by which
/// results name it: its position, unless ids were given. A graph never changes, and clones share
/// it. The [`Adjacency`] of each direction is made from the list when first needed, and kept.
///
/// ```
/// use sparsile::graph::{Direction, Graph};
///
/// let graph = Graph::new(3, vec![0, 0, 1], vec![1, 2, 2])?.with_weights(vec![0.5, 1.0, 2.0])?;
/// assert!(graph.has_edge(0, 2)? && !graph.has_edge(2, 0)?);
/// assert_eq!(graph.degrees(Direction::In)?.to_vec()?, [0, 1, 2]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph<I = i32> {
    nodes: usize,
    sources: Vector<I>,
    targets: Vector<I>,
    ids: Option<Vector<I>>,
    weights: Option<Vector<f64>>,
    outgoing: Kept<I>,
    incoming: Kept<I>,
}

type Kept<I> = Arc<OnceLock<Adjacency<I>>>;

impl<I: Index> Graph<I> {
    /// Checks and takes an edge list, with no copy. Edge `e` goes from `sources[e]` to `targets[e]`.
    /// The graph lives on the executor of `sources`.
    pub fn new(nodes: usize, sources: impl Into<Vector<I>>, targets: impl Into<Vector<I>>) -> Result<Self> {
        let sources = sources.into();
        ensure_fits::<I>(nodes as u64, "nodes")?;
        ensure_fits::<I>(sources.len() as u64, "edges")?;
        let targets = for_each_edge(&sources, targets.into(), "targets")?;
        sources.ensure_below(nodes, "source node")?;
        targets.ensure_below(nodes, "target node")?;
        Ok(Self::unchecked(nodes, sources, targets))
    }

    /// For lists of one length on one executor, whose nodes are known to be in range.
    pub(super) fn unchecked(nodes: usize, sources: Vector<I>, targets: Vector<I>) -> Self {
        Self { nodes, sources, targets, ids: None, weights: None, outgoing: Kept::default(), incoming: Kept::default() }
    }

    /// The graph with a weight for each edge of the list. Any `f64` will do here; what cannot use
    /// a weight, such as sampling a negative one, refuses it then.
    pub fn with_weights(&self, weights: impl Into<Vector<f64>>) -> Result<Self> {
        Ok(Self { weights: Some(for_each_edge(&self.sources, weights.into(), "weights")?), ..self.clone() })
    }

    /// The graph with no weights.
    pub fn without_weights(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    /// The graph with an id for each edge of the list. Ids must not be negative, and may repeat.
    pub fn with_edge_ids(&self, ids: impl Into<Vector<I>>) -> Result<Self> {
        let ids = for_each_edge(&self.sources, ids.into(), "edge ids")?;
        ids.ensure_below(I::LIMIT + 1, "edge id")?;
        let renamed = |kept: &Kept<I>| carried(kept, |adjacency| adjacency.with_edge_ids(&ids));
        let (outgoing, incoming) = (renamed(&self.outgoing)?, renamed(&self.incoming)?);
        Ok(Self { ids: Some(ids), outgoing, incoming, ..self.clone() })
    }

    /// The executor that holds the graph.
    pub fn exec(&self) -> &Exec {
        self.sources.exec()
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.nodes
    }

    /// The number of edges, parallel ones included.
    pub fn edge_count(&self) -> usize {
        self.sources.len()
    }

    /// The node that each edge of the list leaves.
    pub fn sources(&self) -> &Vector<I> {
        &self.sources
    }

    /// The node that each edge of the list enters.
    pub fn targets(&self) -> &Vector<I> {
        &self.targets
    }

    /// The weight of each edge of the list, if the graph has weights.
    pub fn weights(&self) -> Option<&Vector<f64>> {
        self.weights.as_ref()
    }

    /// The id of each edge of the list: as given, or else its position.
    pub fn edge_ids(&self) -> Result<Vector<I>> {
        match &self.ids {
            Some(ids) => Ok(ids.clone()),
            None => Vector::sequence(self.exec(), self.edge_count()),
        }
    }

    /// The ids that were given, if any.
    pub fn given_edge_ids(&self) -> Option<&Vector<I>> {
        self.ids.as_ref()
    }

    /// The edges that leave each node, or that enter it.
    pub fn adjacency(&self, direction: Direction) -> Result<&Adjacency<I>> {
        let (kept, nodes, neighbours) = match direction {
            Direction::Out => (&self.outgoing, &self.sources, &self.targets),
            Direction::In => (&self.incoming, &self.targets, &self.sources),
        };
        if let Some(adjacency) = kept.get() {
            return Ok(adjacency);
        }
        // Parallel work inside `get_or_init` can deadlock Rayon.
        let made = Adjacency::new(self.nodes, nodes, neighbours, self.ids.as_ref())?;
        Ok(kept.get_or_init(|| made))
    }

    /// The graph with every edge turned round. It shares all memory with this one.
    pub fn reversed(&self) -> Self {
        let Self { nodes, sources, targets, ids, weights, outgoing, incoming } = self.clone();
        Self { nodes, sources: targets, targets: sources, ids, weights, outgoing: incoming, incoming: outgoing }
    }

    /// The graph on `exec`, with the adjacencies it has made so far. Nothing is copied if `exec`
    /// can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(Self {
            nodes: self.nodes,
            sources: self.sources.to(exec)?,
            targets: self.targets.to(exec)?,
            ids: self.ids.as_ref().map(|ids| ids.to(exec)).transpose()?,
            weights: self.weights.as_ref().map(|weights| weights.to(exec)).transpose()?,
            outgoing: carried(&self.outgoing, |adjacency| adjacency.to(exec))?,
            incoming: carried(&self.incoming, |adjacency| adjacency.to(exec))?,
        })
    }

    /// Supplies the out-adjacency, which must be the one that the list gives.
    pub(super) fn knowing(self, outgoing: Adjacency<I>) -> Self {
        Self { outgoing: Arc::new(outgoing.into()), ..self }
    }
}

/// What `change` makes of an adjacency, if it has been made yet.
fn carried<I>(kept: &Kept<I>, change: impl FnOnce(&Adjacency<I>) -> Result<Adjacency<I>>) -> Result<Kept<I>> {
    Ok(Arc::new(kept.get().map(change).transpose()?.map_or_else(OnceLock::new, OnceLock::from)))
}

/// `list`, called `what`, on the executor of `sources`, if it is as long and on the same device.
fn for_each_edge<T: Element, I: Index>(sources: &Vector<I>, list: Vector<T>, what: &str) -> Result<Vector<T>> {
    ensure!(list.len() == sources.len(), Shape, "there are {} {what} for {} edges", list.len(), sources.len());
    list.ensure_on(sources.exec(), &format!("the list of {what}"))?;
    list.to(sources.exec())
}

impl<I: Index> fmt::Debug for Graph<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weighted = if self.weights.is_some() { "weighted " } else { "" };
        write!(f, "Graph({} nodes, {} {weighted}edges, on {})", self.nodes, self.edge_count(), self.exec())
    }
}
