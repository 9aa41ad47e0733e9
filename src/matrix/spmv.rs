//! Products of a sparse matrix and a dense vector or matrix.

use super::exact::{self, Wide};
use super::{Csr, CsrView, Dense, DenseView, DenseViewMut, Operand, Pattern};
use crate::error::{ensure, error};
use crate::executor::op::{self, Arithmetic, Factor, Product, ProductTypes, RowMask};
use crate::executor::{Strided, StridedMut};
use crate::semiring::exact::{Exact, Rule};
use crate::semiring::{PlusTimes, Semiring};
use crate::{Element, ElementType, Exec, Index, Result, Scalar, Strategy, Value};
use std::marker::PhantomData;

/// The options of `y = alpha A x + beta y`, for arithmetic in `C` over the semiring `S`.
///
/// ```
/// use sparsile::{Csr, MulOptions, Strategy};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// let mut y = [100.0, 100.0];
/// let options = MulOptions::new().beta(1.0).mask(&[false, true]).strategy(Strategy::MergePath);
/// a.mul_with(&[1.0, 1.0], &mut y, &options)?;
/// assert_eq!(y, [100.0, 103.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MulOptions<'a, C, S = PlusTimes> {
    alpha: Option<C>,
    beta: Option<C>,
    strategy: Strategy,
    mask: Option<(DenseView<'a, bool>, bool)>,
    semiring: PhantomData<fn() -> S>,
}

impl<C> MulOptions<'_, C> {
    /// The options of plain `y = A x`.
    pub fn new() -> Self {
        Self { alpha: None, beta: None, strategy: Strategy::Automatic, mask: None, semiring: PhantomData }
    }
}

impl<C> Default for MulOptions<'_, C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, C, S> MulOptions<'a, C, S> {
    /// The factor of the product. The default is the semiring's one.
    pub fn alpha(self, alpha: C) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// The factor of the old `y`. With the default, the semiring's zero, `y` is not read.
    pub fn beta(self, beta: C) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// How the work is shared out.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Computes only the rows whose flag is true, and leaves the others of `y` as they are.
    pub fn mask(self, flags: &'a (impl Operand<Element = bool> + ?Sized)) -> Self {
        Self { mask: Some((flags.as_dense(), true)), ..self }
    }

    /// Computes only the rows whose flag is false, and leaves the others of `y` as they are.
    pub fn mask_complement(self, flags: &'a (impl Operand<Element = bool> + ?Sized)) -> Self {
        Self { mask: Some((flags.as_dense(), false)), ..self }
    }

    /// Uses this semiring's operations throughout, for alpha and beta too.
    pub fn semiring<R>(self, _semiring: R) -> MulOptions<'a, C, R> {
        let Self { alpha, beta, strategy, mask, .. } = self;
        MulOptions { alpha, beta, strategy, mask, semiring: PhantomData }
    }
}

/// A matrix that dense operands can be multiplied by. [`products`] gives it the public methods.
pub(crate) trait Multiply {
    type Value: Value;
    type Index: Index;

    /// The executor, the rows and the columns.
    fn frame(&self) -> (&Exec, usize, usize);

    /// For a matrix of integers, [`exact::largest`] of its values.
    fn largest(&self) -> Result<f64>;

    /// Runs a product whose operands have been checked. `X`, the type of the input, lets callers
    /// with vectors skip compiling the kernels for several columns.
    fn run<K: ProductTypes<A = Self::Value, W = <Self::Index as Index>::Word>, X: Operand + ?Sized>(
        &self,
        product: Product<'_>,
        strategy: Strategy,
        y: StridedMut<'_>,
    ) -> Result<()>;

    /// For matrices whose kernel takes only vectors: calls `multiply` for each column.
    #[inline]
    fn for_columns<K: ProductTypes, X: Operand + ?Sized>(
        &self,
        product: Product<'_>,
        y: StridedMut<'_>,
        multiply: impl Fn(Product<'_>, StridedMut<'_>) -> Result<()>,
    ) -> Result<()> {
        if X::IS_VECTOR {
            return multiply(product, y);
        }
        let (exec, rows, cols) = self.frame();
        let each = |mut y: StridedMut<'_>| {
            (0..product.x.cols()).try_for_each(|col| {
                let x = product.x.block(0..cols, col..col + 1)?;
                multiply(Product { x, ..product }, y.reborrow().block(0..rows, col..col + 1)?)
            })
        };
        if exec.is_host() || product.x.cols() == 1 {
            return each(y);
        }
        // A device can run out of memory at any column, and `y` must then be as it was.
        let mut y = DenseViewMut::<K::Y>::wrap(exec, y);
        let mut copy = match product.beta == Factor::Zero && product.mask.is_none() {
            true => Dense::unwritten(exec, rows, product.x.cols())?,
            false => y.as_dense().to_dense()?,
        };
        each(copy.view_mut()?.strided)?;
        y.copy_from(&copy)
    }

    /// Checks the operands, then runs the product.
    #[inline]
    fn check_and_run<X, Y, C, S>(&self, x: &X, y: DenseViewMut<'_, Y>, options: &MulOptions<'_, C, S>) -> Result<()>
    where
        X: Operand<Element: Scalar> + ?Sized,
        Y: Scalar,
        C: Scalar,
        S: Semiring<C>,
    {
        ensure!(
            Y::TYPE.is_complex() || !C::TYPE.is_complex(),
            Invalid,
            "a complex product cannot be stored in {}",
            Y::TYPE
        );
        let x = x.as_dense().strided;
        let product = Product {
            x,
            alpha: Factor::alpha::<C, S>(options.alpha.unwrap_or(S::ONE)),
            beta: Factor::beta::<C, S>(options.beta.unwrap_or(S::ZERO)),
            conjugate: false,
            mask: check_operands(self.frame(), x, y.strided.strided(), options.mask)?,
            arithmetic: Arithmetic::of::<C, S>(),
        };
        type Types<M, X, Y, C, S> = (<M as Multiply>::Value, X, Y, C, <<M as Multiply>::Index as Index>::Word, S);
        let (exec, strategy) = (self.frame().0, options.strategy);
        if const { Rule::applies::<C, S>() } {
            let (rule, arithmetic) = (Rule::of::<C, S>(), Arithmetic::of::<i64, Exact<C, S, Self::Value>>());
            let product = Product { arithmetic, ..product };
            return in_i64(exec, rule, Self::Value::TYPE, product, y.strided, &|product, y| {
                if const { matches!(Rule::of::<C, S>(), Rule::PlusTimes) }
                    && is_safe(exec, self.largest()?, &product, y.strided())?
                {
                    let product = Product { arithmetic: Arithmetic::of::<i64, PlusTimes>(), ..product };
                    return self.run::<Types<Self, i64, i64, i64, PlusTimes>, X>(product, strategy, y);
                }
                self.run::<Types<Self, i64, i64, i64, Exact<C, S, Self::Value>>, X>(product, strategy, y)
            });
        }
        if const { matches!((C::TYPE, Y::TYPE), (ElementType::I64, ElementType::I32)) } {
            let mut wide = crate::expr::map(&y.as_dense(), |y| y.convert::<C>())?;
            self.run::<Types<Self, X::Element, C, C, S>, X>(product, strategy, wide.view_mut()?.strided)?;
            return exact::store(Rule::PlusTimes, DenseView::wrap(exec, wide.view().strided), y.strided);
        }
        self.run::<Types<Self, X::Element, Y, C, S>, X>(product, strategy, y.strided)
    }
}

/// Has `run` multiply a matrix of `values` in `i64`, and writes `y` if all of the result fits.
fn in_i64(
    exec: &Exec,
    rule: Rule,
    values: ElementType,
    product: Product<'_>,
    y: StridedMut<'_>,
    run: &dyn Fn(Product<'_>, StridedMut<'_>) -> Result<()>,
) -> Result<()> {
    let (alpha, beta) = (exact::wide_factor(rule, product.alpha)?, exact::wide_factor(rule, product.beta)?);
    // Factors stand on the left, where they would pass for the matrix's infinity.
    let infinity = Factor::Other(i64::from(rule.zeros().0));
    let is_misread =
        rule != Rule::PlusTimes && values == ElementType::I32 && [alpha.typed()?, beta.typed()?].contains(&infinity);
    ensure!(!is_misread, Overflow, "alpha or beta is finite, but would be infinite in the matrix's type");
    let (x, old) = (Wide::new(exec, rule, product.x)?, y.strided());
    let mut wide = match beta == Factor::Zero && product.mask.is_none() {
        true => Dense::unwritten(exec, old.rows(), old.cols())?,
        false => DenseView::wrap(exec, Wide::new(exec, rule, old)?.strided()?).to_dense()?,
    };
    run(Product { x: x.strided()?, alpha, beta, ..product }, wide.view_mut()?.strided)?;
    exact::store(rule, wide.view(), y)
}

/// Whether the operands are too small to overflow `i64`, so that the faster plain kernel will do.
fn is_safe(exec: &Exec, largest: f64, product: &Product<'_>, y: Strided<'_>) -> Result<bool> {
    let size = |factor: Factor| {
        factor.typed::<i64>().map(|factor| if let Factor::Other(factor) = factor { (factor as f64).abs() } else { 1.0 })
    };
    let old = if product.beta == Factor::Zero { 0.0 } else { size(product.beta)? * exact::largest(exec, y)? };
    Ok(size(product.alpha)? * largest * exact::largest(exec, product.x)? * product.x.rows() as f64 + old < exact::SAFE)
}

fn check_operands<'a>(
    (exec, rows, cols): (&Exec, usize, usize),
    x: Strided<'_>,
    y: Strided<'_>,
    mask: Option<(DenseView<'a, bool>, bool)>,
) -> Result<Option<RowMask<'a>>> {
    ensure!(x.rows() == cols, Shape, "a {rows}x{cols} matrix needs an input with {cols} rows, not {}", x.rows());
    ensure!(
        (y.rows(), y.cols()) == (rows, x.cols()),
        Shape,
        "the product is {rows}x{}, but the output is {}x{}",
        x.cols(),
        y.rows(),
        y.cols()
    );
    exec.ensure_reaches(x.span(), "the input")?;
    exec.ensure_reaches(y.span(), "the output")?;
    let Some((flags, wanted)) = mask else {
        return Ok(None);
    };
    ensure!(
        (flags.rows(), flags.cols()) == (rows, 1),
        Shape,
        "the mask needs one flag for each of {rows} rows, but it is {}x{}",
        flags.rows(),
        flags.cols()
    );
    let flags = flags.strided.as_array().ok_or_else(|| error!(Invalid, "the mask must have no gaps"))?;
    exec.ensure_reaches(flags, "the mask")?;
    Ok(Some(RowMask { flags, wanted }))
}

impl<T: Value, I: Index> Multiply for CsrView<'_, T, I> {
    type Value = T;
    type Index = I;

    #[inline]
    fn frame(&self) -> (&Exec, usize, usize) {
        (self.exec(), self.rows(), self.cols())
    }

    fn largest(&self) -> Result<f64> {
        let kept = &self.cache().largest;
        let largest =
            kept.get().map_or_else(|| exact::largest(self.exec(), self.storage().values.into()), |&kept| Ok(kept))?;
        Ok(*kept.get_or_init(|| largest))
    }

    #[inline]
    fn run<K: ProductTypes, X: Operand + ?Sized>(
        &self,
        product: Product<'_>,
        strategy: Strategy,
        y: StridedMut<'_>,
    ) -> Result<()> {
        let matrix = self.resolve()?;
        let (pattern, values) = (matrix.pattern.operand(), matrix.values);
        let product = Product { conjugate: matrix.conjugate, ..product };
        if X::IS_VECTOR || product.x.cols() == 1 {
            self.exec().spmv(op::Spmv { pattern, values, product, strategy, y, host: op::Spmv::host::<K>() })
        } else {
            self.exec().spmm(op::Spmm { pattern, values, product, strategy, y, host: op::Spmm::host::<K>() })
        }
    }
}

/// Defines the product methods of a type whose values are `$value`. `$matrix` is its [`Multiply`].
macro_rules! products {
    ($value:ty, |$this:ident| $matrix:expr) => {
        /// `A x`, for a vector or a dense matrix `x`, in the wider of the two value types.
        #[allow(clippy::should_implement_trait, reason = "it can fail, and borrows both sides")]
        pub fn mul<X>(&self, x: &X) -> $crate::Result<X::Owned<<$value as $crate::Promote<X::Element>>::Output>>
        where
            X: $crate::Operand<Element: $crate::Scalar> + ?Sized,
            $value: $crate::Promote<X::Element>,
        {
            use $crate::matrix::Multiply;
            let $this = self;
            let matrix = $matrix;
            let (exec, rows, _) = matrix.frame();
            let mut y = $crate::Dense::unwritten(exec, rows, x.as_dense().cols())?;
            type Output<T, X> = <T as $crate::Promote<X>>::Output;
            let options = $crate::MulOptions::<<Output<$value, X::Element> as $crate::Scalar>::Compute>::new();
            matrix.check_and_run(x, y.view_mut()?, &options)?;
            X::own(y)
        }

        /// `y = A x`. The old `y` is not read.
        pub fn mul_into<X, Y>(&self, x: &X, y: &mut Y) -> $crate::Result<()>
        where
            X: $crate::Operand<Element: $crate::Scalar> + ?Sized,
            Y: $crate::OperandMut<Element: $crate::Scalar> + ?Sized,
            $value: $crate::Widest<X::Element, Y::Element>,
        {
            self.mul_with::<X, Y, _>(x, y, &$crate::MulOptions::new())
        }

        /// `y = alpha A x + beta y`. With `beta == 0`, the old `y` is not read.
        pub fn mul_add<X, Y>(
            &self,
            alpha: <$value as $crate::Widest<X::Element, Y::Element>>::Arithmetic,
            x: &X,
            beta: <$value as $crate::Widest<X::Element, Y::Element>>::Arithmetic,
            y: &mut Y,
        ) -> $crate::Result<()>
        where
            X: $crate::Operand<Element: $crate::Scalar> + ?Sized,
            Y: $crate::OperandMut<Element: $crate::Scalar> + ?Sized,
            $value: $crate::Widest<X::Element, Y::Element>,
        {
            self.mul_with::<X, Y, _>(x, y, &$crate::MulOptions::new().alpha(alpha).beta(beta))
        }

        /// `y = alpha A x + beta y`, with a semiring, a mask or a strategy.
        pub fn mul_with<X, Y, S>(
            &self,
            x: &X,
            y: &mut Y,
            options: &$crate::MulOptions<'_, <$value as $crate::Widest<X::Element, Y::Element>>::Arithmetic, S>,
        ) -> $crate::Result<()>
        where
            X: $crate::Operand<Element: $crate::Scalar> + ?Sized,
            Y: $crate::OperandMut<Element: $crate::Scalar> + ?Sized,
            $value: $crate::Widest<X::Element, Y::Element>,
            S: $crate::semiring::Semiring<<$value as $crate::Widest<X::Element, Y::Element>>::Arithmetic>,
        {
            use $crate::matrix::Multiply;
            let $this = self;
            $matrix.check_and_run(x, y.as_dense_mut()?, options)
        }
    };
}

pub(crate) use products;

impl<T: Value, I: Index> CsrView<'_, T, I> {
    products!(T, |view| view);
}

impl<T: Value, I: Index> Csr<T, I> {
    products!(T, |matrix| matrix.view());
}

impl<I: Index> Pattern<I> {
    products!((), |pattern| pattern.view());
}
