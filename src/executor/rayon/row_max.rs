//! A row of the result stays in the cache while the rows of its items stream past.

use super::Rayon;
use super::instructions::prefetch;
use super::partition::rows_of_task;
use super::tasks::Disjoint;
use crate::executor::op;
use crate::index::Word;
use crate::{Ordered, Result, Strategy};

/// How many items ahead their rows are asked for.
const AHEAD: usize = 6;

pub(crate) fn row_max<T: Ordered, W: Word>(threads: &Rayon, op: op::RowMax<'_>) -> Result<()> {
    let (offsets, columns, x, width) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, op.x.host::<T>()?, op.width);
    let weights = op.weights.map(|weights| weights.host::<T>()).transpose()?;
    let (values, winners) = (Disjoint::new(op.values.host::<T>()?), Disjoint::new(op.winners.host::<W>()?));
    let tasks = threads.tasks_for((offsets.len() + columns.len()).saturating_mul(width.div_ceil(4)));
    let input = |item: usize| &x[columns[item].to_usize() * width..][..width];
    threads.for_each(tasks, &|task| {
        for row in rows_of_task(offsets, Strategy::MergePath, task, tasks) {
            let (items, span) = (offsets[row].to_usize()..offsets[row + 1].to_usize(), row * width..(row + 1) * width);
            // SAFETY: each row belongs to one task.
            let (values, winners) = unsafe { (values.slice(span.clone()), winners.slice(span)) };
            values.fill(if items.is_empty() { T::ZERO } else { T::GREATEST.negate() });
            winners.fill(if items.is_empty() { W::MISSING } else { offsets[row] });
            for item in items {
                if item + AHEAD < columns.len() {
                    input(item + AHEAD).iter().step_by(64 / size_of::<T>()).take(8).for_each(|later| prefetch(later));
                }
                offer(
                    values,
                    winners,
                    input(item),
                    weights.map_or(T::ONE, |weights| weights[item]),
                    W::from_usize(item),
                );
            }
        }
    });
    Ok(())
}

#[inline]
#[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "these tests are for NaN")]
fn offer<T: Ordered, W: Word>(values: &mut [T], winners: &mut [W], input: &[T], weight: T, item: W) {
    for ((best, winner), &x) in values.iter_mut().zip(winners).zip(input) {
        let term = weight.times(x);
        let wins = !(term <= *best) & (*best == *best);
        // Arithmetic keeps the compiler from making this a branch, or a masked store.
        *winner = (*winner).max(item * W::from_usize(wins.into()));
        *best = std::hint::select_unpredictable(wins, term, *best);
    }
}
