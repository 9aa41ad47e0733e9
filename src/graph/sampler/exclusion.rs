//! Finds the edges that a sample leaves out.

use crate::expr::{self, table};
use crate::graph::{Direction, Graph};
use crate::{Index, Lookup, Result, Vector};

/// Which edges a sample leaves out for each that is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exclusion {
    /// Only itself.
    Edges,
    /// All between the same two nodes: itself, its reverses, and any parallel ones.
    Pairs,
}

/// Edges as items of an adjacency, which may repeat or lie past the last, and the node that has each.
pub(super) struct Excluded<I> {
    pub nodes: Vector<I>,
    pub items: Vector<I>,
}

impl<I: Index> Excluded<I> {
    /// For `positions` that are in range. Without parallel edges it does not wait for a device.
    pub fn new(graph: &Graph<I>, direction: Direction, positions: &Vector<I>, exclusion: Exclusion) -> Result<Self> {
        let (adjacency, len) = (graph.adjacency(direction)?, positions.len());
        let count = if exclusion == Exclusion::Pairs { 2 * len } else { len };
        let inputs =
            (expr::range(graph.exec(), count), table(positions), table(graph.sources()), table(graph.targets()));
        let (nodes, neighbours) = expr::map(inputs, |(at, positions, sources, targets)| {
            let (is_mirror, zero) = (at.ge(len), I::default());
            let position = positions.get_or(is_mirror.select(at.wrapping_sub(len), at), zero);
            let (source, target) = (sources.get_or(position, zero), targets.get_or(position, zero));
            let is_inward = is_mirror ^ (direction == Direction::In);
            (is_inward.select(target, source), is_inward.select(source, target))
        })?;
        if adjacency.multi_pattern().groups().is_none() {
            let items = Lookup::searching(adjacency.pattern()).answer(nodes.array(), neighbours.array())?;
            return Ok(Self { nodes, items });
        }
        let (mut items, pairs) = adjacency.multi_pattern().find_all(&nodes, &neighbours)?;
        if exclusion == Exclusion::Edges {
            let found = (adjacency.positions().select(&items)?, positions.select(&pairs)?);
            let past = I::from_usize(graph.edge_count());
            expr::update(&mut items, (&found.0, &found.1), |item, (found, given)| found.eq(given).select(item, past))?;
        }
        Ok(Self { nodes: nodes.select(&pairs)?, items })
    }
}
