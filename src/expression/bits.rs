//! What the elementary functions need of a `Symbol`, computed at once. Inlining settles the types.

use crate::ElementType::{self, Bool, F32, F64, U32, U64};
use std::ops;

/// A real, an unsigned integer or a `bool`.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub element: ElementType,
    bits: u64,
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $whole:expr $(, $real:tt)?;)*) => {$(
        impl ops::$trait for Bits {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.bits, other.bits);
                self.bits(match self.element {
                    $(F32 => (f32::from_bits($a as u32) $real f32::from_bits($b as u32)).to_bits().into(),
                    F64 => (f64::from_bits($a) $real f64::from_bits($b)).to_bits(),)?
                    _ => $whole,
                })
            }
        }
    )*};
}

operators! {
    Add add |a, b| a.wrapping_add(b), +;
    Sub sub |a, b| a.wrapping_sub(b), -;
    Mul mul |a, b| a.wrapping_mul(b), *;
    Div div |a, b| a / b, /;
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    Shl shl |a, b| a << b;
    Shr shr |a, b| a >> b;
}

impl ops::Neg for Bits {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.like(-self.real())
    }
}

impl Bits {
    /// `element` is `F32` or `F64`.
    #[inline(always)]
    pub fn new(element: ElementType, real: f64) -> Self {
        Self { element, bits: if element == F32 { (real as f32).to_bits().into() } else { real.to_bits() } }
    }

    #[inline(always)]
    pub fn real(self) -> f64 {
        if self.element == F32 { f32::from_bits(self.bits as u32).into() } else { f64::from_bits(self.bits) }
    }

    #[inline(always)]
    pub fn like(self, real: f64) -> Self {
        Self::new(self.element, real)
    }

    #[inline(always)]
    pub fn bits(self, bits: u64) -> Self {
        Self { bits: if matches!(self.element, U64 | F64) { bits } else { u64::from(bits as u32) }, ..self }
    }

    #[inline(always)]
    pub fn reinterpret(self, element: ElementType) -> Self {
        debug_assert!(matches!(element, U32 | U64 | F32 | F64));
        Self { element, ..self }
    }

    #[inline(always)]
    pub fn lt(self, other: Self) -> Self {
        Self { element: Bool, bits: (self.real() < other.real()).into() }
    }

    #[inline(always)]
    pub fn eq(self, other: Self) -> Self {
        Self { element: Bool, bits: (self.real() == other.real()).into() }
    }

    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        yes.bits(if self.bits != 0 { yes.bits } else { no.bits })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.eq(self).select(self.lt(other).select(self, other), self)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.eq(self).select(other.lt(self).select(self, other), self)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.like(self.real().abs())
    }
}
