//! Between sparse matrices, triplets and dense matrices.

use super::gather::conjugate_into;
use super::{
    Csc, Csr, CsrView, Dense, DenseView, DenseViewMut, Operand, OperandMut, Pattern, Triplets, ValueFor, Vector,
    sparse_methods,
};
use crate::error::ensure;
use crate::executor::op::{self, Capacity};
use crate::{Element, Index, Result, Scalar, Value};

impl<T: Scalar, I: Index> Csr<T, I> {
    /// The elements of a dense matrix that are not zero, on the same executor.
    pub fn from_dense(dense: &(impl Operand<Element = T> + ?Sized)) -> Result<Self> {
        Self::from_dense_view(dense.as_dense())
    }

    fn from_dense_view(dense: DenseView<'_, T>) -> Result<Self> {
        Pattern::<I>::ensure_shape_fits(dense.rows(), dense.cols())?;
        let (exec, host) = (dense.exec(), op::DenseToCsr::host::<T, I::Word>());
        let op = op::DenseToCsr {
            source: dense.strided,
            word: I::Word::TYPE,
            capacity: Capacity::of::<T, I>(exec.device()),
            host,
        };
        Self::from_valued(exec, dense.cols(), exec.dense_to_csr(op)?)
    }
}

impl<T: Scalar, I: Index> Csc<T, I> {
    /// The elements of a dense matrix that are not zero, on the same executor.
    pub fn from_dense(dense: &(impl Operand<Element = T> + ?Sized)) -> Result<Self> {
        Csr::from_dense_view(dense.as_dense().t()).map(Csr::into_transpose)
    }
}

impl<T: Scalar, I: Index> Triplets<T, I> {
    /// The matrix in compressed columns. Repeats are summed in the order they were given.
    pub fn to_csc(&self) -> Result<Csc<T, I>> {
        self.clone().into_transpose().to_csr().map(Csr::into_transpose)
    }
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    /// Writes each entry to its place in `target`, which has been checked and holds zeros.
    fn spread<U: Scalar>(&self, target: DenseViewMut<'_, U>) -> Result<()>
    where
        T: ValueFor<U>,
    {
        let (exec, stored) = (self.exec(), self.storage());
        let mut copy = None;
        if size_of::<T>() == 0 {
            copy = Some(Vector::filled(exec, self.nnz(), U::ONE)?);
        } else if stored.conjugated {
            conjugate_into::<T>(
                exec,
                stored.values,
                true,
                copy.insert(Vector::unwritten(exec, self.nnz())?).array_mut()?,
            )?;
        }
        let values = copy.as_ref().map_or(stored.values, Vector::array);
        let target = if stored.transposed { target.t() } else { target }.strided;
        exec.csr_to_dense(op::CsrToDense {
            pattern: stored.pattern.operand(),
            values,
            target,
            host: op::CsrToDense::host::<U, I::Word>(),
        })
    }

    fn overwrite<U: Scalar>(&self, target: DenseViewMut<'_, U>) -> Result<()>
    where
        T: ValueFor<U>,
    {
        let (rows, cols) = (self.rows(), self.cols());
        ensure!(
            (target.rows(), target.cols()) == (rows, cols),
            Shape,
            "a {rows}x{cols} matrix cannot be written into a {}x{} one",
            target.rows(),
            target.cols()
        );
        self.exec().ensure_reaches(target.strided.strided().span(), "the dense matrix")?;
        let mut target = DenseViewMut::wrap(self.exec(), target.strided);
        target.fill(U::ZERO)?;
        self.spread(target)
    }
}

impl<I: Index> Pattern<I> {
    /// Overwrites a dense matrix of the same shape: ones at the entries, and zeros elsewhere.
    pub fn to_dense_into(&self, target: &mut (impl OperandMut<Element: Scalar> + ?Sized)) -> Result<()> {
        self.view().overwrite(target.as_dense_mut()?)
    }
}

sparse_methods! {
    impl<T: Value> {
        /// The entries in the order that they are stored in, on the same executor.
        pub fn to_triplets(&self) -> Result<Triplets<T, I>> {
            let view = CsrView::from(self);
            let stored = view.storage();
            let (pattern, mut values) = (stored.pattern.owned()?, Vector::unwritten(self.exec(), self.nnz())?);
            conjugate_into::<T>(self.exec(), stored.values, stored.conjugated, values.array_mut()?)?;
            let (row_ids, column_ids) = stored.orient(pattern.row_ids()?, pattern.column_ids());
            Ok(Triplets::trusted(self.rows(), self.cols(), row_ids, column_ids, values))
        }

        /// Overwrites a dense matrix of the same shape, with any strides. Where nothing is stored it
        /// gets zeros.
        pub fn to_dense_into<U: Scalar>(&self, target: &mut (impl OperandMut<Element = U> + ?Sized)) -> Result<()>
        where
            T: ValueFor<U>,
        {
            CsrView::from(self).overwrite(target.as_dense_mut()?)
        }
    }
}

sparse_methods! {
    impl<T: Scalar> {
        /// The dense matrix, on the same executor, stored row after row.
        pub fn to_dense(&self) -> Result<Dense<T>> {
            let mut dense = Dense::zeros(self.exec(), self.rows(), self.cols())?;
            CsrView::from(self).spread::<T>(dense.view_mut()?).map(|()| dense)
        }
    }
}
