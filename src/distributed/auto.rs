//! The automatic solve, on a distributed matrix.

use super::Matrix;
use crate::solve::auto::{Applied, Choices, Factorable, Problem};
use crate::solve::{Assembled, Incomplete, LinearOperator, Preconditioner};
use crate::{Float, Result, Vector};

impl<T: Float> Assembled<T> for Matrix<T> {}

impl<T: Float> Problem<T> for Matrix<T> {
    fn operator(&self) -> &dyn LinearOperator<T> {
        self
    }

    fn size(&self) -> [usize; 3] {
        [self.rows(), self.cols(), self.nnz()]
    }

    fn diagonal(&self) -> Result<Vector<T>> {
        self.row_distribution().ranks().agree(self.diagonal_blocks(1)?.diagonal())
    }

    fn build(
        &self,
        kind: Preconditioner,
        incomplete: Option<Incomplete>,
        choices: &Choices<'_, T>,
    ) -> Result<Applied<T>> {
        Ok(match incomplete {
            Some(incomplete) => Box::new(self.incomplete(incomplete)?),
            None if kind == Preconditioner::Multigrid => Box::new(self.multigrid(&choices.multigrid())?),
            None => Box::new(self.jacobi(choices.jacobi_size(kind))?),
        })
    }

    fn factorable(&self) -> Result<Option<Box<dyn Factorable<T>>>> {
        Ok(None)
    }
}
