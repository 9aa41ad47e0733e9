//! The Jacobi and block-Jacobi preconditioners.

use super::LinearOperator;
use super::compose::Diagonal;
use crate::{Csr, CsrView, DenseView, DenseViewMut, Exec, Float, Index, Result, Vector};

/// Multiplies by the inverse of a matrix's diagonal, or of the blocks along it.
///
/// A zero or missing diagonal entry counts as 1, and a singular block as its diagonal.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::{Jacobi, LinearOperator};
///
/// let a: Csr<f64> = Csr::from_diagonal([2.0, 4.0])?;
/// let mut y = [0.0; 2];
/// Jacobi::new(&a)?.apply_to(&[1.0, 1.0], &mut y)?;
/// assert_eq!(y, [0.5, 0.25]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Jacobi<T: Float, I: Index = i32>(Inverse<T, I>);

#[derive(Clone, Debug)]
enum Inverse<T: Float, I: Index> {
    Diagonal(Diagonal<T>),
    Blocks(Box<Csr<T, I>>),
}

impl<T: Float, I: Index> Jacobi<T, I> {
    /// Inverts the diagonal of a square matrix, on its executor.
    pub fn new<'a>(matrix: impl Into<CsrView<'a, T, I>>) -> Result<Self> {
        Self::with_blocks(matrix, 1)
    }

    /// Inverts blocks of `size` rows, up to 64. The unknowns of one node make a good block.
    pub fn with_blocks<'a>(matrix: impl Into<CsrView<'a, T, I>>, size: usize) -> Result<Self> {
        let inverse = matrix.into().invert_diagonal_blocks(size)?;
        Ok(Self(if size == 1 {
            Inverse::Diagonal(Diagonal(inverse.into_arrays().2))
        } else {
            Inverse::Blocks(inverse.into())
        }))
    }

    fn inverse(&self) -> &dyn LinearOperator<T> {
        match &self.0 {
            Inverse::Diagonal(diagonal) => diagonal,
            Inverse::Blocks(blocks) => &**blocks,
        }
    }
}

impl<T: Float, I: Index> LinearOperator<T> for Jacobi<T, I> {
    fn exec(&self) -> &Exec {
        self.inverse().exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.inverse().shape()
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.inverse().apply(x, y)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        self.inverse().apply_dense(x, y)
    }

    fn apply_adjoint(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        self.inverse().apply_adjoint(x, y)
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn as_diagonal(&self) -> Option<&Vector<T>> {
        self.inverse().as_diagonal()
    }
}
