//! A binary heap that keeps outdated items, and passes them over when they come up.

use super::Rayon;
use crate::executor::op;
use crate::index::Word;
use crate::{Ordered, Result};
use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub(crate) fn dijkstra<T: Ordered, W: Word>(_: &Rayon, op: op::Dijkstra<'_>) -> Result<()> {
    let (pattern, lengths, distances) = (op.pattern.host::<W>()?, op.lengths.host::<T>()?, op.distances.host::<T>()?);
    let mut heap =
        BinaryHeap::from_iter(op.starts.host::<W>()?.iter().map(|&row| Item(distances[row.to_usize()], row)));
    while let Some(Item(distance, row)) = heap.pop() {
        if distances[row.to_usize()] < distance {
            continue;
        }
        let entries = pattern.row(row.to_usize());
        for (&column, &length) in pattern.columns[entries.clone()].iter().zip(&lengths[entries]) {
            let (offer, held) = (distance.saturating_plus(length), &mut distances[column.to_usize()]);
            if offer < *held {
                *held = offer;
                heap.push(Item(offer, column));
            }
        }
    }
    Ok(())
}

/// A distance and its row. The nearest is the greatest.
struct Item<T, W>(T, W);

impl<T: Ordered, W> Ord for Item<T, W> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 < other.0).cmp(&(other.0 < self.0))
    }
}

impl<T: Ordered, W> PartialOrd for Item<T, W> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ordered, W> PartialEq for Item<T, W> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Ordered, W> Eq for Item<T, W> {}
