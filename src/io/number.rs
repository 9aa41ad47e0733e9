//! Numbers to and from text, rounded once.

use super::Field;
use super::text::{Cursor, advice, quoted};
use crate::error::error;
use crate::{ElementType, Error, Number, Result, Scalar, Value};
use fast_float2::FastFloat;
use std::cmp::Ordering;

/// What a reader can fill a matrix with: any scalar, or `()` to drop the values.
pub(super) trait Stored: Value {
    /// `None` if more than rounding would be lost.
    fn checked(number: Number) -> Option<Self>;

    /// Adds up the values of one position as [`Triplets`](crate::Triplets) does. `None` if integers overflow.
    fn sum(first: Self, others: impl Iterator<Item = Self>) -> Option<Self>;

    /// The nearest value, or an error that shows the number.
    #[inline(always)]
    fn nearest(number: Number) -> Result<Self> {
        let rounded = match number {
            Number::Real(wide) if is_half::<Self>() => Number::Real(round_to_odd(wide, Ordering::Equal)),
            Number::Integer(whole) if is_half::<Self>() => {
                Number::Real(round_to_odd(whole as f64, i128::from(whole).abs().cmp(&(whole as f64 as i128).abs())))
            }
            _ => number,
        };
        Self::checked(rounded).ok_or_else(|| does_not_fit(number, Self::TYPE))
    }
}

impl Stored for () {
    fn checked(_: Number) -> Option<()> {
        Some(())
    }

    fn sum((): (), _: impl Iterator<Item = ()>) -> Option<()> {
        Some(())
    }
}

impl<T: Scalar> Stored for T {
    #[inline(always)]
    fn checked(number: Number) -> Option<T> {
        T::checked_from_number(number)
    }

    fn sum(first: T, others: impl Iterator<Item = T>) -> Option<T> {
        if matches!(T::TYPE, ElementType::I32 | ElementType::I64) {
            let exact: i128 = others.chain([first]).map(|value| i128::from(value.convert::<i64>())).sum();
            return T::checked(Number::Integer(exact.try_into().ok()?));
        }
        Some(others.fold(first.convert::<T::Compute>(), |sum, value| sum.plus(value.convert())).convert())
    }
}

#[cold]
fn does_not_fit(number: Number, element: ElementType) -> Error {
    let shown = match number {
        Number::Integer(whole) => whole.to_string(),
        Number::Real(real) => format!("{real:?}"),
        Number::Complex(re, im) => format!("({re:?}, {im:?})"),
    };
    error!(Overflow, "the value {shown} does not fit {element}")
}

#[inline(always)]
fn is_half<T: Value>() -> bool {
    matches!(T::TYPE, ElementType::F16 | ElementType::Bf16)
}

/// Cuts `wide` to the 24 bits of an `f32`, and sets the last if any were lost, so that rounding
/// to a 16-bit float then rounds only once. `exact` compares the true magnitude with `wide`'s.
fn round_to_odd(wide: f64, exact: Ordering) -> f64 {
    let near = wide as f32;
    if !near.is_finite() {
        return wide;
    }
    let bits = match wide.abs().total_cmp(&f64::from(near.abs())).then(exact) {
        Ordering::Equal => near.to_bits(),
        Ordering::Greater => near.to_bits() | 1,
        Ordering::Less => (near.to_bits() - 1) | 1,
    };
    f32::from_bits(bits).into()
}

/// Compares the magnitude of the decimal `word` with `wide`, the `f64` nearest to it, if that can
/// lie halfway between two 16-bit floats.
fn break_tie(word: &[u8], wide: f64) -> Ordering {
    // Such a point has at most 12 significant bits.
    if wide == 0.0 || !wide.is_finite() || wide.to_bits().trailing_zeros() < f64::MANTISSA_DIGITS - 12 {
        return Ordering::Equal;
    }
    let significant = |text: &[u8]| {
        let mantissa = text.iter().take_while(|byte| !byte.is_ascii_alphabetic());
        let digits: String = mantissa.filter(|byte| byte.is_ascii_digit()).map(|&byte| char::from(byte)).collect();
        digits.trim_matches('0').to_owned()
    };
    let (written, exact) = (significant(word), significant(format!("{wide:.110e}").as_bytes()));
    // Only 0.99... against 1 differs in its first digit, and no tie is a power of ten.
    if exact == "1" { Ordering::Equal } else { written.cmp(&exact) }
}

#[cold]
fn not_a(what: &str, word: &[u8]) -> Error {
    if word.is_empty() {
        return error!(Parse, "the line ends where {what} should be");
    }
    error!(Parse, "expected {what}, found {}{}", quoted(word), advice(word))
}

/// Also reads Fortran's `D` exponents.
pub(super) fn parse_float<F: FastFloat>(word: &[u8]) -> Option<F> {
    fast_float2::parse(word).ok().or_else(|| {
        let plain: Vec<u8> = word.iter().map(|&byte| if matches!(byte, b'd' | b'D') { b'e' } else { byte }).collect();
        fast_float2::parse(plain).ok()
    })
}

/// Also reads `3.0` and `1e+05`, as far as an `f64` holds every whole number.
pub(super) fn parse_whole(word: &[u8]) -> Option<i128> {
    let exact = |real: &f64| real.fract() == 0.0 && real.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    str::from_utf8(word).ok()?.parse().ok().or_else(|| Some(parse_float(word).filter(exact)? as i128))
}

/// Converts the digits among the first eight bytes side by side, with no branch on their number.
#[inline(always)]
pub(super) fn leading_digits(word: [u8; 8]) -> Option<(u64, usize)> {
    const BYTES: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(word) ^ (BYTES * b'0' as u64);
    let others = (digits | digits.wrapping_add(BYTES * (0x80 - 10))) & (BYTES * 0x80);
    let len = others.trailing_zeros() / 8;
    let pairs = (digits.checked_shl(64 - 8 * len)?.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize))
}

/// The fast path for ids: a run of digits too short to overflow.
#[inline(always)]
pub(super) fn scan_digits(text: &[u8]) -> Option<(u64, usize)> {
    if let Some(short @ (_, ..8)) = text.first_chunk().copied().and_then(leading_digits) {
        return Some(short);
    }
    let (mut value, mut len) = (0u64, 0);
    while let Some(digit @ 0..=9) = text.get(len).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        len += 1;
    }
    (1..=18).contains(&len).then_some((value, len))
}

/// The fast path for real numbers, where one call rounds to `T` as the text itself would.
#[inline(always)]
fn scan_real<T: Value>(text: &[u8]) -> Option<(f64, usize)> {
    match T::TYPE {
        ElementType::F32 | ElementType::C32 => {
            let (value, len) = fast_float2::parse_partial::<f32, _>(text).ok()?;
            value.is_finite().then_some((value.into(), len))
        }
        ElementType::F64 | ElementType::C64 | ElementType::Unit => fast_float2::parse_partial(text).ok(),
        _ => None,
    }
}

/// The fast path for [`Cursor::value`]: each number has one space before it. Also gives what follows.
#[inline(always)]
pub(super) fn scan_value<T: Stored>(field: Field, text: &[u8]) -> Option<(T, &[u8])> {
    #[inline(always)]
    fn spaced<N>(text: &[u8], scan: impl FnOnce(&[u8]) -> Option<(N, usize)>) -> Option<(N, &[u8])> {
        let text = text.strip_prefix(b" ")?;
        scan(text).map(|(number, len)| (number, &text[len..]))
    }
    match field {
        Field::Pattern => Some((T::nearest(Number::Integer(1)).ok()?, text)),
        Field::Integer => {
            let (whole, rest) = spaced(text, scan_digits)?;
            Some((T::nearest(Number::Integer(whole as i64)).ok()?, rest))
        }
        Field::Real => {
            let (real, rest) = spaced(text, scan_real::<T>)?;
            Some((T::checked(Number::Real(real))?, rest))
        }
        Field::Complex => {
            let (re, rest) = spaced(text, scan_real::<T>)?;
            let (im, rest) = spaced(rest, scan_real::<T>)?;
            Some((T::checked(Number::Complex(re, im))?, rest))
        }
    }
}

impl Cursor<'_> {
    /// A whole number that is not negative. Messages call it `what`.
    #[inline(always)]
    pub fn count(&mut self, what: &str) -> Result<u64> {
        self.scan(scan_digits).map_or_else(|| self.unusual_count(what), Ok)
    }

    #[cold]
    fn unusual_count(&mut self, what: &str) -> Result<u64> {
        let word = self.word();
        let whole = parse_whole(word).ok_or_else(|| not_a(what, word))?;
        let fault = if whole < 0 { "negative" } else { "over 64 bits" };
        whole.try_into().map_err(|_| error!(Parse, "expected {what}, found {whole}, which is {fault}"))
    }

    /// The value of an entry in a file of `field`.
    #[inline(always)]
    pub fn value<T: Stored>(&mut self, field: Field) -> Result<T> {
        T::nearest(match field {
            Field::Pattern => Number::Integer(1),
            Field::Integer => self.integer()?,
            Field::Real if Field::of(T::TYPE) == Field::Integer => self.real_as_integer()?,
            Field::Real => Number::Real(self.real::<T>("a value")?),
            Field::Complex => Number::Complex(self.real::<T>("a real part")?, self.real::<T>("an imaginary part")?),
        })
    }

    #[inline(always)]
    fn integer(&mut self) -> Result<Number> {
        if let Some(small) = self.scan(scan_digits) {
            return Ok(Number::Integer(small as i64));
        }
        let word = self.word();
        let whole = parse_whole(word).ok_or_else(|| not_a("an integer", word))?;
        let number = i64::try_from(whole).map(Number::Integer).or(u64::try_from(whole).map(from_unsigned));
        number.map_err(|_| error!(Parse, "the integer {whole} is over 64 bits"))
    }

    fn real_as_integer(&mut self) -> Result<Number> {
        let word = self.word();
        match parse_whole(word).and_then(|whole| whole.try_into().ok()) {
            Some(whole) => Ok(Number::Integer(whole)),
            None if parse_float::<f64>(word).is_none() => Err(not_a("a value", word)),
            None => Err(error!(Overflow, "the value {} is not an exact integer of 64 bits", quoted(word))),
        }
    }

    /// A real number that rounds to `T` as the text itself would.
    #[inline(always)]
    fn real<T: Value>(&mut self, what: &str) -> Result<f64> {
        self.scan(scan_real::<T>).map_or_else(|| self.unusual_real(T::TYPE, what), Ok)
    }

    fn unusual_real(&mut self, element: ElementType, what: &str) -> Result<f64> {
        let word = self.word();
        let wide: f64 = parse_float(word).ok_or_else(|| not_a(what, word))?;
        Ok(match element {
            ElementType::F16 | ElementType::Bf16 => round_to_odd(wide, break_tie(word, wide)),
            // What overflows stays wide, to be refused by its value.
            ElementType::F32 | ElementType::C32 => {
                parse_float::<f32>(word).filter(|value| value.is_finite()).map_or(wide, f64::from)
            }
            _ => wide,
        })
    }
}

/// An unsigned integer, which past `i64::MAX` only a floating-point type can hold.
pub(super) fn from_unsigned(whole: u64) -> Number {
    i64::try_from(whole).map_or(Number::Real(whole as f64), Number::Integer)
}

pub(super) fn push_count(text: &mut Vec<u8>, count: usize) {
    text.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
}

/// Appends the shortest text that reads back as `value`; for the 16-bit floats, as its `f32`.
pub(super) fn push_value<T: Value>(text: &mut Vec<u8>, value: T) {
    let push_real = |text: &mut Vec<u8>, real: f64| {
        let mut buffer = zmij::Buffer::new();
        let wide = matches!(T::TYPE, ElementType::F64 | ElementType::C64);
        text.extend_from_slice(if wide { buffer.format(real) } else { buffer.format(real as f32) }.as_bytes());
    };
    match value.to_number() {
        Number::Integer(whole) => text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes()),
        Number::Real(real) => push_real(text, real),
        Number::Complex(re, im) => {
            push_real(text, re);
            text.push(b' ');
            push_real(text, im);
        }
    }
}
