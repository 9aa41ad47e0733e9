//! Scaling, and the diagonal.

use super::{Csr, CsrView, Operand, Pattern, SpgeamOptions, Vector, expr, sparse_methods};
use crate::error::{ensure, error};
use crate::executor::op::{Constant, Factor};
use crate::executor::{Array, Trace};
use crate::expression::{Expr, Op, Symbol};
use crate::semiring::PlusTimes;
use crate::{Index, Lookup, Result, Scalar, Value};

impl<T: Scalar> Vector<T> {
    /// One over each element, for floating-point types. A result that is zero or not finite is an
    /// error that names its position.
    pub fn reciprocal(&self) -> Result<Self> {
        ensure!(T::TYPE.is_float(), Unsupported, "{} has no reciprocals; cast to a floating-point type", T::TYPE);
        let result = expr::map(self, |x| Expr::<T>::new(x.0.like(1.0) / x.0))?;
        match expr::position(&result, |x| !x.is_finite() | x.eq(T::ZERO))? {
            None => Ok(result),
            Some(at) => {
                Err(error!(Invalid, "the value {:?} at position {at} has no reciprocal in {}", self.get(at)?, T::TYPE))
            }
        }
    }
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// `a[i][j] = factor ((rows[i] columns[j]) a[i][j])`, plus `shift` where `i == j`, with factors that
    /// have been checked. Absent terms are left out, and the result is rounded once.
    pub(crate) fn rescale(
        &mut self,
        (rows, columns): (Option<Array<'_>>, Option<Array<'_>>),
        factor: Factor,
        shift: Option<Constant>,
    ) -> Result<()> {
        let (pattern, values) = self.parts_mut()?;
        let mut trace = Trace::entries(pattern.exec(), pattern.operand().offsets, pattern.nnz());
        let (row, column, compute) = (trace.row(), trace.ids(pattern.operand().columns), T::TYPE.compute());
        let times = |a: Symbol, b| a.checked(Op::Mul, b);
        let sides = [(rows, row), (columns, column)]
            .map(|(side, id)| Some(trace.source(side?, T::TYPE).at(id).convert(compute)));
        let output = trace.update(values, T::TYPE, |value| {
            let value = sides.into_iter().flatten().chain([value.convert(compute)]).reduce(times).unwrap_or(value);
            let value = match factor {
                Factor::Zero => value.like(0.0),
                Factor::One => value,
                Factor::Other(factor) => times(Symbol::constant(Op::Scalar, factor), value),
            };
            let shifted =
                |shift| row.eq(column).select(value.checked(Op::Add, Symbol::constant(Op::Scalar, shift)), value);
            shift.map_or(value, shifted).convert(T::TYPE)
        });
        trace.check(&[output.value], &[])?;
        trace.run(&[output])
    }
}

/// The first row with no diagonal entry, in a pattern's memo.
struct DiagonalGap(Option<usize>);

impl<I: Index> Pattern<I> {
    /// Whether every entry of the main diagonal is stored.
    pub fn has_full_diagonal(&self) -> Result<bool> {
        Ok(self.diagonal_gap()?.is_none())
    }

    fn diagonal_positions(&self) -> Result<Vector<I>> {
        let ids = Vector::<I>::sequence(self.exec(), self.rows().min(self.cols()))?;
        Lookup::searching(self).answer(ids.array(), ids.array())
    }

    fn diagonal_gap(&self) -> Result<Option<usize>> {
        let gap = self.arrays.memo.get_or_make(|| {
            self.exec().steps().first_beyond(self.diagonal_positions()?.array(), self.nnz()).map(DiagonalGap)
        });
        Ok(gap?.0)
    }

    /// The whole main diagonal of a matrix of this shape.
    fn main_diagonal(&self) -> Result<Self> {
        let square = Self::identity(self.exec(), self.rows())?;
        if self.rows() <= self.cols() {
            return Self::one_in_each_row(self.cols(), &square.column_ids());
        }
        Ok(square.select(.., ..self.cols())?.pattern().clone())
    }
}

sparse_methods! {
    impl<T: Value> {
        /// Whether every entry of the main diagonal is stored.
        pub fn has_full_diagonal(&self) -> Result<bool> {
            CsrView::from(self).storage().pattern.has_full_diagonal()
        }
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// The main diagonal, with zeros where nothing is stored.
        pub fn diagonal(&self) -> Result<Vector<T>> {
            let view = CsrView::from(self);
            let stored = view.storage();
            let positions = stored.pattern.diagonal_positions()?;
            let mut diagonal = Vector::unwritten(self.exec(), positions.len())?;
            positions.gather::<T>(stored.values, stored.conjugated, diagonal.array_mut()?)?;
            Ok(diagonal)
        }

        /// `beta A + alpha I`, with the diagonal entries that `A` lacks inserted. With `beta == 0`,
        /// `A`'s values are not read.
        pub fn plus_identity(&self, alpha: T::Compute, beta: T::Compute) -> Result<Owned<T, I>> {
            let view = CsrView::from(self);
            let stored = view.storage();
            let (untransposed, options) = (stored.orient(view.clone(), view.t()).0, SpgeamOptions::new().alpha(alpha).beta(beta));
            Owned::from_storage(stored.pattern.main_diagonal()?.view().add_with(untransposed, &options)?, stored.transposed)
        }
    }
}

sparse_methods! {
    impl mut <T: Scalar> {
        /// `A = factor A`. Zero gives stored zeros, whatever the values were.
        pub fn scale(&mut self, factor: T::Compute) -> Result<()> {
            self.storage_mut().0.rescale((None, None), Factor::beta::<T::Compute, PlusTimes>(factor), None)
        }

        /// Multiplies each row by its factor.
        pub fn scale_rows(&mut self, factors: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
            let factors = Some(factors.as_dense().as_list_of(self.exec(), "the factor list", (self.rows(), "rows"))?);
            let (stored, transposed) = self.storage_mut();
            stored.rescale(if transposed { (None, factors) } else { (factors, None) }, Factor::One, None)
        }

        /// Multiplies each column by its factor.
        pub fn scale_columns(&mut self, factors: &(impl Operand<Element = T> + ?Sized)) -> Result<()> {
            let factors = Some(factors.as_dense().as_list_of(self.exec(), "the factor list", (self.cols(), "columns"))?);
            let (stored, transposed) = self.storage_mut();
            stored.rescale(if transposed { (factors, None) } else { (None, factors) }, Factor::One, None)
        }

        /// `A = beta A + alpha I`, in place. With `beta == 0`, the old values are not read.
        ///
        /// A diagonal entry that is not stored is an error; [`Self::plus_identity`] inserts it.
        pub fn add_identity(&mut self, alpha: T::Compute, beta: T::Compute) -> Result<()> {
            let stored = self.storage_mut().0;
            if let Some(row) = stored.pattern().diagonal_gap()? {
                return Err(error!(Invalid, "the diagonal entry ({row}, {row}) is not stored; `plus_identity` inserts it"));
            }
            stored.rescale((None, None), Factor::beta::<T::Compute, PlusTimes>(beta), Some(Constant::new(alpha)))
        }
    }
}
