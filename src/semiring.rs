//! Semirings: other meanings for the plus and times of a product.
//!
//! ```
//! use sparsile::{Csr, MulOptions, semiring::MinPlus};
//!
//! // One step of shortest paths: the best of edge length plus distance so far.
//! let lengths: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![5.0, 1.0])?;
//! let mut best = [0.0];
//! lengths.mul_with(&[0.0, 2.0], &mut best, &MulOptions::new().semiring(MinPlus))?;
//! assert_eq!(best, [3.0]);
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Over the semirings of this module, a product of integers is exact or an overflow error. Make your own with
//! [`define_semiring!`](crate::define_semiring).

mod define;
pub(crate) mod exact;

pub use crate::expression::Known;
pub(crate) use define::{Recorder, recorder};

use crate::expression::Expr;
use crate::{Scalar, Value};
use exact::Rule;

/// The operations of a product in the arithmetic type `T`.
///
/// Sums follow the order in `docs/reproducibility.md`, so `add` need not be exactly associative.
/// For every executor to give the same bits, adding `ZERO` on either side must leave any sum as
/// it is.
pub trait Semiring<T: Scalar>: 'static {
    /// The value of an empty sum. As `beta`, it means that the output is not read.
    const ZERO: T;
    /// The unit of `mul`. As `alpha` or `beta`, it means that no multiplication is done.
    const ONE: T;
    /// The same operations for GPUs, which otherwise return an error. A semiring from
    /// [`define_semiring!`](crate::define_semiring) needs none.
    const SOURCE: Option<Source> = None;
    /// `add` and `mul` as expressions.
    #[doc(hidden)]
    #[allow(clippy::type_complexity)]
    const EXPRESSIONS: Option<[fn(Expr<T>, Expr<T>) -> Expr<T>; 2]> = None;
    #[doc(hidden)]
    const RULE: Option<Rule> = None;

    /// Adds `b`, the next term, to `a`, the sum so far.
    fn add(a: T, b: T) -> T;

    /// Multiplies `a`, from the left factor, by `b`, from the right factor.
    fn mul(a: T, b: T) -> T;
}

/// A semiring's operations as text for GPU kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    add: &'static str,
    mul: &'static str,
}

impl Source {
    /// Takes two one-line expressions in `a` and `b`, in the C that CUDA and OpenCL share.
    ///
    /// `plus(a, b)` and `times(a, b)` are the ordinary operations of the arithmetic type, which
    /// is named `C`. A complex number has the fields `x` and `y`.
    ///
    /// # Safety
    /// The text is compiled into kernels unchecked. It must touch no memory but `a` and `b`, and
    /// have no undefined behaviour.
    pub const unsafe fn new(add: &'static str, mul: &'static str) -> Self {
        Self { add, mul }
    }

    /// The expression for `add`.
    pub fn add(&self) -> &'static str {
        self.add
    }

    /// The expression for `mul`.
    pub fn mul(&self) -> &'static str {
        self.mul
    }
}

/// Ordinary arithmetic, and the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlusTimes;

/// Shortest paths: the least of the sums. Zero is infinity, or an integer type's maximum, which
/// stays the maximum whatever is added. NaN terms are passed over.
#[derive(Clone, Copy, Debug, Default)]
pub struct MinPlus;

/// Most reliable paths: the greatest of the products. An empty row gives minus infinity, or an
/// integer type's minimum, which stays the minimum whatever it is multiplied by. NaN terms are passed over.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxTimes;

/// Reachability: 1 if both factors of some term are not zero, otherwise 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct OrAnd;

impl<T: Scalar> Semiring<T> for PlusTimes {
    const ZERO: T = T::ZERO;
    const ONE: T = T::ONE;
    const SOURCE: Option<Source> = Some(Source { add: "plus(a, b)", mul: "times(a, b)" });
    const RULE: Option<Rule> = Some(Rule::PlusTimes);

    #[inline(always)]
    fn add(a: T, b: T) -> T {
        a.plus(b)
    }

    #[inline(always)]
    fn mul(a: T, b: T) -> T {
        a.times(b)
    }
}

macro_rules! semiring {
    ($name:ty, $rule:expr, $type:ty, $zero:expr, $one:expr, |$a:ident, $b:ident|
     $add:expr, $add_text:literal, $mul:expr, $mul_text:literal) => {
        impl Semiring<$type> for $name {
            const ZERO: $type = $zero;
            const ONE: $type = $one;
            const SOURCE: Option<Source> = Some(Source { add: $add_text, mul: $mul_text });
            const RULE: Option<Rule> = $rule;

            #[inline(always)]
            fn add($a: $type, $b: $type) -> $type {
                $add
            }

            #[inline(always)]
            fn mul($a: $type, $b: $type) -> $type {
                $mul
            }
        }
    };
}

macro_rules! ordered {
    ($($type:ty: $least:expr, $greatest:expr, $saturates:literal, $sum_text:literal;)*) => {$(
        semiring!(MinPlus, Some(Rule::MinPlus), $type, $greatest, <$type>::ZERO, |a, b|
            if b < a { b } else { a }, "b < a ? b : a",
            if $saturates && (a == $greatest || b == $greatest) { $greatest } else { a.plus(b) },
            $sum_text);
        semiring!(MaxTimes, Some(Rule::MaxTimes), $type, $least, <$type>::ONE, |a, b|
            if b > a { b } else { a }, "b > a ? b : a", a.times(b), "times(a, b)");
    )*};
}

ordered! {
    f32: f32::NEG_INFINITY, f32::INFINITY, false, "a + b";
    f64: f64::NEG_INFINITY, f64::INFINITY, false, "a + b";
    i32: i32::MIN, i32::MAX, true, "a == ZERO || b == ZERO ? ZERO : plus(a, b)";
    i64: i64::MIN, i64::MAX, true, "a == ZERO || b == ZERO ? ZERO : plus(a, b)";
}

macro_rules! logical {
    ($($type:ty),*) => {$(
        semiring!(OrAnd, None, $type, <$type>::ZERO, <$type>::ONE, |a, b|
            (is_set(a) | is_set(b)).convert(), "a != 0 || b != 0",
            (is_set(a) & is_set(b)).convert(), "a != 0 && b != 0");
    )*};
}

logical!(bool, i32, i64, f32, f64);

#[inline(always)]
fn is_set<T: Scalar>(value: T) -> bool {
    value != T::ZERO
}
