//! What the draws that are written as expressions share.

use super::{Direction, Graph};
use crate::error::error;
use crate::expr::{self, Expr};
use crate::random::Stream;
use crate::{Index, Pattern, Result, Vector};

/// What branches of a seed's stream are for. Batches of samples count up from 0.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Shuffles,
    Walks,
    Negatives,
}

impl Purpose {
    pub fn stream(self, seed: u64) -> Stream {
        Stream::new(seed).branch(u64::MAX - self as u64)
    }
}

/// A number strictly between 0 and 1, from the state of `stream.branch(part)`.
pub(super) fn fraction<I: Index>(stream: Stream, part: Expr<I>) -> Expr<f64> {
    let state = part.convert::<u64>().wrapping_mul(Stream::STEP).wrapping_add(stream.state()).hash();
    ((state >> 12u64).convert::<f64>() + 0.5) * f64::EPSILON
}

/// The first position from `low` to `high` at which `holds` is false, or else `high`. The two are at most `span` apart.
pub(super) fn partition_point(
    (mut low, mut high): (Expr<u64>, Expr<u64>),
    span: usize,
    holds: impl Fn(Expr<u64>) -> Expr<bool>,
) -> Expr<u64> {
    let one = Expr::from(1u64);
    // A device compiles each number of halvings, so there are few.
    for _ in 0..(usize::BITS - span.leading_zeros()).next_multiple_of(4) {
        let middle = low.wrapping_add(high) >> one;
        let is_below = middle.lt(high) & holds(middle);
        (low, high) = (is_below.select(middle.wrapping_add(one), low), is_below.select(high, middle));
    }
    low
}

/// The first of `weights` that is negative, infinite or NaN, and its position.
pub(super) fn first_unfit(weights: &Vector<f64>) -> Result<Option<(f64, usize)>> {
    let position = expr::position(weights, |weight| !(weight.ge(0.0) & weight.is_finite()))?;
    position.map(|at| Ok((weights.get(at)?, at))).transpose()
}

/// `value / greatest`, which stays above zero if `value` is.
pub(super) fn relative(value: Expr<f64>, greatest: impl Into<Expr<f64>>) -> Expr<f64> {
    value.gt(0.0).select((value / greatest.into()).max(f64::MIN_POSITIVE), 0.0)
}

/// Each weight over the greatest of all.
pub(super) fn relative_to_all(weights: &Vector<f64>) -> Result<Vector<f64>> {
    let greatest = expr::max(weights, |weight| weight)?.map_or(1.0, |(greatest, _)| greatest);
    expr::map(weights, |weight| relative(weight, greatest))
}

/// Each entry's weight over the greatest of its row.
pub(super) fn relative_to_rows<I: Index>(rows: &Pattern<I>, weights: &Vector<f64>) -> Result<Vector<f64>> {
    let (greatest, _) = expr::row_max((rows, weights), |(_, weight)| weight)?;
    expr::map((rows, weights, expr::by_row(&greatest)), |(_, weight, greatest)| relative(weight, greatest))
}

/// Whole tickets for a `share` of at most 1, so few that those of `count` shares add up within 63 bits.
pub(super) fn tickets(share: Expr<f64>, count: usize) -> Expr<u64> {
    let most = (1u64 << (62 - count.max(1).ilog2()).min(52)) as f64;
    share.gt(0.0).select((share * most + 0.5).max(1.0), 0.0).convert()
}

impl<I: Index> Graph<I> {
    /// The weights in the order of an adjacency.
    pub(super) fn weights_by(&self, direction: Direction) -> Result<Vector<f64>> {
        let weights = self.weights().ok_or_else(|| error!(Invalid, "drawing by weight needs a graph with weights"))?;
        weights.select(self.adjacency(direction)?.positions())
    }

    /// [`Self::weights_by`], if edges can be drawn in proportion to them.
    pub(super) fn checked_weights_by(&self, direction: Direction) -> Result<Vector<f64>> {
        let weights = self.weights_by(direction)?;
        let Some((weight, at)) = first_unfit(&weights)? else { return Ok(weights) };
        let id = self.adjacency(direction)?.edge_ids().get(at)?;
        Err(error!(Invalid, "edge id {id} has the weight {weight}, but weights must be finite and not negative"))
    }
}
