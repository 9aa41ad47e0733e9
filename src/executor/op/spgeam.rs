//! Sums and element-wise products of two sparse matrices.

use super::{Arithmetic, Capacity, Factor, NewMatrix, NewPattern, PatternRef, ValuesRef};
use crate::ElementType;
use crate::executor::{Array, ArrayMut, Buffer};

/// Which entries two matrices of one shape give when they are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Merge {
    /// Those of either. Where both have one, the semiring adds them.
    Union,
    /// Those of both, which the semiring multiplies.
    Intersection,
}

/// What decides the values of a merge of `alpha A` and `beta B`.
///
/// Each side is scaled in the arithmetic type, and the result is rounded once. An entry that one
/// side lacks is the other side's alone. If beta is zero, so is an entry that only `B` has.
#[derive(Clone, Copy, Debug)]
pub struct SpgeamTerms<'a> {
    pub(crate) a: ValuesRef<'a>,
    pub(crate) b: ValuesRef<'a>,
    pub(crate) alpha: Factor,
    pub(crate) beta: Factor,
    pub(crate) arithmetic: Arithmetic,
}

impl<'a> SpgeamTerms<'a> {
    /// The values of `A` and of `B`.
    pub fn values(&self) -> (ValuesRef<'a>, ValuesRef<'a>) {
        (self.a, self.b)
    }

    /// Alpha and beta. In an intersection, beta is not zero.
    pub fn factors(&self) -> (Factor, Factor) {
        (self.alpha, self.beta)
    }

    /// The semiring and the arithmetic type.
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }
}

/// A merged pattern, and perhaps where its entries came from.
#[derive(Debug)]
pub struct MergedPattern {
    pub(crate) structure: NewPattern,
    pub(crate) sources: Option<[Buffer; 2]>,
}

impl MergedPattern {
    /// `sources` has each entry's position in `A` and in `B`, with all bits set where it has none.
    pub fn new(structure: NewPattern, sources: Option<[Buffer; 2]>) -> Self {
        Self { structure, sources }
    }
}

descriptor! {
    /// The pattern and the values of a merge of `alpha A` and `beta B`.
    pub Spgeam -> NewMatrix;
    reads {
        /// `A`'s pattern.
        a: PatternRef<'a>,
        /// `B`'s pattern.
        b: PatternRef<'a>,
        /// Which entries to keep.
        merge: Merge,
        /// The values, the factors and the arithmetic.
        terms: SpgeamTerms<'a>,
        /// The type of the result's values.
        element: ElementType,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// The pattern of a merge.
    pub SpgeamPattern -> MergedPattern;
    reads {
        /// `A`'s pattern.
        a: PatternRef<'a>,
        /// `B`'s pattern.
        b: PatternRef<'a>,
        /// Which entries to keep.
        merge: Merge,
        /// Whether to tell where the entries came from.
        with_sources: bool,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// The values of `alpha A + beta B`, whose pattern is known.
    pub SpgeamValues -> ();
    reads {
        /// The sources that [`SpgeamPattern`] gave for the union.
        sources: [Array<'a>; 2],
        /// The values, the factors and the arithmetic.
        terms: SpgeamTerms<'a>,
    }
    writes {
        /// A value for each entry of the sum.
        values: ArrayMut,
    }
}
