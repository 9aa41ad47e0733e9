//! Changes of a symbol's type.

use super::{Fault, Op, Symbol};
use crate::{ElementType, ElementType::*};

/// The least number of a type and the first above its greatest. Floats only need the right order.
fn range(element: ElementType) -> (f64, f64) {
    let power = |exponent: u64| f64::from_bits((1023 + exponent) << 52);
    let signed = |end: f64| (-end, end);
    match element.real() {
        Unit | Bool => (0.0, 2.0),
        U32 => (0.0, power(32)),
        U64 => (0.0, power(64)),
        I32 => signed(power(31)),
        I64 => signed(power(63)),
        F16 => signed(power(16)),
        Bf16 => signed(power(127)),
        F32 => signed(power(128)),
        _ => signed(f64::INFINITY),
    }
}

impl Symbol {
    /// The same bits, as a type of their size.
    pub(crate) fn reinterpret(self, to: ElementType) -> Self {
        if self.element == to { self } else { Self::record(Op::Copy, to, 0, &[self]) }
    }

    /// The nearest value. An imaginary part is dropped, integers wrap, and floats saturate on their
    /// way to integers, with NaN as 0.
    pub(crate) fn convert(self, to: ElementType) -> Self {
        let cast = |value: Self| Self::record(Op::Cast, to, 0, &[value]);
        match (self.element, to) {
            (from, _) if from == to => self,
            (Unit, _) | (_, Unit) => Self::literal(to, 1.0),
            (_, Bool) => !self.eq(self.like(0.0)),
            (_, C32 | C64) => Self::complex(self.re().convert(to.real()), self.im().convert(to.real())),
            (C32 | C64, _) => self.re().convert(to),
            (F16 | Bf16, F32) | (F32, F16 | Bf16) => cast(self),
            (F16 | Bf16, _) | (_, F16 | Bf16) => self.convert(F32).convert(to),
            (F32 | F64, I32 | I64 | U32 | U64) => {
                let (low, end) = range(to);
                let above = self.like(end).le(self);
                let inside = (self.eq(self) & !above).select(self.max(self.like(low)), self.like(0.0));
                above.select(Self::literal(to, f64::INFINITY), cast(inside))
            }
            _ => cast(self),
        }
    }

    /// [`Self::convert`], with a fault where more than rounding is lost.
    pub(crate) fn cast(self, to: ElementType) -> Self {
        let (from, result) = (self.element, self.convert(to));
        let ((from_low, from_end), (low, end)) = (range(from), range(to));
        let (re, narrows) = (self.re().convert(from.real().compute()), from_low < low || from_end > end);
        let overflows = |part: Self, result: Self| part.is_finite() & !result.is_finite();
        let lost = match (to.is_float(), from.is_float()) {
            _ if to == Unit => None,
            (true, _) if to.is_complex() => {
                narrows.then(|| overflows(re, result.re()) | overflows(self.im(), result.im()))
            }
            (true, _) => narrows.then(|| overflows(re, result)),
            (false, true) => Some(!result.convert(re.element).eq(re) | re.like(end).le(re)),
            (false, false) => {
                narrows.then(|| !result.convert(from).eq(re) | result.lt(result.like(0.0)) ^ re.lt(re.like(0.0)))
            }
        };
        let imaginary = (from.is_complex() && !to.is_complex()).then(|| self.im().convert(Bool));
        lost.into_iter().chain(imaginary).reduce(|a, b| a | b).map_or(result, |lost| result.unless(lost, Fault::Cast))
    }
}
