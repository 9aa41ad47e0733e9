//! Dropping single entries.

use super::{MovedPattern, PatternRef};
use crate::executor::{Array, ArrayMut};
use crate::index::Word;
use crate::{ElementType, Scalar};

/// A bound on magnitudes, in numbers that the values' arithmetic holds exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Threshold {
    /// A value is small only if the absolute value of each of its parts is at most this.
    pub(crate) limit: f64,
    /// A power of two that keeps squares in range.
    pub(crate) scale: f64,
    /// Even so a complex value is large if, times `scale`, the sum of its parts' squares is above this.
    pub(crate) square: f64,
}

impl Threshold {
    /// `limit` must not be negative or NaN.
    pub(crate) fn new(element: ElementType, limit: f64) -> Self {
        let is_single = matches!(element.compute(), ElementType::F32 | ElementType::C32);
        let nearest = limit as f32;
        let below = if f64::from(nearest) > limit { nearest.next_down() } else { nearest };
        let (limit, exponent) = if is_single { (below.into(), 50) } else { (limit, 500) };
        let power = |exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52);
        let scale = match limit {
            _ if limit > power(exponent) => power(-2 * exponent),
            _ if limit < power(-exponent) => power(2 * exponent),
            _ => 1.0,
        };
        let square = (limit * scale) * (limit * scale);
        Self { limit, scale, square: if is_single { (square as f32).into() } else { square } }
    }
}

descriptor! {
    /// Tells which values are large or NaN.
    MarkLarge = filter::mark_large<T: Scalar> -> ();
    reads {
        /// The values.
        values: Array<'a>,
        /// What large means.
        threshold: Threshold,
    }
    writes {
        /// A `bool` for each value.
        flags: ArrayMut,
    }
}

descriptor! {
    /// Keeps the entries whose flag is true.
    pub Filter = filter::filter<W: Word> -> MovedPattern;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// A `bool` for each entry.
        flags: Array<'a>,
    }
}
