//! The types of matrix values, their arithmetic, and the conversions between them.

use crate::{Complex, Element, bf16, f16};

/// A value of any scalar type, held without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// An integer, or a `bool` as 0 or 1.
    Integer(i64),
    /// A real number.
    Real(f64),
    /// A complex number: the real part, then the imaginary part.
    Complex(f64, f64),
}

impl Number {
    /// The real and imaginary parts. An integer is rounded to the nearest `f64`.
    #[inline(always)]
    pub fn parts(self) -> (f64, f64) {
        match self {
            Self::Integer(value) => (value as f64, 0.0),
            Self::Real(value) => (value, 0.0),
            Self::Complex(re, im) => (re, im),
        }
    }

    /// Rounds once, where going through `f64` would round an integer twice.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        match self {
            Self::Integer(value) => value as f32,
            other => other.parts().0 as f32,
        }
    }

    #[inline(always)]
    fn to_i64(self) -> i64 {
        match self {
            Self::Integer(value) => value,
            other => other.parts().0 as i64,
        }
    }

    fn is_integer(self) -> bool {
        const END: f64 = -(i64::MIN as f64);
        let (re, im) = self.parts();
        matches!(self, Self::Integer(_)) || (im == 0.0 && re.trunc() == re && (-END..END).contains(&re))
    }
}

/// What a sparse matrix stores: a [`Scalar`], or `()` for a pattern, whose entries count as 1.
pub trait Value: Element {
    /// The value, without loss.
    fn to_number(self) -> Number;

    /// The complex conjugate; any other value is returned as it is.
    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    /// Converts to the nearest `U`, unchecked: see [`Scalar::from_number`].
    #[inline(always)]
    fn convert<U: Scalar>(self) -> U {
        U::from_number(self.to_number())
    }
}

/// A number type: `f16`, `bf16`, `f32`, `f64`, `Complex<f32>`, `Complex<f64>`, `i32`, `i64` or
/// `bool`. These methods wrap integers, which no matrix operation does. For `bool`, plus is or and
/// times is and. Sealed.
pub trait Scalar: Value + Promote<Self, Output = Self> {
    /// The type that arithmetic runs in: `f32` for the 16-bit floats, otherwise `Self`.
    type Compute: Scalar<Compute = Self::Compute>;

    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    /// The rounded sum.
    fn plus(self, other: Self) -> Self;

    /// The rounded product. A complex product rounds each of its six real operations.
    fn times(self, other: Self) -> Self;

    /// The negation. A `bool` is its own.
    fn negate(self) -> Self;

    /// The nearest value. An imaginary part that has no place is dropped, and the 16-bit floats
    /// are reached through `f32`.
    fn from_number(number: Number) -> Self;

    /// The nearest value, or `None` if more than rounding would be lost: an imaginary part, a
    /// fraction in an integer type, or a finite number out of range.
    fn checked_from_number(number: Number) -> Option<Self> {
        let value = Self::from_number(number);
        let (re, im) = number.parts();
        let kept = |from: f64, to: f64| to.is_finite() || !from.is_finite();
        match value.to_number() {
            Number::Integer(integer) => number.is_integer() && integer == number.to_i64(),
            Number::Real(real) => im == 0.0 && kept(re, real),
            Number::Complex(real, imaginary) => kept(re, real) && kept(im, imaginary),
        }
        .then_some(value)
    }
}

impl Value for () {
    #[inline(always)]
    fn to_number(self) -> Number {
        Number::Integer(1)
    }
}

macro_rules! scalar {
    (
        $type:ty, compute $compute:ty, zero $zero:expr, one $one:expr,
        |$a:ident, $b:ident| plus $plus:expr, times $times:expr, negate $negate:expr,
        to $to:expr, from $from:expr $(, conjugate $conjugate:expr)?
    ) => {
        impl Value for $type {
            #[inline(always)]
            fn to_number(self) -> Number {
                let $a = self;
                $to
            }
            $(
                #[inline(always)]
                fn conjugate(self) -> Self {
                    let $a = self;
                    $conjugate
                }
            )?
        }

        impl Scalar for $type {
            type Compute = $compute;
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $plus
            }

            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $times
            }

            #[inline(always)]
            fn negate(self) -> Self {
                let $a = self;
                $negate
            }

            #[inline(always)]
            fn from_number($a: Number) -> Self {
                $from
            }
        }
    };
}

scalar!(bool, compute bool, zero false, one true, |a, b| plus a | b, times a & b, negate a,
    to Number::Integer(a.into()), from a.parts() != (0.0, 0.0));
scalar!(i32, compute i32, zero 0, one 1, |a, b| plus a.wrapping_add(b), times a.wrapping_mul(b),
    negate a.wrapping_neg(), to Number::Integer(a.into()), from a.to_i64().clamp(i32::MIN.into(), i32::MAX.into()) as i32);
scalar!(i64, compute i64, zero 0, one 1, |a, b| plus a.wrapping_add(b), times a.wrapping_mul(b),
    negate a.wrapping_neg(), to Number::Integer(a), from a.to_i64());
scalar!(f16, compute f32, zero f16::ZERO, one f16::ONE, |a, b| plus a + b, times a * b, negate -a,
    to Number::Real(widen(a).into()), from f16::from_f32(a.to_f32()));
scalar!(bf16, compute f32, zero bf16::ZERO, one bf16::ONE, |a, b| plus a + b, times a * b, negate -a,
    to Number::Real(a.to_f32().into()), from bf16::from_f32(a.to_f32()));
scalar!(f32, compute f32, zero 0.0, one 1.0, |a, b| plus a + b, times a * b, negate -a,
    to Number::Real(a.into()), from a.to_f32());
scalar!(f64, compute f64, zero 0.0, one 1.0, |a, b| plus a + b, times a * b, negate -a,
    to Number::Real(a), from a.parts().0);
scalar!(Complex<f32>, compute Self, zero Complex::new(0.0, 0.0), one Complex::new(1.0, 0.0),
    |a, b| plus a + b, times a * b, negate -a, to Number::Complex(a.re.into(), a.im.into()),
    from Complex::new(a.to_f32(), a.parts().1 as f32), conjugate a.conj());
scalar!(Complex<f64>, compute Self, zero Complex::new(0.0, 0.0), one Complex::new(1.0, 0.0),
    |a, b| plus a + b, times a * b, negate -a, to Number::Complex(a.re, a.im),
    from Complex::new(a.parts().0, a.parts().1), conjugate a.conj());

/// `f16::to_f32`, whose own use of the instruction is a call that cannot be inlined into a kernel.
#[inline(always)]
fn widen(value: f16) -> f32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        let mut register = f32::from_bits(value.to_bits().into());
        // SAFETY: the processor has the instruction, and it changes only its register.
        unsafe { std::arch::asm!("vcvtph2ps {0}, {0}", inout(xmm_reg) register, options(pure, nomem, nostack)) };
        return register;
    }
    value.to_f32()
}

/// A number type that has an order and its own arithmetic: `f32`, `f64`, `i32` or `i64`. Sealed.
pub trait Ordered: Scalar<Compute = Self> + PartialOrd + num_traits::Bounded + std::ops::Div<Output = Self> {
    /// Infinity, or an integer type's maximum.
    const GREATEST: Self;

    /// The sum, or the nearest value to it that the type has.
    fn saturating_plus(self, other: Self) -> Self;
}

macro_rules! ordered {
    ($($type:ty: $greatest:ident, $sum:path;)*) => {$(
        impl Ordered for $type {
            const GREATEST: Self = Self::$greatest;

            #[inline(always)]
            fn saturating_plus(self, other: Self) -> Self {
                $sum(self, other)
            }
        }
    )*};
}

ordered! {
    f32: INFINITY, std::ops::Add::add;
    f64: INFINITY, std::ops::Add::add;
    i32: MAX, i32::saturating_add;
    i64: MAX, i64::saturating_add;
}

/// The wider of two types that can meet in one product.
///
/// Floating-point types mix with each other, and so do the two integer types.
#[diagnostic::on_unimplemented(message = "`{Self}` and `{Other}` do not mix; cast one of them")]
pub trait Promote<Other: Element>: Value {
    /// The narrowest type that holds both.
    type Output: Scalar;
}

/// A matrix's value type that can multiply an input of `X` into an output of `Y`.
pub trait Widest<X: Element, Y: Element>: Value {
    /// The type of the arithmetic, and of alpha and beta: the widest of the three, and at least
    /// `f32`.
    type Arithmetic: Scalar;
}

impl<A: Promote<X, Output: Promote<Y>>, X: Element, Y: Element> Widest<X, Y> for A {
    type Arithmetic = <<A::Output as Promote<Y>>::Output as Scalar>::Compute;
}

impl<T: Scalar> Promote<T> for () {
    type Output = T;
}

macro_rules! promote {
    ($($wide:ty: $($narrow:ty),*;)*) => {$(
        impl Promote<$wide> for $wide {
            type Output = $wide;
        }
        $(promote!($wide, $narrow => $wide);)*
    )*};
    ($a:ty, $b:ty => $output:ty) => {
        impl Promote<$b> for $a {
            type Output = $output;
        }
        impl Promote<$a> for $b {
            type Output = $output;
        }
    };
}

promote! {
    bool: ;
    i32: ;
    i64: i32;
    f16: ;
    bf16: ;
    f32: f16, bf16;
    f64: f16, bf16, f32;
    Complex<f32>: f16, bf16, f32;
    Complex<f64>: f16, bf16, f32, f64, Complex<f32>;
}
promote!(f16, bf16 => f32);
promote!(f64, Complex<f32> => Complex<f64>);
