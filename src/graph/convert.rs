//! Between graphs and matrices. Entry (`u`, `v`) is an edge from `u` to `v`.

use super::{Adjacency, Direction, Graph};
use crate::error::ensure;
use crate::{Csr, Index, Pattern, Result, Scalar, Triplets, Vector};

impl<I: Index> Graph<I> {
    /// The graph with an edge from `u` to `v` for each entry (`u`, `v`) of a square pattern, listed
    /// row after row. It shares the pattern's memory.
    pub fn from_pattern(pattern: &Pattern<I>) -> Result<Self> {
        ensure_square(pattern.rows(), pattern.cols())?;
        let graph = Self::unchecked(pattern.rows(), pattern.row_ids()?, pattern.column_ids());
        let outgoing = Adjacency::from_rows(pattern.clone().into(), graph.edge_ids()?);
        Ok(graph.knowing(outgoing))
    }

    /// As [`Self::from_pattern`], with the values as weights. Stored zeros are edges too.
    pub fn from_csr<T: Scalar>(matrix: &Csr<T, I>) -> Result<Self> {
        Self::from_pattern(matrix.pattern())?.with_weights(matrix.values().cast()?)
    }

    /// The graph with a weighted edge for each triplet, in their order. Repeats are parallel edges.
    pub fn from_triplets<T: Scalar>(list: &Triplets<T, I>) -> Result<Self> {
        ensure_square(list.rows(), list.cols())?;
        let graph = Self::unchecked(list.rows(), list.row_ids().clone(), list.column_ids().to(list.exec())?);
        graph.with_weights(list.values().cast()?)
    }

    /// The pattern with an entry (`u`, `v`) wherever an edge goes from `u` to `v`.
    pub fn to_pattern(&self) -> Result<Pattern<I>> {
        Ok(self.adjacency(Direction::Out)?.pattern().clone())
    }

    /// A triplet for each edge of the list, holding its weight, or 1 if the graph has none.
    pub fn to_triplets<T: Scalar>(&self) -> Result<Triplets<T, I>> {
        let nodes = self.node_count();
        Triplets::from_arrays(nodes, nodes, self.sources().clone(), self.targets().clone(), self.values()?)
    }

    /// The matrix of [`Self::to_triplets`]: parallel edges are summed in the order of the list.
    /// For a row of in-edges for each node, use `graph.reversed().to_csr()`.
    pub fn to_csr<T: Scalar>(&self) -> Result<Csr<T, I>> {
        let outgoing = self.adjacency(Direction::Out)?;
        let values =
            if self.weights().is_some() { self.values()?.select(outgoing.positions())? } else { self.values()? };
        outgoing.multi_pattern().sum(&values)
    }

    fn values<T: Scalar>(&self) -> Result<Vector<T>> {
        self.weights().map_or_else(|| Vector::filled(self.exec(), self.edge_count(), T::ONE), Vector::cast)
    }
}

pub(super) fn ensure_square(rows: usize, cols: usize) -> Result<()> {
    ensure!(rows == cols, Shape, "a graph needs a square matrix, not a {rows}x{cols} one");
    Ok(())
}
