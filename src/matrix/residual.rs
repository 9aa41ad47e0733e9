//! The residual that a solver's verdict rests on.

use super::{CsrView, Pattern, Vector};
use crate::error::ensure;
use crate::executor::{Array, op};
use crate::{Float, Index, Result, Value};

impl<I: Index> Pattern<I> {
    /// Runs [`op::Residual`] for the matrix with these `values` of `A`, in blocks of `size` rows.
    pub(crate) fn residual<A: Value, T: Float>(
        &self,
        (size, values, conjugate): (usize, Array<'_>, bool),
        x: &Vector<T>,
        [r, scales]: [&mut Vector<T>; 2],
    ) -> Result<()> {
        let (exec, rows, cols) = (self.exec(), self.rows() * size, self.cols() * size);
        ensure!(
            T::TYPE.is_complex() || !A::TYPE.is_complex(),
            Invalid,
            "a complex product cannot be stored in {}",
            T::TYPE
        );
        let lens = [x.len(), r.len(), scales.len()];
        ensure!(lens == [cols, rows, rows], Shape, "vectors of {lens:?} elements do not fit a {rows}x{cols} matrix");
        [x, r, scales].iter().try_for_each(|vector| vector.ensure_on(exec, "a vector"))?;
        let (x, r, scales, host) =
            (x.array(), r.array_mut()?, scales.array_mut()?, op::Residual::host::<A, T, I::Word>());
        exec.residual(op::Residual { pattern: self.operand(), size, values, conjugate, x, r, scales, host })
    }
}

impl<A: Value, I: Index> CsrView<'_, A, I> {
    pub(crate) fn residual<T: Float>(&self, x: &Vector<T>, outputs: [&mut Vector<T>; 2]) -> Result<()> {
        let matrix = self.resolve()?;
        matrix.pattern.residual::<A, T>((1, matrix.values, matrix.conjugate), x, outputs)
    }
}
