//! Products of two sparse matrices.

mod capacity;

pub use capacity::Capacity;
pub(crate) use capacity::available_memory;

use super::{Arithmetic, Factor, NewPattern, PatternRef};
use crate::error::error;
use crate::executor::{Array, ArrayMut, Buffer};
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Error, Result, Scalar, Value};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

/// How a product of sparse matrices collects the terms of a row. All give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SpgemmAlgorithm {
    /// Chooses for each row.
    #[default]
    Automatic,
    /// Merges the rows of the right factor through a heap. It needs no table, and suits rows that merge very few.
    /// A GPU, where merging never pays, takes it as `Automatic`.
    Heap,
    /// Finds a term's entry in a hash table, which suits few entries among very many columns. A GPU still finds the
    /// pattern of a very long row with a bitmap.
    Hash,
    /// Finds a term's entry by its column, in an array over the columns that the row spans. That suits rows that are
    /// long, or whose columns lie close. A row whose span would not fit is still hashed.
    Dense,
}

impl SpgemmAlgorithm {
    const NAMES: [(Self, &str); 4] =
        [(Self::Automatic, "automatic"), (Self::Heap, "heap"), (Self::Hash, "hash"), (Self::Dense, "dense")];
}

impl fmt::Display for SpgemmAlgorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for SpgemmAlgorithm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = || Self::NAMES.map(|(_, name)| name).join(", ");
        let found = Self::NAMES.into_iter().find_map(|(algorithm, name)| (name == text).then_some(algorithm));
        found.ok_or_else(|| error!(Invalid, "no algorithm is called {text:?}; there are {}", known()))
    }
}

/// The values of a sparse operand.
#[derive(Clone, Copy, Debug)]
pub struct ValuesRef<'a> {
    pub(crate) array: Array<'a>,
    pub(crate) conjugate: bool,
}

impl<'a> ValuesRef<'a> {
    /// A value for each entry; of type `()` if all count as 1.
    pub fn array(&self) -> Array<'a> {
        self.array
    }

    /// Whether they are read conjugated. Never set unless they are complex.
    pub fn conjugate(&self) -> bool {
        self.conjugate
    }
}

/// A new pattern and its values.
#[derive(Debug)]
pub struct NewMatrix {
    pub(crate) structure: NewPattern,
    pub(crate) values: Buffer,
}

impl NewMatrix {
    /// Takes a value for each entry, of the type that the descriptor names.
    pub fn new(structure: NewPattern, values: impl Into<Buffer>) -> Self {
        Self { structure, values: values.into() }
    }
}

/// A choice of positions, in a pattern of the product's shape.
#[derive(Clone, Copy, Debug)]
pub struct EntryMask<'a> {
    pub(crate) pattern: PatternRef<'a>,
    pub(crate) wanted: bool,
}

impl<'a> EntryMask<'a> {
    /// The positions.
    pub fn pattern(&self) -> PatternRef<'a> {
        self.pattern
    }

    /// Whether the chosen positions are those in the pattern: false for a complement.
    pub fn wanted(&self) -> bool {
        self.wanted
    }
}

/// What decides the pattern of `A B`. It has each position that some term falls on and that the
/// mask chooses, whatever the values are.
#[derive(Clone, Copy, Debug)]
pub struct SpgemmShape<'a> {
    pub(crate) a: PatternRef<'a>,
    pub(crate) b: PatternRef<'a>,
    pub(crate) mask: Option<EntryMask<'a>>,
    pub(crate) algorithm: SpgemmAlgorithm,
}

impl<'a> SpgemmShape<'a> {
    /// The left factor's pattern.
    pub fn a(&self) -> PatternRef<'a> {
        self.a
    }

    /// The right factor's pattern.
    pub fn b(&self) -> PatternRef<'a> {
        self.b
    }

    /// The positions to compute, if not all.
    pub fn mask(&self) -> Option<EntryMask<'a>> {
        self.mask
    }

    /// How to collect the terms.
    pub fn algorithm(&self) -> SpgemmAlgorithm {
        self.algorithm
    }
}

/// What decides the values of `alpha A B`.
///
/// An entry's terms `mul(a, b)` are added to the semiring's zero one by one, in ascending inner
/// index and in the arithmetic type. The sum is multiplied by alpha and rounded once.
#[derive(Clone, Copy, Debug)]
pub struct SpgemmTerms<'a> {
    pub(crate) a: ValuesRef<'a>,
    pub(crate) b: ValuesRef<'a>,
    pub(crate) alpha: Factor,
    pub(crate) arithmetic: Arithmetic,
}

impl<'a> SpgemmTerms<'a> {
    /// The left factor's values.
    pub fn a(&self) -> ValuesRef<'a> {
        self.a
    }

    /// The right factor's values.
    pub fn b(&self) -> ValuesRef<'a> {
        self.b
    }

    /// The factor of the sums.
    pub fn alpha(&self) -> Factor {
        self.alpha
    }

    /// The semiring and the arithmetic type.
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }
}

/// What an executor prepares for repeated products, in a form of its own choosing.
///
/// [`SpgemmPrepare`] and [`SpgemmValues`] must agree on it: override both or neither.
#[derive(Debug)]
pub struct SpgemmSchedule(Box<dyn Any + Send + Sync>);

impl SpgemmSchedule {
    /// Wraps `data`.
    pub fn new(data: impl Any + Send + Sync) -> Self {
        Self(Box::new(data))
    }

    /// What was wrapped, if it is a `T`.
    pub fn get<T: Any>(&self) -> Result<&T> {
        self.0.downcast_ref().ok_or_else(|| error!(WrongDevice, "another executor prepared this product"))
    }
}

/// The types of an operation on two sparse matrices, as a single parameter for host kernels.
pub(crate) trait SparseTypes: 'static {
    type A: Value;
    type B: Value;
    /// The result's values.
    type Y: Scalar;
    /// The arithmetic type.
    type C: Scalar;
    type W: Word;
    type S: Semiring<Self::C>;
}

/// [`SparseTypes`] with arithmetic in `Y`'s compute type.
pub(crate) struct Sparse<A, B, Y, W, S>(PhantomData<(A, B, Y, W, S)>);

impl<A: Value, B: Value, Y: Scalar, W: Word, S: Semiring<Y::Compute>> SparseTypes for Sparse<A, B, Y, W, S> {
    type A = A;
    type B = B;
    type Y = Y;
    type C = Y::Compute;
    type W = W;
    type S = S;
}

descriptor! {
    /// The pattern and the values of `alpha A B`.
    pub Spgemm -> NewMatrix;
    reads {
        /// The patterns, the mask and the algorithm.
        shape: SpgemmShape<'a>,
        /// The values and the arithmetic.
        terms: SpgemmTerms<'a>,
        /// The type of the result's values.
        element: crate::ElementType,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// The pattern of `A B`.
    pub SpgemmPattern -> NewPattern;
    reads {
        /// The patterns, the mask and the algorithm.
        shape: SpgemmShape<'a>,
        /// What to ask before the result is allocated.
        capacity: Capacity,
    }
}

descriptor! {
    /// Shares out the work of [`SpgemmValues`], and allocates all that it needs for any value type.
    pub SpgemmPrepare -> SpgemmSchedule;
    reads {
        /// The patterns, the mask and the algorithm.
        shape: SpgemmShape<'a>,
        /// What [`SpgemmPattern`] gave for them.
        product: PatternRef<'a>,
    }
}

descriptor! {
    /// The values of `alpha A B`, whose pattern is known.
    pub SpgemmValues -> ();
    reads {
        /// The patterns, the mask and the algorithm.
        shape: SpgemmShape<'a>,
        /// What [`SpgemmPattern`] gave for them.
        product: PatternRef<'a>,
        /// What [`SpgemmPrepare`] gave for them.
        schedule: &'a SpgemmSchedule,
        /// The values and the arithmetic.
        terms: SpgemmTerms<'a>,
    }
    writes {
        /// A value for each entry of the product.
        values: ArrayMut,
    }
}
