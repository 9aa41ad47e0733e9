//! The values of a matrix that averages.

use super::Rayon;
use super::partition::rows_of_task;
use super::tasks::Disjoint;
use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Strategy, Value};

pub(crate) fn row_shares<T: Scalar, W: Word>(threads: &Rayon, op: op::RowShares<'_>) -> Result<()> {
    let (pattern, is_double) = (op.pattern.host::<W>()?, op.is_double());
    let groups = op.groups.map(|groups| groups.host::<W>()).transpose()?;
    let (shares, tasks) =
        (Disjoint::new(op.shares.host::<T>()?), threads.tasks_for(pattern.rows() + pattern.columns.len()));
    let divide = |part: usize, whole: usize| -> T {
        if is_double { (part as f64 / whole as f64).convert() } else { (part as f32 / whole as f32).convert() }
    };
    threads.for_each(tasks, &|task| {
        for entries in rows_of_task(pattern.offsets, Strategy::MergePath, task, tasks).map(|row| pattern.row(row)) {
            // SAFETY: each row belongs to one task.
            let shares = unsafe { shares.slice(entries.clone()) };
            let Some(groups) = groups.map(|groups| &groups[entries.start..=entries.end]) else {
                shares.fill(divide(1, entries.len()));
                continue;
            };
            let whole = (groups[entries.len()] - groups[0]).to_usize();
            for (share, ends) in shares.iter_mut().zip(groups.windows(2)) {
                *share = divide((ends[1] - ends[0]).to_usize(), whole);
            }
        }
    });
    Ok(())
}
