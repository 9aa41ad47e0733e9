//! Turns a program into kernel calls, and runs them on one strip of items at a time. Only the first
//! call to touch an element goes to memory; the values between calls stay in the first cache.

use super::kernels::{self, Call, Values, typed};
use super::reduce;
use crate::Result;
use crate::executor::memory::HostOffsets;
use crate::executor::op::{Effect, Expression, Items, Output, Reduction, SUM_BLOCK, SUM_LANES};
use crate::executor::threads::instructions::{Ahead, CACHE_LINE, STREAMED_BYTES};
use crate::executor::{Layout, Strided};
use crate::expression::{Node, NodeId, Op};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::Range;

/// A shorter array is likely to be in a cache, where asking ahead only costs.
const READ_AHEAD_BYTES: usize = 4 << 20;
/// What a strip may take of the first cache.
const SCRATCH_BYTES: usize = 24 << 10;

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

    /// Copies the elements of `items` to `strip`, or back from it.
    ///
    /// # Safety
    /// The items must exist and fit the strip, and be the caller's if they are written.
    pub unsafe fn exchange(self, items: Range<usize>, strip: *mut u8, back: bool) {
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
                let (home, copy) = (self.start.cast::<T>().add(first), strip.cast::<T>().add(at - items.start));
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

/// An output's target, the nodes that it takes, and the kernel of a reduction or of a store past the cache.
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
    /// Unless it is null: the array with no gaps in which the values of a strip lie instead, if they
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
    /// The start and the element size of each array to read ahead in, and the calls for a strip, which share that.
    long_arrays: SmallVec<[(*mut u8, usize); 8]>,
    calls: usize,
    /// The items that are evaluated at once: a power of two of the blocks of a sum.
    pub strip: usize,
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
            long_arrays: SmallVec::new(),
            calls: 0,
            strip: SUM_BLOCK,
            scratch: 0,
            weight: 0,
        }
    }

    /// Fills an empty plan, which is too large to move. The nodes in `kept` stay until the strip ends.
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
        let len = self.expression.items.len();
        for (output, &mut (target, [id, ..], ref mut kernel)) in outputs.iter().zip(&mut self.outputs) {
            let reads_it = |step: &Step| step.home == target.start && step.node.op == Op::Load;
            let can_stream = cfg!(target_arch = "x86_64") && target.start.addr().is_multiple_of(16);
            if !matches!(output.effect, Effect::Store) || !target.layout.is_row_major() {
            } else if can_stream && len * target.size > STREAMED_BYTES && !steps.iter().any(reads_it) {
                *kernel = Some(kernels::stream_bytes);
            } else if steps[usize::from(id)].home.is_null()
                && !steps.iter().any(|step| reads_it(step) && step.last_use > id)
            {
                // A value can be made in its target, once nothing needs what that held.
                steps[usize::from(id)].home = target.start;
            }
            self.calls += usize::from(kernel.is_some() || matches!(output.effect, Effect::Scatter(..)));
        }
        self.calls += usize::from(outputs.is_empty());
        // Each buffer in use so far: its offset and its size, both for one item, and the last step that needs it.
        let (mut buffers, mut item_bytes, mut uniform_bytes) = (SmallVec::<[(usize, usize, NodeId); 32]>::new(), 0, 0);
        for (id, step) in steps.iter_mut().enumerate().filter(|(_, step)| step.uses > 0) {
            let Node { op, element, is_uniform, .. } = step.node;
            self.order[usize::from(!is_uniform)].push(id as NodeId);
            if is_uniform {
                step.offset = uniform_bytes;
                uniform_bytes += (element.size() * SUM_LANES).next_multiple_of(CACHE_LINE);
                continue;
            }
            let array = (step.home, element.size());
            if !step.home.is_null() && len * element.size() >= READ_AHEAD_BYTES && !self.long_arrays.contains(&array) {
                self.long_arrays.push(array);
            }
            self.calls += usize::from(step.kernel.is_some());
            if let Some(free) = buffers.iter_mut().find(|held| held.1 == element.size() && usize::from(held.2) < id) {
                (step.offset, free.2) = (free.0, step.last_use);
            } else {
                (step.offset, item_bytes) = (item_bytes, item_bytes + element.size());
                buffers.push((step.offset, element.size(), step.last_use));
            }
            self.weight += if matches!(op, Op::Gather | Op::Row | Op::Div | Op::Sqrt) { 4 } else { 1 };
        }
        if !outputs.iter().any(|output| matches!(output.effect, Effect::SumBlocks)) {
            let blocks = SCRATCH_BYTES / item_bytes.max(1) / SUM_BLOCK;
            self.strip = SUM_BLOCK << blocks.clamp(1, reduce::MOST_BLOCKS).ilog2();
        }
        for &id in &self.order[1] {
            steps[usize::from(id)].offset = uniform_bytes + steps[usize::from(id)].offset * self.strip;
        }
        self.scratch = uniform_bytes + item_bytes * self.strip;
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
        let mut evaluator = Evaluator {
            plan: self,
            scratch,
            values: SmallVec::new(),
            row: None,
            ahead: SmallVec::new(),
            asked: 0,
            share: 0,
        };
        evaluator.values.resize(self.steps.len(), Values { start: scratch, step: 0 });
        // SAFETY: uniform nodes touch no item.
        unsafe { evaluator.evaluate(0..SUM_LANES, true) };
        work(&mut evaluator)
    }
}

/// One task's values of the nodes.
pub(super) struct Evaluator<'a> {
    pub plan: &'a Plan<'a>,
    scratch: *mut u8,
    pub values: SmallVec<[Values; 64]>,
    /// The row of the last item so far.
    row: Option<usize>,
    /// What to ask for during this strip, how much of it has been handed out, and how much a call gets.
    ahead: SmallVec<[Ahead; 64]>,
    asked: usize,
    share: usize,
}

impl Evaluator<'_> {
    /// Evaluates the uniform nodes, or the others for a strip of items that follows the last.
    ///
    /// # Safety
    /// The items must exist, and their elements of the targets be the caller's.
    pub unsafe fn evaluate(&mut self, items: Range<usize>, uniform: bool) {
        let (plan, len, padded) = (self.plan, items.len(), items.len().next_multiple_of(SUM_LANES));
        if !uniform && !plan.long_arrays.is_empty() {
            self.list_ahead(items.clone());
        }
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
                    let mut call = Call { result, reach: padded, ..self.call(len, node.all_args) };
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

    fn list_ahead(&mut self, items: Range<usize>) {
        self.ahead.clear();
        for &(start, size) in &self.plan.long_arrays {
            let paces = (items.start * size).div_ceil(Ahead::PACE)..(items.end * size).div_ceil(Ahead::PACE);
            self.ahead.extend(paces.map(|pace| Ahead::of(start.wrapping_add(pace * Ahead::PACE))));
        }
        (self.asked, self.share) = (0, (self.ahead.len() as u32).div_ceil(self.plan.calls.max(1) as u32) as usize);
    }

    /// A call with no result on `len` values of these nodes, and with its share of what to ask for.
    #[inline(always)]
    pub fn call(&mut self, len: usize, args: [NodeId; 3]) -> Call<'_> {
        let (values, none, mut ahead) = (&self.values[..], std::ptr::null_mut(), &[][..]);
        if self.share > 0 {
            let first = self.asked;
            self.asked = self.ahead.len().min(first + self.share);
            let (now, later) =
                self.ahead[first..self.asked].split_at((self.asked - first).saturating_sub(len / SUM_LANES));
            now.iter().for_each(|ahead| ahead.fetch());
            ahead = later;
        }
        let args = [values[usize::from(args[0])], values[usize::from(args[1])], values[usize::from(args[2])]];
        Call { len, result: none, args, vector: (none, 0, 0), reach: 0, ahead }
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
