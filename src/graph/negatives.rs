//! Negative pairs for link prediction.

use super::draws::{Purpose, fraction, partition_point, relative_to_all, tickets};
use super::{Direction, Graph};
use crate::error::{ensure, error};
use crate::expr::{self, Expr, table};
use crate::{Exec, Index, Operand, Pattern, Result, Vector};

/// How [`Negatives`] are drawn. By default none is an edge of the graph, or pairs a node with itself.
#[derive(Clone, Debug)]
pub struct NegativeOptions {
    power: Option<f64>,
    allow_edges: bool,
    seed: u64,
}

impl NegativeOptions {
    /// All targets are equally likely.
    pub fn uniform() -> Self {
        Self { power: None, allow_edges: false, seed: 0 }
    }

    /// Targets are drawn in proportion to this power of their in-degree, such as 1 or 0.75. A node that no edge
    /// enters is never drawn.
    pub fn by_degree(power: f64) -> Self {
        Self { power: Some(power), ..Self::uniform() }
    }

    /// Whether a pair may be an edge of the graph, or a node and itself. That saves a copy of the edges.
    pub fn allow_edges(self, allow_edges: bool) -> Self {
        Self { allow_edges, ..self }
    }

    /// The seed of all draws. The default is 0.
    pub fn rng_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

/// Draws a target for each of some sources, on the executor that holds the graph.
///
/// Each draw is made among the targets that its source may have, so none is ever repeated or dropped, however
/// dense the graph.
///
/// ```
/// use sparsile::graph::{Graph, NegativeOptions, Negatives};
///
/// let graph = Graph::new(3, vec![0, 1], vec![1, 2])?;
/// let negatives = Negatives::new(&graph, &NegativeOptions::uniform())?;
/// assert_eq!(negatives.sample(&[0, 0, 1], 0)?.to_vec()?, [2, 2, 0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
///
/// # The draws
///
/// Source number `i` of a call has the [fraction](super::Sampler#the-draws) of
/// `new(seed).branch(2^64 - 3).branch(batch).branch(i)`, and takes the ticket at that fraction of its open targets'
/// [tickets](super::Walker#the-draws). Each node has one or, by degree, those of its share of the greatest power.
#[derive(Clone, Debug)]
pub struct Negatives<I: Index = i32> {
    /// The tickets of the nodes before each.
    tickets: Vector<u64>,
    /// The pairs not to draw, and the tickets of the targets before each.
    barred: (Pattern<I>, Vector<u64>),
    /// In a bipartite graph, the first node of the right side.
    split: Option<usize>,
    seed: u64,
}

impl<I: Index> Negatives<I> {
    /// Checks the options, and prepares the graph.
    pub fn new(graph: &Graph<I>, options: &NegativeOptions) -> Result<Self> {
        Self::across(graph, None, options)
    }

    /// With a `split`, which all edges must cross, so do all pairs.
    pub(super) fn across(graph: &Graph<I>, split: Option<usize>, options: &NegativeOptions) -> Result<Self> {
        let (exec, nodes) = (graph.exec(), graph.node_count());
        let barred = match (options.allow_edges, split) {
            (true, _) => Pattern::empty(exec, nodes, nodes)?,
            (false, None) => graph.to_pattern()?.add(&Pattern::identity(exec, nodes)?)?,
            (false, Some(_)) => graph.to_pattern()?,
        };
        let held = match options.power {
            None => Vector::filled(exec, nodes, 1u64)?,
            Some(power) => {
                ensure!(
                    (0.0..=f64::MAX).contains(&power),
                    Invalid,
                    "the power of degrees is {power}, but must be finite and not negative"
                );
                let degrees = relative_to_all(&expr::map(&graph.degrees(Direction::In)?, Expr::convert)?)?;
                expr::map(&degrees, |degree| {
                    let share = degree.gt(0.0).select((degree.ln() * power).exp().max(f64::MIN_POSITIVE), 0.0);
                    tickets(share, nodes.max(barred.nnz()))
                })?
            }
        };
        let before = expr::offsets((&barred, expr::by_column(&held)), |(_, held)| held)?;
        Ok(Self { tickets: expr::offsets(&held, |held| held)?, barred: (barred, before), split, seed: options.seed })
    }

    /// The executor that holds the graph and the draws.
    pub fn exec(&self) -> &Exec {
        self.tickets.exec()
    }

    pub(super) fn node_count(&self) -> usize {
        self.tickets.len() - 1
    }

    /// A target for each of `sources`, which must be on the graph's device. All draws are independent, so repeat a
    /// source to get several. Each `batch` has draws of its own.
    ///
    /// It is an error if a source has an edge to every node that could be drawn.
    pub fn sample(&self, sources: &(impl Operand<Element = I> + ?Sized), batch: u64) -> Result<Vector<I>> {
        let (sources, (barred, before), nodes) = (sources.to_vector()?, &self.barred, self.node_count());
        sources.ensure_on(self.exec(), "the list of sources")?;
        sources.ensure_below(nodes, "source node")?;
        let (sources, offsets, columns) = (sources.to(self.exec())?, barred.offsets(), barred.column_ids());
        let stream = Purpose::Negatives.stream(self.seed).branch(batch);
        let inputs = (&sources, expr::index(), table(&self.tickets), table(&offsets), table(&columns), table(before));
        let (targets, open) = expr::map(inputs, |(source, at, tickets, offsets, columns, before)| {
            let (source, zero, one, node_0) =
                (source.convert::<u64>(), Expr::from(0u64), Expr::from(1u64), Expr::from(I::default()));
            let (tickets, before) =
                (|node| tickets.get_or::<u64>(node, zero), |entry| before.get_or::<u64>(entry, zero));
            let [start, end] =
                [source, source.wrapping_add(one)].map(|row| offsets.get_or(row, node_0).convert::<u64>());
            let (split, all) = (Expr::from(self.split.unwrap_or(nodes) as u64), Expr::from(nodes as u64));
            let is_left = source.lt(split) & self.split.is_some();
            let (first, last) = (is_left.select(split, zero), is_left.select(all, split));

            // Draw among the open tickets, and then step over the barred ones that come before.
            let skipped = |entry| before(entry).wrapping_sub(before(start));
            let open = tickets(last).wrapping_sub(tickets(first)).wrapping_sub(skipped(end));
            let drawn = (fraction(stream, at) * open.convert::<f64>()).convert::<u64>().min(open.wrapping_sub(one));
            let ticket = tickets(first).wrapping_add(drawn);
            let entry = partition_point((start, end), barred.nnz().min(nodes), |entry| {
                tickets(columns.get_or(entry, node_0).convert()).wrapping_sub(skipped(entry)).le(ticket)
            });
            let ticket = ticket.wrapping_add(skipped(entry));
            (partition_point((first, last), nodes, |node| tickets(node.wrapping_add(one)).le(ticket)).convert(), open)
        })?;
        let Some(at) = expr::position(&open, |open| open.eq(0u64))? else { return Ok(targets) };
        let source = sources.get(at)?;
        Err(error!(
            Invalid,
            "node {source} has no negative pair: it has an edge to every other node that could be drawn"
        ))
    }
}
