//! Runs a plan on one strip of items at a time. Only the first call to touch an element goes to memory; the values
//! between calls stay in the first cache.

use super::kernels::{Call, Values, typed};
use super::plan::Plan;
use crate::executor::op::{Items, SUM_LANES};
use crate::executor::threads::instructions::{Ahead, CACHE_LINE};
use crate::expression::{NodeId, Op};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::Range;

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
    /// Gives `work` an evaluator whose uniform nodes have their values.
    pub fn with<R>(plan: &Plan<'_>, work: impl FnOnce(&mut Evaluator<'_>) -> R) -> R {
        #[derive(Clone, Copy)]
        #[repr(align(64))]
        struct Line(#[allow(dead_code, reason = "it is used through pointers")] [u8; CACHE_LINE]);
        let mut scratch = SmallVec::<[MaybeUninit<Line>; 512]>::new();
        scratch.reserve_exact(plan.scratch / CACHE_LINE);
        let scratch = scratch.as_mut_ptr().cast::<u8>();
        let mut evaluator =
            Evaluator { plan, scratch, values: SmallVec::new(), row: None, ahead: SmallVec::new(), asked: 0, share: 0 };
        evaluator.values.resize(plan.steps.len(), Values { start: scratch, step: 0 });
        // SAFETY: uniform nodes touch no item.
        unsafe { evaluator.evaluate(0..SUM_LANES, true) };
        work(&mut evaluator)
    }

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
