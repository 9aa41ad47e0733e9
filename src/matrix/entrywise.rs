//! Functions of a matrix's entries.

use super::{Csr, CsrView, Operand, RIGHT_OPERAND, Vector, sparse_methods};
use crate::error::error;
use crate::executor::op::Merge;
use crate::expr::{self, Expr};
use crate::{Index, Result, Scalar};

impl<T: Scalar, I: Index> CsrView<'_, T, I> {
    /// A stored value as the view has it.
    fn viewed(&self, value: Expr<T>) -> Expr<T> {
        if self.storage().conjugated { value.conj() } else { value }
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// What `function` makes of each stored value, in the same pattern. See [`expr`].
        pub fn map<U: Scalar>(&self, function: impl FnOnce(Expr<T>) -> Expr<U>) -> Result<Owned<U, I>> {
            let view = CsrView::from(self);
            let values = expr::map(&view.stored_values(), |value| function(view.viewed(value)))?.into_elements();
            Owned::from_storage(Csr::from_pattern(&view.storage().pattern.owned()?, values)?, view.storage().transposed)
        }

        /// What `function` makes of the two matrices' values, at the entries that either has. It gets
        /// zero for one that is not stored.
        pub fn zip_map<'b, B: Scalar, U: Scalar>(
            &self,
            b: impl Into<CsrView<'b, B, I>>,
            function: impl FnOnce(Expr<T>, Expr<B>) -> Expr<U>,
        ) -> Result<Owned<U, I>> {
            let (a, b) = (CsrView::from(self), b.into());
            b.ensure_operand(a.exec(), (a.rows(), a.cols()), RIGHT_OPERAND)?;
            let (exec, stored) = (a.exec(), a.storage());
            let b = if stored.transposed { b.t() } else { b }.to_csr()?;
            let (pattern, sources) = stored.pattern.owned()?.merge(exec, b.pattern(), Merge::Union, true)?;
            let sources = sources.ok_or_else(|| error!(Invalid, "{exec} gave a sum no sources"))?;
            let ([in_a, in_b], left) = (sources.map(|at| Vector::<I>::from_buffer(exec, at)), a.stored_values());
            let inputs = (&in_a, &in_b, expr::table(&left), expr::table(b.values()));
            let values = expr::map(inputs, |(in_a, in_b, of_a, of_b)| {
                function(a.viewed(of_a.get_or(in_a, T::ZERO)), of_b.get_or(in_b, B::ZERO))
            })?;
            Owned::from_storage(Csr::from_pattern(&pattern, values)?, stored.transposed)
        }

        /// What `function` makes of each stored value and the element of `dense` in its place.
        pub fn zip_map_dense<X: Scalar, U: Scalar>(
            &self,
            dense: &(impl Operand<Element = X> + ?Sized),
            function: impl FnOnce(Expr<T>, Expr<X>) -> Expr<U>,
        ) -> Result<Owned<U, I>> {
            let view = CsrView::from(self);
            let (pattern, transposed) = (view.storage().pattern.owned()?, view.storage().transposed);
            let picked = pattern.elements_of(dense.as_dense(), transposed)?;
            let inputs = (&view.stored_values(), picked.values());
            let values = expr::map(inputs, |(value, x)| function(view.viewed(value), x))?;
            Owned::from_storage(Csr::from_pattern(&pattern, values.into_elements())?, transposed)
        }
    }
}
