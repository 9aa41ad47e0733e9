//! A matrix rearranged for many products.

use super::{PatternRef, Product};
use crate::error::error;
use crate::executor::{Array, ArrayMut, StridedMut};
use crate::{ElementType, Result};
use std::any::Any;

/// A pattern in a form of the executor's own choosing, without values.
///
/// [`Pack`], [`PackValues`] and [`PackedSpmv`] must agree on it: override all three or none.
#[derive(Debug)]
pub struct PackedLayout {
    data: Box<dyn Any + Send + Sync>,
    slots: usize,
}

impl PackedLayout {
    /// Wraps `data`, for which the values need an array of `slots` elements.
    pub fn new(data: impl Any + Send + Sync, slots: usize) -> Self {
        Self { data: Box::new(data), slots }
    }

    /// What was wrapped, if it is a `T`.
    #[inline]
    pub fn get<T: Any>(&self) -> Result<&T> {
        self.data.downcast_ref().ok_or_else(|| error!(WrongDevice, "another executor packed this matrix"))
    }

    /// The length of the packed values, padding included.
    pub fn slots(&self) -> usize {
        self.slots
    }
}

descriptor! {
    /// Lays a pattern out for fast products.
    pub Pack -> PackedLayout;
    reads {
        /// The pattern.
        pattern: PatternRef<'a>,
        /// The type of the values that it will hold.
        element: ElementType,
    }
}

descriptor! {
    /// Moves values from CSR order into a packed layout.
    pub PackValues -> ();
    reads {
        /// The pattern that was packed.
        pattern: PatternRef<'a>,
        /// Its layout.
        layout: &'a PackedLayout,
        /// A value for each entry.
        values: Array<'a>,
    }
    writes {
        /// The layout's slots. Padding may be left as it is.
        packed: ArrayMut,
    }
}

descriptor! {
    /// [`Spmv`](super::Spmv) on a packed matrix, with the same bits.
    pub PackedSpmv -> ();
    reads {
        /// The pattern that was packed.
        pattern: PatternRef<'a>,
        /// Its layout.
        layout: &'a PackedLayout,
        /// The values, as [`PackValues`] left them.
        packed: Array<'a>,
        /// The input, the factors and the arithmetic.
        product: Product<'a>,
    }
    writes {
        /// The output, of one column.
        y: StridedMut,
    }
}

descriptor! {
    /// Moves values back from a packed layout into CSR order. Without it, solvers treat a matrix in an
    /// executor's own layout as they do a closure.
    pub UnpackValues -> ();
    reads {
        /// The pattern that was packed.
        pattern: PatternRef<'a>,
        /// Its layout.
        layout: &'a PackedLayout,
        /// The values, as [`PackValues`] left them.
        packed: Array<'a>,
    }
    writes {
        /// A value for each entry.
        values: ArrayMut,
    }
}
