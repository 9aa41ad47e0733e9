//! Updates and sums of dense vectors, in one pass over their memory.

use super::Factor;
use crate::executor::{ArrayMut, Strided, StridedMut};
use crate::{Float, Value};
use num_traits::Float as _;

/// The terms in a block of a dot product or a norm.
///
/// Term `i` of a block goes to lane `i % 32`, and each lane adds its terms left to right from zero.
/// Then lane `l + 16` is added to lane `l`, and so on with 8, 4, 2 and 1. The sums of the blocks
/// are added in neighbouring pairs, level by level; an odd one out moves up as it is.
pub const SUM_BLOCK: usize = 256;
/// The lanes of a [`SUM_BLOCK`].
pub const SUM_LANES: usize = 32;

pub(crate) const MAX_VECTORS: usize = 6;
pub(crate) const MAX_STEPS: usize = 6;
pub(crate) const MAX_SUMS: usize = 3;
pub(crate) const MAX_GATES: usize = 2;

/// The elements of a vector, each multiplied by that of a weight if there is one. Both are
/// positions among the pass's vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The vector.
    pub vector: u8,
    /// The left factor.
    pub weight: Option<u8>,
}

/// What a [`Term`] is multiplied by, from the left.
#[derive(Clone, Copy, Debug)]
pub enum Multiplier {
    /// `Zero` drops the term, and `One` leaves it as it is.
    Constant(Factor),
    /// One of the scalars, or the quotient of two.
    Stored {
        /// A position among the scalars.
        numerator: usize,
        /// Another. If it holds zero, the quotient is zero.
        denominator: Option<usize>,
        /// Whether to change the sign afterwards.
        negated: bool,
    },
}

/// One step of a pass. It sees what the steps before it wrote.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Sets a vector to the sum of two terms, or to zero if both are dropped.
    Combine {
        /// A vector that can be written.
        target: u8,
        /// The terms.
        terms: [(Multiplier, Term); 2],
    },
    /// The sum of `conj(left) right`.
    Dot {
        /// The conjugated side.
        left: Term,
        /// The other side.
        right: Term,
        /// The scalar to write.
        into: usize,
    },
    /// The Euclidean norm, from three sums: see [`NormRange`].
    Norm {
        /// The elements.
        term: Term,
        /// The scalar to write.
        into: usize,
    },
}

impl Step {
    /// How many sums the step makes.
    pub fn sums(&self) -> usize {
        match self {
            Self::Combine { .. } => 0,
            Self::Dot { .. } => 1,
            Self::Norm { .. } => 3,
        }
    }

    /// A bit for each vector that the step reads.
    fn reads(&self) -> u32 {
        let of = |term: Term| 1 << term.vector | term.weight.map_or(0, |weight| 1 << weight);
        match *self {
            Self::Combine { terms, .. } => terms.iter().fold(0, |bits, &(multiplier, term)| match multiplier {
                Multiplier::Constant(Factor::Zero) => bits,
                _ => bits | of(term),
            }),
            Self::Dot { left, right, .. } => of(left) | of(right),
            Self::Norm { term, .. } => of(term),
        }
    }

    /// Bits for the vectors that `steps` read before writing them, and for those they write.
    pub(crate) fn traffic(steps: &[Self]) -> (u32, u32) {
        steps.iter().fold((0, 0), |(loads, stores), step| {
            let written = if let Self::Combine { target, .. } = step { 1 << target } else { 0 };
            (loads | step.reads() & !stores, stores | written)
        })
    }
}

/// Keeps the squares in a norm from overflowing and underflowing, after Blue.
///
/// A part of an element that is above `limit` in magnitude is divided by `scale` and its square
/// goes to the third sum. One below `1 / limit` is multiplied by `scale`, for the first. Any other
/// goes to the second. A complex element adds the sum of its two squares.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NormRange<R> {
    /// 2^40 for `f32`, and 2^400 for `f64`.
    pub limit: R,
    /// 2^84 for `f32`, and 2^600 for `f64`.
    pub scale: R,
}

impl<R: Float + num_traits::Float> Default for NormRange<R> {
    #[inline(always)]
    fn default() -> Self {
        let (limit, scale) = if size_of::<R>() == 4 { (40, 84) } else { (400, 600) };
        let power_of_two = |exponent: u64| f64::from_bits((1023 + exponent) << 52).convert();
        Self { limit: power_of_two(limit), scale: power_of_two(scale) }
    }
}

impl<R: Float + num_traits::Float> NormRange<R> {
    /// The norm, from the three sums.
    pub fn norm(self, [small, middle, large]: [R; 3]) -> R {
        if large > R::ZERO {
            (large + middle / self.scale / self.scale).sqrt() * self.scale
        } else if middle == R::ZERO {
            small.sqrt() / self.scale
        } else {
            (middle + small / self.scale / self.scale).sqrt()
        }
    }
}

/// Lets a pass run only if a scalar's real part is finite and above a limit in magnitude.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// A position among the scalars.
    pub scalar: usize,
    /// The limit, which the real type holds exactly.
    pub limit: f64,
}

impl Gate {
    pub(crate) fn is_open<T: Float>(&self, scalars: &[T]) -> bool {
        let size: f64 = scalars[self.scalar].parts().0.abs().into();
        size > self.limit && size.is_finite()
    }
}

impl Multiplier {
    pub(crate) fn value<T: Float>(self, scalars: &[T]) -> crate::Result<Factor<T>> {
        match self {
            Self::Constant(factor) => factor.typed(),
            Self::Stored { numerator, denominator, negated } => {
                let value = match denominator.map(|denominator| scalars[denominator]) {
                    None => scalars[numerator],
                    Some(divisor) if divisor == T::ZERO => T::ZERO,
                    Some(divisor) => scalars[numerator].over(divisor),
                };
                Ok(Factor::Other(if negated { -value } else { value }))
            }
        }
    }
}

/// Turns the totals of `steps`, in their order, into their scalars.
pub(crate) fn publish<T: Float>(steps: &[Step], mut totals: &[T], mut store: impl FnMut(usize, T)) {
    for step in steps {
        match *step {
            Step::Combine { .. } => {}
            Step::Dot { into, .. } => store(into, totals[0]),
            Step::Norm { into, .. } => {
                let norm = NormRange::default().norm([0, 1, 2].map(|at| totals[at].parts().0));
                store(into, norm.convert());
            }
        }
        totals = &totals[step.sums()..];
    }
}

pub(crate) enum Access<'a> {
    Read(Strided<'a>),
    Write(StridedMut<'a>),
}

/// The memory of a pass.
#[derive(Default)]
pub struct FusedMemory<'a> {
    pub(crate) vectors: [Option<Access<'a>>; MAX_VECTORS],
    pub(crate) scalars: Option<ArrayMut<'a>>,
    pub(crate) block_sums: Option<ArrayMut<'a>>,
}

impl FusedMemory<'_> {
    /// The same memory, for a shorter time.
    pub fn reborrow(&mut self) -> FusedMemory<'_> {
        let vectors = self.vectors.each_mut().map(|vector| match vector.as_mut()? {
            Access::Read(vector) => Some(Access::Read(*vector)),
            Access::Write(vector) => Some(Access::Write(vector.reborrow())),
        });
        let (scalars, block_sums) = (self.scalars.as_mut(), self.block_sums.as_mut());
        FusedMemory {
            vectors,
            scalars: scalars.map(ArrayMut::reborrow),
            block_sums: block_sums.map(ArrayMut::reborrow),
        }
    }

    /// The vector at this position, if there is one.
    pub fn vector(&self, position: u8) -> Option<Strided<'_>> {
        match self.vectors.get(usize::from(position))?.as_ref()? {
            Access::Read(vector) => Some(*vector),
            Access::Write(vector) => Some(vector.strided()),
        }
    }

    /// The vector at this position, if it can be written.
    pub fn vector_mut(&mut self, position: u8) -> Option<StridedMut<'_>> {
        match self.vectors.get_mut(usize::from(position))?.as_mut()? {
            Access::Read(_) => None,
            Access::Write(vector) => Some(vector.reborrow()),
        }
    }

    /// The scalars. Multipliers and gates see them as they were before the pass.
    pub fn scalars(&mut self) -> Option<ArrayMut<'_>> {
        self.scalars.as_mut().map(ArrayMut::reborrow)
    }

    /// If this is there, no scalar is written. It gets the sums of each [`SUM_BLOCK`] instead,
    /// block after block.
    pub fn block_sums(&mut self) -> Option<ArrayMut<'_>> {
        self.block_sums.as_mut().map(ArrayMut::reborrow)
    }
}

descriptor! {
    /// Runs up to six steps, with up to three sums, on up to six vectors of one length and type.
    Fused = fused::fused<T: Float> -> ();
    reads {
        /// The length of the vectors.
        length: usize,
        /// The steps, in order.
        steps: &'a [Step],
        /// Unless all are open, no vector changes and every sum is zero.
        gates: &'a [Gate],
        /// A hint that the ends of the vectors are in the cache, so that it pays to start there.
        backwards: bool,
    }
    writes {
        /// The vectors and the scalars.
        memory: FusedMemory,
    }
}
