//! Vector instructions chosen at run time.
//!
//! A kernel is written once, on short arrays, and compiled for each set. Rust never fuses or
//! reorders arithmetic, so all sets give the same bits.

#[cfg(target_arch = "x86_64")]
mod x86;

use super::Rayon;
use crate::error::{ensure, error};
use crate::semiring::Semiring;
use crate::{Result, Scalar, Value};
use std::hint::select_unpredictable;

/// The lanes that [`Vectors`] does arithmetic on.
pub(crate) const LANES: usize = 8;
pub(crate) const CACHE_LINE: usize = 64;

/// Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Instructions {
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

impl Instructions {
    /// [`Value::convert`], without a call for each `f16`: for loops that are not [`Vectorized`].
    #[inline(always)]
    pub(crate) fn widen<T: Value, C: Scalar>(self, value: T) -> C {
        #[cfg(target_arch = "x86_64")]
        if const { matches!(T::TYPE, crate::ElementType::F16) } && self != Self::Portable {
            // SAFETY: `T` is `f16`, and an executor names only instructions that the processor has.
            return unsafe { x86::widen_half(std::mem::transmute_copy(&value)) }.convert();
        }
        value.convert()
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
    #[cfg_attr(not(target_arch = "x86_64"), allow(clippy::extra_unused_type_parameters))]
    pub(crate) fn vectorized<C: Scalar, V: Vectorized>(&self, kernel: V) {
        #[cfg(target_arch = "x86_64")]
        if const { matches!(C::TYPE, crate::ElementType::F32 | crate::ElementType::F64) } {
            match self.instructions {
                // SAFETY: an executor names only instructions that the processor has.
                Instructions::Avx512 => return unsafe { x86::with_avx512(kernel) },
                // SAFETY: as above.
                Instructions::Avx2 => return unsafe { x86::with_avx2(kernel) },
                Instructions::Portable => {}
            }
        }
        portable(kernel);
    }
}

/// A kernel to compile for each set. `run` and the hot code under it must be `#[inline(always)]`.
pub(crate) trait Vectorized {
    fn run(self, vectors: impl Vectors);
}

#[inline(never)]
pub(crate) fn portable(kernel: impl Vectorized) {
    kernel.run(Portable);
}

/// Operations on all lanes of a short array. A value proves that the processor has its instructions.
pub(crate) trait Vectors: Copy {
    /// Whether registers have 64 bytes.
    #[inline(always)]
    fn are_wide(self) -> bool {
        false
    }

    /// Converts stored values to the arithmetic type, as [`Value::convert`] does.
    #[inline(always)]
    fn widen<T: Value, C: Scalar, const N: usize>(self, values: [T; N]) -> [C; N] {
        lanes(|lane| values[lane].convert())
    }

    #[inline(always)]
    fn add<C: Scalar, S: Semiring<C>>(self, a: [C; LANES], b: [C; LANES]) -> [C; LANES] {
        lanes(|lane| S::add(a[lane], b[lane]))
    }

    #[inline(always)]
    fn mul<C: Scalar, S: Semiring<C>>(self, a: [C; LANES], b: [C; LANES]) -> [C; LANES] {
        lanes(|lane| S::mul(a[lane], b[lane]))
    }

    /// Adds `terms` to `sums` in the lanes whose length is above `at`.
    #[inline(always)]
    fn add_within<C: Scalar, S: Semiring<C>>(
        self,
        sums: [C; LANES],
        terms: [C; LANES],
        lens: [u8; LANES],
        at: u8,
    ) -> [C; LANES] {
        lanes(|lane| S::add(sums[lane], select_unpredictable(at < lens[lane], terms[lane], S::ZERO)))
    }
}

#[derive(Clone, Copy)]
struct Portable;

impl Vectors for Portable {}

/// `array::from_fn`, but sure to be inlined into a kernel that has more instructions than `std`.
#[inline(always)]
pub(crate) fn lanes<T: Copy + Default, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (number, lane) in lanes.iter_mut().enumerate() {
        *lane = element(number);
    }
    lanes
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    if size_of::<T>() > 0 {
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
        };
        let _ = address;
    }
}

/// Asks for a line for each 64 bytes of `LEN` elements. Unless `first` starts a line, the last may be left out.
#[inline(always)]
pub(crate) fn prefetch_all<T, const LEN: usize>(first: *const T) {
    for line in 0..(LEN * size_of::<T>()).div_ceil(CACHE_LINE) {
        prefetch(first.wrapping_byte_add(line * CACHE_LINE));
    }
}

/// Four cache lines that a long array's reader will soon need: one from each quarter of the window after its own.
/// A core draws a third more from memory as four streams than as one.
#[derive(Clone, Copy)]
pub(crate) struct Ahead(*const u8);

impl Ahead {
    /// The bytes that are read for each.
    pub const PACE: usize = 4 * CACHE_LINE;
    const WINDOW: usize = 32 << 10;

    #[inline(always)]
    pub fn of<T>(read: *const T) -> Self {
        let ahead = |at: usize| (at - at % Self::WINDOW).wrapping_add(Self::WINDOW + at % Self::WINDOW / 4);
        Self(read.cast::<u8>().map_addr(ahead))
    }

    /// Asks for them to come to the second cache.
    #[inline(always)]
    pub fn fetch(self) {
        for line in [0, 1, 2, 3].map(|quarter| self.0.wrapping_add(quarter * Self::WINDOW / 4)) {
            // SAFETY: every x86-64 processor has the instruction, and it never faults.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line.cast())
            };
            let _ = line;
        }
    }
}

/// An output of more bytes than this is not worth keeping in the cache.
pub(crate) const STREAMED_BYTES: usize = 64 << 20;

/// Whether [`stream`] can write each `N` elements from `target` on.
#[inline(always)]
pub(crate) fn can_stream<T, const N: usize>(target: *const T) -> bool {
    cfg!(target_arch = "x86_64") && size_of::<[T; N]>().is_multiple_of(16) && target.addr().is_multiple_of(16)
}

/// Writes past the cache.
///
/// # Safety
/// [`can_stream`] must hold for `target`, which nobody may use before this thread calls [`finish_streaming`].
#[inline(always)]
pub(crate) unsafe fn stream<T: Value, const N: usize>(values: [T; N], target: &mut [T]) {
    let (from, to) = (values.as_ptr(), target[..N].as_mut_ptr());
    #[cfg(target_arch = "x86_64")]
    for part in 0..size_of::<[T; N]>() / 16 {
        use std::arch::x86_64::{__m128i, _mm_stream_si128};
        // SAFETY: both have this part, values have no padding, and the caller vouches for the rest.
        unsafe { _mm_stream_si128(to.cast::<__m128i>().add(part), from.cast::<__m128i>().add(part).read_unaligned()) };
    }
    let _ = (from, to);
}

#[inline(always)]
pub(crate) fn finish_streaming() {
    // SAFETY: every x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}
