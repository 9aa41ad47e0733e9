//! Norms of sparse matrices.

use crate::expr::{self, Expr};
use crate::matrix::sparse_methods;
use crate::{CsrView, Float, Result, Scalar};

/// A norm of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The root of the sum of the squared magnitudes.
    Frobenius,
    /// The greatest sum of magnitudes in a column. A `Csr` keeps its transposed pattern for it.
    One,
    /// The greatest sum of magnitudes in a row.
    Infinity,
    /// The greatest magnitude.
    Max,
}

sparse_methods! {
    impl<T: Float> {
        /// A norm, which is NaN if any value is. Waits for a device.
        pub fn norm(&self, norm: Norm) -> Result<T::Real> {
            let view = CsrView::from(self);
            let (values, stored) = (view.stored_values(), view.storage());
            let greatest = match norm {
                Norm::Frobenius => return crate::vector::norm(&values),
                Norm::Max => expr::max(&values, Expr::norm)?,
                Norm::One | Norm::Infinity => {
                    let magnitudes = expr::map(&values, Expr::norm)?;
                    let matrix = CsrView::from_pattern(stored.pattern, &magnitudes)?;
                    let matrix = if (norm == Norm::One) == stored.transposed { matrix } else { matrix.t() };
                    expr::max(&matrix.row_sums(<T::Real>::ONE)?, |sum| sum)?
                }
            };
            Ok(greatest.map_or(<T::Real>::ZERO, |(greatest, _)| greatest))
        }
    }
}
