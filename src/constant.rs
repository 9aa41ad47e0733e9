//! One element whose type is known at run time.

use crate::element::bytes_of;
use crate::error::ensure;
use crate::{Complex, Element, ElementType, Result, bf16, f16};

/// One element, such as alpha, whose type is known at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    element: ElementType,
    bytes: [u8; 16],
}

impl Constant {
    #[inline]
    pub(crate) fn new<T: Element>(value: T) -> Self {
        let mut bytes = [0; 16];
        bytes[..size_of::<T>()].copy_from_slice(bytes_of(&[value]));
        Self { element: T::TYPE, bytes }
    }

    /// The nearest value to `number`. Integer types saturate, so infinity gives their extremes.
    pub(crate) fn nearest(element: ElementType, number: f64) -> Self {
        match element {
            ElementType::Unit => Self::new(()),
            ElementType::Bool => Self::new(number > 0.0),
            ElementType::I32 => Self::new(number as i32),
            ElementType::I64 => Self::new(number as i64),
            ElementType::U32 => Self::new(number as u32),
            ElementType::U64 => Self::new(number as u64),
            ElementType::F16 => Self::new(f16::from_f64(number)),
            ElementType::Bf16 => Self::new(bf16::from_f64(number)),
            ElementType::F32 => Self::new(number as f32),
            ElementType::F64 => Self::new(number),
            ElementType::C32 => Self::new(Complex::new(number as f32, 0f32.copysign(number as f32))),
            ElementType::C64 => Self::new(Complex::new(number, 0f64.copysign(number))),
        }
    }

    /// The element of four or eight bytes that has the lowest of these bits.
    pub(crate) fn from_bits(element: ElementType, bits: u64) -> Self {
        Self { element, ..if element.size() == 4 { Self::new(bits as u32) } else { Self::new(bits) } }
    }

    /// The same bits as a type of their size, which may not be `bool`.
    pub(crate) fn reinterpret(self, element: ElementType) -> Self {
        Self { element, ..self }
    }

    /// The type of the value.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get<T: Element>(&self) -> Result<T> {
        ensure!(self.element == T::TYPE, Invalid, "the constant is {}, not {}", self.element, T::TYPE);
        // SAFETY: the bytes were copied from a value with this tag.
        Ok(unsafe { self.bytes.as_ptr().cast::<T>().read_unaligned() })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.element.size()]
    }

    /// The bytes, padded with zeros.
    pub(crate) fn words(&self) -> [u64; 2] {
        let all = u128::from_le_bytes(self.bytes);
        [all as u64, (all >> 64) as u64]
    }
}
