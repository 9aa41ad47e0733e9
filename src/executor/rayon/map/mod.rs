//! Evaluates an expression block by block, with vector instructions.

mod kernels;
mod plan;
mod reduce;

use super::Rayon;
use super::instructions::Instructions;
use super::partition::by_work;
use super::tasks::Disjoint;
use crate::Result;
use crate::executor::op::{self, Effect, MAX_REDUCTIONS, Output, Reduction, SUM_BLOCK};
use kernels::Call;
use plan::{Evaluator, Memory, Plan};
use reduce::{Segments, Total, Totals};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Few enough for their totals to lie on the stack.
const MAX_TASKS: usize = 256;

/// The blocks whose totals are merged at once.
const GROUP: usize = 16;

/// Each output that has a total, and how that is made.
fn reductions<'a>(outputs: &'a [Output<'a>]) -> impl Iterator<Item = (&'a Output<'a>, Reduction)> {
    outputs.iter().filter_map(|output| if let Effect::Reduce(how) = output.effect { Some((output, how)) } else { None })
}

/// Merges neighbouring pairs, level by level.
fn merged(outputs: &[Output<'_>], totals: &mut [Totals]) -> Totals {
    for (at, (output, reduction)) in reductions(outputs).enumerate() {
        reduce::merge(totals, at, reduction, output.value.element);
    }
    totals[0]
}

pub(crate) fn map(threads: &Rayon, op::Map { arguments: op, .. }: op::Map<'_>) -> Result<()> {
    let (len, outputs, gate) = (op.expression.items.len(), op.outputs, op.options.gate.map(|gate| gate.node));
    let mut plan = Plan::empty(op.expression);
    plan.make(outputs, gate, threads.instructions != Instructions::Portable)?;
    let (plan, blocks, work) = (&plan, len.div_ceil(SUM_BLOCK), len.saturating_mul(plan.weight) / 4);
    let run = |blocks: Range<usize>| {
        plan.start(|evaluator| {
            // SAFETY: a gate is a uniform `bool`.
            let is_open = gate.is_none_or(|gate| unsafe { *evaluator.values[usize::from(gate)].start != 0 });
            let mut task = Task { plan, evaluator, outputs, len, best: [Total::NONE; MAX_REDUCTIONS] };
            // SAFETY: each block belongs to one task.
            unsafe { if is_open { task.run(blocks) } else { task.skip(blocks) } }
        })
    };
    let totals = match threads.tasks_in_loops(work).min(MAX_TASKS).min(blocks) {
        0 | 1 => run(0..blocks),
        tasks => {
            // A power of two of blocks is a whole branch of the tree of sums.
            let span = blocks.div_ceil(tasks).next_power_of_two();
            let tasks = blocks.div_ceil(span);
            let mut partials: SmallVec<[Totals; MAX_TASKS]> = smallvec![Totals::default(); tasks];
            let shared = Disjoint::new(&mut partials);
            // Short vectors are best left with the core whose own cache holds them.
            let backwards = op.options.backwards && work > 1 << 18;
            threads.for_each(tasks, &|number| {
                let task = if backwards { tasks - 1 - number } else { number };
                // SAFETY: each task has an element of its own.
                unsafe { shared.set(task, run(task * span..blocks.min((task + 1) * span))) };
            });
            merged(outputs, &mut partials)
        }
    };
    for (at, (output, reduction)) in reductions(op.outputs).enumerate() {
        let mut total = if len == 0 { Total::first(reduction.identity(output.value.element)) } else { totals[at] };
        // SAFETY: the targets have one element each, of these types.
        unsafe {
            Memory::of(output.target)?.exchange(0..1, total.value.as_mut_ptr().cast(), true);
            if let Some(second) = output.second {
                Memory::of(second)?.exchange(0..1, (&raw mut total.position).cast(), true);
            }
        }
    }
    Ok(())
}

/// One thread's share of a map.
struct Task<'a, 'e> {
    plan: &'a Plan<'a>,
    evaluator: &'a mut Evaluator<'e>,
    outputs: &'a [Output<'a>],
    len: usize,
    /// The extremes so far.
    best: Totals,
}

impl Task<'_, '_> {
    /// # Safety
    /// The blocks must exist, and be the caller's.
    unsafe fn run(&mut self, blocks: Range<usize>) -> Totals {
        if blocks.len() > GROUP {
            let middle = blocks.start + blocks.len().next_power_of_two() / 2;
            // SAFETY: the halves are the caller's.
            return merged(self.outputs, &mut unsafe {
                [self.run(blocks.start..middle), self.run(middle..blocks.end)]
            });
        }
        let mut group = [Totals::default(); GROUP];
        for (block, totals) in blocks.clone().zip(&mut group) {
            // SAFETY: so is the block.
            unsafe { self.run_block(block, totals) };
        }
        merged(self.outputs, &mut group[..blocks.len().max(1)])
    }

    /// Behind a closed gate, all sums are zero.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn skip(&self, blocks: Range<usize>) -> Totals {
        for (output, (target, ..)) in self.outputs.iter().zip(&self.plan.outputs) {
            for block in blocks.clone().filter(|_| matches!(output.effect, Effect::SumBlocks)) {
                // SAFETY: the block is the caller's, and a total has room for any number.
                unsafe { target.exchange(block..block + 1, Total::default().value.as_mut_ptr().cast(), true) };
            }
        }
        let mut totals = Totals::default();
        for (total, (output, reduction)) in totals.iter_mut().zip(reductions(self.outputs)) {
            *total = Total::first(reduction.identity(output.value.element));
        }
        totals
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn run_block(&mut self, block: usize, totals: &mut Totals) {
        let (items, mut at) = (block * SUM_BLOCK..self.len.min((block + 1) * SUM_BLOCK), 0);
        let (evaluator, outputs) = (&mut *self.evaluator, self.outputs.iter().zip(&self.plan.outputs));
        // SAFETY: the block is the caller's, and the plan chose each kernel by its types.
        unsafe {
            evaluator.evaluate(items.clone(), false);
            // Stores come last, since the others may read what they overwrite.
            for (output, &(target, args, kernel)) in outputs.clone() {
                let mut run = |kernel: &dyn Fn(&Call), result: &mut [Total]| {
                    evaluator.prefetch(items.end);
                    let (result, args) = (result.as_mut_ptr().cast(), evaluator.arguments(args));
                    kernel(&Call { len: items.len(), result, args, vector: target.vector(), reach: 0 });
                };
                match (output.effect, kernel) {
                    (Effect::Store, _) => continue,
                    (Effect::Scatter(reduction, _), _) => {
                        run(&|call| reduce::scatter(call, reduction, output.value.element), &mut []);
                        continue;
                    }
                    (_, None) => {}
                    (Effect::SumBlocks | Effect::Reduce(Reduction::Sum), Some(kernel)) => {
                        run(&|call| kernel(call), &mut totals[at..])
                    }
                    (Effect::Reduce(_), Some(kernel)) => {
                        let mut made = [self.best[at]];
                        run(&|call| kernel(call), &mut made);
                        if made[0].position != usize::MAX {
                            self.best[at] = Total { position: items.start + made[0].position, ..made[0] };
                        }
                        totals[at] = self.best[at];
                    }
                }
                if matches!(output.effect, Effect::SumBlocks) {
                    target.exchange(block..block + 1, totals[at].value.as_mut_ptr().cast(), true);
                }
                at += 1;
            }
            for (output, &(target, [id, ..], _)) in outputs.filter(|(output, _)| matches!(output.effect, Effect::Store))
            {
                let values = evaluator.values[usize::from(id)].start;
                if values != target.start.wrapping_add(items.start * output.value.element.size()) {
                    target.exchange(items.clone(), values, true);
                }
            }
        }
    }
}

pub(crate) fn reduce_segments(
    threads: &Rayon,
    op::ReduceSegments { arguments: op, .. }: op::ReduceSegments<'_>,
) -> Result<()> {
    let (offsets, term, element) = (op.segments.host_offsets()?, op.output.value.node, op.output.value.element);
    let mut plan = Plan::empty(op.expression);
    plan.make(&[], Some(term), threads.instructions != Instructions::Portable)?;
    let (target, reduction, initial) = (op.output.target, op.reduction, op.initial.map(Total::first));
    let second = op.output.second.map(|second| second.span());
    let tasks = threads.tasks_for(offsets.rows() + op.expression.items.len().saturating_mul(4 + plan.weight) / 4);
    threads.try_for_each(tasks, &|task| {
        let left = by_work(offsets.rows(), &|segment| segment + offsets.get(segment), task, tasks);
        let (mut at, end) = (offsets.get(left.start), offsets.get(left.end));
        let (target, second) =
            (Memory::of(target)?.vector(), second.map_or(Ok(std::ptr::null_mut()), |array| array.host_bytes())?);
        let mut segments = Segments { offsets, left, total: None, initial, target: (target.0, target.1), second };
        plan.start(|evaluator| {
            while !segments.left.is_empty() {
                let block = at..end.min(at + SUM_BLOCK);
                // SAFETY: these items and segments are the task's, and the terms have this type.
                unsafe {
                    if !block.is_empty() {
                        evaluator.evaluate(block.clone(), false);
                    }
                    evaluator.prefetch(block.end);
                    segments.take(evaluator.values[usize::from(term)].start, block.clone(), reduction, element);
                }
                at = block.end;
            }
        });
        Ok(())
    })
}
