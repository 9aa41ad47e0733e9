//! The Jacobi and block-Jacobi preconditioners.

use super::LinearOperator;
use crate::{Csr, CsrView, Exec, Float, Index, Result, Vector, vector};

/// Multiplies by the inverse of a matrix's diagonal, or of the blocks along it.
///
/// A zero or missing diagonal entry counts as 1, and a singular block as its diagonal.
#[derive(Clone, Debug)]
pub struct Jacobi<T: Float, I: Index = i32>(Inverse<T, I>);

#[derive(Clone, Debug)]
enum Inverse<T: Float, I: Index> {
    Diagonal(Vector<T>),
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
        Ok(Self(if size == 1 { Inverse::Diagonal(inverse.into_arrays().2) } else { Inverse::Blocks(inverse.into()) }))
    }
}

impl<T: Float, I: Index> LinearOperator<T> for Jacobi<T, I> {
    fn exec(&self) -> &Exec {
        match &self.0 {
            Inverse::Diagonal(diagonal) => diagonal.exec(),
            Inverse::Blocks(blocks) => blocks.exec(),
        }
    }

    fn shape(&self) -> (usize, usize) {
        match &self.0 {
            Inverse::Diagonal(diagonal) => (diagonal.len(), diagonal.len()),
            Inverse::Blocks(blocks) => (blocks.rows(), blocks.cols()),
        }
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        match &self.0 {
            Inverse::Diagonal(diagonal) => vector::multiply_elements(diagonal, x, y),
            Inverse::Blocks(blocks) => blocks.mul_into(x, y),
        }
    }

    fn as_diagonal(&self) -> Option<&Vector<T>> {
        match &self.0 {
            Inverse::Diagonal(diagonal) => Some(diagonal),
            Inverse::Blocks(_) => None,
        }
    }
}
