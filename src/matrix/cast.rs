//! Checked changes of value and index type.

use super::{Csr, Dense, Pattern, Vector};
use crate::error::error;
use crate::executor::{Array, Buffer, op};
use crate::index::ensure_fits;
use crate::{Exec, Index, Result, Scalar, Value};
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
        let mut cast = Vector::unwritten(self.exec(), self.len())?;
        let op = op::Cast { source: self.array(), target: cast.array_mut()?, host: op::Cast::host::<T, U>() };
        match self.exec().cast(op)? {
            None => Ok(cast),
            Some(at) => {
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
        let offsets = cast_indices::<I, J>(exec, pattern.offsets, self.base()?)?;
        Ok(Pattern::trusted(exec, self.cols(), offsets, cast_indices::<I, J>(exec, pattern.columns, 0)?))
    }
}

fn cast_indices<I: Index, J: Index>(exec: &Exec, source: Array<'_>, base: usize) -> Result<Arc<Buffer>> {
    let mut target = exec.allocate(J::TYPE, source.len())?;
    let host = op::CastIndices::host::<I::Word, J::Word>();
    exec.cast_indices(op::CastIndices { source, base, target: target.array_mut(), host })?;
    Ok(target.into())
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
