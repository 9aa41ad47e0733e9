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
use reduce::{Segments, Total};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Few enough for their totals to lie on the stack.
const MAX_TASKS: usize = 256;

type Totals = [Total; MAX_REDUCTIONS];

/// Each output that has a total, and how that is made.
fn reductions<'a>(outputs: &'a [Output<'a>]) -> impl Iterator<Item = (&'a Output<'a>, Reduction)> {
    outputs.iter().filter_map(|output| if let Effect::Reduce(how) = output.effect { Some((output, how)) } else { None })
}

/// Merges neighbouring pairs, level by level, as the totals arrive.
struct Pairwise<'a> {
    outputs: &'a [Output<'a>],
    /// For each bit of `count`, the totals of that many.
    levels: SmallVec<[Totals; 32]>,
    count: usize,
}

impl<'a> Pairwise<'a> {
    fn new(outputs: &'a [Output<'a>]) -> Self {
        Self { outputs, levels: SmallVec::new(), count: 0 }
    }

    fn merge_last(&mut self) {
        if let [.., earlier, later] = &mut self.levels[..] {
            for (at, (output, reduction)) in reductions(self.outputs).enumerate() {
                earlier[at] = earlier[at].merge(later[at], reduction, output.value.element);
            }
            self.levels.pop();
        }
    }

    fn push(&mut self, totals: Totals) {
        self.levels.push(totals);
        (0..self.count.trailing_ones()).for_each(|_| self.merge_last());
        self.count += 1;
    }

    fn finish(&mut self) -> Option<Totals> {
        (1..self.levels.len()).for_each(|_| self.merge_last());
        self.levels.pop()
    }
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
            // SAFETY: each block belongs to one task.
            unsafe { run_blocks(plan, evaluator, outputs, blocks, len, is_open) }
        })
    };
    let totals = match threads.tasks_in_loops(work).min(MAX_TASKS).min(blocks) {
        0 | 1 => run(0..blocks),
        tasks => {
            // A power of two of blocks is a whole branch of the tree of sums.
            let span = blocks.div_ceil(tasks).next_power_of_two();
            let tasks = blocks.div_ceil(span);
            let mut partials: SmallVec<[Option<Totals>; MAX_TASKS]> = smallvec![None; tasks];
            let shared = Disjoint::new(&mut partials);
            // Short vectors are best left with the core whose own cache holds them.
            let backwards = op.options.backwards && work > 1 << 18;
            threads.for_each(tasks, &|number| {
                let task = if backwards { tasks - 1 - number } else { number };
                // SAFETY: each task has an element of its own.
                unsafe { shared.set(task, run(task * span..blocks.min((task + 1) * span))) };
            });
            let mut all = Pairwise::new(op.outputs);
            partials.iter().flatten().for_each(|&partial| all.push(partial));
            all.finish()
        }
    };
    for (at, (output, reduction)) in reductions(op.outputs).enumerate() {
        let mut total =
            totals.map_or_else(|| Total::first(reduction.identity(output.value.element)), |totals| totals[at]);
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

/// # Safety
/// The blocks must exist, and be the caller's.
unsafe fn run_blocks(
    plan: &Plan<'_>,
    evaluator: &mut Evaluator<'_>,
    outputs: &[Output<'_>],
    blocks: Range<usize>,
    len: usize,
    is_open: bool,
) -> Option<Totals> {
    let (mut all, has_totals) = (Pairwise::new(outputs), reductions(outputs).next().is_some());
    let mut totals = [Total { value: [0; 2], position: usize::MAX }; MAX_REDUCTIONS];
    for block in blocks {
        let (items, mut next_total) = (block * SUM_BLOCK..len.min((block + 1) * SUM_BLOCK), totals.iter_mut());
        // SAFETY: the block is the caller's, and the plan chose each kernel by its types.
        unsafe {
            if is_open {
                evaluator.evaluate(items.clone(), false);
            }
            // Stores come last, since the others may read what they overwrite.
            for (output, &(target, args, kernel)) in outputs.iter().zip(&plan.outputs) {
                if matches!(output.effect, Effect::Store) {
                    continue;
                }
                evaluator.prefetch(items.end);
                let call = |result: &mut Total| Call {
                    len: items.len(),
                    result: std::ptr::from_mut(result).cast(),
                    args: evaluator.arguments(args),
                    vector: target.vector(),
                    reach: 0,
                };
                let mut made = Total::default();
                match (output.effect, kernel.filter(|_| is_open)) {
                    (Effect::SumBlocks, kernel) => {
                        kernel.inspect(|kernel| kernel(&call(&mut made)));
                        target.exchange(block..block + 1, made.value.as_mut_ptr().cast(), true);
                    }
                    (Effect::Reduce(_), Some(kernel)) => {
                        let total = next_total.next().expect("a map has few reductions");
                        made = *total;
                        kernel(&call(&mut made));
                        if made.position != usize::MAX {
                            *total = Total { position: items.start + made.position, ..made };
                        }
                    }
                    (Effect::Scatter(reduction, _), _) if is_open => {
                        reduce::scatter(&call(&mut made), reduction, output.value.element)
                    }
                    _ => {}
                }
            }
            for (output, &(target, [id, ..], _)) in outputs.iter().zip(&plan.outputs) {
                let values = evaluator.values[usize::from(id)].start;
                let is_there = values == target.start.wrapping_add(items.start * output.value.element.size());
                if is_open && matches!(output.effect, Effect::Store) && !is_there {
                    target.exchange(items.clone(), values, true);
                }
            }
        }
        if is_open && has_totals {
            all.push(totals);
        }
    }
    all.finish()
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
