//! diffsol's linear solver, by `Lu`. Newton's method corrects rounding too, so the factors are applied with no refinement.

use crate::matrix::{Sparse, la_error};
use diffsol_la::{DefaultSolver, FaerContext, FaerVec, LaError, LinearOp, LinearSolver, Matrix, Vector, VectorCommon};
use sparsile::solve::{LinearOperator, Lu, adjoint};

#[derive(Default)]
pub struct SparseLu {
    matrix: Option<Sparse>,
    factors: Option<Lu<f64>>,
    /// `set_linearisation` cannot return it, so the next solve does.
    failure: Option<LaError>,
}

impl SparseLu {
    fn factors(&self) -> Result<&Lu<f64>, LaError> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.factors.as_ref().ok_or(diffsol_la::linear_solver_error!(LuNotInitialized))
    }
}

impl LinearSolver<Sparse> for SparseLu {
    fn set_sparsity<Op: LinearOp<T = f64, V = FaerVec<f64>, M = Sparse, C = FaerContext>>(&mut self, op: &Op) {
        let matrix = Sparse::new_from_sparsity(op.nrows(), op.ncols(), op.sparsity(), *op.context());
        *self = Self { matrix: Some(matrix), ..Self::default() };
    }

    fn set_linearisation<Op: LinearOp<T = f64, V = FaerVec<f64>, M = Sparse, C = FaerContext>>(&mut self, op: &Op) {
        let matrix = self.matrix.as_mut().expect("the sparsity is set first");
        op.matrix_inplace(matrix);
        let outcome = match &mut self.factors {
            Some(factors) => factors.refactor(&matrix.0),
            None => Lu::new(&matrix.0).map(|factors| self.factors = Some(factors)),
        };
        self.failure = outcome.err().map(la_error);
    }

    fn solve_in_place(&self, x: &mut FaerVec<f64>) -> Result<(), LaError> {
        self.factors()?.apply_to(&x.inner().clone(), x.inner_mut()).map_err(la_error)
    }

    fn solve_transpose_in_place(&self, x: &mut FaerVec<f64>) -> Result<(), LaError> {
        adjoint(self.factors()?).apply_to(&x.inner().clone(), x.inner_mut()).map_err(la_error)
    }
}

impl DefaultSolver for Sparse {
    type LS = SparseLu;
}
