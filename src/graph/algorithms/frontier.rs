//! Bellman and Ford's rounds: min-plus products with the nodes that last came closer.

use super::node_count;
use crate::error::ensure;
use crate::executor::Backend;
use crate::semiring::{Semiring, Source};
use crate::{
    Csr, CsrView, Index, MulOptions, Ordered, Pattern, Result, SpgemmOptions, Value, ValueFor, Vector, Widest, expr,
};

/// Min-plus for numbers that are not negative. A sum that is too large is as far as no path.
pub(super) struct Saturating;

impl<T: Ordered> Semiring<T> for Saturating {
    const ZERO: T = T::GREATEST;
    const ONE: T = T::ZERO;
    // SAFETY: neither touches memory, and with such numbers nothing overflows.
    const SOURCE: Option<Source> = Some(unsafe {
        Source::new("b < a ? b : a", if T::TYPE.is_integer() { "a > ZERO - b ? ZERO : a + b" } else { "a + b" })
    });

    #[inline(always)]
    fn add(a: T, b: T) -> T {
        if b < a { b } else { a }
    }

    #[inline(always)]
    fn mul(a: T, b: T) -> T {
        a.saturating_plus(b)
    }
}

/// What rounds may cost before Dijkstra's algorithm takes over, in its time for an edge.
pub(super) struct Budget {
    /// What it takes for the whole graph.
    pub whole: f64,
    /// The cost of an edge in a sparse round, and in a dense one.
    pub sparse: f64,
    pub dense: f64,
    round: f64,
    left: f64,
}

impl Budget {
    pub fn new<A: Value, I: Index>(edges: &CsrView<'_, A, I>) -> Self {
        let (round, sparse, dense, head_start) = match edges.exec().backend() {
            Backend::Device(_) => (512.0, 1.0 / 256.0, 1.0 / 1024.0, 0.0),
            // On a graph that fits the cache, the serial algorithm is done before rounds could gain on it.
            Backend::Rayon(threads) => (8192.0, 2.0, 0.125 / threads.threads() as f64, 1e6),
            _ => (8192.0, 2.0, 0.125, 0.0),
        };
        let whole = edges.nnz() as f64 + 4.0 * edges.rows() as f64;
        Self { whole, sparse, dense, round, left: whole - head_start }
    }

    /// Whether there is enough for a round whose edges cost this much.
    pub fn spend(&mut self, edges: f64) -> bool {
        self.left -= self.round + edges;
        self.left >= 0.0
    }
}

/// A search along edges whose lengths are not negative.
pub(super) struct Search<T: Ordered, I: Index> {
    pub distances: Vector<T>,
    /// One row, with the distances that have fallen since their edges were followed.
    pub frontier: Csr<T, I>,
}

impl<T: Ordered, I: Index> Search<T, I> {
    pub fn new<A: Value>(edges: &CsrView<'_, A, I>, source: usize) -> Result<Self> {
        let (exec, nodes) = (edges.exec(), node_count(edges)?);
        ensure!(source < nodes, OutOfRange, "node {source} is out of range: there are {nodes}, counted from 0");
        let ids = |ids: &[usize]| Vector::from_iter(ids.iter().map(|&id| I::from_usize(id)));
        let frontier = Csr::new(1, nodes, ids(&[0, 1]), ids(&[source]), vec![T::ZERO])?.to(exec)?;
        let mut distances = Vector::filled(exec, nodes, T::GREATEST)?;
        distances.view_mut()?.slice(source..source + 1)?.fill(T::ZERO)?;
        Ok(Self { distances, frontier })
    }

    /// Follows the frontier's edges: by a sparse product or, if `is_dense`, in one pass over all edges.
    pub fn advance<A>(&mut self, edges: &CsrView<'_, A, I>, is_dense: bool) -> Result<()>
    where
        A: ValueFor<T> + Widest<T, T, Arithmetic = T>,
    {
        if !is_dense {
            let offers = self.frontier.multiply_with(edges, &SpgemmOptions::new().semiring(Saturating))?;
            let is_closer = self.distances.scatter_min(&offers.pattern().column_ids(), offers.values())?;
            self.frontier = offers.filter(&is_closer)?;
            return Ok(());
        }
        let offers = least_offers(edges, &self.distances)?;
        let nodes: Vector<I> = expr::map((&offers, &self.distances), |(new, old)| new.lt(old))?.true_positions()?;
        expr::update(&mut self.distances, &offers, |old, new| old.min(new))?;
        let (ends, values) =
            (Vector::from_slice(edges.exec(), &[0, nodes.len()].map(I::from_usize))?, offers.select(&nodes)?);
        self.frontier = Csr::from_pattern(&Pattern::new(1, edges.rows(), ends, nodes)?, values)?;
        Ok(())
    }
}

/// For each node, the least sum of an edge into it and the distance of that edge's source.
pub(super) fn least_offers<A, T: Ordered, I: Index>(
    edges: &CsrView<'_, A, I>,
    distances: &Vector<T>,
) -> Result<Vector<T>>
where
    A: ValueFor<T> + Widest<T, T, Arithmetic = T>,
{
    let mut least = Vector::zeros(edges.exec(), edges.rows())?;
    edges.t().mul_with::<Vector<T>, Vector<T>, _>(distances, &mut least, &MulOptions::new().semiring(Saturating))?;
    Ok(least)
}
