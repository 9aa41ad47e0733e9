//! One loop over a strip for each operation and type.

use crate::executor::op::SUM_LANES;
use crate::executor::threads::instructions::{Ahead, lanes, prefetch, stream};
use crate::expression::{Node, NormRange, Op};
use crate::{Complex, ElementType, ElementType::*, Float, Value, bf16, f16};
use num_traits::Float as _;
use std::hint::select_unpredictable;
use std::num::Wrapping;

/// The values of a node in one strip, and more up to a multiple of [`SUM_LANES`]. A uniform node has
/// just that many, and a step of 0.
#[derive(Clone, Copy)]
pub(super) struct Values {
    pub start: *mut u8,
    pub step: usize,
}

impl Values {
    /// # Safety
    /// The chunk must be among the values, and these be `T`s.
    #[inline(always)]
    pub unsafe fn chunk<T, const N: usize>(self, number: usize) -> [T; N] {
        // SAFETY: the caller vouches for it.
        unsafe { self.start.cast::<[T; N]>().add(number * self.step).read_unaligned() }
    }
}

pub(super) struct Call<'a> {
    pub len: usize,
    pub result: *mut u8,
    pub args: [Values; 3],
    /// The start, the stride and the length of the vector that is gathered from or scattered to.
    pub vector: (*mut u8, usize, usize),
    /// How many positions of a gather can be read, to prefetch by. They may go on past the strip.
    pub reach: usize,
    /// What to ask for meanwhile: up to one for each [`SUM_LANES`] items.
    pub ahead: &'a [Ahead],
}

impl Call<'_> {
    /// Goes with each [`SUM_LANES`] items, so that memory is busy while a kernel works in the cache.
    #[inline(always)]
    pub fn read_ahead(&self, chunk: usize) {
        self.ahead.get(chunk).into_iter().for_each(|ahead| ahead.fetch());
    }
}

/// One loop, for any processor and for those with AVX2 and FMA. The caller must pass values of the
/// types that it was chosen for, and have the right to write its result.
pub(super) type Kernel = [unsafe fn(&Call); 2];

macro_rules! kernel {
    (|$call:ident| $body:expr) => {{
        #[inline(always)]
        unsafe fn portable($call: &Call) {
            // SAFETY: the caller vouches for the call.
            unsafe { $body }
        }
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c"))]
        unsafe fn wide(call: &Call) {
            // SAFETY: as above.
            unsafe { portable(call) }
        }
        [portable as unsafe fn(&Call), wide]
    }};
    ($a:ident: $first:ty => $body:expr) => {
        kernel!(|call| each(call, |$a: $first, (), ()| $body))
    };
    ($a:ident, $b:ident => $body:expr) => {
        kernel!(|call| each(call, |$a: T, $b: T, ()| $body))
    };
}

/// Evaluates `$body` with `$type` as the one of a family that stands for `$element`.
macro_rules! typed {
    ($type:ident in sizes($element:expr) => $body:expr) => {
        typed!(@ $type, $element.size(), $body; 1: u8, 2: u16, 4: u32, 8: u64, 16: u128)
    };
    ($type:ident in bits($element:expr) => $body:expr) => { typed!(@ $type, $element.size(), $body; 1: u8, 4: u32, 8: u64) };
    ($type:ident in integers($element:expr) => $body:expr) => {
        typed!(@ $type, $element, $body; I32: i32, I64: i64, U32: u32, U64: u64)
    };
    ($type:ident in reals($element:expr) => $body:expr) => { typed!(@ $type, $element.real(), $body; F32: f32, F64: f64) };
    ($type:ident in ordered($element:expr) => $body:expr) => {
        typed!(@ $type, $element, $body; I32: i32, I64: i64, U32: u32, U64: u64, F32: f32, F64: f64)
    };
    ($type:ident in rings($element:expr) => $body:expr) => {
        typed!(@ $type, $element.unsigned(), $body;
            U32: Wrapping<u32>, U64: Wrapping<u64>, F32: f32, F64: f64, C32: Complex<f32>, C64: Complex<f64>)
    };
    (@ $type:ident, $key:expr, $body:expr; $($tag:tt: $member:ty),*) => {
        match $key {
            $($tag => {
                type $type = $member;
                $body
            })*
            _ => unreachable!("symbols lower all other types"),
        }
    };
}

pub(super) use {kernel, typed};

/// # Safety
/// As for a [`Kernel`]. The result may lie on an argument of its size.
#[inline(always)]
unsafe fn each<A: Copy, B: Copy, C: Copy, R: Copy + Default>(call: &Call, compute: impl Fn(A, B, C) -> R) {
    const N: usize = SUM_LANES / 2;
    let ([a, b, c], result) = (call.args, call.result.cast::<[R; N]>());
    let call = &Call { ..*call };
    for chunk in 0..call.len.div_ceil(SUM_LANES) {
        call.read_ahead(chunk);
        for at in 2 * chunk..2 * chunk + 2 {
            // SAFETY: the caller vouches for this many.
            unsafe {
                let (a, b, c) = (a.chunk::<A, N>(at), b.chunk::<B, N>(at), c.chunk::<C, N>(at));
                result.add(at).write_unaligned(lanes(|lane| compute(a[lane], b[lane], c[lane])));
            }
        }
    }
}

/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
unsafe fn gather<T: Copy + Default, W: Copy + Into<u64>>(call: &Call) {
    const AHEAD: usize = 64;
    call.ahead.iter().for_each(|ahead| ahead.fetch());
    let (start, stride, len) = (call.vector.0.cast::<T>(), call.vector.1, call.vector.2 as u64);
    let (count, last, positions, result) =
        (call.len.next_multiple_of(SUM_LANES), call.reach - 1, call.args[0].start, call.result);
    // SAFETY: the caller vouches for this many positions and results, and each position is checked.
    unsafe {
        let position = |at: usize| positions.cast::<W>().add(at).read().into();
        let address = |at: usize| start.wrapping_add((position(at) as usize).wrapping_mul(stride));
        for at in 0..count {
            prefetch(address((at + AHEAD).min(last)));
            let value = if position(at) < len { address(at).read_unaligned() } else { T::default() };
            result.cast::<T>().add(at).write_unaligned(value);
        }
    }
}

/// Copies whole cache lines past the cache, which saves reading them first.
///
/// # Safety
/// The result must be `call.len` bytes that can be streamed, and the first argument have as many.
pub(super) unsafe fn stream_bytes(call: &Call) {
    const WORDS: usize = Ahead::PACE / size_of::<i64>();
    let (values, result, call) = (call.args[0], call.result.cast::<[i64; WORDS]>(), &Call { ..*call });
    for at in 0..call.len / Ahead::PACE {
        call.read_ahead(at);
        // SAFETY: the caller vouches for both.
        unsafe { stream(values.chunk::<i64, WORDS>(at), &mut *result.add(at)) };
    }
}

/// What `value` adds to sum number `RANGE` of a norm.
#[inline(always)]
pub(super) fn square<T: Float, const RANGE: u16>(value: T) -> T::Real {
    let NormRange { limit, scale } = const { NormRange::of(T::TYPE) };
    let of_part = |part: T::Real| {
        let (is_small, is_large) = (part.abs() < limit.recip().convert(), part.abs() > limit.convert());
        // Choosing before squaring keeps slow subnormal products away.
        let scaled = match RANGE {
            0 => select_unpredictable(is_small, part, Default::default()) * scale.convert(),
            1 => select_unpredictable(is_small | is_large, Default::default(), part),
            _ => select_unpredictable(is_large, part, Default::default()) * scale.recip().convert(),
        };
        scaled * scaled
    };
    let (re, im) = value.parts();
    if T::TYPE.is_complex() { of_part(re) + of_part(im) } else { of_part(re) }
}

/// `a b + c`, rounded twice.
pub(super) fn product_sum(element: ElementType) -> Kernel {
    typed!(T in rings(element) => kernel!(|call| each(call, |a: T, b: T, c: T| a * b + c)))
}

/// The kernel for a node whose first argument has the type `from`.
#[allow(clippy::eq_op, clippy::unnecessary_cast, reason = "the same text serves all types")]
pub(super) fn choose(node: &Node, from: ElementType) -> Kernel {
    let to = node.element;
    match node.op {
        Op::Gather if from.size() == 4 => typed!(T in sizes(to) => kernel!(|call| gather::<T, u32>(call))),
        Op::Gather => typed!(T in sizes(to) => kernel!(|call| gather::<T, u64>(call))),
        Op::Copy => typed!(T in sizes(to) => kernel!(a: T => a)),
        Op::Select => {
            typed!(T in sizes(to) => kernel!(|call| each(call, |a: u8, b: T, c| select_unpredictable(a != 0, b, c))))
        }
        Op::Cast => match (from, to) {
            (F16, _) => kernel!(a: f16 => a.convert::<f32>()),
            (Bf16, _) => kernel!(a: bf16 => a.to_f32()),
            (_, F16) => kernel!(a: f32 => f16::from_f32(a)),
            (_, Bf16) => kernel!(a: f32 => bf16::from_f32(a)),
            (Bool, _) => typed!(T in ordered(to) => kernel!(a: u8 => a as T)),
            _ => typed!(S in ordered(from) => typed!(T in ordered(to) => kernel!(a: S => a as T))),
        },
        Op::Neg => typed!(T in reals(to) => kernel!(a: T => -a)),
        Op::Abs => typed!(T in reals(to) => kernel!(a: T => a.abs())),
        Op::Sqrt => typed!(T in reals(to) => kernel!(a: T => a.sqrt())),
        Op::Floor => typed!(T in reals(to) => kernel!(a: T => a.floor())),
        Op::Fma => typed!(T in reals(to) => kernel!(|call| each(call, T::mul_add))),
        Op::Re => typed!(T in reals(to) => kernel!(a: Complex<T> => a.re)),
        Op::Im => typed!(T in reals(to) => kernel!(a: Complex<T> => a.im)),
        Op::Conj => typed!(T in reals(to) => kernel!(a: Complex<T> => a.conj())),
        Op::Complex => typed!(T in reals(to) => kernel!(a, b => Complex::new(a, b))),
        Op::Add => typed!(T in rings(to) => kernel!(a, b => a + b)),
        Op::Sub => typed!(T in rings(to) => kernel!(a, b => a - b)),
        Op::Mul => typed!(T in rings(to) => kernel!(a, b => a * b)),
        Op::Div if to.is_integer() => typed!(T in integers(to) => kernel!(a, b => a.checked_div(b).unwrap_or(0))),
        Op::Div => typed!(T in reals(to) => kernel!(a, b => a / b)),
        Op::Min => typed!(T in ordered(to) => kernel!(a, b => select_unpredictable((a < b) | (a != a), a, b))),
        Op::Max => typed!(T in ordered(to) => kernel!(a, b => select_unpredictable((a > b) | (a != a), a, b))),
        Op::And => typed!(T in bits(to) => kernel!(a, b => a & b)),
        Op::Or => typed!(T in bits(to) => kernel!(a, b => a | b)),
        Op::Xor => typed!(T in bits(to) => kernel!(a, b => a ^ b)),
        Op::Shl => typed!(T in integers(to) => kernel!(a, b => a.wrapping_shl(b as u32))),
        Op::Shr => typed!(T in integers(to) => kernel!(a, b => a.wrapping_shr(b as u32))),
        Op::Less => typed!(T in ordered(from) => kernel!(a, b => a < b)),
        Op::LessOrEqual => typed!(T in ordered(from) => kernel!(a, b => a <= b)),
        Op::Equal => typed!(T in ordered(from) => kernel!(a, b => a == b)),
        // The square of a real is always fused with its sum.
        Op::Square if node.slot == 0 => typed!(T in reals(to) => kernel!(a: Complex<T> => square::<_, 0>(a))),
        Op::Square if node.slot == 1 => typed!(T in reals(to) => kernel!(a: Complex<T> => square::<_, 1>(a))),
        Op::Square => typed!(T in reals(to) => kernel!(a: Complex<T> => square::<_, 2>(a))),
        Op::Scalar | Op::Literal | Op::Position | Op::Row | Op::Load => unreachable!("the plan does these"),
    }
}
