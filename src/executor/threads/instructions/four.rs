//! Four lanes of `f32` in one x86 register.

use super::{Instructions, lanes};
use crate::semiring::PlusTimes;
use crate::{ElementType, Value};
use std::any::TypeId;
use std::arch::x86_64::*;
use std::mem::transmute;

#[derive(Clone, Copy)]
pub(crate) struct Four(__m128);

impl Four {
    // SAFETY: any 16 bytes are a register.
    pub const ZERO: Self = Self(unsafe { transmute::<[f32; 4], __m128>([0.0; 4]) });

    /// Whether [`Self::widen`] may be called, and the arithmetic here is that of `S`.
    #[inline(always)]
    pub fn serves<S: 'static>(instructions: Instructions) -> bool {
        TypeId::of::<S>() == TypeId::of::<PlusTimes>() && instructions != Instructions::Portable
    }

    /// # Safety
    /// [`Self::serves`] must hold.
    #[inline(always)]
    pub unsafe fn widen<T: Value>(values: [T; 4]) -> Self {
        // SAFETY: four `f16` have the size of an `i64`, and four `f32` of a register. The caller vouches for F16C.
        Self(unsafe {
            if const { matches!(T::TYPE, ElementType::F16) } {
                _mm_cvtph_ps(_mm_cvtsi64_si128(std::mem::transmute_copy(&values)))
            } else {
                transmute::<[f32; 4], __m128>(lanes(|lane| values[lane].convert()))
            }
        })
    }

    #[inline(always)]
    pub fn to_array(self) -> [f32; 4] {
        // SAFETY: the sizes agree, and any bits are an `f32`.
        unsafe { transmute::<__m128, [f32; 4]>(self.0) }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        // SAFETY: SSE is part of x86-64.
        Self(unsafe { _mm_add_ps(self.0, other.0) })
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        // SAFETY: SSE is part of x86-64.
        Self(unsafe { _mm_mul_ps(self.0, other.0) })
    }

    /// The columns of the square with these rows.
    #[inline(always)]
    pub fn transpose([Self(mut a), Self(mut b), Self(mut c), Self(mut d)]: [Self; 4]) -> [Self; 4] {
        // SAFETY: SSE is part of x86-64.
        unsafe { _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
        [Self(a), Self(b), Self(c), Self(d)]
    }
}
