//! The built-in semirings on integers, in a form whose overflows show in the result.
//!
//! Arithmetic runs in `i64`, and an overflow leaves a mark at an end of its range, which no later
//! operation removes unless a better term beats it. `kernels/types.cl` has the same functions.

use super::{Semiring, Source};
use crate::{ElementType, Scalar, Value};
use std::marker::PhantomData;

const MIN: i64 = i64::MIN;
const MAX: i64 = i64::MAX;

/// Which of the built-in semirings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    PlusTimes,
    MinPlus,
    MaxTimes,
}

impl Rule {
    /// Whether products over `S` in `C` need [`Exact`].
    pub(crate) const fn applies<C: Scalar, S: Semiring<C>>() -> bool {
        S::RULE.is_some() && matches!(C::TYPE, ElementType::I32 | ElementType::I64)
    }

    pub(crate) const fn of<C: Scalar, S: Semiring<C>>() -> Self {
        match S::RULE {
            Some(rule) => rule,
            None => Self::PlusTimes,
        }
    }

    /// The semiring's zero in `i32` and in `i64`.
    pub(crate) const fn zeros(self) -> (i32, i64) {
        match self {
            Self::PlusTimes => (0, 0),
            Self::MinPlus => (i32::MAX, MAX),
            Self::MaxTimes => (i32::MIN, MIN),
        }
    }

    /// The least and the greatest result that `element` holds, beside the zero and the marks.
    pub(crate) fn range(self, element: ElementType) -> (i64, i64) {
        let (low, high) = (i32::MIN.into(), i32::MAX.into());
        match (self, element) {
            (Self::PlusTimes, ElementType::I32) => (low, high),
            (Self::MinPlus, ElementType::I32) => (low, high - 1),
            (Self::MaxTimes, ElementType::I32) => (low + 1, high),
            (Self::PlusTimes, _) => (MIN + 1, MAX),
            (Self::MinPlus, _) => (MIN + 1, MAX - 2),
            (Self::MaxTimes, _) => (MIN + 2, MAX - 1),
        }
    }
}

/// Stands in for `S` over `C`. The left factors come from `A`, and keep that type's infinity.
pub(crate) struct Exact<C, S, A = i64>(PhantomData<(C, S, A)>);

impl<C: Scalar, S: Semiring<C>, A: Value> Exact<C, S, A> {
    const OF: Rule = Rule::of::<C, S>();
    const IS_NARROW: bool = matches!(A::TYPE, ElementType::I32);
}

impl<C: Scalar, S: Semiring<C>, A: Value> Semiring<i64> for Exact<C, S, A> {
    const ZERO: i64 = Self::OF.zeros().1;
    const ONE: i64 = !matches!(Self::OF, Rule::MinPlus) as i64;
    const SOURCE: Option<Source> = Some(match (Self::OF, Self::IS_NARROW) {
        (Rule::PlusTimes, _) => Source { add: "exact_plus(a, b)", mul: "exact_times(a, b)" },
        (Rule::MinPlus, false) => Source { add: "b < a ? b : a", mul: "min_plus_times(a, b)" },
        (Rule::MinPlus, true) => Source { add: "b < a ? b : a", mul: "a == 2147483647 ? ZERO : min_plus_times(a, b)" },
        (Rule::MaxTimes, false) => Source { add: "b > a ? b : a", mul: "max_times_times(a, b)" },
        (Rule::MaxTimes, true) => {
            Source { add: "b > a ? b : a", mul: "a == -2147483647 - 1 ? ZERO : max_times_times(a, b)" }
        }
    });

    #[inline(always)]
    fn add(a: i64, b: i64) -> i64 {
        match Self::OF {
            Rule::PlusTimes => a.checked_add(b).filter(|_| a != MIN && b != MIN).unwrap_or(MIN),
            Rule::MinPlus => a.min(b),
            Rule::MaxTimes => a.max(b),
        }
    }

    #[inline(always)]
    fn mul(a: i64, b: i64) -> i64 {
        let is_either = |mark: i64| a == mark || b == mark;
        match Self::OF {
            // A mark times anything but 0 or 1 overflows again, and times 0 it is rightly gone.
            Rule::PlusTimes => a.checked_mul(b).unwrap_or(MIN),
            _ if is_either(Self::ZERO) || (Self::IS_NARROW && a == i64::from(Self::OF.zeros().0)) => Self::ZERO,
            Rule::MinPlus if is_either(MIN) || is_either(MAX - 1) => MIN,
            Rule::MinPlus => a.saturating_add(b).min(MAX - 1),
            Rule::MaxTimes if is_either(MAX) || is_either(MIN + 1) => MAX,
            Rule::MaxTimes => a.saturating_mul(b).max(MIN + 1),
        }
    }
}
