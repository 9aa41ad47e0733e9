//! A CSR matrix times a vector, in place.

mod analysis;
pub(super) mod terms;

use super::Rayon;
use super::output::Output;
use super::partition::rows_of_task;
use crate::executor::op::{self, HostPattern, ProductTypes};
use crate::{Result, Strategy};
use analysis::{Analysis, IN_ORDER, WINDOW};
use std::ops::Range;
use terms::Terms;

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
        let (mut first, mut tile, mut chosen) = (rows.start, None::<[K::C; WINDOW]>, [0; WINDOW]);
        while first < rows.end {
            let window = first..rows.end.min((first + 1).next_multiple_of(WINDOW));
            let by_length = self.analysis.by_length(&window, self.pattern.rows());
            let mut order = by_length.unwrap_or(&IN_ORDER[..window.len()]);
            if self.output.is_masked() {
                let mut len = 0;
                for &row in order {
                    chosen[len] = row;
                    len += usize::from(self.output.wants(first + usize::from(row)));
                }
                order = &chosen[..len];
            }
            // Rows out of order hide the stream from the hardware, so the next window is asked for.
            let ahead = self.pattern.start(if by_length.is_some() { window.end } else { first }) + terms::AHEAD;
            let offsets = &self.pattern.offsets[first..=window.end];
            first = window.end;
            // SAFETY: `order` names rows of the window, which the caller has alone.
            unsafe {
                self.output.write((window, 0..1), &mut tile, |sums| {
                    self.terms.sum_rows(offsets, self.pattern.base, order, ahead, sums);
                });
            }
        }
    }
}
