//! The types that an array can hold, and their run-time tags.

use crate::{Complex, bf16, f16};
use std::fmt;

/// The run-time tag of an [`Element`]. `usize` has the tag of its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `()`, the value of a pattern-only matrix.
    Unit,
    /// `bool`
    Bool,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `u32`
    U32,
    /// `u64`
    U64,
    /// `f16`
    F16,
    /// `bf16`
    Bf16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`
    C32,
    /// `Complex<f64>`
    C64,
}

impl ElementType {
    /// Bytes that one element takes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Unit => 0,
            Self::Bool => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether elements have an imaginary part.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// Whether it is one of the four integer types.
    #[inline]
    pub(crate) const fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64 | Self::U32 | Self::U64)
    }

    /// Whether it is a real or complex floating-point type.
    #[inline]
    pub(crate) const fn is_float(self) -> bool {
        !self.is_integer() && !matches!(self, Self::Unit | Self::Bool)
    }

    /// The unsigned integer of its size, or else the type itself. Moving that serves all such types.
    #[inline]
    pub(crate) const fn bits(self) -> Self {
        match self.size() {
            4 => Self::U32,
            8 => Self::U64,
            _ => self,
        }
    }

    /// The alignment of a host array.
    #[inline]
    pub(crate) const fn align(self) -> usize {
        match self {
            Self::Unit | Self::Bool => 1,
            Self::F16 | Self::Bf16 => align_of::<u16>(),
            Self::I32 | Self::U32 | Self::F32 | Self::C32 => align_of::<u32>(),
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => align_of::<u64>(),
        }
    }

    /// The type that arithmetic on this one runs in.
    #[inline]
    pub(crate) const fn compute(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            other => other,
        }
    }

    /// The type of each part of a complex number, and any other type itself.
    #[inline]
    pub(crate) const fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// The unsigned type of the same width for a signed integer, and any other type itself.
    #[inline]
    pub(crate) const fn unsigned(self) -> Self {
        match self {
            Self::I32 => Self::U32,
            Self::I64 => Self::U64,
            other => other,
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unit => "()",
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "Complex<f32>",
            Self::C64 => "Complex<f64>",
        })
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A type that a [`Vector`](crate::Vector) can hold: any value or index type.
///
/// The trait is sealed. No element has padding, and all-zero bytes are a valid element.
pub trait Element: sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// The run-time tag.
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($type:ty: $tag:expr),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const TYPE: ElementType = { use ElementType::*; $tag };
        }
        const _: () = assert!(
            <$type>::TYPE.size() == size_of::<$type>() && <$type>::TYPE.align() == align_of::<$type>()
        );
    )*};
}

elements!(
    (): Unit, bool: Bool, i32: I32, i64: I64, u32: U32, u64: U64, f16: F16, bf16: Bf16,
    f32: F32, f64: F64, Complex<f32>: C32, Complex<f64>: C64,
    usize: if usize::BITS == 64 { U64 } else { U32 }
);

/// The bytes of `elements`.
pub(crate) fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: elements have no padding, so each of these bytes is initialized.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}
