//! Our matrices as faer's linear operators and preconditioners.

use crate::{
    Csc, Csr, CsrView, Dense, DenseView, DenseViewMut, Exec, Index, Operand, OperandMut, Packed, Result, Scalar,
};
use faer::dyn_stack::{MemStack, StackReq};
use faer::matrix_free::{BiLinOp, BiPrecond, LinOp, Precond};
use faer::traits::ComplexField;
use faer::{Mat, MatMut, MatRef, Par};

type Product<'a, T> = &'a dyn Fn(&DenseView<'_, T>, &mut DenseViewMut<'_, T>) -> Result<()>;

/// Runs a product of a matrix on `exec`, through copies if it cannot use the operands as they are.
#[track_caller]
fn apply<T: Scalar + ComplexField>(exec: &Exec, mut out: MatMut<'_, T>, rhs: MatRef<'_, T>, product: Product<'_, T>) {
    let strides = [out.row_stride(), out.col_stride(), rhs.row_stride(), rhs.col_stride()];
    let mut run = || {
        if exec.is_host() && strides.iter().all(|&stride| stride >= 0) {
            return product(&rhs.as_dense(), &mut out.as_dense_mut()?);
        }
        let mut x = Dense::unwritten(exec, rhs.nrows(), rhs.ncols())?;
        let mut y = Dense::unwritten(exec, out.nrows(), out.ncols())?;
        x.copy_from(&Mat::from_fn(rhs.nrows(), rhs.ncols(), |row, col| rhs[(row, col)]))?;
        product(&x.view(), &mut y.view_mut()?)?;
        let y = y.to_vec()?;
        out.copy_from(MatRef::from_row_major_slice(&y, out.nrows(), out.ncols()));
        Ok(())
    };
    if let Err(cause) = run() {
        panic!("a product that faer asked for failed: {cause}");
    }
}

/// Defines a method of faer's traits as the product with `$matrix`.
macro_rules! product {
    ($name:ident, |$this:ident| $matrix:expr) => {
        #[track_caller]
        fn $name(&self, out: MatMut<'_, T>, rhs: MatRef<'_, T>, _: Par, _: &mut MemStack) {
            let $this = self;
            apply(self.exec(), out, rhs, &|x, y| $matrix.mul_into(x, y));
        }
    };
}

macro_rules! linear_operator {
    ($type:ty, $($conj_apply:tt)*) => {
        impl<T: Scalar + ComplexField, I: Index> LinOp<T> for $type {
            fn apply_scratch(&self, _: usize, _: Par) -> StackReq {
                StackReq::EMPTY
            }

            fn nrows(&self) -> usize {
                self.rows()
            }

            fn ncols(&self) -> usize {
                self.cols()
            }

            product!(apply, |matrix| matrix);
            $($conj_apply)*
        }

        impl<T: Scalar + ComplexField, I: Index> Precond<T> for $type {}
    };
}

macro_rules! two_sided_operators {
    ($($type:ty),*) => {$(
        linear_operator!($type, product!(conj_apply, |matrix| matrix.conj()););

        impl<T: Scalar + ComplexField, I: Index> BiLinOp<T> for $type {
            fn transpose_apply_scratch(&self, _: usize, _: Par) -> StackReq {
                StackReq::EMPTY
            }

            product!(transpose_apply, |matrix| matrix.t());
            product!(adjoint_apply, |matrix| matrix.h());
        }

        impl<T: Scalar + ComplexField, I: Index> BiPrecond<T> for $type {}
    )*};
}

two_sided_operators!(Csr<T, I>, Csc<T, I>, CsrView<'_, T, I>);

linear_operator!(
    Packed<T, I>,
    /// A packed matrix has no conjugate view, so this is `conj(A conj(x))`.
    #[track_caller]
    fn conj_apply(&self, mut out: MatMut<'_, T>, rhs: MatRef<'_, T>, par: Par, stack: &mut MemStack) {
        if !T::TYPE.is_complex() {
            return self.apply(out, rhs, par, stack);
        }
        let x = Mat::from_fn(rhs.nrows(), rhs.ncols(), |row, col| rhs[(row, col)].conjugate());
        self.apply(out.as_mut(), x.as_ref(), par, stack);
        out.col_iter_mut().flat_map(|col| col.iter_mut()).for_each(|y| *y = y.conjugate());
    }
);
