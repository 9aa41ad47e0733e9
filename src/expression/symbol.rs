//! Arithmetic on symbols of any type, in terms of the operations that executors have.

use super::{Fault, NodeId, Op};
use crate::constant::Constant;
use crate::{Element, ElementType, ElementType::*};

/// A node on this thread's tape. Both sides of an operator must have one type, and integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub(crate) element: ElementType,
    pub(crate) node: NodeId,
    /// The node that has each item's [`Fault`] code or 0, if there can be one.
    pub(super) fault: Option<NodeId>,
    pub(super) serial: u64,
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$trait for Symbol {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl Shl, Shr shr Shr);

impl std::ops::Not for Symbol {
    type Output = Self;

    fn not(self) -> Self {
        self ^ if self.element == Bool { self.like(1.0) } else { self.bits(u64::MAX) }
    }
}

impl std::ops::Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        match self.element {
            Unit | Bool => self,
            C32 | C64 => Self::complex(-self.re(), -self.im()),
            I32 | I64 | U32 | U64 => self.like(0.0) - self,
            _ => self.unary(Op::Neg),
        }
    }
}

impl Symbol {
    pub(crate) fn scalar<T: Element>(value: T) -> Self {
        Self::constant(Op::Scalar, Constant::new(value))
    }

    /// A scalar of an integer type.
    pub(crate) fn count(element: ElementType, count: usize) -> Self {
        Self::constant(Op::Scalar, Constant::from_bits(element, count as u64))
    }

    pub(crate) fn literal(element: ElementType, number: f64) -> Self {
        Self::constant(Op::Literal, Constant::nearest(element, number))
    }

    pub(crate) fn position() -> Self {
        Self::record(Op::Position, U64, 0, &[])
    }

    /// A literal of this symbol's type.
    pub(crate) fn like(self, number: f64) -> Self {
        Self::literal(self.element, number)
    }

    /// A literal of this symbol's type, by its bits.
    pub(crate) fn bits(self, bits: u64) -> Self {
        Self::constant(Op::Literal, Constant::from_bits(self.element, bits))
    }

    /// Runs `work` in the type that arithmetic runs in, and rounds its result.
    pub(super) fn widened(self, work: impl FnOnce(Self) -> Self) -> Self {
        work(self.convert(self.element.compute())).convert(self.element)
    }

    pub(crate) fn unary(self, op: Op) -> Self {
        if self.element.size() == 2 {
            self.widened(|wide| wide.unary(op))
        } else {
            Self::record(op, self.element, 0, &[self])
        }
    }

    pub(crate) fn binary(self, op: Op, other: Self) -> Self {
        let op = match (self.element, op) {
            (Unit, _) => return self,
            (F16 | Bf16, _) => return self.widened(|wide| wide.binary(op, other.convert(F32))),
            (C32 | C64, Op::Div) => return self.over_complex(other),
            (Bool, Op::Add | Op::Max) => Op::Or,
            (Bool, Op::Mul | Op::Min) => Op::And,
            (Bool, Op::Sub) => Op::Xor,
            _ => op,
        };
        Self::record(op, self.element, 0, &[self, other])
    }

    /// [`Self::binary`], with a fault where an integer result is not exact.
    pub(crate) fn checked(self, op: Op, other: Self) -> Self {
        if !self.element.is_integer() {
            return self.binary(op, other);
        }
        let zero = self.like(0.0);
        if op == Op::Div {
            let by_zero = other.eq(zero);
            let overflows = self.lt(zero) & self.eq(self.like(f64::NEG_INFINITY)) & other.eq(self.bits(u64::MAX));
            let quotient = self / (by_zero | overflows).select(self.like(1.0), other);
            return quotient.unless(overflows, Fault::Overflow).unless(by_zero, Fault::DivisionByZero);
        }
        let result = self.binary(op, other);
        let overflows = match op {
            Op::Add => result.lt(self) ^ other.lt(zero),
            Op::Sub => self.lt(result) ^ other.lt(zero),
            Op::Mul => {
                // A wrapped product is off by at least 2^width, which a rough one shows.
                let miss = self.convert(F32) * other.convert(F32) - result.convert(F32);
                miss.like((1u64 << (8 * self.element.size() - 1)) as f64).lt(miss.abs())
            }
            _ => return result,
        };
        result.unless(overflows, Fault::Overflow)
    }

    /// The same values, with a fault where `condition` holds.
    pub(crate) fn unless(self, condition: Self, fault: Fault) -> Self {
        let code = condition.faultless().select(Self::literal(U32, f64::from(fault as u32)), Self::literal(U32, 0.0));
        self.with_faults(code)
    }

    /// Each item's [`Fault`] code or 0, if there can be one.
    pub(crate) fn faults(self) -> Option<Self> {
        self.fault.map(|node| Self { element: U32, node, fault: None, ..self })
    }

    pub(crate) fn faultless(self) -> Self {
        Self { fault: None, ..self }
    }

    fn with_faults(self, codes: Self) -> Self {
        Self { fault: Some(self.faults().map_or(codes, |own| own.max(codes)).node), ..self }
    }

    /// A fault in the side that is not chosen does not count.
    pub(crate) fn select(self, yes: Self, no: Self) -> Self {
        if yes.element == Unit {
            return yes;
        }
        let choose = |yes: Self, no: Self| {
            Self::record(Op::Select, yes.element, 0, &[self.faultless(), yes.faultless(), no.faultless()])
        };
        let codes = |side: Self| side.faults().unwrap_or_else(|| Self::literal(U32, 0.0));
        let chosen = yes.fault.or(no.fault).map(|_| choose(codes(yes), codes(no)));
        let value = Self { fault: self.fault, ..choose(yes, no) };
        chosen.map_or(value, |codes| value.with_faults(codes))
    }

    pub(crate) fn compare(self, op: Op, other: Self) -> Self {
        match self.element {
            Unit | Bool => self.convert(U32).compare(op, other.convert(U32)),
            F16 | Bf16 => self.convert(F32).compare(op, other.convert(F32)),
            C32 | C64 => self.re().compare(op, other.re()) & self.im().compare(op, other.im()),
            _ => Self::record(op, Bool, 0, &[self, other]),
        }
    }

    pub(crate) fn lt(self, other: Self) -> Self {
        self.compare(Op::Less, other)
    }

    pub(crate) fn le(self, other: Self) -> Self {
        self.compare(Op::LessOrEqual, other)
    }

    pub(crate) fn eq(self, other: Self) -> Self {
        self.compare(Op::Equal, other)
    }

    pub(crate) fn min(self, other: Self) -> Self {
        self.binary(Op::Min, other)
    }

    pub(crate) fn max(self, other: Self) -> Self {
        self.binary(Op::Max, other)
    }

    /// For a complex number, a real one.
    pub(crate) fn abs(self) -> Self {
        match self.element {
            Unit | Bool | U32 | U64 => self,
            I32 | I64 => self.lt(self.like(0.0)).select(self.like(0.0).checked(Op::Sub, self), self),
            C32 | C64 => self.re().hypot(self.im()),
            _ => self.unary(Op::Abs),
        }
    }

    pub(crate) fn is_finite(self) -> Self {
        match self.element {
            C32 | C64 => self.re().is_finite() & self.im().is_finite(),
            F16 | Bf16 => self.convert(F32).is_finite(),
            F32 | F64 => self.abs().lt(self.like(f64::INFINITY)),
            _ => self.eq(self),
        }
    }

    pub(crate) fn complex(re: Self, im: Self) -> Self {
        Self::record(Op::Complex, if re.element == F32 { C32 } else { C64 }, 0, &[re, im])
    }

    pub(crate) fn re(self) -> Self {
        if self.element.is_complex() { Self::record(Op::Re, self.element.real(), 0, &[self]) } else { self }
    }

    pub(crate) fn im(self) -> Self {
        if self.element.is_complex() { Self::record(Op::Im, self.element.real(), 0, &[self]) } else { self.like(0.0) }
    }

    pub(crate) fn conj(self) -> Self {
        if self.element.is_complex() { self.unary(Op::Conj) } else { self }
    }

    /// Smith's method, with the bits of [`Float::over`](crate::Float::over).
    fn over_complex(self, divisor: Self) -> Self {
        let (a, b, c, d) = (self.re(), self.im(), divisor.re(), divisor.im());
        let is_flat = d.abs().le(c.abs());
        let (large, small) = (is_flat.select(c, d), is_flat.select(d, c));
        let ratio = small / large;
        let (scale, a_part, b_part) = (large + small * ratio, a * ratio, b * ratio);
        Self::complex(is_flat.select(a + b_part, a_part + b) / scale, is_flat.select(b - a_part, b_part - a) / scale)
    }
}
