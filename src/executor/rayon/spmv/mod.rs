//! A CSR matrix times a vector, in place.

mod analysis;
pub(super) mod terms;

use super::Rayon;
use super::output::Output;
use super::partition::rows_of_task;
use crate::executor::op::{self, HostPattern, ProductTypes};
use crate::{Result, Strategy};
use analysis::{Analysis, IN_ORDER, WINDOW, Window};
use std::ops::Range;
use terms::{Ahead, Terms};

/// An `x` of up to this many elements stays in a near cache, and needs no prefetching.
const NEAR_COLS: usize = 1 << 15;

pub(crate) fn spmv<K: ProductTypes>(threads: &Rayon, op: op::Spmv<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    let pattern = op.pattern.host::<K::W>()?;
    let analysis = Analysis::of(threads, op.pattern.memo, pattern)?;
    let strategy = if op.strategy == Strategy::Automatic { analysis.strategy } else { op.strategy };
    let splitters = (strategy != Strategy::Classical).then_some(threads);
    let terms = Terms::new(pattern.columns, op.values.host()?, op.product.x.host()?, op.product.conjugate, splitters);
    let job = Job::<K> { pattern, analysis, terms, output: Output::new(&op.product, op.y)? };
    let tasks = threads.tasks_for(pattern.rows() + pattern.columns.len());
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
        while first < rows.end {
            let end = self.pattern.rows().min((first + 1).next_multiple_of(WINDOW));
            let (ours, window) = (first..rows.end.min(end), self.analysis.window(first));
            let (mut order, mut ahead) = (&IN_ORDER[..ours.len()], Ahead::of(self.pattern.start(first), false));
            if let Window::Uneven(by_length) = window
                && ours == (first - first % WINDOW..end)
            {
                // Rows out of order hide the stream from the hardware, so the next window is asked for.
                (order, ahead) =
                    (&by_length[..ours.len()], Ahead::of(self.pattern.start(end), self.pattern.cols > NEAR_COLS));
            }
            if self.output.is_masked() {
                let (chosen, mut len) = (chosen.get_or_insert([0; WINDOW]), 0);
                for &row in order {
                    chosen[len] = row;
                    len += usize::from(self.output.wants(first + usize::from(row)));
                }
                order = &chosen[..len];
            }
            let (offsets, base) = (&self.pattern.offsets[first..=ours.end], self.pattern.base);
            first = ours.end;
            // SAFETY: `order` names rows of `ours`, which the caller has alone.
            unsafe {
                self.output.write((ours, 0..1), &mut tile, |sums| match window {
                    Window::Scattered => self.terms.sum_scattered(offsets, base, order, sums),
                    _ => self.terms.sum_rows(offsets, base, order, ahead, sums),
                });
            }
        }
    }
}
