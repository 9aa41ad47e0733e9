//! Updates of a matrix's stored entries from dense operands.

use super::{Csc, Csr, DenseView, Operand, Pattern};
use crate::error::ensure;
use crate::executor::op::{self, Arithmetic, Blend, Factor};
use crate::executor::{Layout, Strided};
use crate::semiring::PlusTimes;
use crate::{Index, Result, Scalar, Widest, expr};

macro_rules! dense_updates {
    () => {
        /// `C = alpha (U V) + beta C` on the stored entries, with no other element of `U V` computed.
        /// With `beta == 0`, the old values are not read.
        ///
        /// For a transposed factor pass `&v.t()`. It is fastest when the rows of `U` and the columns
        /// of `V` have no gaps and a length that 8 divides; other factors are copied first.
        pub fn sddmm<X: Scalar>(
            &mut self,
            alpha: <T as Widest<X, X>>::Arithmetic,
            u: &(impl Operand<Element = X> + ?Sized),
            v: &(impl Operand<Element = X> + ?Sized),
            beta: <T as Widest<X, X>>::Arithmetic,
        ) -> Result<()>
        where
            T: Widest<X, X>,
        {
            Stored::from(self.storage_mut()).sddmm::<X, _>(alpha, u.as_dense().strided, v.as_dense().strided, beta)
        }

        /// `A = alpha D + beta A` on the stored entries. With `beta == 0`, the old values are not read.
        pub fn add_dense<X: Scalar>(
            &mut self,
            alpha: <T as Widest<X, X>>::Arithmetic,
            d: &(impl Operand<Element = X> + ?Sized),
            beta: <T as Widest<X, X>>::Arithmetic,
        ) -> Result<()>
        where
            T: Widest<X, X>,
        {
            Stored::from(self.storage_mut()).add_dense::<X, _>(alpha, d.as_dense().strided, beta)
        }

        /// Adds `scale * bias[j]` to each stored entry of column `j`.
        pub fn add_column_bias<X: Scalar>(
            &mut self,
            scale: <T as Widest<X, X>>::Arithmetic,
            bias: &(impl Operand<Element = X> + ?Sized),
        ) -> Result<()>
        where
            T: Widest<X, X>,
        {
            Stored::from(self.storage_mut()).add_column_bias::<X, _>(scale, bias.as_dense().strided)
        }
    };
}

impl<T: Scalar, I: Index> Csr<T, I> {
    dense_updates!();
}

impl<T: Scalar, I: Index> Csc<T, I> {
    dense_updates!();
}

impl<I: Index> Pattern<I> {
    /// The elements of `U V` at this pattern's entries. See [`Csr::sddmm`].
    ///
    /// ```
    /// use sparsile::{Dense, Pattern};
    ///
    /// // A score for each edge: the dot product of its ends' features.
    /// let edges: Pattern = Pattern::new(2, 2, vec![0, 1, 2], vec![1, 1])?;
    /// let features = Dense::from_rows(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
    /// let scores = edges.sddmm(&features, &features.t())?;
    /// assert_eq!(scores.values().to_vec()?, [11.0, 25.0]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn sddmm<X: Scalar>(
        &self,
        u: &(impl Operand<Element = X> + ?Sized),
        v: &(impl Operand<Element = X> + ?Sized),
    ) -> Result<Csr<X, I>> {
        let mut result = Csr::<X, I>::unwritten(self)?;
        result.sddmm::<X>(<X as Widest<X, X>>::Arithmetic::ONE, u, v, Scalar::ZERO)?;
        Ok(result)
    }

    /// The elements of `dense`, or of its transpose, at this pattern's entries.
    pub(super) fn elements_of<X: Scalar>(&self, dense: DenseView<'_, X>, transposed: bool) -> Result<Csr<X, I>> {
        let mut picked = Csr::unwritten(self)?;
        let dense = Stored::from((&mut picked, transposed)).checked(dense.strided)?;
        pick::<X, X, X::Compute, I>(&mut picked, dense, plain::<X::Compute>()).map(|()| picked)
    }
}

/// The rows of a matrix, or else of its transpose.
struct Stored<'a, T, I: Index> {
    matrix: &'a mut Csr<T, I>,
    by_columns: bool,
}

impl<'a, T, I: Index> From<(&'a mut Csr<T, I>, bool)> for Stored<'a, T, I> {
    fn from((matrix, by_columns): (&'a mut Csr<T, I>, bool)) -> Self {
        Self { matrix, by_columns }
    }
}

impl<T: Scalar, I: Index> Stored<'_, T, I> {
    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = (self.matrix.rows(), self.matrix.cols());
        if self.by_columns { (cols, rows) } else { (rows, cols) }
    }

    fn sddmm<X: Scalar, C: Scalar>(self, alpha: C, u: Strided<'_>, v: Strided<'_>, beta: C) -> Result<()> {
        let ((rows, cols), blend) = (self.shape(), blend::<T, C>(alpha, beta)?);
        ensure!(
            (u.rows(), u.cols(), v.cols()) == (rows, v.rows(), cols),
            Shape,
            "a {rows}x{cols} matrix needs factors of {rows}xK and Kx{cols}, not {}x{} and {}x{}",
            u.rows(),
            u.cols(),
            v.rows(),
            v.cols()
        );
        self.matrix.exec().ensure_reaches(u.span(), "the left factor")?;
        self.matrix.exec().ensure_reaches(v.span(), "the right factor")?;
        // Multiplication commutes to the bit, so a transposed result just swaps the factors.
        let (left, right) = if self.by_columns { (v.transposed(), u) } else { (u, v.transposed()) };
        if const { C::TYPE.is_integer() } {
            let products = exact_products::<X, I>(self.matrix.pattern(), left, right)?;
            return blend_exactly(self.matrix, alpha.convert(), &products, beta.convert());
        }
        sample::<T, X, C, I>(self.matrix, left, right, blend)
    }

    /// `dense` as the stored rows see it.
    fn checked<'d>(&self, dense: Strided<'d>) -> Result<Strided<'d>> {
        let (rows, cols) = self.shape();
        ensure!(
            (dense.rows(), dense.cols()) == (rows, cols),
            Shape,
            "cannot combine a dense {}x{} matrix with a {rows}x{cols} one",
            dense.rows(),
            dense.cols()
        );
        self.matrix.exec().ensure_reaches(dense.span(), "the dense operand")?;
        Ok(if self.by_columns { dense.transposed() } else { dense })
    }

    fn add_dense<X: Scalar, C: Scalar>(self, alpha: C, dense: Strided<'_>, beta: C) -> Result<()> {
        let (blend, dense) = (blend::<T, C>(alpha, beta)?, self.checked(dense)?);
        if const { C::TYPE.is_integer() } {
            let picked = self.matrix.pattern().elements_of(DenseView::<X>::wrap(self.matrix.exec(), dense), false)?;
            return blend_exactly(self.matrix, alpha.convert(), &picked, beta.convert());
        }
        pick::<T, X, C, I>(self.matrix, dense, blend)
    }

    fn add_column_bias<X: Scalar, C: Scalar>(self, scale: C, bias: Strided<'_>) -> Result<()> {
        let (rows, cols) = self.shape();
        ensure!(
            (bias.rows(), bias.cols()) == (cols, 1),
            Shape,
            "the bias needs one element for each of {cols} columns, but it is {}x{}",
            bias.rows(),
            bias.cols()
        );
        let repeated = Layout { rows, cols, row_stride: 0, col_stride: bias.strides().0 };
        self.add_dense::<X, C>(scale, Strided::new(bias.span(), repeated)?, C::ONE)
    }
}

fn sample<T: Scalar, X: Scalar, C: Scalar, I: Index>(
    matrix: &mut Csr<T, I>,
    left: Strided<'_>,
    right: Strided<'_>,
    blend: Blend,
) -> Result<()> {
    let ((pattern, values), host) = (matrix.parts_mut()?, op::Sddmm::host::<T, X, C, I::Word>());
    pattern.exec().sddmm(op::Sddmm { pattern: pattern.operand(), left, right, blend, values, host })
}

fn pick<T: Scalar, X: Scalar, C: Scalar, I: Index>(
    matrix: &mut Csr<T, I>,
    dense: Strided<'_>,
    blend: Blend,
) -> Result<()> {
    let ((pattern, values), host) = (matrix.parts_mut()?, op::AddDense::host::<T, X, C, I::Word>());
    pattern.exec().add_dense(op::AddDense { pattern: pattern.operand(), dense, blend, values, host })
}

/// The kernel wraps. Unless the factors are too small for that, an estimate shows whether it did.
fn exact_products<X: Scalar, I: Index>(
    pattern: &Pattern<I>,
    left: Strided<'_>,
    right: Strided<'_>,
) -> Result<Csr<i64, I>> {
    let largest = |factor| super::exact::largest(pattern.exec(), factor);
    let (len, mut products) = (left.cols() as f64, Csr::unwritten(pattern)?);
    sample::<i64, X, i64, I>(&mut products, left, right, plain::<i64>())?;
    let bound = largest(left)? * largest(right)? * len;
    if bound >= super::exact::SAFE {
        let mut estimates = Csr::unwritten(pattern)?;
        sample::<f64, X, f64, I>(&mut estimates, left, right, plain::<f64>())?;
        let wrapped = expr::position((&products, &estimates), |(product, estimate)| {
            (product.convert::<f64>() - estimate).abs().gt(1e19)
        })?;
        let is_telling = bound * (len + 8.0) * f64::EPSILON < 4e18;
        ensure!(
            wrapped.is_none() && is_telling,
            Overflow,
            "a product of the factors, or a step on the way to it, overflows i64"
        );
    }
    Ok(products)
}

fn blend_exactly<T: Scalar, X: Scalar, I: Index>(
    matrix: &mut Csr<T, I>,
    alpha: i64,
    new: &Csr<X, I>,
    beta: i64,
) -> Result<()> {
    expr::update(matrix, new.values(), |old, new| {
        let new = new.convert::<i64>() * alpha;
        if beta == 0 { new } else { new + old.convert::<i64>() * beta }.cast()
    })
    .map_err(super::exact::named::<T>)
}

fn plain<C: Scalar>() -> Blend {
    Blend { alpha: Factor::One, beta: Factor::Zero, arithmetic: Arithmetic::of::<C, PlusTimes>() }
}

fn blend<T: Scalar, C: Scalar>(alpha: C, beta: C) -> Result<Blend> {
    ensure!(T::TYPE.is_complex() || !C::TYPE.is_complex(), Invalid, "a complex result cannot be stored in {}", T::TYPE);
    let (alpha, beta) = (Factor::alpha::<C, PlusTimes>(alpha), Factor::beta::<C, PlusTimes>(beta));
    Ok(Blend { alpha, beta, arithmetic: Arithmetic::of::<C, PlusTimes>() })
}
