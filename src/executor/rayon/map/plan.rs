//! Turns a program into kernel calls, and runs them on one block of items at a time. Only the first
//! call to touch an element goes to memory; the values between calls stay in the first cache.

use super::kernels::{self, Call, Values, typed};
use super::reduce;
use crate::Result;
use crate::executor::memory::HostOffsets;
use crate::executor::op::{Effect, Expression, Items, Output, Reduction, SUM_BLOCK, SUM_LANES};
use crate::executor::threads::instructions::{CACHE_LINE, prefetch};
use crate::executor::{Layout, Strided};
use crate::expression::{Node, NodeId, Op};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Fewer items are in the cache, or else soon done.
const PREFETCHED: usize = 1 << 16;

/// An input or a target.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub start: *mut u8,
    size: usize,
    layout: Layout,
}

impl Memory {
    pub fn of(operand: Strided<'_>) -> Result<Self> {
        Ok(Self { start: operand.span().host_bytes()?, size: operand.element().size(), layout: operand.layout() })
    }

    pub fn vector(self) -> (*mut u8, usize, usize) {
        (self.start, self.layout.row_stride, self.layout.rows)
    }

    /// Copies the elements of `items` to `block`, or back from it.
    ///
    /// # Safety
    /// The items must exist and fit the block, and be the caller's if they are written.
    pub unsafe fn exchange(self, items: Range<usize>, block: *mut u8, back: bool) {
        let Layout { cols, row_stride, col_stride, .. } = self.layout;
        let (mut at, is_one_line) = (items.start, cols == 1 || self.layout.is_row_major());
        while at < items.end {
            let (first, stride, len) = match is_one_line {
                true if cols == 1 => (at * row_stride, row_stride, items.len()),
                true => (at, 1, items.len()),
                false => (
                    at / cols * row_stride + at % cols * col_stride,
                    col_stride,
                    (cols - at % cols).min(items.end - at),
                ),
            };
            // SAFETY: the caller vouches for this line of items.
            typed!(T in sizes(self) => unsafe {
                let (home, copy) = (self.start.cast::<T>().add(first), block.cast::<T>().add(at - items.start));
                match (back, stride) {
                    (false, 1) => copy.cast::<u8>().copy_from_nonoverlapping(home.cast(), len * self.size),
                    (false, _) => (0..len).for_each(|at| copy.add(at).write(home.add(at * stride).read_unaligned())),
                    (true, 1) => home.cast::<u8>().copy_from_nonoverlapping(copy.cast(), len * self.size),
                    (true, _) => (0..len).for_each(|at| home.add(at * stride).write_unaligned(copy.add(at).read_unaligned())),
                }
            });
            at += len;
        }
    }

    fn size(self) -> usize {
        self.size
    }
}

/// A kernel, for this processor.
type Loop = unsafe fn(&Call);

/// An output's target, the nodes that it takes, and the kernel of a reduction.
type PlannedOutput = (Memory, [NodeId; 3], Option<Loop>);

#[derive(Clone, Copy)]
struct Step {
    /// The node. For a sum of a product, its arguments are the factors and the other term.
    node: Node,
    kernel: Option<Loop>,
    /// How many steps and outputs use it. One that was fused into its user has none.
    uses: u16,
    last_use: NodeId,
    /// Where its values lie in a task's scratch space.
    offset: usize,
    /// Unless it is null: the array with no gaps in which the values of a block lie instead, if they
    /// fill their lanes.
    home: *mut u8,
}

pub(super) struct Plan<'a> {
    expression: Expression<'a>,
    offsets: Option<HostOffsets<'a>>,
    inputs: SmallVec<[Memory; 8]>,
    steps: SmallVec<[Step; 64]>,
    pub outputs: SmallVec<[PlannedOutput; 8]>,
    /// The steps to take: first the uniform ones, then the others.
    order: [SmallVec<[NodeId; 64]>; 2],
    /// The start and the element size of each array to prefetch, and the parts to do that in.
    streams: (SmallVec<[(*mut u8, usize); 8]>, usize),
    /// 2^16 over the number of those parts: a division for each would cost as much as a short kernel.
    part_share: usize,
    scratch: usize,
    /// What an item costs, in quarters of the unit of `tasks_for`.
    pub weight: usize,
}

// SAFETY: tasks only read the plan, and write separate items.
unsafe impl Sync for Plan<'_> {}

impl<'a> Plan<'a> {
    #[inline(always)]
    pub fn empty(expression: Expression<'a>) -> Self {
        Self {
            expression,
            offsets: None,
            inputs: SmallVec::new(),
            steps: SmallVec::new(),
            outputs: SmallVec::new(),
            order: [SmallVec::new(), SmallVec::new()],
            streams: Default::default(),
            part_share: 0,
            scratch: 0,
            weight: 0,
        }
    }

    /// Fills an empty plan, which is too large to move. The nodes in `kept` stay until the block ends.
    pub fn make(&mut self, outputs: &[Output<'_>], kept: Option<NodeId>, is_wide: bool) -> Result<()> {
        let Expression { items, program, inputs } = self.expression;
        self.offsets = items.offsets.map(|offsets| offsets.host_offsets()).transpose()?;
        inputs.iter().try_for_each(|&input| Memory::of(input).map(|input| self.inputs.push(input)))?;
        let unplanned =
            |&node| Step { node, kernel: None, uses: 0, last_use: 0, offset: 0, home: std::ptr::null_mut() };
        self.steps.extend(program.nodes.iter().map(unplanned));
        let (steps, nodes) = (&mut self.steps[..], &program.nodes[..]);
        let taken = |output: &Output<'_>| match output.effect {
            Effect::Scatter(_, position) => [output.value.node, position.node, position.node],
            _ => [output.value.node; 3],
        };
        let roots = outputs
            .iter()
            .flat_map(|output| [Some(output.value.node), Some(taken(output)[1]).filter(|&id| id != output.value.node)]);
        nodes
            .iter()
            .flat_map(Node::args)
            .copied()
            .chain(roots.chain([kept]).flatten())
            .for_each(|id| steps[usize::from(id)].uses += 1);
        let can_fuse = |step: &Step, op| step.node.op == op && step.uses == 1 && !step.node.is_uniform;

        let mut totals = 0;
        for output in outputs {
            let (mut args, mut kernel, term) = (taken(output), None, &mut steps[usize::from(output.value.node)]);
            if let Effect::Reduce(_) | Effect::SumBlocks = output.effect {
                let reduction = if let Effect::Reduce(reduction) = output.effect { reduction } else { Reduction::Sum };
                let fuses = reduction == Reduction::Sum && (can_fuse(term, Op::Mul) || can_fuse(term, Op::Square));
                // The kernel of a norm writes three totals.
                assert!(term.node.op != Op::Square || usize::from(term.node.slot) == totals);
                kernel = reduce::choose(reduction, &term.node, fuses).map(|kernel| kernel[usize::from(is_wide)]);
                totals += 1;
                if fuses {
                    let last = term.node.all_args[usize::from(term.node.arity) - 1];
                    (args, term.uses) = ([term.node.all_args[0], last, last], 0);
                }
            }
            self.outputs.push((Memory::of(output.target)?, args, kernel));
        }
        for id in 0..steps.len() {
            let node = steps[id].node;
            let product =
                node.args().iter().position(|&arg| node.op == Op::Add && can_fuse(&steps[usize::from(arg)], Op::Mul));
            let kernel = match (node.op, product) {
                _ if steps[id].uses == 0 => continue,
                (Op::Scalar | Op::Literal | Op::Position | Op::Row | Op::Load, _) => continue,
                (_, None) => kernels::choose(&node, nodes[usize::from(node.all_args[0])].element),
                (_, Some(side)) => {
                    let product = &mut steps[usize::from(node.all_args[side])];
                    let all_args = [product.node.all_args[0], product.node.all_args[1], node.all_args[1 - side]];
                    product.uses = 0;
                    steps[id].node = Node { all_args, arity: 3, ..node };
                    kernels::product_sum(node.element)
                }
            };
            steps[id].kernel = Some(kernel[usize::from(is_wide)]);
        }
        self.place(outputs, kept);
        Ok(())
    }

    /// Decides where each node's values lie.
    fn place(&mut self, outputs: &[Output<'_>], kept: Option<NodeId>) {
        let steps = &mut self.steps[..];
        for id in 0..steps.len() {
            let Step { node, uses, .. } = steps[id];
            if uses > 0 {
                node.args().iter().for_each(|&arg| steps[usize::from(arg)].last_use = id as NodeId);
            }
            if node.op == Op::Load && self.inputs[usize::from(node.slot)].layout.is_row_major() {
                steps[id].home = self.inputs[usize::from(node.slot)].start;
            }
        }
        self.outputs
            .iter()
            .flat_map(|output| output.1)
            .chain(kept)
            .for_each(|id| steps[usize::from(id)].last_use = NodeId::MAX);
        for (output, &(target, [id, ..], _)) in outputs.iter().zip(&self.outputs) {
            // A value can be made in its target, once nothing needs what that held.
            let is_needed = |step: &Step| step.home == target.start && step.node.op == Op::Load && step.last_use > id;
            let is_store = matches!(output.effect, Effect::Store) && target.layout.is_row_major();
            if is_store && steps[usize::from(id)].home.is_null() && !steps.iter().any(is_needed) {
                steps[usize::from(id)].home = target.start;
            }
        }
        let is_long = self.expression.items.len() >= PREFETCHED;
        self.streams.1 = kept.iter().len();
        for (output, (.., kernel)) in outputs.iter().zip(&self.outputs) {
            self.streams.1 += usize::from(kernel.is_some() || matches!(output.effect, Effect::Scatter(..)));
        }
        // Each block in use so far: its offset, its size, and the last step that needs it.
        let mut blocks = SmallVec::<[(usize, usize, NodeId); 32]>::new();
        for (id, step) in steps.iter_mut().enumerate().filter(|(_, step)| step.uses > 0) {
            let Node { op, element, is_uniform, .. } = step.node;
            self.order[usize::from(!is_uniform)].push(id as NodeId);
            if !step.home.is_null() && is_long && !self.streams.0.iter().any(|stream| stream.0 == step.home) {
                self.streams.0.push((step.home, element.size()));
            }
            self.streams.1 += usize::from(!is_uniform && step.kernel.is_some());
            let free =
                blocks.iter_mut().find(|block| !is_uniform && block.1 == element.size() && usize::from(block.2) < id);
            if let Some(block) = free {
                (step.offset, block.2) = (block.0, step.last_use);
            } else {
                step.offset = self.scratch;
                self.scratch +=
                    (element.size() * if is_uniform { SUM_LANES } else { SUM_BLOCK }).next_multiple_of(CACHE_LINE);
                blocks.extend((!is_uniform).then_some((step.offset, element.size(), step.last_use)));
            }
            self.weight +=
                usize::from(!is_uniform) * if matches!(op, Op::Gather | Op::Row | Op::Div | Op::Sqrt) { 4 } else { 1 };
        }
        self.part_share = (1usize << 16).div_ceil(self.streams.1.max(1));
    }

    fn has_stores_to(&self, start: *mut u8) -> bool {
        self.outputs.iter().any(|output| output.0.start == start)
    }

    /// Gives `work` an evaluator whose uniform nodes have their values.
    pub fn start<R>(&self, work: impl FnOnce(&mut Evaluator<'_>) -> R) -> R {
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        struct Line(#[allow(dead_code, reason = "it is used through pointers")] [u8; CACHE_LINE]);
        let mut scratch = SmallVec::<[MaybeUninit<Line>; 512]>::new();
        scratch.reserve_exact(self.scratch / CACHE_LINE);
        let scratch = scratch.as_mut_ptr().cast::<u8>();
        let mut evaluator = Evaluator { plan: self, scratch, values: SmallVec::new(), row: None, part: 0 };
        evaluator.values.resize(self.steps.len(), Values { start: scratch, step: 0 });
        // SAFETY: uniform nodes touch no item.
        unsafe { evaluator.evaluate(0..SUM_LANES, true) };
        work(&mut evaluator)
    }
}

/// One task's values of the nodes.
pub(super) struct Evaluator<'a> {
    plan: &'a Plan<'a>,
    scratch: *mut u8,
    pub values: SmallVec<[Values; 64]>,
    /// The row of the last item so far.
    row: Option<usize>,
    /// How many parts of the next block have been asked for.
    part: usize,
}

impl Evaluator<'_> {
    /// Evaluates the uniform nodes, or the others for a block of items that follows the last.
    ///
    /// # Safety
    /// The items must exist, and their elements of the targets be the caller's.
    pub unsafe fn evaluate(&mut self, items: Range<usize>, uniform: bool) {
        let (plan, len, padded) = (self.plan, items.len(), items.len().next_multiple_of(SUM_LANES));
        self.part = 0;
        for &id in &plan.order[usize::from(!uniform)] {
            let (id, step) = (usize::from(id), &plan.steps[usize::from(id)]);
            let (node, size, is_at_home) =
                (&step.node, step.node.element.size(), len == padded && !step.home.is_null());
            let result = if is_at_home {
                step.home.wrapping_add(items.start * size)
            } else {
                self.scratch.wrapping_add(step.offset)
            };
            self.values[id] = Values { start: result, step: usize::from(!uniform) };
            // SAFETY: the plan chose each kernel by its types, and gave each node space for its lanes.
            unsafe {
                if let Some(kernel) = step.kernel {
                    let mut call = Call {
                        len,
                        result,
                        args: self.arguments(node.all_args),
                        vector: (result, 0, 0),
                        reach: padded,
                    };
                    if node.op == Op::Gather {
                        call.vector = plan.inputs[usize::from(node.slot)].vector();
                        let positions = &plan.steps[usize::from(node.all_args[0])];
                        if len == padded
                            && positions.node.op == Op::Load
                            && !positions.home.is_null()
                            && !plan.has_stores_to(positions.home)
                        {
                            call.reach = plan.expression.items.len() - items.start;
                        }
                    }
                    if !uniform {
                        self.prefetch(items.end);
                    }
                    kernel(&call);
                    continue;
                }
                match node.op {
                    Op::Load if is_at_home => {}
                    Op::Load => {
                        plan.inputs[usize::from(node.slot)].exchange(items.clone(), result, false);
                        result.add(len * size).write_bytes(0, (padded - len) * size);
                    }
                    Op::Position => {
                        (0..padded).for_each(|at| result.cast::<u64>().add(at).write((items.start + at) as u64))
                    }
                    Op::Row if size == 4 => self.rows(items.clone(), result.cast(), |row| row as u32),
                    Op::Row => self.rows(items.clone(), result.cast(), |row| row as u64),
                    _ => typed!(T in sizes(node.element) => {
                        let value = plan.expression.program.constant(node).bytes().as_ptr().cast::<T>().read_unaligned();
                        result.cast::<[T; SUM_LANES]>().write([value; SUM_LANES]);
                    }),
                }
            }
        }
    }

    /// Asks for one more part of the block that starts at `next`, so that memory is busy while a
    /// kernel works in the cache.
    #[inline(always)]
    pub fn prefetch(&mut self, next: usize) {
        let (streams, share) = (&self.plan.streams.0, self.plan.part_share);
        for &(start, size) in streams {
            let (block, lines) = (start.wrapping_add(next * size), size * (SUM_BLOCK / CACHE_LINE));
            ((lines * self.part * share) >> 16..(lines * (self.part + 1) * share) >> 16)
                .for_each(|line| prefetch(block.wrapping_add(line * CACHE_LINE)));
        }
        self.part += 1;
    }

    #[inline(always)]
    pub fn arguments(&self, [a, b, c]: [NodeId; 3]) -> [Values; 3] {
        let values = &self.values[..];
        [values[usize::from(a)], values[usize::from(b)], values[usize::from(c)]]
    }

    /// Marks where each row starts, and carries the marks forward, so that short rows cost no branches.
    ///
    /// # Safety
    /// `result` must have space for the items' lanes.
    unsafe fn rows<W: Copy + Ord>(&mut self, items: Range<usize>, result: *mut W, word: impl Fn(usize) -> W) {
        let (offsets, Items { rows, cols, .. }) = (self.plan.offsets, self.plan.expression.items);
        let start = |row: usize| offsets.map_or(row * cols, |offsets| offsets.get(row));
        let rows = offsets.map_or(rows, |offsets| offsets.rows());
        let known = self.row.filter(|&row| start(row) <= items.start);
        let mut row =
            known.unwrap_or_else(|| offsets.map_or(items.start / cols, |offsets| offsets.row_of(items.start)));
        let padded = items.len().next_multiple_of(SUM_LANES);
        // SAFETY: the caller vouches for the space, and all of it is written before it is borrowed.
        let marks = unsafe {
            (0..padded).for_each(|at| result.add(at).write(word(row)));
            std::slice::from_raw_parts_mut(result, padded)
        };
        while row + 1 < rows && start(row + 1) < items.end {
            row += 1;
            marks[start(row).saturating_sub(items.start)] = word(row);
        }
        self.row = Some(row);
        marks.iter_mut().fold(word(0), |before, mark| {
            *mark = before.max(*mark);
            *mark
        });
    }
}
