//! A graph's edges, sorted by the node that they leave or enter.

use crate::{Exec, Index, MultiPattern, Pattern, Result, Selection, Triplets, Vector};
use std::fmt;

/// Which of a node's edges are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// Those that enter it. Its neighbours are their sources.
    In,
    /// Those that leave it. Its neighbours are their targets.
    Out,
}

/// The edges of each node in one [`Direction`], as compressed rows.
///
/// A node's edges are sorted by neighbour, and parallel ones by their position in the edge list.
#[derive(Clone)]
pub struct Adjacency<I = i32> {
    rows: MultiPattern<I>,
    positions: Vector<I>,
    /// `None` if the ids are the positions.
    ids: Option<Vector<I>>,
}

impl<I: Index> Adjacency<I> {
    pub(super) fn new(
        count: usize,
        nodes: &Vector<I>,
        neighbours: &Vector<I>,
        ids: Option<&Vector<I>>,
    ) -> Result<Self> {
        let units = Vector::<()>::zeros(nodes.exec(), nodes.len())?;
        let list = Triplets::from_arrays(count, count, nodes.clone(), neighbours.clone(), units)?;
        let (rows, positions) = list.to_multi_pattern()?;
        let adjacency = Self::from_rows(rows, positions);
        match ids {
            Some(ids) => adjacency.with_edge_ids(ids),
            None => Ok(adjacency),
        }
    }

    /// For a graph whose edge ids are the positions.
    pub(super) fn from_rows(rows: MultiPattern<I>, positions: Vector<I>) -> Self {
        Self { rows, positions, ids: None }
    }

    pub(super) fn with_edge_ids(&self, ids: &Vector<I>) -> Result<Self> {
        Ok(Self { ids: Some(ids.select(&self.positions)?), ..self.clone() })
    }

    pub(super) fn to(&self, exec: &Exec) -> Result<Self> {
        let ids = self.ids.as_ref().map(|ids| ids.to(exec)).transpose()?;
        Ok(Self { rows: self.rows.to(exec)?, positions: self.positions.to(exec)?, ids })
    }

    /// The edges of some nodes to some neighbours, each a [`Selection`]: `..`, a range or a list.
    ///
    /// Both are relabelled by their place in the selection. Edge ids and positions stay as they are.
    pub fn select<'a>(
        &self,
        nodes: impl Into<Selection<'a, I>>,
        neighbours: impl Into<Selection<'a, I>>,
    ) -> Result<Self> {
        let (rows, items) = self.rows.select(nodes, neighbours)?;
        let ids = self.ids.as_ref().map(|ids| ids.select(&items)).transpose()?;
        Ok(Self { rows, positions: self.positions.select(&items)?, ids })
    }

    /// Node `n` has the elements `offsets[n]..offsets[n + 1]` of the other arrays.
    pub fn offsets(&self) -> &Vector<I> {
        self.rows.offsets()
    }

    /// The node at the other end of each edge.
    pub fn neighbours(&self) -> &Vector<I> {
        self.rows.column_ids()
    }

    /// The id of each edge.
    pub fn edge_ids(&self) -> &Vector<I> {
        self.ids.as_ref().unwrap_or(&self.positions)
    }

    /// The position of each edge in the edge list. `weights.select(positions)` puts the weights, or
    /// any other data of edges, in this order.
    pub fn positions(&self) -> &Vector<I> {
        &self.positions
    }

    /// The matrix with a row for each node and an entry for each of its distinct neighbours.
    pub fn pattern(&self) -> &Pattern<I> {
        self.rows.pattern()
    }

    /// The rows with their parallel edges, and which of those each entry of the pattern stands for.
    pub fn multi_pattern(&self) -> &MultiPattern<I> {
        &self.rows
    }
}

impl<I: Index> fmt::Debug for Adjacency<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adjacency({} nodes, {} edges, on {})", self.rows.rows(), self.rows.len(), self.rows.exec())
    }
}
