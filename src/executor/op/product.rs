//! What every product of a sparse matrix and a dense operand has.

use super::Constant;
use crate::executor::{Array, Strided};
use crate::index::Word;
use crate::semiring::{Recorder, Semiring, Source, recorder};
use crate::{ElementType, Scalar, Value};
use std::any::TypeId;

/// Terms are added left to right in runs of this many, and so are the sums of the runs.
pub const RUN: usize = 32;

/// A semiring, and the arithmetic type it is used in.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    id: TypeId,
    pub(crate) name: &'static str,
    pub(crate) zero: Constant,
    pub(crate) source: Option<Source>,
    pub(crate) recorder: Option<Recorder>,
}

impl PartialEq for Arithmetic {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.element() == other.element()
    }
}

impl Arithmetic {
    #[inline]
    pub(crate) fn of<C: Scalar, S: Semiring<C>>() -> Self {
        Self {
            id: TypeId::of::<S>(),
            name: std::any::type_name::<S>(),
            zero: Constant::new(S::ZERO),
            source: S::SOURCE,
            recorder: const { recorder::<C, S>() },
        }
    }

    /// Whether the semiring is `S`.
    pub fn is<S: 'static>(&self) -> bool {
        self.id == TypeId::of::<S>()
    }

    /// The type that factors are converted to, and that sums are kept in.
    pub fn element(&self) -> ElementType {
        self.zero.element()
    }
}

/// The factor on one side of `alpha sum + beta y`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Factor<T = Constant> {
    /// The side is left out, and not read. Only beta is ever this.
    Zero,
    /// The side is taken as it is.
    One,
    /// The side is multiplied, with this factor on the left.
    Other(T),
}

impl Factor {
    #[inline]
    pub(crate) fn alpha<C: Scalar, S: Semiring<C>>(alpha: C) -> Self {
        if alpha == S::ONE { Self::One } else { Self::Other(Constant::new(alpha)) }
    }

    #[inline]
    pub(crate) fn beta<C: Scalar, S: Semiring<C>>(beta: C) -> Self {
        if beta == S::ZERO { Self::Zero } else { Self::alpha::<C, S>(beta) }
    }

    /// The same factor with its value as a `T`.
    #[inline]
    pub fn typed<T: Scalar>(self) -> crate::Result<Factor<T>> {
        Ok(match self {
            Self::Zero => Factor::Zero,
            Self::One => Factor::One,
            Self::Other(value) => Factor::Other(value.get()?),
        })
    }
}

/// A choice of rows. The others are left as they are.
#[derive(Clone, Copy, Debug)]
pub struct RowMask<'a> {
    pub(crate) flags: Array<'a>,
    pub(crate) wanted: bool,
}

impl<'a> RowMask<'a> {
    /// A `bool` for each row.
    pub fn flags(&self) -> Array<'a> {
        self.flags
    }

    /// The flag that chosen rows have: false for a complement.
    pub fn wanted(&self) -> bool {
        self.wanted
    }
}

/// All of `y = alpha A x + beta y` but `A`'s storage and `y`.
///
/// Entries of `A`, `x` and `y` are converted to the arithmetic type first. Each row's terms
/// `mul(a, x)` are summed in the order of [`RUN`], and the result is rounded once to `y`'s type.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub(crate) x: Strided<'a>,
    pub(crate) alpha: Factor,
    pub(crate) beta: Factor,
    pub(crate) conjugate: bool,
    pub(crate) mask: Option<RowMask<'a>>,
    pub(crate) arithmetic: Arithmetic,
}

impl<'a> Product<'a> {
    /// The dense input, with a row for each column of `A`.
    pub fn x(&self) -> Strided<'a> {
        self.x
    }

    /// The factor of the sums.
    pub fn alpha(&self) -> Factor {
        self.alpha
    }

    /// The factor of the old output.
    pub fn beta(&self) -> Factor {
        self.beta
    }

    /// Whether `A`'s values are conjugated. Never set unless they are complex.
    pub fn conjugate(&self) -> bool {
        self.conjugate
    }

    /// The rows to compute, if not all.
    pub fn mask(&self) -> Option<RowMask<'a>> {
        self.mask
    }

    /// The semiring and the arithmetic type.
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }
}

/// The types of one product, as a single parameter for host kernels.
pub(crate) trait ProductTypes: 'static {
    /// The matrix's values.
    type A: Value;
    type X: Scalar;
    type Y: Scalar;
    /// The arithmetic type.
    type C: Scalar;
    type W: Word;
    type S: Semiring<Self::C>;
}

impl<A: Value, X: Scalar, Y: Scalar, C: Scalar, W: Word, S: Semiring<C>> ProductTypes for (A, X, Y, C, W, S) {
    type A = A;
    type X = X;
    type Y = Y;
    type C = C;
    type W = W;
    type S = S;
}
