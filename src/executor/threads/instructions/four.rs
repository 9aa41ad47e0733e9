//! Four lanes of `f32` in one x86 register, or of `f64` in two. Wider registers lose on their shuffles what they save.

use super::{Instructions, lanes};
use crate::semiring::PlusTimes;
use crate::{ElementType, Scalar, Value};
use std::any::TypeId;
use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::{transmute, transmute_copy};

/// `C` must be `f32` or `f64`.
#[derive(Clone, Copy)]
pub(crate) struct Four<C>([Register<C>; 2]);

#[derive(Clone, Copy)]
struct Register<C>(__m128, PhantomData<C>);

macro_rules! lanewise {
    ($name:ident: $single:ident, $double:ident) => {
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            // SAFETY: SSE2 is part of x86-64.
            Self::new(unsafe {
                if Four::<C>::WIDTH == 4 {
                    $single(self.0, other.0)
                } else {
                    _mm_castpd_ps($double(_mm_castps_pd(self.0), _mm_castps_pd(other.0)))
                }
            })
        }
    };
}

impl<C: Scalar> Register<C> {
    const fn new(bits: __m128) -> Self {
        Self(bits, PhantomData)
    }

    /// # Safety
    /// [`Four::serves`] must hold.
    #[inline(always)]
    unsafe fn widen<T: Value>(mut value: impl FnMut(usize) -> T) -> Self {
        // SAFETY: four `f16` have the size of an `i64`, and the others of a register. The caller vouches for F16C.
        Self::new(unsafe {
            match Four::<C>::WIDTH {
                4 if T::TYPE == ElementType::F16 => {
                    _mm_cvtph_ps(_mm_cvtsi64_si128(transmute_copy(&lanes::<T, 4>(value))))
                }
                4 => _mm_setr_ps(value(0).convert(), value(1).convert(), value(2).convert(), value(3).convert()),
                _ => _mm_castpd_ps(_mm_setr_pd(value(0).convert(), value(1).convert())),
            }
        })
    }

    lanewise!(plus: _mm_add_ps, _mm_add_pd);
    lanewise!(times: _mm_mul_ps, _mm_mul_pd);
    lanewise!(first_lanes: _mm_unpacklo_ps, _mm_unpacklo_pd);
    lanewise!(last_lanes: _mm_unpackhi_ps, _mm_unpackhi_pd);
}

impl<C: Scalar> Four<C> {
    /// The lanes of a register.
    pub const WIDTH: usize = if size_of::<C>() == 4 { 4 } else { 2 };
    // SAFETY: any 16 bytes are a register.
    pub const ZERO: Self = Self([Register::new(unsafe { transmute::<[f32; 4], __m128>([0.0; 4]) }); 2]);

    /// Whether the unsafe functions may be called, and the arithmetic here is that of `S`.
    #[inline(always)]
    pub fn serves<S: 'static>(instructions: Instructions) -> bool {
        TypeId::of::<S>() == TypeId::of::<PlusTimes>() && instructions != Instructions::Portable
    }

    /// # Safety
    /// [`Self::serves`] must hold.
    #[inline(always)]
    pub unsafe fn widen<T: Value>(values: [T; 4]) -> Self {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self([Register::widen(|lane| values[lane]), Register::widen(|lane| values[(lane + 2) % 4])]) }
    }

    #[inline(always)]
    pub fn to_array(self) -> [C; 4] {
        // SAFETY: the lanes come first, and any bits are a float.
        unsafe { transmute_copy(&[self.0[0].0, self.0[1].0]) }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self([self.0[0].plus(other.0[0]), self.0[1].plus(other.0[1])])
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self([self.0[0].times(other.0[0]), self.0[1].times(other.0[1])])
    }

    /// Adds to each lane, in order, [`Self::WIDTH`] products of the `factors` of that lane and a position.
    ///
    /// # Safety
    /// [`Self::serves`] must hold.
    #[inline(always)]
    pub unsafe fn plus_products<A: Value, X: Value>(self, factors: impl Fn(usize, usize) -> (A, X)) -> Self {
        let mut along = [self.0[0]; 4];
        for (lane, terms) in along.iter_mut().enumerate() {
            // SAFETY: the caller's promise is passed on.
            *terms =
                unsafe { Register::widen(|at| factors(lane, at).0).times(Register::widen(|at| factors(lane, at).1)) };
        }
        let ([a, b, c, d], [low, high]) = (along, self.0);
        let add = |sums: Register<C>, left: Register<C>, right| {
            sums.plus(left.first_lanes(right)).plus(left.last_lanes(right))
        };
        Self(match Self::WIDTH {
            4 => [add(add(low, a.first_lanes(c), b.first_lanes(d)), a.last_lanes(c), b.last_lanes(d)), high],
            _ => [add(low, a, b), add(high, c, d)],
        })
    }
}
