//! Writing to listed places.

use super::Rayon;
use super::tasks::{Disjoint, share};
use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn scatter<T: Scalar, W: Word>(threads: &Rayon, op: op::Scatter<'_>) -> Result<()> {
    let (source, ids, target) = (op.source.host::<T>()?, op.ids.host::<W>()?, op.target.host::<T>()?);
    let repeats = match op.repeats {
        Some((order, groups)) => Some((order.host::<W>()?, groups.host::<W>()?)),
        None => None,
    };
    let (cols, adds) = (op.source.cols(), op.adds);
    let count = repeats.map_or(ids.len(), |(_, groups)| groups.len() - 1);
    let tasks = threads.tasks_for(ids.len().saturating_mul(cols));
    threads.for_each(tasks, &|task| {
        for group in share(count, task, tasks) {
            let alone = [W::from_usize(group)];
            let rows =
                repeats.map_or(&alone[..], |(order, ends)| &order[ends[group].to_usize()..ends[group + 1].to_usize()]);
            let last = rows[rows.len() - 1].to_usize();
            for col in 0..cols {
                // SAFETY: the id was checked, and no other group has it.
                let place = unsafe { &mut *target.pointer(ids[last].to_usize(), col) };
                let add = |sum: T::Compute, row: &W| sum.plus(source.get(row.to_usize(), col).convert());
                *place = if adds { rows.iter().fold(place.convert(), add).convert() } else { source.get(last, col) };
            }
        }
    });
    Ok(())
}

pub(crate) fn constrain<T: Scalar, W: Word>(threads: &Rayon, op: op::Constrain<'_>) -> Result<()> {
    let (pattern, fixed) = (op.pattern.host::<W>()?, op.fixed.host::<bool>()?);
    let (values, tasks) = (Disjoint::new(op.values.host::<T>()?), threads.tasks_for(pattern.columns.len()));
    threads.for_each(tasks, &|task| {
        for row in share(pattern.rows(), task, tasks) {
            for (at, col) in pattern.row(row).zip(&pattern.columns[pattern.row(row)]) {
                if fixed[row] | fixed[col.to_usize()] {
                    // SAFETY: the row is this task's.
                    unsafe { values.set(at, if row == col.to_usize() { T::ONE } else { T::ZERO }) };
                }
            }
        }
    });
    Ok(())
}
