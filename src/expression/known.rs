//! Numbers with the operations of an expression.

use super::bits::Bits;
use crate::{Float, Ordered, Scalar, Value};
use std::ops;

/// A number with operators and methods of [`Expr`](crate::expr::Expr), which give the same bits. It is what the
/// closures of [`define_semiring!`](crate::define_semiring) get on the host. Integers wrap, and cannot be divided.
#[derive(Clone, Copy, Debug)]
pub struct Known<T>(T);

impl<T: Scalar> From<T> for Known<T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self(value)
    }
}

macro_rules! methods {
    ($(impl<$($bound:path),*> { $($name:ident($this:ident $(, $other:ident)*) -> $result:ty = $body:expr;)* })*) => {$(
        #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
        impl<T: $($bound+)*> Known<T> {$(
            #[doc = concat!("As [`Expr::", stringify!($name), "`](crate::expr::Expr::", stringify!($name), ").")]
            #[inline(always)]
            pub fn $name(self $(, $other: impl Into<Self>)*) -> Known<$result> {
                let ($this, $($other),*) = (self.0, $($other.into().0),*);
                Known($body)
            }
        )*}
    )*};
}

methods! {
    impl<Scalar> {
        eq(a, other) -> bool = a == other;
        ne(a, other) -> bool = a != other;
        conj(a) -> T = a.conjugate();
    }
    impl<Ordered> {
        lt(a, other) -> bool = a < other;
        le(a, other) -> bool = a <= other;
        gt(a, other) -> bool = a > other;
        ge(a, other) -> bool = a >= other;
        min(a, other) -> T = if a < other || a != a { a } else { other };
        max(a, other) -> T = if a > other || a != a { a } else { other };
        // Adding zero makes -0 positive.
        abs(a) -> T = if a < T::ZERO { a.negate() } else { a.plus(T::ZERO) };
    }
    impl<Ordered, num_traits::Float> {
        is_finite(a) -> bool = a.is_finite();
        sqrt(a) -> T = a.sqrt();
        floor(a) -> T = a.floor();
        exp(a) -> T = Bits::new(T::TYPE, a.convert()).exp().real().convert();
        ln(a) -> T = Bits::new(T::TYPE, a.convert()).ln().real().convert();
        tanh(a) -> T = Bits::new(T::TYPE, a.convert()).tanh().real().convert();
        mul_add(a, factor, term) -> T = a.mul_add(factor, term);
    }
}

impl<T: Scalar> Known<T> {
    /// What `operation` makes of two numbers.
    #[doc(hidden)]
    #[inline(always)]
    pub fn apply(a: T, b: T, operation: impl FnOnce(Self, Self) -> Self) -> T {
        operation(Self(a), Self(b)).0
    }
}

impl Known<bool> {
    /// `yes` if this is true, and otherwise `no`.
    #[inline(always)]
    pub fn select<T: Scalar>(self, yes: impl Into<Known<T>>, no: impl Into<Known<T>>) -> Known<T> {
        if self.0 { yes.into() } else { no.into() }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident [$($bound:tt)*] [$($plain:ty),*] |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: $($bound)*, R: Into<Self>> ops::$trait<R> for Known<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: R) -> Self {
                let ($a, $b) = (self.0, other.into().0);
                Self($body)
            }
        }

        $(impl ops::$trait<Known<$plain>> for $plain {
            type Output = Known<$plain>;

            #[inline(always)]
            fn $method(self, other: Known<$plain>) -> Known<$plain> {
                ops::$trait::$method(Known(self), other)
            }
        })*
    )*};
}

operators! {
    Add add [Scalar] [f32, f64, i32, i64] |a, b| a.plus(b);
    Sub sub [Scalar + ops::Sub] [f32, f64, i32, i64] |a, b| a.plus(b.negate());
    Mul mul [Scalar] [f32, f64, i32, i64] |a, b| a.times(b);
    Div div [Float] [f32, f64] |a, b| a.over(b);
    BitAnd bitand [Scalar + ops::BitAnd<Output = T>] [i32, i64] |a, b| a & b;
    BitOr bitor [Scalar + ops::BitOr<Output = T>] [i32, i64] |a, b| a | b;
    BitXor bitxor [Scalar + ops::BitXor<Output = T>] [i32, i64] |a, b| a ^ b;
}

impl<T: Scalar> ops::Neg for Known<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0.negate())
    }
}

impl<T: Scalar + ops::Not<Output = T>> ops::Not for Known<T> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
