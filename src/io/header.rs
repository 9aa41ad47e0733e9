//! What a file says about its matrix before the entries.

use crate::{ElementType, Number};
use std::fmt;

/// The kind of a file's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Field {
    /// Floating-point numbers.
    Real,
    /// Whole numbers, or booleans.
    Integer,
    /// Pairs of floating-point numbers.
    Complex,
    /// No values: every entry counts as 1.
    Pattern,
}

impl Field {
    #[inline(always)]
    pub(super) fn of(element: ElementType) -> Self {
        match element {
            ElementType::Unit => Self::Pattern,
            ElementType::C32 | ElementType::C64 => Self::Complex,
            ElementType::F16 | ElementType::Bf16 | ElementType::F32 | ElementType::F64 => Self::Real,
            _ => Self::Integer,
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Real => "real",
            Self::Integer => "integer",
            Self::Complex => "complex",
            Self::Pattern => "pattern",
        })
    }
}

/// How the entries that a file leaves out follow from those it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Symmetry {
    /// Nothing is left out.
    #[default]
    General,
    /// `A[j, i] = A[i, j]`
    Symmetric,
    /// `A[j, i] = -A[i, j]`
    SkewSymmetric,
    /// `A[j, i]` is the conjugate of `A[i, j]`.
    Hermitian,
}

impl Symmetry {
    /// The value across the diagonal.
    #[inline(always)]
    pub(super) fn mirror(self, value: Number) -> Number {
        match (self, value) {
            (Self::SkewSymmetric, Number::Integer(value)) => {
                value.checked_neg().map_or(Number::Real(-(value as f64)), Number::Integer)
            }
            (Self::SkewSymmetric, Number::Real(value)) => Number::Real(-value),
            (Self::SkewSymmetric, Number::Complex(re, im)) => Number::Complex(-re, -im),
            (Self::Hermitian, Number::Complex(re, im)) => Number::Complex(re, -im),
            _ => value,
        }
    }

    /// The first row that an array file holds of column `col`.
    pub(super) fn first_row(self, col: usize) -> usize {
        match self {
            Self::General => 0,
            Self::Symmetric | Self::Hermitian => col,
            Self::SkewSymmetric => col + 1,
        }
    }
}

impl fmt::Display for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::General => "general",
            Self::Symmetric => "symmetric",
            Self::SkewSymmetric => "skew-symmetric",
            Self::Hermitian => "hermitian",
        })
    }
}

/// What a file declares. None of it has been checked against the entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) entries: u64,
    pub(super) field: Field,
    pub(super) symmetry: Symmetry,
    pub(super) dense: bool,
}

impl Header {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The entries that the file lists.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The most entries that the matrix can have once symmetry is expanded.
    pub fn max_nnz(&self) -> u64 {
        match self.symmetry {
            _ if self.dense => self.positions(),
            Symmetry::General => self.entries,
            _ => self.entries.saturating_mul(2),
        }
    }

    /// The kind of the values.
    pub fn field(&self) -> Field {
        self.field
    }

    /// The declared symmetry.
    pub fn symmetry(&self) -> Symmetry {
        self.symmetry
    }

    /// Whether the file has a value for every position, as a Matrix Market array does.
    pub fn is_dense(&self) -> bool {
        self.dense
    }

    pub(super) fn positions(&self) -> u64 {
        (self.rows as u64).saturating_mul(self.cols as u64)
    }
}
