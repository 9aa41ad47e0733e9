//! A solver as an operator.

use super::solver::{self, Purpose};
use super::{Collective, LinearOperator, Report, Solver, compose};
use crate::{DenseView, DenseViewMut, Exec, Float, Result, Value, Vector};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The operator that solves with a matrix, from a first guess of zero. It keeps its work space, so threads
/// that share it take turns.
pub struct Inverse<'a, T, A> {
    a: A,
    purpose: Purpose,
    state: Mutex<(Solver<'a, T>, Option<Report>)>,
}

impl<'a, T: Float> Solver<'a, T> {
    /// The operator `A^-1`. A solve that does not converge is an error.
    pub fn inverse<A: LinearOperator<T>>(mut self, a: A) -> Inverse<'a, T, A> {
        // From here on the matrix cannot change, so its products add up over all solves.
        self.packing.get_mut().outdate();
        Inverse { a, purpose: Purpose::Invert, state: Mutex::new((self, None)) }
    }

    /// As [`Self::inverse`], for use as a preconditioner: it gives the best that its settings reach, converged
    /// or not, and checks that in working precision only.
    ///
    /// ```
    /// use sparsile::solve::{Method, Solver};
    ///
    /// let a: sparsile::Csr<f64> = sparsile::Csr::from_diagonal([1.0, 2.0, 3.0, 4.0])?;
    /// let inner = Solver::new(Method::Cg).tolerance(0.1).approximate_inverse(&a);
    /// assert!(Solver::new(Method::Gmres).preconditioner(inner).solve(&a, &[1.0; 4], &mut [0.0; 4])?.converged());
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn approximate_inverse<A: LinearOperator<T>>(self, a: A) -> Inverse<'a, T, A> {
        Inverse { purpose: Purpose::Precondition, ..self.inverse(a) }
    }
}

impl<'a, T: Float, A: LinearOperator<T>> Inverse<'a, T, A> {
    /// How the last solve ended.
    pub fn last_report(&self) -> Option<Report> {
        self.state().1
    }

    fn state(&self) -> MutexGuard<'_, (Solver<'a, T>, Option<Report>)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Float, A: LinearOperator<T>> LinearOperator<T> for Inverse<'_, T, A> {
    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        compose::Side::Adjoint.orient(self.a.shape())
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.apply_to(x, y)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        let is_rough = self.purpose == Purpose::Precondition;
        let (solver, last) = &mut *self.state();
        let report = *last.insert(solver::solve(solver, &self.a, x, y.reborrow(), self.purpose)?);
        if !report.residual().is_finite() && is_rough {
            // As a matrix would, so that the outer solve reports it.
            return y.fill(f64::NAN.convert());
        }
        if is_rough || report.converged() { Ok(()) } else { Err(report.error().within("an inner solve")) }
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        self.a.collective()
    }
}

impl<T: Float, A: LinearOperator<T>> fmt::Debug for Inverse<'_, T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Inverse({}x{} on {})", self.shape().0, self.shape().1, self.exec())
    }
}
