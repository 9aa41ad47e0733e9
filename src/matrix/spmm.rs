//! Dense times sparse, and the sums of rows and columns: all of them products with a dense operand.

use super::{
    Csc, Csr, CsrView, Dense, DenseView, DenseViewMut, MulOptions, Multiply, Operand, OperandMut, Pattern, Vector,
};
use crate::error::ensure;
use crate::executor::{Layout, Strided};
use crate::semiring::Semiring;
use crate::{Index, Promote, Result, Scalar, Value, Widest};

/// Defines the methods of a type whose values are `$value`. `$view` is its [`CsrView`].
macro_rules! left_products_and_sums {
    ($value:ty, |$this:ident| $view:expr) => {
        /// `X A`, in the wider of the two value types. A vector `x` is one row. Each row of the
        /// result has the bits of `a.t().mul(row)`, and a dense result is stored by columns.
        pub fn left_mul<X>(&self, x: &X) -> Result<X::Owned<<$value as Promote<X::Element>>::Output>>
        where
            X: Operand<Element: Scalar> + ?Sized,
            $value: Promote<X::Element>,
        {
            type Output<T, X> = <T as Promote<X>>::Output;
            let ($this, count) = (self, if X::IS_VECTOR { 1 } else { x.as_dense().rows() });
            let view = $view;
            let mut y = Dense::unwritten(view.exec(), view.cols(), count)?;
            let options = MulOptions::<<Output<$value, X::Element> as Scalar>::Compute>::new();
            view.multiply_from_left(x, y.view_mut()?.t(), &options)?;
            X::own(y.into_transpose())
        }

        /// `Y = X A`. The old `Y` is not read.
        pub fn left_mul_into<X, Y>(&self, x: &X, y: &mut Y) -> Result<()>
        where
            X: Operand<Element: Scalar> + ?Sized,
            Y: OperandMut<Element: Scalar> + ?Sized,
            $value: Widest<X::Element, Y::Element>,
        {
            self.left_mul_with::<X, Y, _>(x, y, &MulOptions::new())
        }

        /// `Y = alpha X A + beta Y`. With `beta == 0`, the old `Y` is not read.
        pub fn left_mul_add<X, Y>(
            &self,
            alpha: <$value as Widest<X::Element, Y::Element>>::Arithmetic,
            x: &X,
            beta: <$value as Widest<X::Element, Y::Element>>::Arithmetic,
            y: &mut Y,
        ) -> Result<()>
        where
            X: Operand<Element: Scalar> + ?Sized,
            Y: OperandMut<Element: Scalar> + ?Sized,
            $value: Widest<X::Element, Y::Element>,
        {
            self.left_mul_with::<X, Y, _>(x, y, &MulOptions::new().alpha(alpha).beta(beta))
        }

        /// `Y = alpha X A + beta Y`, with a semiring, a mask or a strategy. The mask chooses columns
        /// of `Y`, and the semiring's `mul` still gets the entry of `A` first.
        pub fn left_mul_with<X, Y, S>(
            &self,
            x: &X,
            y: &mut Y,
            options: &MulOptions<'_, <$value as Widest<X::Element, Y::Element>>::Arithmetic, S>,
        ) -> Result<()>
        where
            X: Operand<Element: Scalar> + ?Sized,
            Y: OperandMut<Element: Scalar> + ?Sized,
            $value: Widest<X::Element, Y::Element>,
            S: Semiring<<$value as Widest<X::Element, Y::Element>>::Arithmetic>,
        {
            let ($this, y) = (self, y.as_dense_mut()?);
            $view.multiply_from_left(x, if Y::IS_VECTOR { y.t() } else { y }, options)
        }

        /// The sum of each row times `scale`, as the product with a vector of ones gives it. For a
        /// pattern, the type of `scale` is that of the counts.
        pub fn row_sums<C: Scalar>(&self, scale: C) -> Result<Vector<<$value as Promote<C>>::Output>>
        where
            $value: Promote<C>,
        {
            let $this = self;
            $view.sums(scale)
        }

        /// The sum of each column times `scale`: the [row sums](Self::row_sums) of the transpose.
        pub fn column_sums<C: Scalar>(&self, scale: C) -> Result<Vector<<$value as Promote<C>>::Output>>
        where
            $value: Promote<C>,
        {
            let $this = self;
            $view.t().sums(scale)
        }
    };
}

impl<T: Value, I: Index> Csc<T, I> {
    left_products_and_sums!(T, |matrix| matrix.view());
}

impl<T: Value, I: Index> Csr<T, I> {
    left_products_and_sums!(T, |matrix| matrix.view());
}

impl<I: Index> Pattern<I> {
    left_products_and_sums!((), |pattern| pattern.view());
}

impl<T: Value, I: Index> CsrView<'_, T, I> {
    left_products_and_sums!(T, |view| view);

    fn multiply_from_left<X, Y, C, S>(
        &self,
        x: &X,
        y: DenseViewMut<'_, Y>,
        options: &MulOptions<'_, C, S>,
    ) -> Result<()>
    where
        X: Operand<Element: Scalar> + ?Sized,
        Y: Scalar,
        C: Scalar,
        S: Semiring<C>,
    {
        let (rows, cols, input) =
            (self.rows(), self.cols(), if X::IS_VECTOR { x.as_dense().t() } else { x.as_dense() });
        ensure!(
            input.cols() == rows,
            Shape,
            "a {rows}x{cols} matrix needs {rows} columns on its left, not {}",
            input.cols()
        );
        ensure!(
            (y.rows(), y.cols()) == (input.rows(), cols),
            Shape,
            "the product is {}x{cols}, but the output is {}x{}",
            input.rows(),
            y.rows(),
            y.cols()
        );
        if X::IS_VECTOR {
            self.t().check_and_run(x, y.t(), options)
        } else {
            self.t().check_and_run(&input.t(), y.t(), options)
        }
    }

    fn sums<C: Scalar, Y: Scalar>(&self, scale: C) -> Result<Vector<Y>> {
        let (one, mut sums) = (Vector::filled(self.exec(), 1, Y::ONE)?, Vector::unwritten(self.exec(), self.rows())?);
        let ones = Strided::new(one.array(), Layout { rows: self.cols(), cols: 1, row_stride: 0, col_stride: 1 })?;
        let options = MulOptions::new().alpha(scale.convert::<Y::Compute>());
        self.check_and_run(&DenseView::<Y>::wrap(self.exec(), ones).column(0)?, sums.as_dense_mut()?, &options)?;
        Ok(sums)
    }
}
