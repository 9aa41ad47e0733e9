//! Operators made of closures.

use super::LinearOperator;
use super::operator::{Scratch, by_columns, check, no_adjoint};
use crate::{DenseView, DenseViewMut, Exec, Float, Operand, Result, Vector};
use std::fmt;

/// The square operator of this size for which `apply(x, y)` sets `y = A x`.
///
/// Around a distributed matrix, `size` is that of this rank's part, and a solver sums over that matrix's ranks.
///
/// ```
/// use sparsile::solve::{self, Method, Solver};
/// use sparsile::{Exec, Vector};
///
/// // Twice the identity. On a device, use `sparsile::vector` or a kernel in place of slices.
/// let a = solve::from_fn(&Exec::rayon(), 2, |x: &Vector<f64>, y| {
///     y.as_mut_slice()?.iter_mut().zip(x.as_slice()?).for_each(|(y, x)| *y = 2.0 * x);
///     Ok(())
/// });
/// let mut x = [0.0; 2];
/// assert!(Solver::new(Method::Cg).solve(&a, &[2.0, 4.0], &mut x)?.converged());
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn from_fn<T, F>(exec: &Exec, size: usize, apply: F) -> FromFn<T, F>
where
    T: Float,
    F: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>,
{
    FromFn {
        exec: exec.clone(),
        shape: (size, size),
        apply,
        adjoint: |_, _| Err(no_adjoint()),
        copies: Default::default(),
    }
}

/// What [`from_fn`] returns.
pub struct FromFn<T, F, G = fn(&Vector<T>, &mut Vector<T>) -> Result<()>> {
    exec: Exec,
    shape: (usize, usize),
    apply: F,
    adjoint: G,
    /// For operands that are not whole vectors, in each direction.
    copies: [[Scratch<T>; 2]; 2],
}

impl<T: Float, F, G> FromFn<T, F, G> {
    /// Makes it rectangular, with an output of this length.
    pub fn with_rows(self, rows: usize) -> Self {
        Self { shape: (rows, self.shape.1), ..self }
    }

    /// Gives it an adjoint, for which `adjoint(x, y)` sets `y = A^H x`.
    pub fn with_adjoint<H: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>>(self, adjoint: H) -> FromFn<T, F, H> {
        FromFn { exec: self.exec, shape: self.shape, apply: self.apply, adjoint, copies: self.copies }
    }
}

impl<T, F, G> LinearOperator<T> for FromFn<T, F, G>
where
    T: Float,
    F: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>,
    G: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>,
{
    fn exec(&self) -> &Exec {
        &self.exec
    }

    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        check(&self.exec, self.shape, x.as_dense(), y.as_dense())?;
        (self.apply)(x, y)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        by_columns(&self.exec, self.shape, &self.copies[0], x, y, &self.apply)
    }

    fn apply_adjoint(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        by_columns(&self.exec, (self.shape.1, self.shape.0), &self.copies[1], x, y, &self.adjoint)
    }
}

impl<T, F, G> fmt::Debug for FromFn<T, F, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FromFn({}x{} on {})", self.shape.0, self.shape.1, self.exec)
    }
}
