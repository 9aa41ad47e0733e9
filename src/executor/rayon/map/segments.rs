//! Reduces each segment of an expression's items.

use super::evaluator::Evaluator;
use super::kernels::{Call, typed};
use super::memory::Memory;
use super::plan::Plan;
use super::reduce::{Total, beats};
use crate::executor::memory::HostOffsets;
use crate::executor::op::{self, Reduction, SUM_LANES};
use crate::executor::rayon::Rayon;
use crate::executor::rayon::partition::by_work;
use crate::executor::threads::instructions::{Instructions, lanes};
use crate::expression::NodeId;
use crate::index::Word;
use crate::{Complex, ElementType, ElementType::*, Result};
use std::hint::select_unpredictable;
use std::num::Wrapping;
use std::ops::{Add, Range};

/// The segments whose sums go side by side, so that none waits for its own last step.
const ABREAST: usize = 8;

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
        let ((start, stride, _), second) =
            (Memory::of(target)?.vector(), second.map_or(Ok(std::ptr::null_mut()), |array| array.host_bytes())?);
        let left = by_work(offsets.rows(), &|segment| segment + offsets.get(segment), task, tasks);
        let (items, target) = (offsets.get(left.start)..offsets.get(left.end), (start, stride));
        let mut segments = Segments { offsets, left, items, total: None, initial, target, second };
        Evaluator::with(&plan, |evaluator| {
            while !segments.left.is_empty() {
                // SAFETY: these segments are the task's, and the terms have this type.
                unsafe { segments.take_strip(evaluator, term, reduction, element) };
            }
        });
        Ok(())
    })
}

/// Consecutive segments, whose terms are evaluated strip by strip.
struct Segments<'a> {
    offsets: HostOffsets<'a>,
    /// Those that are not done, and the items that are not.
    left: Range<usize>,
    items: Range<usize>,
    /// That of the first, if it has had some of its terms.
    total: Option<Total>,
    initial: Option<Total>,
    /// An element for each segment, and its stride.
    target: (*mut u8, usize),
    /// Running sums or positions, with no gaps, or null.
    second: *mut u8,
}

impl Segments<'_> {
    /// # Safety
    /// The node `term` must have the type `element`, and the outputs be the caller's for these segments.
    unsafe fn take_strip(&mut self, evaluator: &mut Evaluator<'_>, term: NodeId, how: Reduction, element: ElementType) {
        #[inline(always)]
        fn offer<T: Copy + PartialOrd, const MAX: bool>(best: &mut (T, usize), term: T, at: usize) {
            *best = select_unpredictable((best.1 == usize::MAX) | beats::<T, MAX>(term, best.0), (term, at), *best);
        }
        let (running, first, mut whole) = (self.second, self.items.start, self.left.start..self.left.start);
        let mut strip = first..self.items.end.min(first + evaluator.plan.strip);
        if how == Reduction::Sum && running.is_null() && self.total.is_none() && self.initial.is_some() {
            while whole.end + ABREAST <= self.left.end && self.offsets.get(whole.end + ABREAST) <= strip.end {
                whole.end += ABREAST;
            }
        }
        if !whole.is_empty() {
            strip.end = self.offsets.get(whole.end);
        }
        self.items.start = strip.end;
        // SAFETY: the caller vouches for all, and the terms are those of `strip`.
        unsafe {
            if !strip.is_empty() {
                evaluator.evaluate(strip.clone(), false);
            }
            let call = evaluator.call(if whole.is_empty() { 0 } else { whole.len() / ABREAST * SUM_LANES }, [term; 3]);
            let terms = call.args[0].start;
            match how {
                Reduction::Min => typed!(T in ordered(element) => self.advance(terms, strip, offer::<T, false>, false)),
                Reduction::Max => typed!(T in ordered(element) => self.advance(terms, strip, offer::<T, true>, false)),
                _ if !whole.is_empty() => typed!(T in rings(element) => match self.offsets {
                    HostOffsets::Narrow(offsets) => self.sum_abreast::<T, _>(&call, &offsets[whole.start..=whole.end]),
                    HostOffsets::Wide(offsets) => self.sum_abreast::<T, _>(&call, &offsets[whole.start..=whole.end]),
                }),
                _ if running.is_null() => {
                    typed!(T in rings(element) => self.advance::<T>(terms, strip, |sum, term, _| sum.0 += term, true))
                }
                _ => typed!(T in rings(element) => {
                    let step = |sum: &mut (T, usize), term, at| {
                        sum.0 += term;
                        *running.cast::<T>().add(at) = sum.0;
                    };
                    self.advance(terms, strip, step, true)
                }),
            }
        }
    }

    /// Sums the next segments, which have these offsets. Those of one length go side by side.
    ///
    /// # Safety
    /// As for [`Self::advance`], with all their terms.
    #[inline(never)]
    unsafe fn sum_abreast<T: Copy + Default + Add<Output = T>, W: Word>(&mut self, call: &Call, offsets: &[W]) {
        let (terms, initial) = (
            call.args[0].start.cast::<T>().wrapping_sub(offsets[0].to_usize()),
            self.initial.unwrap_or_default().get(),
        );
        let (target, stride) = (self.target.0.cast::<T>().wrapping_add(self.left.start * self.target.1), self.target.1);
        self.left.start += offsets.len() - 1;
        for (group, offsets) in offsets.windows(ABREAST + 1).step_by(ABREAST).enumerate() {
            call.read_ahead(group);
            let lens: [W; ABREAST] = lanes(|lane| offsets[lane + 1] - offsets[lane]);
            let (mut sums, len) = ([initial; ABREAST], lens[0].to_usize());
            // SAFETY: the caller vouches for each segment's terms and its element of the target.
            unsafe {
                if lens.iter().fold(true, |all, &other| all & (other == lens[0])) {
                    let first = terms.wrapping_add(offsets[0].to_usize());
                    for at in 0..len {
                        sums = lanes(|lane| sums[lane] + *first.add(at + lane * len));
                    }
                } else {
                    for lane in 0..ABREAST {
                        for at in offsets[lane].to_usize()..offsets[lane + 1].to_usize() {
                            sums[lane] = sums[lane] + *terms.wrapping_add(at);
                        }
                    }
                }
                (0..ABREAST).for_each(|lane| *target.add((group * ABREAST + lane) * stride) = sums[lane]);
            }
        }
    }

    /// # Safety
    /// `terms` must be `T`s for the items of `strip`, and the outputs be the task's for its segments.
    #[inline(always)]
    unsafe fn advance<T: Copy>(
        &mut self,
        terms: *const u8,
        strip: Range<usize>,
        step: impl Fn(&mut (T, usize), T, usize),
        is_sum: bool,
    ) {
        let Self { offsets, initial, target, second, .. } = *self;
        let terms = terms.cast::<T>().wrapping_sub(strip.start);
        let (mut at, mut resumed) = (strip.start, self.total.take());
        // SAFETY: the caller vouches for all of these.
        unsafe {
            for segment in self.left.clone() {
                let (end, place) = (offsets.get(segment + 1), target.0.cast::<T>().add(segment * target.1));
                let (total, last) = (resumed.take().or(initial), end.min(strip.end));
                let mut total = total.map_or_else(|| (*place, 0), |total| (total.get::<T>(), total.position));
                // With few instructions in each, the processor overlaps the chains of several segments.
                while at + 8 <= last {
                    (at..at + 8).for_each(|at| step(&mut total, *terms.wrapping_add(at), at));
                    at += 8;
                }
                while at < last {
                    step(&mut total, *terms.wrapping_add(at), at);
                    at += 1;
                }
                if end > strip.end {
                    return (self.left.start, self.total) = (segment, Some(Total::of(total.0, total.1)));
                }
                *place = total.0;
                if !is_sum && !second.is_null() {
                    *second.cast::<usize>().add(segment) = total.1;
                }
            }
        }
        self.left.start = self.left.end;
    }
}
