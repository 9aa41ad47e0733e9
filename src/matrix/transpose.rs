//! Transposes: explicit ones, and those kept for transposed views.

use super::pattern::Arrays;
use super::view::Storage;
use super::{Csr, Pattern, Vector};
use crate::executor::{Array, Buffer, op};
use crate::{EntryMap, Index, Result, Value};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A pattern's transpose, in the pattern's memo.
struct Transposed {
    arrays: Arc<Arrays>,
    positions: Arc<Buffer>,
}

impl<I: Index> Pattern<I> {
    /// The transposed pattern and where each entry came from, to transpose any values with.
    pub fn transpose(&self) -> Result<EntryMap<I>> {
        let (pattern, positions) = self.transposed()?;
        Ok(EntryMap::new(self.clone(), pattern, positions))
    }

    /// The kept transpose if there is one, or else a new one that is not kept.
    pub(super) fn transposed(&self) -> Result<(Self, Vector<I>)> {
        match self.arrays.memo.get() {
            Some(kept) => Ok(self.open(kept)),
            None => Ok(self.open(&self.run_transpose()?)),
        }
    }

    pub(super) fn kept_transpose(&self) -> Result<(Self, Vector<I>)> {
        Ok(self.open(self.arrays.memo.get_or_make(|| self.run_transpose())?))
    }

    fn run_transpose(&self) -> Result<Transposed> {
        let op = op::TransposePattern { pattern: self.operand(), host: op::TransposePattern::host::<I::Word>() };
        let moved = self.exec().transpose_pattern(op)?;
        let arrays = Self::from_structure(self.exec(), self.rows(), moved.structure).arrays;
        Ok(Transposed { arrays, positions: moved.positions.into() })
    }

    fn open(&self, transposed: &Transposed) -> (Self, Vector<I>) {
        let positions = Vector::from_buffer(self.exec(), transposed.positions.clone());
        (Self::sharing(self.exec(), transposed.arrays.clone()), positions)
    }
}

impl<I: Index> Storage<'_, I> {
    /// The transpose of the stored matrix, conjugated if the view is.
    pub(super) fn explicit_transpose<T: Value>(&self) -> Result<Csr<T, I>> {
        let Self { pattern, values, conjugated, .. } = *self;
        if size_of::<T>() > 0 && !conjugated && pattern.arrays.memo.get::<Transposed>().is_none() {
            let op = op::Transpose { pattern: pattern.operand(), values, host: op::Transpose::host::<T, I::Word>() };
            return Csr::from_valued(pattern.exec(), pattern.rows(), pattern.exec().transpose(op)?);
        }
        let (pattern, positions) = pattern.transposed()?;
        let mut transpose = Csr::unwritten(&pattern)?;
        positions.gather::<T>(values, conjugated, transpose.parts_mut()?.1)?;
        Ok(transpose)
    }
}

impl<T: Value, I: Index> Csr<T, I> {
    /// The explicit transpose. For the conjugate one, use `a.h().to_csr()`.
    pub fn transpose(&self) -> Result<Self> {
        self.t().to_csr()
    }
}

/// A matrix's values in the order of its transpose, made when a transposed view first needs them.
#[derive(Default)]
pub(super) struct TransposedValues {
    current: OnceLock<Buffer>,
    /// Outdated values, whose memory the next transposed product reuses.
    spare: Mutex<Option<Buffer>>,
    /// The greatest magnitude among integers, which goes out of date at the same times.
    pub largest: OnceLock<f64>,
}

impl TransposedValues {
    pub const fn new() -> Self {
        Self { current: OnceLock::new(), spare: Mutex::new(None), largest: OnceLock::new() }
    }

    /// The matrix's values are about to change.
    pub fn outdate(&mut self) {
        self.largest.take();
        if let Some(values) = self.current.take() {
            self.spare = Mutex::new(Some(values));
        }
    }

    /// The transposed pattern and values of the matrix that owns this.
    pub fn resolve<'a, T: Value, I: Index>(
        &'a self,
        pattern: &Pattern<I>,
        values: Array<'a>,
    ) -> Result<(Pattern<I>, Array<'a>)> {
        let (transposed, positions) = pattern.kept_transpose()?;
        if size_of::<T>() == 0 {
            return Ok((transposed, values));
        }
        if let Some(current) = self.current.get() {
            return Ok((transposed, current.array()));
        }
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).take();
        let mut moved = spare.map_or_else(|| pattern.exec().allocate(T::TYPE, values.len()), Ok)?;
        positions.gather::<T>(values, false, moved.array_mut())?;
        Ok((transposed, self.current.get_or_init(|| moved).array()))
    }
}

impl Clone for TransposedValues {
    fn clone(&self) -> Self {
        Self::new()
    }
}
