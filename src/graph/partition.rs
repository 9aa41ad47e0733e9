//! An assignment of nodes to parts, and the subgraphs that it gives.

use super::halo::Halos;
use super::{Graph, Subgraph};
use crate::error::ensure;
use crate::executor::Backend;
use crate::{Exec, Index, Pattern, Result, Triplets, Vector, expr};
use rayon::prelude::*;

/// A part for each node of a graph. Parts may be empty.
///
/// ```
/// use sparsile::graph::{Graph, Partition};
///
/// let chain = Graph::new(4, vec![0, 1, 2], vec![1, 2, 3])?;
/// let halves = Partition::new(2, vec![0, 0, 1, 1])?;
/// assert_eq!(chain.edge_cut(&halves)?, 1);
/// assert_eq!(chain.halo_sizes(&halves, 1)?, [0, 1]);
/// assert_eq!(chain.split(&halves, 1)?[1].nodes().to_vec()?, [2, 3, 1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Partition<I: Index = i32> {
    assignment: Vector<I>,
    members: Pattern<I>,
}

impl<I: Index> Partition<I> {
    /// Checks and takes the part of each node, on any executor.
    pub fn new(parts: usize, assignment: impl Into<Vector<I>>) -> Result<Self> {
        let assignment = assignment.into();
        let (exec, nodes) = (assignment.exec(), assignment.len());
        assignment.ensure_below(parts, "part")?;
        let (ids, units) = (Vector::sequence(exec, nodes)?, Vector::<()>::zeros(exec, nodes)?);
        Ok(Self {
            members: Triplets::from_arrays(parts, nodes, assignment.clone(), ids, units)?.to_pattern()?,
            assignment,
        })
    }

    /// The number of parts.
    pub fn part_count(&self) -> usize {
        self.members.rows()
    }

    /// The part of each node.
    pub fn assignment(&self) -> &Vector<I> {
        &self.assignment
    }

    /// The matrix with a row for each part, and an entry for each of its nodes.
    pub fn members(&self) -> &Pattern<I> {
        &self.members
    }

    /// The partition on `exec`. Nothing is copied if `exec` can use it where it is.
    pub fn to(&self, exec: &Exec) -> Result<Self> {
        Ok(Self { assignment: self.assignment.to(exec)?, members: self.members.to(exec)? })
    }

    /// The partition on the executor of `graph`, if it is one of that graph on the same device.
    fn of(&self, graph: &Graph<I>) -> Result<Self> {
        let (assigned, nodes) = (self.assignment.len(), graph.node_count());
        ensure!(assigned == nodes, Shape, "the assignment has {assigned} elements for {nodes} nodes");
        self.assignment.ensure_on(graph.exec(), "the partition")?;
        self.to(graph.exec())
    }
}

impl<I: Index> Graph<I> {
    /// The [`halo`](Self::halo) subgraph of every part, whose inner nodes ascend.
    ///
    /// One masked product takes a hop for all parts at once. Rayon then builds the parts in parallel, and a GPU one
    /// after another.
    pub fn split(&self, partition: &Partition<I>, hops: usize) -> Result<Vec<Subgraph<I>>> {
        let members = partition.of(self)?.members;
        let (halos, starts, nodes) =
            (Halos::new(self, &members, hops)?, members.offsets().to_vec()?, members.column_ids());
        let subgraph = |part: usize| {
            let inner = nodes.view().slice(starts[part].to_usize()..starts[part + 1].to_usize())?.to_vector()?;
            self.with_rings(&inner, halos.rings(part)?, hops)
        };
        match self.exec().backend() {
            Backend::Rayon(threads) => threads.install(|| (0..members.rows()).into_par_iter().map(subgraph).collect()),
            _ => (0..members.rows()).map(subgraph).collect(),
        }
    }

    /// The number of edges whose two ends lie in different parts.
    pub fn edge_cut(&self, partition: &Partition<I>) -> Result<usize> {
        let parts = partition.of(self)?.assignment;
        expr::count((self.sources(), self.targets(), expr::table(&parts)), |(from, to, parts)| {
            parts.get_or(from, I::default()).ne(parts.get_or(to, I::default()))
        })
    }

    /// For each part, the number of other nodes that [`Self::split`] would add to it.
    pub fn halo_sizes(&self, partition: &Partition<I>, hops: usize) -> Result<Vec<usize>> {
        let halos = Halos::new(self, &partition.of(self)?.members, hops)?;
        Ok((0..partition.part_count()).map(|part| halos.size(part)).collect())
    }
}
