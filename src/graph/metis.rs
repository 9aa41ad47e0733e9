//! Partitions that METIS computes.

mod isolate;

use super::{Graph, Partition};
use crate::error::{ensure, error};
use crate::{Csr, Exec, Index, Result, Vector};
use ::metis::{Idx, option};

/// The options of [`Partition::metis`].
#[derive(Clone, Copy, Debug)]
pub struct MetisOptions<'a> {
    seed: u16,
    imbalance: f64,
    node_weights: Option<&'a [u32]>,
}

impl<'a> MetisOptions<'a> {
    /// Seed 0, parts at most 3% above the mean, and nodes of equal weight.
    pub fn new() -> Self {
        Self { seed: 0, imbalance: 0.03, node_weights: None }
    }

    /// The seed of METIS's random choices.
    pub fn seed(self, seed: u16) -> Self {
        Self { seed, ..self }
    }

    /// How far a part should weigh above the mean at most, as a fraction from 0.001 to 1000.
    pub fn imbalance(self, imbalance: f64) -> Self {
        Self { imbalance, ..self }
    }

    /// Balances the sum of these weights, one for each node, in place of the number of nodes.
    pub fn node_weights(self, weights: &'a [u32]) -> Self {
        Self { node_weights: Some(weights), ..self }
    }
}

impl Default for MetisOptions<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: Index> Partition<I> {
    /// Balanced parts with a small [edge cut](Graph::edge_cut), on the graph's executor.
    ///
    /// METIS runs on the host, so this copies a graph that is on a device. Every edge counts once,
    /// whatever its direction or weight. On Unix it runs in a child process, where it cannot touch
    /// the program's signal handlers or standard output.
    ///
    /// On Windows it may still print, when a part stays empty. It takes up to 2^29 - 1 nodes and edges. With at least
    /// as many parts as nodes, each node gets a part of its own.
    pub fn metis(graph: &Graph<I>, parts: usize, options: &MetisOptions<'_>) -> Result<Self> {
        let (exec, nodes) = (graph.exec(), graph.node_count());
        ensure!(parts > 0, Invalid, "a partition needs at least one part");
        let imbalance = options.imbalance;
        ensure!((0.001..=1000.0).contains(&imbalance), Invalid, "the imbalance is {imbalance}, not from 0.001 to 1000");
        let weights = options.node_weights.map(|weights| node_weights(weights, nodes)).transpose()?;
        // METIS mishandles both ends of the range, where there is nothing to decide.
        if parts == 1 {
            return Self::new(parts, Vector::zeros(exec, nodes)?);
        } else if parts >= nodes {
            return Self::new(parts, Vector::sequence(exec, nodes)?);
        }
        let edges = graph.edge_count();
        ensure!(
            edges.max(nodes) <= LIMIT,
            Overflow,
            "METIS takes up to {LIMIT} nodes and edges, not {nodes} and {edges}"
        );
        let counts = graph.without_weights().to_csr::<i32>()?.cast_index::<i32>()?;
        let upper = counts.add(counts.t())?.upper(1)?;
        let assignment = run(&upper.add(upper.t())?.to(&Exec::default())?, parts, weights.as_deref(), options)?;
        Self::new(parts, Vector::from_iter(assignment.into_iter().map(|part| I::from_usize(part as usize))).to(exec)?)
    }
}

/// METIS adds weights up in 32 bits, meets each edge from both ends, and doubles some sums.
const LIMIT: usize = i32::MAX as usize / 4;

fn node_weights(weights: &[u32], nodes: usize) -> Result<Vec<Idx>> {
    ensure!(weights.len() == nodes, Shape, "there are {} node weights for {nodes} nodes", weights.len());
    let total: u64 = weights.iter().map(|&weight| u64::from(weight)).sum();
    ensure!(total <= LIMIT as u64, Overflow, "the node weights add up to {total}, but METIS takes up to {LIMIT}");
    ensure!(total > 0 || nodes == 0, Invalid, "the node weights are all zero");
    Ok(weights.iter().map(|&weight| weight as Idx).collect())
}

/// `links` is symmetric, and has no diagonal.
fn run(links: &Csr<Idx, Idx>, parts: usize, weights: Option<&[Idx]>, options: &MetisOptions<'_>) -> Result<Vec<Idx>> {
    let failed = |cause: &dyn std::fmt::Display| error!(Invalid, "METIS failed: {cause}");
    let (offsets, neighbours) = links.pattern().as_slices()?;
    let mut problem = ::metis::Graph::new(1, parts as Idx, offsets, neighbours)
        .map_err(|cause| failed(&cause))?
        .set_adjwgt(links.values().as_slice()?)
        .set_option(option::Seed(options.seed.into()))
        .set_option(option::UFactor((options.imbalance * 1000.0).round() as Idx));
    if let Some(weights) = weights {
        problem = problem.set_vwgt(weights);
    }
    let mut assignment = vec![0; links.rows()];
    isolate::isolated(&mut assignment, |assignment| problem.part_kway(assignment).is_ok())
        .map_err(|cause| error!(OutOfMemory, "METIS failed: {cause}"))?;
    Ok(assignment)
}
