//! Sums, extremes and scatters of a block of values.

use super::kernels::{Call, Kernel, kernel, square, typed};
use crate::constant::Constant;
use crate::executor::memory::HostOffsets;
use crate::executor::op::{MAX_REDUCTIONS, Reduction, SUM_LANES};
use crate::executor::threads::instructions::lanes;
use crate::expression::{Node, NormRange, Op};
use crate::{Complex, ElementType, ElementType::*, Float, Value};
use std::hint::select_unpredictable;
use std::num::Wrapping;
use std::ops::{Add, Range};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// A sum or an extreme of any type. A kernel writes one as its result.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Total {
    pub value: [u64; 2],
    pub position: usize,
}

impl Total {
    pub const NONE: Self = Self { value: [0; 2], position: usize::MAX };

    /// What there is before any term.
    pub fn first(value: Constant) -> Self {
        Self { value: value.words(), position: usize::MAX }
    }

    #[inline(always)]
    fn of<T: Copy>(value: T, position: usize) -> Self {
        let mut total = Self { value: [0; 2], position };
        // SAFETY: every number fits, and has no padding.
        unsafe { total.value.as_mut_ptr().cast::<T>().write_unaligned(value) };
        total
    }

    #[inline(always)]
    fn get<T: Copy>(&self) -> T {
        // SAFETY: every number fits, and any bits are one.
        unsafe { self.value.as_ptr().cast::<T>().read_unaligned() }
    }
}

pub(super) type Totals = [Total; MAX_REDUCTIONS];

/// Merges total number `at` of neighbouring pairs, level by level, into the first.
pub(super) fn merge(totals: &mut [Totals], at: usize, reduction: Reduction, element: ElementType) {
    #[inline(always)]
    fn levels(totals: &mut [Totals], at: usize, merge: impl Fn(Total, Total) -> Total) {
        let mut gap = 1;
        while gap < totals.len() {
            for later in (gap..totals.len()).step_by(2 * gap) {
                totals[later - gap][at] = merge(totals[later - gap][at], totals[later][at]);
            }
            gap *= 2;
        }
    }
    fn better<T: Copy + PartialOrd, const MAX: bool>(earlier: Total, later: Total) -> Total {
        if beats::<T, MAX>(later.get(), earlier.get()) { later } else { earlier }
    }
    match reduction {
        Reduction::Sum => {
            typed!(T in rings(element) => levels(totals, at, |a, b| Total::of(a.get::<T>() + b.get::<T>(), 0)))
        }
        Reduction::Min => typed!(T in ordered(element) => levels(totals, at, better::<T, false>)),
        Reduction::Max => typed!(T in ordered(element) => levels(totals, at, better::<T, true>)),
    }
}

#[inline(always)]
#[allow(clippy::eq_op, reason = "it finds NaN in any type")]
fn beats<T: PartialOrd, const MAX: bool>(a: T, b: T) -> bool {
    (if MAX { a > b } else { a < b }) | ((a != a) & (b == b))
}

/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
unsafe fn sum_of<A: Copy, B: Copy, T: Copy + Default + Add<Output = T>>(call: &Call, term: impl Fn(A, B) -> T) -> T {
    let (mut sums, [a, b, _]) = ([T::default(); SUM_LANES], call.args);
    // SAFETY: the caller vouches for these chunks.
    unsafe {
        for at in 0..call.len / SUM_LANES {
            a.prefetch::<A, SUM_LANES>(at);
            b.prefetch::<B, SUM_LANES>(at);
            let (a, b) = (a.chunk::<A, SUM_LANES>(at), b.chunk::<B, SUM_LANES>(at));
            sums = lanes(|lane| sums[lane] + term(a[lane], b[lane]));
        }
        if !call.len.is_multiple_of(SUM_LANES) {
            let (a, b) = (a.chunk::<A, SUM_LANES>(call.len / SUM_LANES), b.chunk::<B, SUM_LANES>(call.len / SUM_LANES));
            let last = (call.len % SUM_LANES) as u32;
            sums = lanes(|lane| {
                sums[lane] + select_unpredictable((lane as u32) < last, term(a[lane], b[lane]), T::default())
            });
        }
        let sums: [T; 16] = lanes(|lane| sums[lane] + sums[lane + 16]);
        let sums: [T; 8] = lanes(|lane| sums[lane] + sums[lane + 8]);
        let sums: [T; 4] = lanes(|lane| sums[lane] + sums[lane + 4]);
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }
}

/// # Safety
/// As for a [`Kernel`], whose result is a [`Total`].
#[inline(always)]
unsafe fn sum<A: Copy, B: Copy, T: Copy + Default + Add<Output = T>>(call: &Call, term: impl Fn(A, B) -> T) {
    // SAFETY: the caller vouches for the call.
    unsafe { call.result.cast::<Total>().write(Total::of(sum_of(call, term), 0)) }
}

/// All three sums of a norm. Most blocks have no number to scale, and so only the middle one.
///
/// # Safety
/// As for a [`Kernel`], whose result is [`Totals`].
#[inline(always)]
unsafe fn squares<T: Float<Real = T> + num_traits::Float>(call: &Call) {
    let (zero, limit) = (T::ZERO, const { NormRange::of(T::TYPE).limit });
    // SAFETY: the caller vouches for these chunks, and for the result.
    unsafe {
        let mut least = [T::ONE; SUM_LANES / 2];
        for at in 0..call.len.div_ceil(SUM_LANES) * 2 {
            call.args[0].prefetch::<T, { SUM_LANES / 2 }>(at);
            let sizes = call.args[0].chunk::<T, { SUM_LANES / 2 }>(at).map(T::abs);
            least = lanes(|lane| select_unpredictable(sizes[lane] < least[lane], sizes[lane], least[lane]));
        }
        let has_small = least.iter().fold(false, |any, &size| any | (size < limit.recip().convert()));
        let (small, middle) = match has_small {
            true => (sum_of(call, |a, ()| square::<T, 0>(a)), sum_of(call, |a, ()| square::<T, 1>(a))),
            false => (zero, sum_of(call, |a: T, ()| a * a)),
        };
        let sums = match !has_small && middle <= (limit * limit).convert() {
            true => [zero, middle, zero],
            false if has_small => [small, middle, sum_of(call, |a, ()| square::<T, 2>(a))],
            false => [zero, sum_of(call, |a, ()| square::<T, 1>(a)), sum_of(call, |a, ()| square::<T, 2>(a))],
        };
        call.result.cast::<Totals>().write(sums.map(|sum| Total::of(sum, 0)));
    }
}

/// The result comes in with the best of the task so far, or with no position. It is replaced by a
/// better one, whose position is in the block, or else loses its position.
///
/// # Safety
/// As for [`sum`].
#[inline(always)]
unsafe fn extreme<T: Copy + PartialOrd, const MAX: bool>(call: &Call) {
    // SAFETY: the caller vouches for both.
    let (terms, total) = unsafe {
        (std::slice::from_raw_parts(call.args[0].start.cast::<T>(), call.len), &mut *call.result.cast::<Total>())
    };
    let (mut best, is_first) = (total.get::<T>(), std::mem::replace(&mut total.position, usize::MAX) == usize::MAX);
    // Few blocks hold a new extreme, and asking that needs no branches.
    let is_worse = |&term: &T| if MAX { term <= best } else { term >= best };
    let worse = match size_of::<T>() {
        4 => terms.iter().map(|term| u32::from(is_worse(term))).sum::<u32>() as usize,
        _ => terms.iter().filter(|term| is_worse(term)).count(),
    };
    if is_first || worse < terms.len() {
        for (at, &term) in terms.iter().enumerate() {
            if (is_first && at == 0) || beats::<T, MAX>(term, best) {
                (best, *total) = (term, Total::of(term, at));
            }
        }
    }
}

/// The kernel that reduces a block of `term`. If `fuses`, it takes the term's arguments instead. The first of a
/// norm's three sums then makes the others too.
pub(super) fn choose(reduction: Reduction, term: &Node, fuses: bool) -> Option<Kernel> {
    Some(match (reduction, term.op, term.slot) {
        (Reduction::Min, ..) => typed!(T in ordered(term.element) => kernel!(|call| extreme::<T, false>(call))),
        (Reduction::Max, ..) => typed!(T in ordered(term.element) => kernel!(|call| extreme::<T, true>(call))),
        _ if !fuses => typed!(T in rings(term.element) => kernel!(|call| sum(call, |a: T, ()| a))),
        (_, Op::Mul, _) => typed!(T in rings(term.element) => kernel!(|call| sum(call, |a: T, b: T| a * b))),
        (.., 0) => typed!(T in reals(term.element) => kernel!(|call| squares::<T>(call))),
        _ => return None,
    })
}

/// Races each value to its element: see `Effect::Scatter`.
///
/// # Safety
/// The call must have values of `element` and then `u64` positions, and a vector of `element` that
/// nobody uses meanwhile but through this.
#[allow(clippy::unnecessary_cast, reason = "the same text serves all types")]
pub(super) unsafe fn scatter(call: &Call, reduction: Reduction, element: ElementType) {
    let (start, stride, len) = call.vector;
    macro_rules! race {
        ($atomic:ty, $bits:ty) => {
            for at in 0..call.len {
                // SAFETY: the caller vouches for the values and the vector, and each position is checked.
                unsafe {
                    let (bits, position) =
                        (*call.args[0].start.cast::<$bits>().add(at), *call.args[1].start.cast::<u64>().add(at));
                    if position < len as u64 {
                        let number = |bits: $bits| Total::of(bits, 0).get::<T>();
                        // Of two zeros, the negative one has more bits set.
                        let is_less = |a, b| number(a) < number(b) || (number(a) == number(b) && a > b);
                        let replaces =
                            |held| if reduction == Reduction::Min { is_less(bits, held) } else { is_less(held, bits) };
                        let place = start.cast::<$atomic>().add(position as usize * stride);
                        assert!(place.is_aligned());
                        let _ = (*place).fetch_update(Relaxed, Relaxed, |held| replaces(held).then_some(bits));
                    }
                }
            }
        };
    }
    typed!(T in ordered(element) => if const { size_of::<T>() == 4 } { race!(AtomicU32, u32) } else { race!(AtomicU64, u64) })
}

/// Reduces a task's segments, as their terms arrive block by block.
pub(super) struct Segments<'a> {
    pub offsets: HostOffsets<'a>,
    /// Those that are not done. The first has had its terms before this block.
    pub left: Range<usize>,
    pub total: Option<Total>,
    pub initial: Option<Total>,
    /// An element for each segment, and its stride.
    pub target: (*mut u8, usize),
    /// Running sums or positions, with no gaps, or null.
    pub second: *mut u8,
}

impl Segments<'_> {
    /// # Safety
    /// `terms` must be `T`s for the items of `block`, and the outputs be the task's for its segments.
    #[inline(always)]
    unsafe fn advance<T: Copy>(
        &mut self,
        terms: *const u8,
        block: Range<usize>,
        step: impl Fn(&mut (T, usize), T, usize),
        is_sum: bool,
    ) {
        let Self { offsets, initial, target, second, .. } = *self;
        let terms = terms.cast::<T>().wrapping_sub(block.start);
        let (mut at, mut resumed) = (block.start, self.total.take());
        // SAFETY: the caller vouches for all of these.
        unsafe {
            for segment in self.left.clone() {
                let (end, place) = (offsets.get(segment + 1), target.0.cast::<T>().add(segment * target.1));
                let (total, last) = (resumed.take().or(initial), end.min(block.end));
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
                if end > block.end {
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

    /// # Safety
    /// As for [`Self::advance`], with terms of `element`.
    pub unsafe fn take(&mut self, terms: *const u8, block: Range<usize>, reduction: Reduction, element: ElementType) {
        #[inline(always)]
        fn offer<T: Copy + PartialOrd, const MAX: bool>(best: &mut (T, usize), term: T, at: usize) {
            *best = select_unpredictable((best.1 == usize::MAX) | beats::<T, MAX>(term, best.0), (term, at), *best);
        }
        let running = self.second;
        // SAFETY: the caller vouches for all.
        unsafe {
            match reduction {
                Reduction::Min => typed!(T in ordered(element) => self.advance(terms, block, offer::<T, false>, false)),
                Reduction::Max => typed!(T in ordered(element) => self.advance(terms, block, offer::<T, true>, false)),
                _ if running.is_null() => {
                    typed!(T in rings(element) => self.advance::<T>(terms, block, |sum, term, _| sum.0 += term, true))
                }
                _ => typed!(T in rings(element) => {
                    let step = |sum: &mut (T, usize), term, at| {
                        sum.0 += term;
                        *running.cast::<T>().add(at) = sum.0;
                    };
                    self.advance(terms, block, step, true)
                }),
            }
        }
    }
}
