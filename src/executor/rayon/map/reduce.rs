//! Sums, extremes and scatters of a strip of values.

use super::kernels::{Call, Kernel, kernel, square, typed};
use crate::constant::Constant;
use crate::executor::op::{MAX_REDUCTIONS, Reduction, SUM_BLOCK, SUM_LANES};
use crate::executor::threads::instructions::lanes;
use crate::expression::{Node, NormRange, Op};
use crate::{Complex, ElementType, ElementType::*, Float, Value};
use std::hint::{black_box, select_unpredictable};
use std::num::Wrapping;
use std::ops::Add;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The blocks of a sum that one call can take.
pub(super) const MOST_BLOCKS: usize = 4;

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
    pub fn of<T: Copy>(value: T, position: usize) -> Self {
        let mut total = Self { value: [0; 2], position };
        // SAFETY: every number fits, and has no padding.
        unsafe { total.value.as_mut_ptr().cast::<T>().write_unaligned(value) };
        total
    }

    #[inline(always)]
    pub fn get<T: Copy>(&self) -> T {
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
pub(super) fn beats<T: PartialOrd, const MAX: bool>(a: T, b: T) -> bool {
    (if MAX { a > b } else { a < b }) | ((a != a) & (b == b))
}

/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
unsafe fn sum_of<A: Copy, B: Copy, T: Copy + Default + Add<Output = T>>(call: &Call, term: impl Fn(A, B) -> T) -> T {
    let (mut eights, [a, b, _]) = ([[T::default(); 8]; MOST_BLOCKS], call.args);
    for (first, eight) in (0..call.len).step_by(SUM_BLOCK).zip(&mut eights) {
        let (mut sums, end) = ([T::default(); SUM_LANES], call.len.min(first + SUM_BLOCK));
        // SAFETY: the caller vouches for these chunks.
        let chunks = |at| unsafe { (a.chunk::<A, SUM_LANES>(at), b.chunk::<B, SUM_LANES>(at)) };
        for at in first / SUM_LANES..end / SUM_LANES {
            call.read_ahead(at);
            let (a, b) = chunks(at);
            sums = lanes(|lane| sums[lane] + term(a[lane], b[lane]));
        }
        if let last @ 1.. = (end % SUM_LANES) as u32 {
            let (a, b) = chunks(end / SUM_LANES);
            sums = lanes(|lane| {
                sums[lane] + select_unpredictable((lane as u32) < last, term(a[lane], b[lane]), T::default())
            });
        }
        let sums: [T; 16] = lanes(|lane| sums[lane] + sums[lane + 16]);
        *eight = lanes(|lane| sums[lane] + sums[lane + 8]);
    }
    // A compiler that sees the last steps shapes the loop's vectors for them.
    let eights = black_box(&eights);
    let block = |number: usize| {
        let sums: [T; 4] = lanes(|lane| eights[number][lane] + eights[number][lane + 4]);
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    };
    // No sum of a block is -0, so adding the zeros of missing ones changes nothing.
    (block(0) + block(1)) + (block(2) + block(3))
}

/// # Safety
/// As for a [`Kernel`], whose result is a [`Total`].
#[inline(always)]
unsafe fn sum<A: Copy, B: Copy, T: Copy + Default + Add<Output = T>>(call: &Call, term: impl Fn(A, B) -> T) {
    // SAFETY: the caller vouches for the call.
    unsafe { call.result.cast::<Total>().write(Total::of(sum_of(call, term), 0)) }
}

/// The float whose bits are one less. For zero that is NaN, which no comparison finds small.
#[inline(always)]
fn next_down<T: Copy>(size: T) -> T {
    let size = Total::of(size, 0);
    match size_of::<T>() {
        4 => Total::of(size.get::<u32>().wrapping_sub(1), 0).get(),
        _ => Total::of(size.get::<u64>().wrapping_sub(1), 0).get(),
    }
}

/// All three sums of a norm. Most strips have no number to scale, and so only the middle one.
///
/// # Safety
/// As for a [`Kernel`], whose result is [`Totals`].
#[inline(always)]
unsafe fn squares<T: Float<Real = T> + num_traits::Float>(call: &Call) {
    let (zero, limit) = (T::ZERO, const { NormRange::of(T::TYPE).limit });
    // SAFETY: the caller vouches for these chunks, and for the result.
    unsafe {
        let (mut least, (early, late)) = ([T::ONE; SUM_LANES], call.ahead.split_at(call.ahead.len() / 2));
        let (early, call) = (Call { ahead: early, ..*call }, &Call { ahead: late, ..*call });
        for at in 0..call.len.div_ceil(SUM_LANES) {
            early.read_ahead(at);
            let sizes = call.args[0].chunk::<T, SUM_LANES>(at);
            let sizes: [T; SUM_LANES] = lanes(|lane| next_down(sizes[lane].abs()));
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
/// better one, whose position is in the strip, or else loses its position.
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
    // Few strips hold a new extreme, and asking that needs no branches.
    let is_worse = |&term: &T| if MAX { term <= best } else { term >= best };
    let ((chunks, rest), mut worse) = (terms.as_chunks::<SUM_LANES>(), ([0u32; 8], [0u64; 4]));
    for (at, chunk) in chunks.iter().enumerate() {
        call.read_ahead(at);
        // Counts as wide as the terms need no shuffles.
        match size_of::<T>() {
            4 => chunk.chunks(8).for_each(|some| worse.0 = lanes(|at| worse.0[at] + u32::from(is_worse(&some[at])))),
            _ => chunk.chunks(4).for_each(|some| worse.1 = lanes(|at| worse.1[at] + u64::from(is_worse(&some[at])))),
        }
    }
    let worse = black_box(worse);
    let worse = u64::from(worse.0.iter().sum::<u32>()) + worse.1.iter().sum::<u64>();
    if is_first || worse as usize + rest.len() < terms.len() || !rest.iter().all(is_worse) {
        for (at, &term) in terms.iter().enumerate() {
            if (is_first && at == 0) || beats::<T, MAX>(term, best) {
                (best, *total) = (term, Total::of(term, at));
            }
        }
    }
}

/// The kernel that reduces a strip of `term`. If `fuses`, it takes the term's arguments instead. The first of a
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
    call.ahead.iter().for_each(|ahead| ahead.fetch());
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
