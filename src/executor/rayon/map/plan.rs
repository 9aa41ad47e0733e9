//! Turns a program into kernel calls, and gives each value its place.

use super::kernels::{self, Call};
use super::memory::Memory;
use super::reduce;
use crate::Result;
use crate::executor::memory::HostOffsets;
use crate::executor::op::{Effect, Expression, Output, Reduction, SUM_BLOCK, SUM_LANES};
use crate::executor::threads::instructions::{CACHE_LINE, STREAMED_BYTES, can_stream};
use crate::expression::{Node, NodeId, Op};
use smallvec::SmallVec;

/// A shorter array is likely to be in a cache, where asking ahead only costs.
const READ_AHEAD_BYTES: usize = 4 << 20;
/// What a strip may take of the first cache.
const SCRATCH_BYTES: usize = 24 << 10;

/// A kernel, for this processor.
type Loop = unsafe fn(&Call);

/// An output's target, the nodes that it takes, and the kernel of a reduction or of a store past the cache.
type PlannedOutput = (Memory, [NodeId; 3], Option<Loop>);

#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The node. For a sum of a product, its arguments are the factors and the other term.
    pub node: Node,
    pub kernel: Option<Loop>,
    /// How many steps and outputs use it. One that was fused into its user has none.
    uses: u16,
    last_use: NodeId,
    /// Where its values lie in a task's scratch space.
    pub offset: usize,
    /// Unless it is null: the array with no gaps in which the values of a strip lie instead, if they
    /// fill their lanes.
    pub home: *mut u8,
}

pub(super) struct Plan<'a> {
    pub expression: Expression<'a>,
    pub offsets: Option<HostOffsets<'a>>,
    pub inputs: SmallVec<[Memory; 8]>,
    pub steps: SmallVec<[Step; 64]>,
    pub outputs: SmallVec<[PlannedOutput; 8]>,
    /// The steps to take: first the uniform ones, then the others.
    pub order: [SmallVec<[NodeId; 64]>; 2],
    /// The start and the element size of each array to read ahead in, and the calls for a strip, which share that.
    pub long_arrays: SmallVec<[(*mut u8, usize); 8]>,
    pub calls: usize,
    /// The items that are evaluated at once: a power of two of the blocks of a sum.
    pub strip: usize,
    pub scratch: usize,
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
            let is_plain_store = matches!(output.effect, Effect::Store) && target.layout.is_row_major();
            let is_vast = len * target.size > STREAMED_BYTES && can_stream::<u8, CACHE_LINE>(target.start);
            // A value can be made in its target, once nothing needs what that held.
            let is_needed = |step: &Step| reads_it(step) && step.last_use > id;
            if is_plain_store && is_vast && !steps.iter().any(reads_it) {
                *kernel = Some(kernels::stream_bytes);
            } else if is_plain_store && steps[usize::from(id)].home.is_null() && !steps.iter().any(is_needed) {
                steps[usize::from(id)].home = target.start;
            }
            self.calls += usize::from(kernel.is_some() || matches!(output.effect, Effect::Scatter(..)));
        }
        self.calls += usize::from(outputs.is_empty());
        self.share_scratch(outputs);
    }

    /// Orders the steps, gives each its scratch space, and sizes the strips by that.
    fn share_scratch(&mut self, outputs: &[Output<'_>]) {
        let (steps, len) = (&mut self.steps[..], self.expression.items.len());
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

    pub fn has_stores_to(&self, start: *mut u8) -> bool {
        self.outputs.iter().any(|output| output.0.start == start)
    }
}
