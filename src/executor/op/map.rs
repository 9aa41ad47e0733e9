//! The two kernels that evaluate an expression: for each item, and for each segment of items.

use crate::ElementType;
use crate::constant::Constant;
use crate::executor::{Array, Strided, StridedMut};
use crate::expression::{Program, Symbol};

/// The terms in a block of a sum over all items.
///
/// Term `i` of a block goes to lane `i % 32`, and each lane adds its terms left to right from zero.
/// Then lane `l + 16` is added to lane `l`, and so on with 8, 4, 2 and 1. The sums of the blocks
/// are added in neighbouring pairs, level by level; an odd one out moves up as it is.
pub(crate) const SUM_BLOCK: usize = 256;
pub(crate) const SUM_LANES: usize = 32;
/// The most inputs and outputs together.
pub(crate) const MAX_ARRAYS: usize = 16;
pub(crate) const MAX_REDUCTIONS: usize = 3;

/// What an expression is evaluated over: the elements of a dense matrix, row after row. A vector
/// has one column, and so have the entries of a sparse matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items<'a> {
    pub rows: usize,
    pub cols: usize,
    /// For entries, their rows. An item past the last offset is in the last row.
    pub offsets: Option<Array<'a>>,
}

impl Items<'_> {
    pub fn len(&self) -> usize {
        self.rows * self.cols
    }
}

/// An extreme is the first NaN, or else the first term that no other beats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Min,
    Max,
}

impl Reduction {
    /// The result of no terms. The position of an extreme then has all bits set.
    pub fn identity(self, element: ElementType) -> Constant {
        Constant::nearest(element, [0.0, f64::INFINITY, f64::NEG_INFINITY][self as usize])
    }
}

/// What becomes of the values of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect {
    /// Each goes to its item's element.
    Store,
    /// All go to one element. The position of an extreme goes to the output's `second`, a `usize`.
    Reduce(Reduction),
    /// An element gets the sum of each [`SUM_BLOCK`].
    SumBlocks,
    /// Each replaces the element at a `u64` position, if that exists and the value is less, or is
    /// greater. NaN is neither, and -0 is less than +0, so that the order makes no difference.
    Scatter(Reduction, Symbol),
}

/// Values of a 32- or 64-bit type, or any to store, and the memory that the kernel may write them to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output<'a> {
    pub effect: Effect,
    pub value: Symbol,
    pub target: Strided<'a>,
    pub second: Option<Strided<'a>>,
}

impl<'a> Output<'a> {
    pub fn new(effect: Effect, value: Symbol, target: impl Into<StridedMut<'a>>) -> Self {
        Self { effect, value, target: target.into().into_strided(), second: None }
    }

    pub fn store(value: Symbol, target: impl Into<StridedMut<'a>>) -> Self {
        Self::new(Effect::Store, value, target)
    }

    pub fn with_second(self, second: Option<impl Into<StridedMut<'a>>>) -> Self {
        Self { second: second.map(|second| second.into().into_strided()), ..self }
    }
}

/// A program and what it reads. An input may also be a target: loads see what it held before, and
/// gathers may read only what reductions write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expression<'a> {
    pub items: Items<'a>,
    pub program: &'a Program,
    pub inputs: &'a [Strided<'a>],
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MapOptions {
    /// A uniform `bool`. Where it is false, nothing is stored and all sums are zero.
    pub gate: Option<Symbol>,
    /// A hint that the last items are in the cache, so that it pays to start there.
    pub backwards: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct MapArguments<'a> {
    pub expression: Expression<'a>,
    pub outputs: &'a [Output<'a>],
    pub options: MapOptions,
}

#[derive(Clone, Copy)]
pub(crate) struct SegmentArguments<'a> {
    pub expression: Expression<'a>,
    /// Where each starts, and the last ends, counted from the first.
    pub segments: Array<'a>,
    pub reduction: Reduction,
    /// What each starts from. With none, that is what its element of the target holds.
    pub initial: Option<Constant>,
    /// An element for each segment. The `second` of a sum gets each item's running sum.
    pub output: Output<'a>,
}

descriptor! {
    /// Evaluates an expression for each item, and stores, reduces or scatters its values.
    Map -> ();
    reads { arguments: MapArguments<'a>, }
}

descriptor! {
    /// Evaluates an expression for each item, and reduces each segment of them from left to right.
    ReduceSegments -> ();
    reads { arguments: SegmentArguments<'a>, }
}
