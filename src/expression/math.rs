//! Elementary functions of `f32` and `f64`. They are built from arithmetic, so their bits are the
//! same everywhere.

use super::bits::Bits;
use super::{NormRange, Op, Symbol};
use crate::ElementType::{F32, U64};
use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// What differs between the two types.
struct Format {
    fraction_bits: u64,
    bias: u64,
    /// ln 2 in two parts, of which the first has so few bits that its product with an exponent is exact.
    ln_2: (f64, f64),
    /// The terms that the series of `exp` and `ln`, and the continued fraction of `tanh`, need.
    terms: (u32, u32, u32),
}

/// The same steps record an expression, and compute with a number that is known.
macro_rules! elementary {
    ($type:ty) => {
        impl $type {
            #[inline]
            fn format(self) -> Format {
                if self.element == F32 {
                    Format {
                        fraction_bits: 23,
                        bias: 127,
                        ln_2: (0.693_359_375, -2.121_944_400_546_905_8e-4),
                        terms: (7, 4, 5),
                    }
                } else {
                    let ln_2 = (f64::from_bits(0x3fe6_2e42_fee0_0000), 1.908_214_929_270_587_7e-10);
                    Format { fraction_bits: 52, bias: 1023, ln_2, terms: (13, 10, 8) }
                }
            }

            #[inline]
            pub(crate) fn to_bits(self) -> Self {
                self.reinterpret(self.element.bits())
            }

            /// The polynomial with these coefficients, of which the highest comes first.
            #[inline]
            fn horner(self, coefficients: impl Iterator<Item = f64>) -> Self {
                coefficients.map(|number| self.like(number)).reduce(|sum, next| sum * self + next).unwrap_or(self)
            }

            /// `exp(k ln 2 + r)` is `2^k exp(r)`, and the series is short for a small `r`.
            #[inline]
            pub(super) fn exp(self) -> Self {
                let Format { fraction_bits, bias, ln_2, terms } = self.format();
                let limit = bias as f64 * 0.9;
                let x = self.max(self.like(-limit)).min(self.like(limit));
                // Adding this rounds to an integer, and leaves that plus the bias in the lowest bits.
                let rounder = x.like(((3 << (fraction_bits - 1)) + bias) as f64);
                let rounded = x * x.like(LOG2_E) + rounder;
                let k = rounded - rounder;
                let r = k * x.like(-ln_2.1) + (k * x.like(-ln_2.0) + x);
                let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
                let series = r * r * r.horner((2..=terms.0).rev().map(|n| 1.0 / factorial(n))) + r + x.like(1.0);
                // 2^k may be out of range where the result is not, so it comes in two halves.
                let half = (k * x.like(0.5) + rounder).to_bits();
                let power = |exponent: Self| (exponent << half.bits(fraction_bits)).reinterpret(x.element);
                series * power(half) * power(rounded.to_bits() - half + half.bits(bias))
            }

            /// With `x = 2^k (1 + f)` and `s = f / (2 + f)`, the logarithm of `1 + f` is `2 atanh(s)`.
            #[inline]
            pub(super) fn ln(self) -> Self {
                let Format { fraction_bits, bias, ln_2, terms } = self.format();
                let (zero, two, unit) = (self.like(0.0), self.like(2.0), (1u64 << fraction_bits) as f64);
                let is_subnormal = self.lt(self.bits(1 << fraction_bits));
                let bits = is_subnormal.select(self * self.like(unit), self).to_bits();
                // The exponent steps up at the root of 2, which keeps `f` small on both sides.
                let root =
                    if self.element == F32 { (FRAC_1_SQRT_2 as f32).to_bits().into() } else { FRAC_1_SQRT_2.to_bits() };
                let bits = bits + bits.bits((bias << fraction_bits) - root);
                let f = ((bits & bits.bits((1 << fraction_bits) - 1)) + bits.bits(root)).reinterpret(self.element)
                    - self.like(1.0);
                let exponent = (bits >> bits.bits(fraction_bits)) | bits.bits((bias + fraction_bits) << fraction_bits);
                let offset = |shift: u64| self.like(unit + (bias + shift) as f64);
                let k = exponent.reinterpret(self.element) - is_subnormal.select(offset(fraction_bits), offset(0));
                let (s, half_square) = (f / (two + f), f * f * self.like(0.5));
                let z = s * s;
                let rest = z * z.horner((1..=terms.1).rev().map(|n| 2.0 / f64::from(2 * n + 1)));
                let small = s * (half_square + rest) + k * self.like(ln_2.1);
                let result = k * self.like(ln_2.0) + (f - (half_square - small));
                let beyond =
                    self.eq(zero).select(self.like(f64::NEG_INFINITY), self.lt(zero).select(self.like(f64::NAN), self));
                (zero.lt(self) & self.lt(self.like(f64::INFINITY))).select(result, beyond)
            }

            /// Lambert's continued fraction near zero, where the formula with `exp` would cancel.
            #[inline]
            pub(super) fn tanh(self) -> Self {
                let (one, two, size, z) = (self.like(1.0), self.like(2.0), self.abs(), self * self);
                let tail = (1..self.format().terms.2)
                    .rev()
                    .fold(self.like(0.0), |tail, n| z / (tail + z.like(f64::from(2 * n + 1))));
                let far = one - two / ((size * two).exp() + one);
                size.lt(self.like(0.6))
                    .select(self * (one - tail / (one + tail)), self.lt(self.like(0.0)).select(-far, far))
            }
        }
    };
}

elementary!(Symbol);
elementary!(Bits);

impl Symbol {
    /// The root of the sum of two squares, scaled so that neither is lost.
    pub(super) fn hypot(self, other: Self) -> Self {
        let (NormRange { limit, scale }, size) = (NormRange::of(self.element), self.abs().max(other.abs()));
        let unless_large = size.lt(self.like(1.0 / limit)).select(self.like(scale), self.like(1.0));
        let factor = self.like(limit).lt(size).select(self.like(1.0 / scale), unless_large);
        let (a, b) = (self * factor, other * factor);
        (a * a + b * b).unary(Op::Sqrt) / factor
    }

    /// The output function of SplitMix64.
    pub(super) fn hash(self) -> Self {
        let x = self.convert(U64);
        let mixed = |x: Self, shift| x ^ (x >> x.bits(shift));
        let x = mixed(x + x.bits(0x9e37_79b9_7f4a_7c15), 30) * x.bits(0xbf58_476d_1ce4_e5b9);
        mixed(mixed(x, 27) * x.bits(0x94d0_49bb_1331_11eb), 31)
    }
}
