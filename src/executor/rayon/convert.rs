//! Between CSR and dense matrices.

use super::Rayon;
use super::rows::{row_parts, task_starts};
use super::tasks::{Disjoint, share};
use crate::executor::op::{self, NewMatrix, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Scalar};
use std::ops::Range;

pub(crate) fn to_dense<T: Scalar, W: Word>(threads: &Rayon, op: op::CsrToDense<'_>) -> Result<()> {
    let (pattern, values, target) = (op.pattern.host::<W>()?, op.values.host::<T>()?, op.target.host::<T>()?);
    threads.for_ranges(values.len(), &|entries| {
        for (row, part) in row_parts(pattern.offsets, entries) {
            for (column, &value) in pattern.columns[part.clone()].iter().zip(&values[part]) {
                // SAFETY: the target has the pattern's shape, and no two entries share a place.
                unsafe { target.pointer(row, column.to_usize()).write(value) };
            }
        }
    });
    Ok(())
}

pub(crate) fn from_dense<T: Scalar, W: Word>(threads: &Rayon, op: op::DenseToCsr<'_>) -> Result<NewMatrix> {
    let (source, rows, cols) = (op.source.host::<T>()?, op.source.rows(), op.source.cols());
    let mut offsets = zeroed::<W>(rows + 1)?;
    let (len, tasks) = (rows * cols, threads.tasks_for(rows * cols));
    // The rows that a range of elements reaches into, each with its columns there.
    let parts = |Range { start, end }: Range<usize>| {
        let reached = if start < end { start / cols..end.div_ceil(cols) } else { 0..0 };
        reached.map(move |row| (row, start.saturating_sub(row * cols)..cols.min(end - row * cols)))
    };
    let starts = task_starts(threads, len, tasks, &|elements| {
        parts(elements).map(|(row, part)| part.filter(|&col| source.get(row, col) != T::ZERO).count() as u64).sum()
    });
    let nnz = op.capacity.ensure(starts[tasks])?;
    let (mut columns, mut values) = (zeroed::<W>(nnz)?, zeroed::<T>(nnz)?);
    let shared = (Disjoint::new(&mut offsets), Disjoint::new(&mut columns), Disjoint::new(&mut values));
    threads.for_each(tasks, &|task| {
        let (ours, mut at) = (starts[task] as usize..starts[task + 1] as usize, 0);
        // SAFETY: each task has its own entries.
        let (columns, values) = unsafe { (shared.1.slice(ours.clone()), shared.2.slice(ours.clone())) };
        for (row, part) in parts(share(len, task, tasks)) {
            for col in part.clone() {
                let (Some(column), Some(value)) = (columns.get_mut(at), values.get_mut(at)) else { break };
                (*column, *value) = (W::from_usize(col), source.get(row, col));
                at += usize::from(*value != T::ZERO);
            }
            if part.end == cols {
                // SAFETY: only one task has a row's last element.
                unsafe { shared.0.set(row + 1, W::from_usize(ours.start + at)) };
            }
        }
    });
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}
