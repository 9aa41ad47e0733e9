//! Evaluates an expression strip by strip, with vector instructions.

mod evaluator;
mod kernels;
mod memory;
mod plan;
mod reduce;
mod segments;

pub(crate) use segments::reduce_segments;

use super::Rayon;
use super::instructions::{Instructions, finish_streaming};
use super::tasks::Disjoint;
use crate::Result;
use crate::executor::op::{self, Effect, MAX_REDUCTIONS, Output, Reduction};
use evaluator::Evaluator;
use kernels::Call;
use memory::Memory;
use plan::Plan;
use reduce::{Total, Totals};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Few enough for their totals to lie on the stack.
const MAX_TASKS: usize = 256;

/// The strips whose totals are merged at once.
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
    let (plan, strips, work) = (&plan, len.div_ceil(plan.strip), len.saturating_mul(plan.weight) / 4);
    let run = |strips: Range<usize>| {
        Evaluator::with(plan, |evaluator| {
            // SAFETY: a gate is a uniform `bool`.
            let is_open = gate.is_none_or(|gate| unsafe { *evaluator.values[usize::from(gate)].start != 0 });
            let mut task = Task { plan, evaluator, outputs, len, best: [Total::NONE; MAX_REDUCTIONS] };
            // SAFETY: each strip belongs to one task.
            let totals = unsafe { if is_open { task.run(strips) } else { task.skip(strips) } };
            finish_streaming();
            totals
        })
    };
    let totals = match threads.tasks_in_loops(work).min(MAX_TASKS).min(strips) {
        0 | 1 => run(0..strips),
        tasks => {
            // A power of two of strips is a whole branch of the tree of sums.
            let span = strips.div_ceil(tasks).next_power_of_two();
            let tasks = strips.div_ceil(span);
            let mut partials: SmallVec<[Totals; MAX_TASKS]> = smallvec![Totals::default(); tasks];
            let shared = Disjoint::new(&mut partials);
            // Short vectors are best left with the core whose own cache holds them.
            let backwards = op.options.backwards && work > 1 << 18;
            threads.for_each(tasks, &|number| {
                let task = if backwards { tasks - 1 - number } else { number };
                // SAFETY: each task has an element of its own.
                unsafe { shared.set(task, run(task * span..strips.min((task + 1) * span))) };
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
    /// The strips must exist, and be the caller's.
    unsafe fn run(&mut self, strips: Range<usize>) -> Totals {
        if strips.len() > GROUP {
            let middle = strips.start + strips.len().next_power_of_two() / 2;
            // SAFETY: the halves are the caller's.
            return merged(self.outputs, &mut unsafe {
                [self.run(strips.start..middle), self.run(middle..strips.end)]
            });
        }
        let mut group = [Totals::default(); GROUP];
        for (strip, totals) in strips.clone().zip(&mut group) {
            // SAFETY: so is the strip.
            unsafe { self.run_strip(strip, totals) };
        }
        merged(self.outputs, &mut group[..strips.len().max(1)])
    }

    /// Behind a closed gate, all sums are zero.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn skip(&self, strips: Range<usize>) -> Totals {
        for (output, (target, ..)) in self.outputs.iter().zip(&self.plan.outputs) {
            for strip in strips.clone().filter(|_| matches!(output.effect, Effect::SumBlocks)) {
                // SAFETY: the strip is the caller's, and a total has room for any number.
                unsafe { target.exchange(strip..strip + 1, Total::default().value.as_mut_ptr().cast(), true) };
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
    unsafe fn run_strip(&mut self, strip: usize, totals: &mut Totals) {
        let (items, mut at) = (strip * self.plan.strip..self.len.min((strip + 1) * self.plan.strip), 0);
        let (evaluator, outputs) = (&mut *self.evaluator, self.outputs.iter().zip(&self.plan.outputs));
        // SAFETY: the strip is the caller's, and the plan chose each kernel by its types.
        unsafe {
            evaluator.evaluate(items.clone(), false);
            // Stores come last, since the others may read what they overwrite.
            for (output, &(target, args, kernel)) in outputs.clone() {
                let mut run = |kernel: &dyn Fn(&Call), result: &mut [Total]| {
                    let result = result.as_mut_ptr().cast();
                    kernel(&Call { result, vector: target.vector(), ..evaluator.call(items.len(), args) });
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
                    target.exchange(strip..strip + 1, totals[at].value.as_mut_ptr().cast(), true);
                }
                at += 1;
            }
            for (output, &(target, args, kernel)) in
                outputs.filter(|(output, _)| matches!(output.effect, Effect::Store))
            {
                let (values, size) = (evaluator.values[usize::from(args[0])].start, output.value.element.size());
                let result = target.start.wrapping_add(items.start * size);
                match kernel {
                    Some(stream) if items.len() == self.plan.strip => {
                        stream(&Call { result, ..evaluator.call(items.len() * size, args) })
                    }
                    _ if values == result => {}
                    _ => target.exchange(items.clone(), values, true),
                }
            }
        }
    }
}
