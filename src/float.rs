//! The types that can be divided, and so solved in.

use crate::{Complex, Scalar};
use std::fmt::Display;
use std::ops::Neg;

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. Sealed.
///
/// It has the arithmetic operators. [`Value::convert`](crate::Value::convert) makes it from, or into,
/// any other number.
///
/// ```
/// use sparsile::{Float, Result, Value, vector};
///
/// fn normalize<T: Float>(x: &mut [T]) -> Result<f64> {
///     let norm = vector::norm(x)?;
///     vector::scale(T::ONE / norm.convert(), x)?;
///     Ok(norm.into())
/// }
///
/// let mut x = [0f32, 4.0];
/// assert_eq!((normalize(&mut x)?, x), (4.0, [0.0, 1.0]));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub trait Float: Scalar<Compute = Self> + num_traits::NumAssign + Neg<Output = Self> + Display {
    /// The type of a norm, and of each part of a complex number. For `abs`, `sqrt` and the like,
    /// import [`sparsile::num_traits::Float`](num_traits::Float) as `_`.
    type Real: Float<Real = Self::Real> + num_traits::Float + Into<f64>;

    /// The same kind of number in single precision.
    #[doc(hidden)]
    type Single: Float;

    /// The real and the imaginary part.
    fn parts(self) -> (Self::Real, Self::Real);

    /// The number with these parts. A real type drops the second.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;

    /// The quotient. A complex one follows Smith's method, which squares nothing and so seldom
    /// overflows.
    fn over(self, divisor: Self) -> Self;
}

macro_rules! floats {
    ($($real:ty),*) => {$(
        impl Float for $real {
            type Real = Self;
            type Single = f32;

            #[inline(always)]
            fn parts(self) -> (Self, Self) {
                (self, 0.0)
            }

            #[inline(always)]
            fn from_parts(re: Self, _im: Self) -> Self {
                re
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Float for Complex<$real> {
            type Real = $real;
            type Single = Complex<f32>;

            #[inline(always)]
            fn parts(self) -> ($real, $real) {
                (self.re, self.im)
            }

            #[inline(always)]
            fn from_parts(re: $real, im: $real) -> Self {
                Self::new(re, im)
            }

            #[inline]
            fn over(self, Complex { re, im }: Self) -> Self {
                if re.abs() >= im.abs() {
                    let ratio = im / re;
                    Self::new(self.re + self.im * ratio, self.im - self.re * ratio) / (re + im * ratio)
                } else {
                    let ratio = re / im;
                    Self::new(self.re * ratio + self.im, self.im * ratio - self.re) / (re * ratio + im)
                }
            }
        }
    )*};
}

floats!(f32, f64);
