//! `A - shift B`, whatever its index type, for the eigensolvers to factorize.

use super::{Cholesky, DirectOptions, Lu, Symbolic};
use crate::order::Ordering;
use crate::solve::LinearOperator;
use crate::{Csr, Float, Index, Result};

pub(crate) trait Shifted<T: Float> {
    /// With the quicker ordering.
    fn analyse(&self) -> Result<Symbolic<T>>;

    fn cholesky(&self, symbolic: &mut Symbolic<T>, may_reorder: bool) -> Result<Box<dyn LinearOperator<T>>>;

    fn lu(&self) -> Result<Box<dyn LinearOperator<T>>>;
}

impl<T: Float, I: Index> Shifted<T> for Csr<T, I> {
    fn analyse(&self) -> Result<Symbolic<T>> {
        Cholesky::analyse(self, &DirectOptions::new().ordering(Ordering::Amd))
    }

    fn cholesky(&self, symbolic: &mut Symbolic<T>, may_reorder: bool) -> Result<Box<dyn LinearOperator<T>>> {
        if may_reorder && symbolic.flops() > 6000.0 * (self.nnz() + 4 * self.rows()) as f64 {
            *symbolic = Cholesky::analyse(self, &DirectOptions::new())?;
        }
        Ok(Box::new(Cholesky::with_symbolic(self, symbolic)?))
    }

    fn lu(&self) -> Result<Box<dyn LinearOperator<T>>> {
        Ok(Box::new(Lu::new(self)?))
    }
}
