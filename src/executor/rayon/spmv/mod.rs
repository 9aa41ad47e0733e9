//! A CSR matrix times a vector, in place.

mod analysis;
pub(super) mod terms;

use super::Rayon;
use super::output::Output;
use super::partition::rows_of_task;
use crate::executor::op::{self, HostPattern, ProductTypes};
use crate::{Result, Strategy};
use analysis::{Analysis, IN_ORDER, WINDOW, Walk};
use std::ops::Range;
use terms::{Bound, Rows, Terms};

/// A matrix with up to this many rows and entries stays in cache, and needs no prefetching.
const CACHED: usize = 1 << 20;

pub(crate) fn spmv<K: ProductTypes>(threads: &Rayon, op: op::Spmv<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let pattern = op.pattern.host::<K::W>()?;
    let analysis = Analysis::of(threads, op.pattern.memo, pattern, Terms::<K>::has_fours(threads.instructions))?;
    let strategy = if op.strategy == Strategy::Automatic { analysis.strategy } else { op.strategy };
    let splitters = (threads, op.strategy != Strategy::Classical);
    let terms = Terms::new(pattern.columns, op.values.host()?, op.product.x.host()?, op.product.conjugate, splitters);
    let job = Job::<K> { pattern, analysis, terms, output: Output::new(&op.product, op.y)? };
    let tasks = threads.tasks_in_loops(pattern.rows() + pattern.columns.len());
    // SAFETY: the operands' shapes were checked, and each row belongs to one task.
    threads.for_each(tasks, &|task| unsafe { job.multiply(rows_of_task(pattern.offsets, strategy, task, tasks)) });
    Ok(())
}

struct Job<'a, K: ProductTypes> {
    pattern: HostPattern<'a, K::W>,
    analysis: &'a Analysis,
    terms: Terms<'a, K>,
    output: Output<'a, K>,
}

impl<K: ProductTypes> Job<'_, K> {
    /// # Safety
    /// `x` and `y` must fit the pattern, and nobody else may be using `rows` of `y`.
    unsafe fn multiply(&self, rows: Range<usize>) {
        let (mut first, mut tile, mut chosen) = (rows.start, None::<[K::C; WINDOW]>, None);
        let needs_no_break = |row| matches!(self.analysis.walk(row), Walk::InOrder) && self.output.is_direct(&(0..1));
        while first < rows.end {
            let (origin, walk) = (first - first % WINDOW, self.analysis.walk(first));
            let mut end = self.pattern.rows().min(origin + WINDOW);
            // A break between windows would make the processor lose its place in a pattern of lengths.
            while end < rows.end && needs_no_break(first) && needs_no_break(end) {
                end += WINDOW;
            }
            let ours = first..rows.end.min(end);
            let mut order = match walk {
                Walk::ByLength(order) | Walk::Fours(Some(order)) => Some(&order[..end - origin]),
                _ => None,
            };
            if self.output.is_masked() || (order.is_some() && ours.len() < end - origin) {
                let (chosen, mut len) = (chosen.get_or_insert([0; WINDOW]), 0);
                for row in order.unwrap_or(&IN_ORDER[..end - origin]).iter().map(|&row| origin + usize::from(row)) {
                    chosen[len] = row.wrapping_sub(first) as u8;
                    len += usize::from(ours.contains(&row) && self.output.wants(row));
                }
                order = Some(&chosen[..len]);
            }
            let bound = match walk {
                Walk::Fours(_) => Bound::Sums,
                // A mask would waste most of what is asked for.
                Walk::Scattered if !self.output.is_masked() => Bound::Scatter,
                _ if self.pattern.rows() + self.pattern.columns.len() > CACHED => Bound::Streams,
                _ => Bound::Instructions,
            };
            let window = Rows { offsets: &self.pattern.offsets[first..=ours.end], base: self.pattern.base, bound };
            first = ours.end;
            // SAFETY: `order` names rows of `ours`, which the caller has alone.
            unsafe { self.output.write((ours, 0..1), &mut tile, |sums| self.terms.sum_rows(window, order, sums)) };
        }
    }
}
