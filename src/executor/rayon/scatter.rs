//! Writing to listed places.

use super::Rayon;
use super::tasks::share;
use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn scatter_rows<T: Scalar, W: Word>(threads: &Rayon, op: op::ScatterRows<'_>) -> Result<()> {
    let (source, ids, target) = (op.source.host::<T>()?, op.ids.host::<W>()?, op.target.host::<T>()?);
    let repeats = match op.repeats {
        Some((order, groups)) => Some((order.host::<W>()?, groups.host::<W>()?)),
        None => None,
    };
    let (cols, adds) = (op.source.cols(), op.adds);
    let count = repeats.map_or(ids.len(), |(_, groups)| groups.len() - 1);
    let tasks = threads.tasks_for(ids.len().saturating_mul(cols));
    threads.for_each(tasks, &|task| {
        let groups = share(count, task, tasks);
        if let (None, false, 1, Some(listed)) = (repeats, adds, cols, source.as_slice()) {
            let places = ids[groups.clone()].iter().map(|id| target.pointer(id.to_usize(), 0));
            // SAFETY: the ids were checked, and none repeats.
            return places.zip(&listed[groups]).for_each(|(place, &value)| unsafe { *place = value });
        }
        for group in groups {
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
