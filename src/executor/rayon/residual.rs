//! A residual in twice the precision.

use super::Rayon;
use super::instructions::{Vectorized, Vectors};
use super::partition::rows_of_task;
use super::tasks::Disjoint;
use crate::executor::op::{self, ResidualRows};
use crate::index::Word;
use crate::{Float, Result, Strategy, Value};

pub(crate) fn residual<A: Value, T: Float, W: Word>(threads: &Rayon, op: op::Residual<'_>) -> Result<()> {
    let (all, size) = (ResidualRows::<A, T, W>::new(&op)?, op.size);
    let outputs = [Disjoint::new(op.r.host::<T>()?), Disjoint::new(op.scales.host::<T>()?)];
    let tasks = threads.tasks_in_loops(op.pattern.rows() + op.values.len());
    threads.for_each(tasks, &|task| {
        let blocks = rows_of_task(all.pattern.offsets, Strategy::MergePath, task, tasks);
        // SAFETY: each row belongs to one task.
        let outputs = outputs.map(|output| unsafe { output.slice(blocks.start * size..blocks.end * size) });
        threads.vectorized::<f64, _>(Rows { all, first: blocks.start * size, outputs });
    });
    Ok(())
}

/// Compiled for each set of instructions, for the sake of their fused multiply-add.
struct Rows<'a, A, T, W> {
    all: ResidualRows<'a, A, T, W>,
    first: usize,
    outputs: [&'a mut [T]; 2],
}

impl<A: Value, T: Float, W: Word> Vectorized for Rows<'_, A, T, W> {
    #[inline(always)]
    fn run(self, _: impl Vectors) {
        let [r, scales] = self.outputs;
        for at in 0..r.len() {
            (r[at], scales[at]) = self.all.row(self.first + at, r[at]);
        }
    }
}
