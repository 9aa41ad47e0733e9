//! Vector instructions chosen at run time.
//!
//! A kernel is written once, on short arrays, and compiled for each set. Rust never fuses or
//! reorders arithmetic, so all sets give the same bits.

use super::Rayon;
use crate::error::{ensure, error};
use crate::{ElementType, Result, Scalar, Value};

/// Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Instructions {
    Portable,
    Avx2,
    Avx512,
}

impl Default for Instructions {
    /// The best that this processor has.
    fn default() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c") {
            let wide = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl");
            return if wide { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Portable
    }
}

const NAMES: [(Instructions, &str); 3] =
    [(Instructions::Portable, "portable"), (Instructions::Avx2, "avx2"), (Instructions::Avx512, "avx512")];

impl Rayon {
    /// The vector instructions in use: `"avx512"`, `"avx2"` or `"portable"`.
    pub fn instructions(&self) -> &'static str {
        NAMES[self.instructions as usize].1
    }

    /// Uses the named [instructions](Self::instructions) in place of the processor's best. Results
    /// keep their bits.
    pub fn with_instructions(self, name: &str) -> Result<Self> {
        let &(instructions, _) = NAMES.iter().find(|(_, known)| *known == name).ok_or_else(|| {
            error!(Invalid, "no instructions are called {name:?}; there are {}", NAMES.map(|(_, name)| name).join(", "))
        })?;
        ensure!(instructions <= Instructions::default(), Unavailable, "this processor has no {name} instructions");
        Ok(Self { instructions, ..self })
    }

    /// Runs `kernel` with this executor's instructions. Only real arithmetic `C` gets more than the
    /// portable version, which keeps build times down.
    #[inline(always)]
    pub(super) fn vectorized<C: Scalar, V: Vectorized>(&self, kernel: V) {
        #[cfg(target_arch = "x86_64")]
        if const { matches!(C::TYPE, ElementType::F32 | ElementType::F64) } {
            match self.instructions {
                // SAFETY: an executor names only instructions that the processor has.
                Instructions::Avx512 => return unsafe { with_avx512(kernel) },
                // SAFETY: as above.
                Instructions::Avx2 => return unsafe { with_avx2(kernel) },
                Instructions::Portable => {}
            }
        }
        portable(kernel);
    }
}

/// A kernel to compile for each set. `run` and the hot code under it must be `#[inline(always)]`.
pub(super) trait Vectorized {
    fn run(self, widen: impl Widen);
}

#[inline(never)]
pub(super) fn portable(kernel: impl Vectorized) {
    kernel.run(Plain);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,f16c")]
fn with_avx2(kernel: impl Vectorized) {
    kernel.run(F16c(()));
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512vl")]
fn with_avx512(kernel: impl Vectorized) {
    kernel.run(F16c(()));
}

/// Converts stored values to the arithmetic type, as [`Value::convert`] does.
pub(super) trait Widen: Copy {
    #[inline(always)]
    fn widen<T: Value, C: Scalar, const N: usize>(self, values: [T; N]) -> [C; N] {
        lanes(
            #[inline(always)]
            |lane| values[lane].convert(),
        )
    }
}

#[derive(Clone, Copy)]
struct Plain;

impl Widen for Plain {}

/// Proof that the processor converts `f16` itself, which the compiler cannot find out.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
struct F16c(());

#[cfg(target_arch = "x86_64")]
impl Widen for F16c {
    #[inline(always)]
    fn widen<T: Value, C: Scalar, const N: usize>(self, values: [T; N]) -> [C; N] {
        use std::arch::x86_64::{__m128i, __m256, _mm256_cvtph_ps};
        if const { !matches!(T::TYPE, ElementType::F16) } {
            return Plain.widen(values);
        }
        let mut wide = [0f32; N];
        for first in (0..N).step_by(8) {
            let (len, mut halves) = (8.min(N - first), [0u16; 8]);
            // SAFETY: `T` is `f16`, both arrays hold `len` of them, and `self` proves F16C.
            let floats = unsafe {
                halves.as_mut_ptr().copy_from_nonoverlapping(values.as_ptr().add(first).cast(), len);
                let floats = _mm256_cvtph_ps(std::mem::transmute::<[u16; 8], __m128i>(halves));
                std::mem::transmute::<__m256, [f32; 8]>(floats)
            };
            wide[first..first + len].copy_from_slice(&floats[..len]);
        }
        Plain.widen(wide)
    }
}

/// `array::from_fn`, but sure to be inlined into a kernel that has more instructions than `std`.
#[inline(always)]
pub(super) fn lanes<T: Copy + Default, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (number, lane) in lanes.iter_mut().enumerate() {
        *lane = element(number);
    }
    lanes
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    if size_of::<T>() > 0 {
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
        };
        let _ = address;
    }
}
