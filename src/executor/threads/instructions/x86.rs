//! AVX2 and AVX-512. Ordinary arithmetic on `f32` and `f64` is spelled out, because left to itself
//! the compiler splits eight lanes into odd pieces; other semirings take the portable operations.

use super::{LANES, Portable, Vectorized, Vectors};
use crate::semiring::{PlusTimes, Semiring};
use crate::{ElementType, Scalar, Value};
use std::any::TypeId;
use std::arch::x86_64::*;
use std::mem::transmute_copy as cast;

#[target_feature(enable = "avx2,f16c,fma")]
pub(super) fn with_avx2(kernel: impl Vectorized) {
    kernel.run(Avx::<false>);
}

#[target_feature(enable = "avx512f,avx512vl")]
pub(super) fn with_avx512(kernel: impl Vectorized) {
    kernel.run(Avx::<true>);
}

/// The bits of an `f16` as a number. Unlike the intrinsic, this inlines into any function.
///
/// # Safety
/// The processor must have F16C.
#[inline(always)]
pub(super) unsafe fn widen_half(bits: u16) -> f32 {
    let mut value = f32::from_bits(bits.into());
    // SAFETY: the caller vouches for the instruction, which uses only this register.
    unsafe { std::arch::asm!("vcvtph2ps {0}, {0}", inout(xmm_reg) value, options(pure, nomem, nostack)) };
    value
}

/// Made only above, so it proves AVX2 and F16C, and with `WIDE` also AVX-512 F and VL.
#[derive(Clone, Copy)]
struct Avx<const WIDE: bool>;

/// The registers that hold eight lanes.
enum Registers {
    OneOfF32,
    TwoOfF64,
    OneOfF64,
    None,
}

impl<const WIDE: bool> Avx<WIDE> {
    #[inline(always)]
    fn registers<C: Scalar, S: 'static>() -> Registers {
        match C::TYPE {
            _ if TypeId::of::<S>() != TypeId::of::<PlusTimes>() => Registers::None,
            ElementType::F32 => Registers::OneOfF32,
            ElementType::F64 if WIDE => Registers::OneOfF64,
            ElementType::F64 => Registers::TwoOfF64,
            _ => Registers::None,
        }
    }
}

macro_rules! lanewise {
    ($name:ident: $f32x8:ident, $f64x4:ident, $f64x8:ident) => {
        #[inline(always)]
        fn $name<C: Scalar, S: Semiring<C>>(self, a: [C; LANES], b: [C; LANES]) -> [C; LANES] {
            // SAFETY: `self` proves the instructions, and the registers have the lanes' size.
            unsafe {
                match Self::registers::<C, S>() {
                    Registers::OneOfF32 => cast(&$f32x8(cast(&a), cast(&b))),
                    Registers::TwoOfF64 => {
                        let (a, b): ([__m256d; 2], [__m256d; 2]) = (cast(&a), cast(&b));
                        cast(&[$f64x4(a[0], b[0]), $f64x4(a[1], b[1])])
                    }
                    Registers::OneOfF64 => cast(&$f64x8(cast(&a), cast(&b))),
                    Registers::None => Portable.$name::<C, S>(a, b),
                }
            }
        }
    };
}

impl<const WIDE: bool> Vectors for Avx<WIDE> {
    #[inline(always)]
    fn are_wide(self) -> bool {
        WIDE
    }

    lanewise!(add: _mm256_add_ps, _mm256_add_pd, _mm512_add_pd);
    lanewise!(mul: _mm256_mul_ps, _mm256_mul_pd, _mm512_mul_pd);

    #[inline(always)]
    fn add_within<C: Scalar, S: Semiring<C>>(
        self,
        sums: [C; LANES],
        terms: [C; LANES],
        lens: [u8; LANES],
        at: u8,
    ) -> [C; LANES] {
        // SAFETY: `self` proves the instructions, and the registers have the lanes' size.
        let kept = unsafe {
            let bytes = _mm_cvtsi64_si128(i64::from_le_bytes(lens));
            match Self::registers::<C, S>() {
                Registers::OneOfF32 => {
                    let within = _mm256_cmpgt_epi32(_mm256_cvtepu8_epi32(bytes), _mm256_set1_epi32(at.into()));
                    cast(&_mm256_and_ps(cast(&terms), _mm256_castsi256_ps(within)))
                }
                Registers::TwoOfF64 => {
                    let (terms, at): ([__m256d; 2], _) = (cast(&terms), _mm256_set1_epi64x(at.into()));
                    let low = _mm256_cmpgt_epi64(_mm256_cvtepu8_epi64(bytes), at);
                    let high = _mm256_cmpgt_epi64(_mm256_cvtepu8_epi64(_mm_srli_si128::<4>(bytes)), at);
                    cast(&[
                        _mm256_and_pd(terms[0], _mm256_castsi256_pd(low)),
                        _mm256_and_pd(terms[1], _mm256_castsi256_pd(high)),
                    ])
                }
                Registers::OneOfF64 => {
                    let within = _mm512_cmpgt_epi64_mask(_mm512_cvtepu8_epi64(bytes), _mm512_set1_epi64(at.into()));
                    cast(&_mm512_maskz_mov_pd(within, cast(&terms)))
                }
                Registers::None => return Portable.add_within::<C, S>(sums, terms, lens, at),
            }
        };
        self.add::<C, S>(sums, kept)
    }

    #[inline(always)]
    fn widen<T: Value, C: Scalar, const N: usize>(self, values: [T; N]) -> [C; N] {
        if const { !matches!(T::TYPE, ElementType::F16) } {
            return Portable.widen(values);
        }
        let mut wide = [0f32; N];
        for first in (0..N).step_by(8) {
            let (len, mut halves) = (8.min(N - first), [0u16; 8]);
            // SAFETY: `T` is `f16`, both arrays hold `len` of them, and `self` proves F16C.
            let floats: [f32; 8] = unsafe {
                halves.as_mut_ptr().copy_from_nonoverlapping(values.as_ptr().add(first).cast(), len);
                cast(&_mm256_cvtph_ps(cast(&halves)))
            };
            wide[first..first + len].copy_from_slice(&floats[..len]);
        }
        Portable.widen(wide)
    }
}
