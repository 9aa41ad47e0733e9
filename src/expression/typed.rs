//! The symbolic value that users' closures compute with.

use super::{Op, Symbol};
use crate::{Complex, Element, Float, bf16, f16};
use num_traits::PrimInt;
use std::marker::PhantomData;
use std::ops;

/// Stands for each element in turn, inside the closure of a function of [`expr`](crate::expr).
///
/// It has the operators of `T`, with another `Expr<T>` or a plain `T` on either side. Each rounds
/// once. For `bool`, `+` is or and `*` is and. An integer that overflows or is divided by zero makes
/// the function fail, unless [`select`](Self::select) passes it over.
///
/// ```
/// use sparsile::expr::{self, Expr};
///
/// let leaky = |x: Expr<f64>| x.gt(0.0).select(x, x * 0.5);
/// assert_eq!(expr::map(&[-2.0, 3.0], leaky)?, [-1.0, 3.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Expr<T>(pub(crate) Symbol, PhantomData<*const T>);

impl<T: Element> From<T> for Expr<T> {
    fn from(value: T) -> Self {
        Self::new(Symbol::scalar(value))
    }
}

/// Methods of one `Expr` and of more, which may be plain numbers.
macro_rules! methods {
    ($(impl<$($bound:path),*> {
        $($(#[$doc:meta])* $name:ident($this:ident $(, $other:ident)*) -> $result:ty = $body:expr;)*
    })*) => {$(
        impl<T: $($bound+)*> Expr<T> {$(
            $(#[$doc])*
            pub fn $name(self $(, $other: impl Into<Self>)*) -> Expr<$result> {
                let ($this, $($other),*) = (self.0, $($other.into().0),*);
                Expr::new($body)
            }
        )*}
    )*};
}

methods! {
    impl<Element> {
        /// Whether the two are equal.
        eq(a, other) -> bool = a.eq(other);
        /// Whether the two differ, or one is NaN.
        ne(a, other) -> bool = !a.eq(other);
        /// Whether no part is infinite or NaN.
        is_finite(a) -> bool = a.is_finite();
        /// The complex conjugate; any other value as it is.
        conj(a) -> T = a.conj();
    }
    impl<Element, PartialOrd> {
        /// `self < other`
        lt(a, other) -> bool = a.lt(other);
        /// `self <= other`
        le(a, other) -> bool = a.le(other);
        /// `self > other`
        gt(a, other) -> bool = other.lt(a);
        /// `self >= other`
        ge(a, other) -> bool = other.le(a);
        /// The lesser, or NaN if either is.
        min(a, other) -> T = a.min(other);
        /// The greater, or NaN if either is.
        max(a, other) -> T = a.max(other);
        /// The absolute value.
        abs(a) -> T = a.abs();
    }
    impl<Element, num_traits::Float> {
        /// The square root, correctly rounded.
        sqrt(a) -> T = a.unary(Op::Sqrt);
        /// The greatest whole number that is not above it.
        floor(a) -> T = a.unary(Op::Floor);
        /// The exponential, within 2 ulp.
        exp(a) -> T = a.widened(Symbol::exp);
        /// The natural logarithm, within 2 ulp.
        ln(a) -> T = a.widened(Symbol::ln);
        /// The hyperbolic tangent, within 2 ulp.
        tanh(a) -> T = a.widened(Symbol::tanh);
        /// `self * factor + term`, with no rounding of the product.
        mul_add(a, factor, term) -> T =
            a.widened(|a| Symbol::record(Op::Fma, a.element, 0, &[a, factor, term].map(|x| x.convert(a.element))));
    }
    impl<Float> {
        /// The real part.
        re(a) -> T::Real = a.re();
        /// The imaginary part.
        im(a) -> T::Real = a.im();
        /// The magnitude. No square overflows or underflows on the way.
        norm(a) -> T::Real = a.abs();
    }
    impl<Element, PrimInt> {
        /// The sum, which wraps and so needs no check.
        wrapping_add(a, other) -> T = a + other;
        /// The difference, which wraps.
        wrapping_sub(a, other) -> T = a - other;
        /// The product, which wraps.
        wrapping_mul(a, other) -> T = a * other;
        /// 64 bits that look random: the next output of SplitMix64, with this number as its state.
        hash(a) -> u64 = a.hash();
    }
}

impl<T: Element> Expr<T> {
    pub(crate) fn new(symbol: Symbol) -> Self {
        Self(symbol, PhantomData)
    }

    /// The nearest `U`. Losing more is an error: an imaginary part, a fraction in an integer type,
    /// or a finite number out of range.
    pub fn cast<U: Element>(self) -> Expr<U> {
        Expr::new(self.0.cast(U::TYPE))
    }

    /// As `as` converts, so with no check. An imaginary part is dropped, and all but zero is `true`.
    pub fn convert<U: Element>(self) -> Expr<U> {
        Expr::new(self.0.convert(U::TYPE))
    }
}

impl<T: Float> Expr<T> {
    /// The number with these parts. A real type drops the second.
    pub fn from_parts(re: Expr<T::Real>, im: Expr<T::Real>) -> Self {
        Self::new(if T::TYPE.is_complex() { Symbol::complex(re.0, im.0) } else { re.0 })
    }
}

impl Expr<bool> {
    /// `yes` where this is true, and `no` elsewhere.
    pub fn select<T: Element>(self, yes: impl Into<Expr<T>>, no: impl Into<Expr<T>>) -> Expr<T> {
        Expr::new(self.0.select(yes.into().0, no.into().0))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident [$($bound:path)?] $plain:tt |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Element $(+ $bound)?, R: Into<Self>> ops::$trait<R> for Expr<T> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                let ($a, $b) = (self.0, other.into().0);
                Self::new($body)
            }
        }

        operators!(@left $trait $method $plain);
    )*};
    (@left $trait:ident $method:ident numbers) => {
        operators!(@left $trait $method integers);
        operators!(@left $trait $method (f16, bf16, f32, f64, Complex<f32>, Complex<f64>));
    };
    (@left $trait:ident $method:ident integers) => { operators!(@left $trait $method (i32, i64, u32, u64, usize)); };
    (@left $trait:ident $method:ident ($($type:ty),*)) => {$(
        impl ops::$trait<Expr<$type>> for $type {
            type Output = Expr<$type>;

            fn $method(self, other: Expr<$type>) -> Expr<$type> {
                ops::$trait::$method(Expr::from(self), other)
            }
        }
    )*};
}

operators! {
    Add add [] numbers |a, b| a.checked(Op::Add, b);
    Sub sub [] numbers |a, b| a.checked(Op::Sub, b);
    Mul mul [] numbers |a, b| a.checked(Op::Mul, b);
    Div div [ops::Div] numbers |a, b| a.checked(Op::Div, b);
    Rem rem [PrimInt] integers |a, b| a - a.checked(Op::Div, b) * b;
    BitAnd bitand [ops::BitAnd] integers |a, b| a & b;
    BitOr bitor [ops::BitOr] integers |a, b| a | b;
    BitXor bitxor [ops::BitXor] integers |a, b| a ^ b;
    // As `wrapping_shl` and `wrapping_shr`.
    Shl shl [PrimInt] integers |a, b| a << (b & a.bits(8 * size_of::<T>() as u64 - 1));
    Shr shr [PrimInt] integers |a, b| a >> (b & a.bits(8 * size_of::<T>() as u64 - 1));
}

impl<T: Element> ops::Neg for Expr<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(if T::TYPE.is_integer() { self.0.like(0.0).checked(Op::Sub, self.0) } else { -self.0 })
    }
}

impl<T: Element + ops::Not> ops::Not for Expr<T> {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(!self.0)
    }
}
