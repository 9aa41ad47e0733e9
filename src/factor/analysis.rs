//! What is settled before any arithmetic: the matching, the scales, the order, and so the cost.

use super::plan::Plan;
use super::{Budget, Settings};
use crate::executor::Threads;
use crate::order::Ordering;
use crate::order::dissection::nested_dissection;
use crate::order::lists::{Lists, NONE, inverse};
use crate::order::matching::{self, Matching, OCTAVE};
use crate::order::minimum_degree::{amd, column_amd};
use crate::order::tree::Tree;
use crate::{Float, Result};
use std::borrow::Cow;
use std::sync::OnceLock;

pub(crate) struct Analysis<T: Float> {
    pub pattern: Lists,
    pub settings: Settings,
    /// Cholesky has none.
    pub(super) matched: Option<Matched<T>>,
    /// Its nodes are the columns.
    graph: Lists,
    pub(super) tree: Tree,
    /// The one that the tree follows.
    pub ordering: Ordering,
    plan: OnceLock<Plan>,
}

pub(super) struct Matched<T: Float> {
    /// The row that holds each column's diagonal entry.
    pub rows: Vec<u32>,
    pub col_scales: Vec<T::Real>,
    /// How many of the first singletons are left out, since no matching covers them. The matrix is then singular.
    pub unmatched: usize,
    /// The columns that come first, since they or their rows have no other entry by then. They cause no fill.
    pub singletons: Vec<u32>,
    /// The entries in their rows and columns, without the pivots.
    peeled: usize,
    pub symmetry: f64,
    /// Whether the rows stayed where they were, though the matching would have moved them.
    pub delays: bool,
}

impl<T: Float> Analysis<T> {
    /// Orders by minimum degree, unless another ordering is asked for. See also [`Self::improve`].
    pub fn new(threads: &Threads, pattern: Lists, values: &[T], is_lu: bool, settings: Settings) -> Result<Self> {
        let (matched, graph) = match is_lu {
            true => {
                let (matched, graph) = Matched::new(&pattern, values, settings);
                (Some(matched), graph)
            }
            false => (None, pattern.graph()),
        };
        let (order, ordering) = match settings.ordering {
            Ordering::Automatic | Ordering::Amd => (amd(&graph)?, Ordering::Amd),
            Ordering::ColumnAmd => (column_amd(&pattern, graph.len())?, Ordering::ColumnAmd),
            Ordering::NestedDissection => (nested_dissection(threads, &graph)?, Ordering::NestedDissection),
            Ordering::Natural => ((0..graph.len() as u32).collect(), Ordering::Natural),
        };
        let tree = Tree::new(&graph, &singletons_first(matched.as_ref(), order));
        Ok(Self { pattern, settings, matched, graph, tree, ordering, plan: OnceLock::new() })
    }

    /// With the better of the two orders.
    pub fn complete(threads: &Threads, pattern: Lists, values: &[T], is_lu: bool, settings: Settings) -> Result<Self> {
        let mut analysis = Self::new(threads, pattern, values, is_lu, settings)?;
        analysis.improve(threads).map(|()| analysis)
    }

    /// The operations of a factorization that take as long as nested dissection does.
    pub fn dissection_cost(&self) -> f64 {
        6000.0 * (self.graph.ids.len() + 4 * self.graph.len()) as f64
    }

    pub fn is_lu(&self) -> bool {
        self.matched.is_some()
    }

    /// A column that no matching covers, which makes the matrix singular whatever its nonzero values.
    pub fn unmatched(&self) -> Option<usize> {
        self.matched.as_ref().filter(|matched| matched.unmatched > 0).map(|matched| matched.singletons[0] as usize)
    }

    /// Tries nested dissection too, where the factorization would take so long that this can pay.
    pub fn improve(&mut self, threads: &Threads) -> Result<()> {
        if self.settings.ordering == Ordering::Automatic && self.flops() > self.dissection_cost() {
            let order = nested_dissection(threads, &self.graph)?;
            let tree = Tree::new(&self.graph, &singletons_first(self.matched.as_ref(), order));
            if tree.flops() < self.tree.flops() {
                (self.tree, self.ordering) = (tree, Ordering::NestedDissection);
            }
        }
        Ok(())
    }

    /// The real additions and multiplications, if no pivot is delayed.
    pub fn flops(&self) -> f64 {
        let parts = size_of::<T>() / size_of::<T::Real>();
        self.tree.flops() * (parts * parts * (1 + usize::from(self.matched.is_some()))) as f64
    }

    /// The entries of the factors, if no pivot is delayed and no zero is stored.
    pub fn entries(&self) -> u64 {
        let Some(matched) = &self.matched else { return self.tree.entries() };
        2 * self.tree.entries() - self.graph.len() as u64 + matched.peeled as u64
    }

    /// The memory that factorizing takes, if no pivot is delayed.
    pub fn bytes(&self) -> u64 {
        Plan::elements(&self.tree, self.matched.is_some()).saturating_mul(size_of::<T>() as u64)
    }

    pub(super) fn singletons(&self) -> usize {
        self.matched.as_ref().map_or(0, |matched| matched.singletons.len())
    }

    pub(super) fn plan(&self, budget: &Budget) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let rows = self.matched.as_ref().map(|matched| &matched.rows[..]);
        let plan = Plan::new((&self.pattern, rows), (&self.graph, &self.tree, self.singletons()), budget)?;
        Ok(self.plan.get_or_init(|| plan))
    }
}

fn singletons_first<T: Float>(matched: Option<&Matched<T>>, order: Vec<u32>) -> Vec<u32> {
    let Some(Matched { singletons, .. }) = matched else { return order };
    let places = inverse(singletons, order.len());
    singletons.iter().copied().chain(order.into_iter().filter(|&node| places[node as usize] == NONE)).collect()
}

impl<T: Float> Matched<T> {
    /// With it comes the graph of what is left after the singletons.
    fn new(pattern: &Lists, values: &[T], settings: Settings) -> (Self, Lists) {
        // Moving a row off the diagonal adds fill, so it must gain much.
        let weights = matching::weights(pattern, values, 4 * OCTAVE);
        let matching = Matching::new(pattern, &weights);
        let (col_scales, Matching { mut rows, unmatched, .. }) =
            (matching.col_scales::<T>(settings.is_careful), matching);
        let (mut by_rows, mut by_cols) = (Cow::Borrowed(pattern), pattern.mirrored());
        let mut graph = pattern.united(&by_cols);
        // A symmetric pattern, as of a saddle point, fills in far less if its weak pivots are delayed instead.
        let delays = !rows.is_sorted() && unmatched.is_empty() && settings.may_delay && symmetry(pattern, &graph) > 0.8;
        if delays {
            rows.sort_unstable();
        } else if !rows.is_sorted() {
            by_rows = Cow::Owned(pattern.selected(&rows));
            by_cols = Cow::Owned(by_rows.transposed(rows.len()));
        }
        let has_pivot = |node: usize| {
            let (row, start) = (&by_rows[node], pattern.starts[rows[node] as usize]);
            row.binary_search(&(node as u32)).is_ok_and(|at| weights[start + at] > 0)
        };
        let singletons = singletons([&by_rows, &by_cols], &unmatched, has_pivot);
        if !singletons.is_empty() {
            let places = inverse(&singletons, rows.len());
            let (is_kept, mut rest) = (|node: u32| places[node as usize] == NONE, Lists::with_capacity(rows.len(), 0));
            for node in 0..rows.len() as u32 {
                rest.ids.extend(
                    by_rows[node as usize].iter().filter(|&&col| col == node || (is_kept(node) && is_kept(col))),
                );
                rest.close();
            }
            (by_cols, by_rows) = (Cow::Owned(rest.transposed(rows.len())), Cow::Owned(rest));
        }
        if let Cow::Owned(by_rows) = &by_rows {
            graph = by_rows.united(&by_cols);
        }
        let (symmetry, peeled) = (symmetry(&by_rows, &graph), pattern.ids.len() - by_rows.ids.len());
        (Self { rows, col_scales, unmatched: unmatched.len(), singletons, peeled, symmetry, delays }, graph)
    }
}

/// The share of the entries off the diagonal that have a mirror image.
fn symmetry(pattern: &Lists, graph: &Lists) -> f64 {
    let diagonal = (0..pattern.len()).filter(|&row| pattern[row].binary_search(&(row as u32)).is_ok()).count();
    (2.0 - graph.ids.len() as f64 / (pattern.ids.len() - diagonal).max(1) as f64).min(1.0)
}

/// Peels off the `first` nodes, and then those whose row or column has only its pivot left.
fn singletons(sides: [&Lists; 2], first: &[u32], has_pivot: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut lens = sides.map(|lists| Vec::from_iter((0..lists.len()).map(|node| lists[node].len() as u32)));
    let is_single = |&node: &usize| (lens[0][node] == 1 || lens[1][node] == 1) && has_pivot(node);
    let mut found =
        Vec::from_iter(first.iter().copied().chain((0..sides[0].len()).filter(is_single).map(|node| node as u32)));
    let (mut places, mut next) = (inverse(&found, sides[0].len()), 0);
    while let Some(&node) = found.get(next) {
        for (side, lens) in sides.iter().rev().zip(&mut lens) {
            for other in side[node as usize].iter().map(|&other| other as usize) {
                lens[other] -= 1;
                if lens[other] == 1 && places[other] == NONE && has_pivot(other) {
                    places[other] = found.len() as u32;
                    found.push(other as u32);
                }
            }
        }
        next += 1;
    }
    found
}
