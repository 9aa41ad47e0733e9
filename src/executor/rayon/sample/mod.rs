//! Sampling rows. Nearly every read misses the cache, so the work goes in passes over many rows,
//! each of which asks for memory well before it needs it.

mod numbering;
mod omitted;
mod order;
mod picks;
mod step;
mod weighted;

use super::Rayon;
use super::tasks::Disjoint;
use crate::Result;
use crate::executor::op::{self, Sampled};
use crate::index::Word;
use numbering::Numbering;
use omitted::Omitted;
use step::Step;

pub(crate) fn sample_rows<W: Word>(threads: &Rayon, op: op::SampleRows<'_>) -> Result<Option<Sampled>> {
    /// From here on there will be several parallel passes, which start sooner from inside the pool.
    const MANY_ROWS: usize = 256;
    if op.start.len() < MANY_ROWS || threads.threads() == 1 {
        return take_steps::<W>(threads, &op);
    }
    threads.install(|| rayon::scope(|_| take_steps::<W>(threads, &op)))
}

fn take_steps<W: Word>(threads: &Rayon, op: &op::SampleRows<'_>) -> Result<Option<Sampled>> {
    let mut places = op.start.to_vec::<W>()?;
    if places.iter().any(|id| id.to_usize() >= op.source.size) {
        return Ok(None);
    }
    let mut numbering = Numbering::<W>::new(op.source.memo, op.source.size)?;
    numbering.renumber(&mut places)?;
    let (list, omitted) =
        (numbering.list().to_vec(), op.omitted.map(|items| Omitted::new(items, op.source.columns.len())).transpose()?);
    let steps = (0..op.steps.len())
        .map(|step| Step::new(threads, op, step, omitted.as_ref(), &mut numbering)?.take(&mut numbering));
    Ok(Some(Sampled::new(list.into(), places.into(), steps.collect::<Result<_>>()?)))
}

pub(crate) fn classify_items<W: Word>(threads: &Rayon, op: op::ClassifyItems<'_>) -> Result<Option<usize>> {
    let (offsets, columns, labels) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, op.labels.host::<W>()?);
    let weights = op.weights.map(|weights| weights.host::<f64>()).transpose()?;
    if let Some(weights) = weights {
        let is_bad = |&at: &usize| !(0.0..=f64::MAX).contains(&weights[at]);
        if let Some(at) = threads.find_first(weights.len(), &|mut range| range.find(is_bad)) {
            return Ok(Some(at));
        }
    }
    let (rows, has_diagonal) = (offsets.len() - 1, !op.diagonal.array().is_empty());
    let [row_ids, classes, diagonal] =
        [op.row_ids.host::<W>()?, op.classes.host()?, op.diagonal.host()?].map(Disjoint::new);
    let tasks = threads.tasks_for(rows + columns.len());
    threads.for_each(tasks, &|task| {
        for row in super::partition::rows_of_task(offsets, crate::Strategy::MergePath, task, tasks) {
            let items = offsets[row].to_usize()..offsets[row + 1].to_usize();
            let own = has_diagonal.then(|| items.clone().find(|&at| columns[at].to_usize() == row));
            if let Some(own) = own {
                // SAFETY: each row belongs to one task.
                unsafe { diagonal.set(row, own.map_or(W::MISSING, |at| labels[at])) };
            }
            let own = own.flatten().unwrap_or(usize::MAX);
            for at in items {
                let (row, class) = match weights.map(|weights| weights[at]) {
                    weight if weight == Some(0.0) || at == own => (rows, 0),
                    weight => (row, weight.map_or(0, |weight| weighted::Weight::new(weight).class)),
                };
                // SAFETY: each item belongs to one row.
                unsafe {
                    row_ids.set(at, W::from_usize(row));
                    classes.set(at, W::from_usize(class));
                }
            }
        }
    });
    Ok(None)
}
