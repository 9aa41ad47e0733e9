//! Checked changes of value and index type.

use super::{Csr, Dense, Pattern, Vector};
use crate::error::error;
use crate::executor::op::Output;
use crate::executor::{Array, Trace};
use crate::expression::Symbol;
use crate::index::ensure_fits;
use crate::{Element, Index, Result, Scalar, Value};
use std::sync::Arc;

impl<T: Value> Vector<T> {
    /// Converts the values, rounding to nearest.
    ///
    /// Losing more is an error: an imaginary part, a fraction in an integer type, or a finite
    /// number out of range.
    pub fn cast<U: Scalar>(&self) -> Result<Vector<U>> {
        if T::TYPE == U::TYPE {
            return Ok(Vector::from_buffer(self.exec(), self.buffer().clone()));
        }
        let (mut cast, mut trace) = (Vector::unwritten(self.exec(), self.len())?, Trace::new(self.exec(), self.len()));
        let value = trace.load(self.array(), T::TYPE).cast(U::TYPE);
        match trace.find_fault(&[value], &[Output::store(value, cast.array_mut()?)])? {
            None => Ok(cast),
            Some((_, at)) => {
                Err(error!(Overflow, "the value {:?} at position {at} does not fit {}", self.get(at)?, U::TYPE))
            }
        }
    }
}

impl<T: Value> Dense<T> {
    /// Converts the values, as [`Vector::cast`] does.
    pub fn cast<U: Scalar>(&self) -> Result<Dense<U>> {
        Ok(self.with_elements(self.elements().cast()?))
    }
}

impl<I: Index> Pattern<I> {
    /// Changes the index type, if the shape and the entry count fit it. A type of the same width
    /// shares the memory.
    pub fn cast_index<J: Index>(&self) -> Result<Pattern<J>> {
        Pattern::<J>::ensure_shape_fits(self.rows(), self.cols())?;
        ensure_fits::<J>(self.nnz() as u64, "entries")?;
        if size_of::<I>() == size_of::<J>() {
            return Ok(Pattern::sharing(self.exec(), self.arrays.clone()));
        }
        self.copied()
    }

    /// A copy whose offsets start at 0, in an index type that is known to fit.
    pub(super) fn copied<J: Index>(&self) -> Result<Pattern<J>> {
        let (exec, pattern) = (self.exec(), self.operand());
        let copied = |ids: Array<'_>, base: usize| {
            let mut trace = Trace::new(exec, ids.len());
            let id = trace.ids(ids);
            trace.collect((id - Symbol::count(id.element, base)).convert(J::Word::TYPE)).map(Arc::new)
        };
        Ok(Pattern::trusted(exec, self.cols(), copied(pattern.offsets, self.base()?)?, copied(pattern.columns, 0)?))
    }
}

impl<T: Value, I: Index> Csr<T, I> {
    /// Converts the values, as [`Vector::cast`] does. The pattern is shared.
    pub fn cast<U: Scalar>(&self) -> Result<Csr<U, I>> {
        Csr::from_pattern(self.pattern(), self.values().cast()?)
    }

    /// Changes the index type, as [`Pattern::cast_index`] does. The values are shared.
    pub fn cast_index<J: Index>(&self) -> Result<Csr<T, J>> {
        Csr::from_pattern(&self.pattern().cast_index()?, self.values().clone())
    }
}
