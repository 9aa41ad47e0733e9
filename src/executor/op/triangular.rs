//! Solving with a triangle of a matrix, and the incomplete factorization that runs in the same order.

use super::{PackedLayout, PatternRef};
use crate::executor::{Array, ArrayMut, Buffer, Strided, StridedMut};

/// The entries of a square matrix that a triangular solve reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// Those on and below the diagonal.
    Lower,
    /// Those on and above it.
    Upper,
    /// Those below it. The diagonal counts as ones.
    UnitLower,
    /// Those above it. The diagonal counts as ones.
    UnitUpper,
}

impl Triangle {
    #[inline]
    pub(crate) fn is_upper(self) -> bool {
        matches!(self, Self::Upper | Self::UnitUpper)
    }

    #[inline]
    pub(crate) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    pub(crate) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }
}

/// A triangle of a pattern, in an order that a back end can solve it in.
#[derive(Debug)]
pub struct TriangleLayout {
    pub(crate) triangle: Triangle,
    pub(crate) schedule: PackedLayout,
    /// The entry of the pattern whose value each slot takes.
    pub(crate) sources: Buffer,
    /// The diagonal entry of each row, or all ones where it is missing.
    pub(crate) diagonal: Buffer,
}

descriptor! {
    /// Finds which rows of a triangle can be solved together.
    AnalyseTriangle -> TriangleLayout;
    reads {
        /// Square.
        pattern: PatternRef<'a>,
        triangle: Triangle,
    }
}

descriptor! {
    /// Solves for each column. From `b[i]`, each product `a[i][j] x[j]` is subtracted in turn, from the far end of the
    /// row toward the diagonal. The result is divided by the diagonal entry, unless the triangle is a unit one.
    TriangularSolve -> ();
    reads {
        /// It has every diagonal entry that the triangle needs.
        pattern: PatternRef<'a>,
        layout: &'a TriangleLayout,
        /// A value for each slot.
        values: Array<'a>,
        /// With none, `x` holds it.
        b: Option<Strided<'a>>,
    }
    writes {
        x: StridedMut,
    }
}

descriptor! {
    /// ILU(0). For each entry `(i, k)` left of the diagonal, in ascending `k`: it is divided by `u[k][k]`, and its
    /// product with each `u[k][j]` is subtracted from entry `(i, j)`, if that is stored.
    IncompleteLu -> ();
    reads {
        /// It has every diagonal entry.
        pattern: PatternRef<'a>,
        /// Of a lower triangle.
        layout: &'a TriangleLayout,
        values: Array<'a>,
    }
    writes {
        /// `L` without its diagonal of ones, and `U`, in the pattern's order.
        factors: ArrayMut,
    }
}
