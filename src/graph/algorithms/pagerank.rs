//! PageRank, by power iteration.

use super::node_count;
use crate::error::{ensure, error};
use crate::vector::{self, Pass};
use crate::{CsrView, Index, Promote, Result, Vector, Widest, expr};

/// The options of [`pagerank`].
#[derive(Clone, Copy, Debug)]
pub struct PageRankOptions {
    damping: f64,
    tolerance: f64,
    max_iterations: usize,
}

impl PageRankOptions {
    /// A damping of 0.85, a tolerance of 1e-9, and at most 200 iterations.
    pub fn new() -> Self {
        Self { damping: 0.85, tolerance: 1e-9, max_iterations: 200 }
    }

    /// The chance, from 0 to 1, that the walk follows an edge instead of jumping to any node.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// Stops once an iteration changes the ranks by at most this fraction of their Euclidean norm.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Stops after this many iterations, converged or not.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }
}

impl Default for PageRankOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// What [`pagerank`] found.
#[derive(Clone, Debug)]
pub struct PageRank {
    ranks: Vector<f64>,
    iterations: usize,
    converged: bool,
}

impl PageRank {
    /// Each node's share of a random walk's time. They add up to 1.
    pub fn ranks(&self) -> &Vector<f64> {
        &self.ranks
    }

    /// The number of products with the matrix.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Whether the tolerance was met.
    pub fn converged(&self) -> bool {
        self.converged
    }
}

/// The PageRank of each node. In a pattern all edges of a node are equally likely; in a matrix,
/// as likely as their weights. From a node with no way out, the walk jumps to any node.
///
/// ```
/// use sparsile::graph::{Graph, PageRankOptions, pagerank};
///
/// let graph = Graph::new(3, vec![0, 1, 2], vec![2, 2, 2])?;
/// let found = pagerank(&graph.to_pattern()?, &PageRankOptions::new())?;
/// assert!(found.converged() && (found.ranks().get(2)? - 0.9).abs() < 1e-12);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn pagerank<'a, A: Widest<f64, f64, Arithmetic = f64> + Promote<f64, Output = f64>, I: Index>(
    adjacency: impl Into<CsrView<'a, A, I>>,
    options: &PageRankOptions,
) -> Result<PageRank> {
    let (adjacency, &PageRankOptions { damping, tolerance, .. }) = (adjacency.into(), options);
    ensure!((0.0..=1.0).contains(&damping), Invalid, "the damping must be from 0 to 1, not {damping}");
    ensure!(tolerance >= 0.0, Invalid, "the tolerance must be 0 or more, not {tolerance}");
    node_count(&adjacency)?;
    let sums = adjacency.row_sums(1.0)?;
    if const { size_of::<A>() > 0 } {
        let weights = adjacency.to_csr()?;
        if let Some(at) = expr::position(&weights, |weight| !(weight.is_finite() & weight.convert::<f64>().ge(0.0)))? {
            let (node, weight) = (weights.pattern().row_ids()?.get(at)?, weights.values().get(at)?);
            return Err(error!(
                Invalid,
                "PageRank needs weights that are finite and not negative, but node {node} has {weight:?}"
            ));
        }
        // Such sums, or the ranks divided by them, could leave the range of `f64`.
        if expr::count(&sums, |sum| sum.gt(1e150) | (sum.gt(0.0) & sum.lt(1e-150)))? > 0 {
            let (greatest, _) = expr::row_max(&weights, |weight| weight.convert::<f64>())?;
            let scaled = expr::map((&weights, expr::by_row(&greatest)), |(weight, greatest)| {
                greatest.gt(0.0).select(weight.convert::<f64>() / greatest, 0.0)
            })?;
            return iterate(&scaled.view(), &scaled.row_sums(1.0)?, options);
        }
    }
    iterate(&adjacency, &sums, options)
}

fn iterate<A: Widest<f64, f64, Arithmetic = f64> + Promote<f64, Output = f64>, I: Index>(
    adjacency: &CsrView<'_, A, I>,
    sums: &Vector<f64>,
    &PageRankOptions { damping, tolerance, max_iterations }: &PageRankOptions,
) -> Result<PageRank> {
    let (exec, nodes) = (adjacency.exec(), adjacency.rows());
    let (ones, inverses) =
        (Vector::filled(exec, nodes, 1.0)?, expr::map(sums, |sum| sum.gt(0.0).select(1.0 / sum, 0.0))?);
    // Packing is repaid within about ten iterations.
    let incoming = adjacency.t().pack()?;
    let mut ranks = Vector::filled(exec, nodes, 1.0 / nodes as f64)?;
    let (mut shares, mut next, mut norms) = (ranks.clone(), ranks.clone(), Vector::<f64>::zeros(exec, 2)?);
    vector::multiply_elements(&ranks, &inverses, &mut shares)?;
    for iterations in 1..=max_iterations {
        incoming.mul_add(damping, &shares, 0.0, &mut next)?;
        // Whatever followed no edge has jumped.
        let jumped = (1.0 - expr::sum(&next, |rank| rank)?) / nodes as f64;
        let mut pass = Pass::new();
        let (old, new, share) = (pass.write(&mut ranks)?, pass.write(&mut next)?, pass.write(&mut shares)?);
        let (one, inverse) = (pass.read(&ones)?, pass.read(&inverses)?);
        pass.axpy(jumped, one, new).axpy(-1.0, new, old).assign(share, 1.0, new.times(inverse));
        pass.dot(old, old, 0).dot(new, new, 1).run_with(&mut norms)?;
        std::mem::swap(&mut ranks, &mut next);
        let squares = norms.to_vec()?;
        if squares[0].sqrt() <= tolerance * squares[1].sqrt() {
            return Ok(PageRank { ranks, iterations, converged: true });
        }
    }
    Ok(PageRank { ranks, iterations: max_iterations, converged: false })
}
