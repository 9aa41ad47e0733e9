//! Products of two sparse matrices.

use super::exact;
use super::spgeam::{SpgeamOptions, merge_matrices};
use super::view::Resolved;
use super::{Csr, CsrView, Pattern};
use crate::error::ensure;
use crate::executor::op::{self, Arithmetic, Capacity, Constant, EntryMask, Factor, Merge, Sparse, SpgemmShape};
use crate::executor::op::{SpgemmTerms, ValuesRef};
use crate::semiring::exact::{Exact, Rule};
use crate::semiring::{PlusTimes, Semiring};
use crate::{Exec, Index, Result, Scalar, Value};
use std::marker::PhantomData;

pub use crate::executor::op::SpgemmAlgorithm;

/// The value type of a sparse operand whose result holds `T`: `T` itself, or a pattern's `()`.
#[diagnostic::on_unimplemented(message = "a matrix of `{Self}` cannot give a sparse result of `{T}`; cast it first")]
pub trait ValueFor<T: Scalar>: Value {}

impl<T: Scalar> ValueFor<T> for T {}
impl<T: Scalar> ValueFor<T> for () {}

/// The options of `C = alpha A B + beta D`, for a result of `T` over the semiring `S`.
///
/// ```
/// use sparsile::{Csr, Pattern, SpgemmOptions};
///
/// // Counts the triangles of a graph from the lower triangle of its adjacency matrix.
/// let lower: Pattern = Pattern::new(3, 3, vec![0, 0, 1, 3], vec![0, 0, 1])?;
/// let closing: Csr<i64> = lower.view().multiply_with(&lower, &SpgemmOptions::new().mask(&lower))?;
/// assert_eq!(closing.values().to_vec()?, [1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SpgemmOptions<'a, T: Value, I: Index = i32, S = PlusTimes> {
    alpha: Option<Constant>,
    beta: Option<Constant>,
    pub(crate) addend: Option<CsrView<'a, T, I>>,
    pub(crate) mask: Option<(CsrView<'a, (), I>, bool)>,
    pub(crate) algorithm: SpgemmAlgorithm,
    semiring: PhantomData<fn() -> S>,
}

impl<T: Value, I: Index> SpgemmOptions<'_, T, I> {
    /// The options of plain `C = A B`.
    pub fn new() -> Self {
        let algorithm = SpgemmAlgorithm::Automatic;
        Self { alpha: None, beta: None, addend: None, mask: None, algorithm, semiring: PhantomData }
    }
}

impl<T: Value, I: Index> Default for SpgemmOptions<'_, T, I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Value, I: Index, S> SpgemmOptions<'a, T, I, S> {
    /// Adds `D` to the product. All of its entries are in the result, whatever the mask is.
    pub fn addend(self, d: impl Into<CsrView<'a, T, I>>) -> Self {
        Self { addend: Some(d.into()), ..self }
    }

    /// Computes only the entries of the product that `pattern` has too.
    pub fn mask(self, pattern: impl Into<CsrView<'a, (), I>>) -> Self {
        Self { mask: Some((pattern.into(), true)), ..self }
    }

    /// Computes only the entries of the product that `pattern` does not have.
    pub fn mask_complement(self, pattern: impl Into<CsrView<'a, (), I>>) -> Self {
        Self { mask: Some((pattern.into(), false)), ..self }
    }

    /// How the terms of a row are collected.
    pub fn algorithm(self, algorithm: SpgemmAlgorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Checks the shapes and the places of all operands, and gives the mask by its own rows.
    pub(crate) fn check<A: Value, B: Value>(
        &self,
        a: &CsrView<'_, A, I>,
        b: &CsrView<'_, B, I>,
    ) -> Result<Option<(Resolved<'_, I>, bool)>> {
        let (rows, inner, cols) = (a.rows(), a.cols(), b.cols());
        ensure!(
            b.rows() == inner,
            Shape,
            "a {rows}x{inner} matrix needs a right factor with {inner} rows, not a {}x{cols} one",
            b.rows()
        );
        b.ensure_operand(a.exec(), (inner, cols), "the right factor")?;
        if let Some(d) = &self.addend {
            d.ensure_operand(a.exec(), (rows, cols), "the addend")?;
        }
        let Some((mask, wanted)) = &self.mask else { return Ok(None) };
        mask.ensure_operand(a.exec(), (rows, cols), "the mask")?;
        Ok(Some((mask.resolve()?, *wanted)))
    }
}

impl<'a, T: Scalar, I: Index, S> SpgemmOptions<'a, T, I, S> {
    /// The factor of the product. The default is the semiring's one.
    pub fn alpha(self, alpha: T::Compute) -> Self {
        Self { alpha: Some(Constant::new(alpha)), ..self }
    }

    /// The factor of the [addend](Self::addend). The default is the semiring's one. With its
    /// zero, only the addend's pattern is read.
    pub fn beta(self, beta: T::Compute) -> Self {
        Self { beta: Some(Constant::new(beta)), ..self }
    }

    /// Uses this semiring's operations throughout, for alpha, beta and the addend too.
    pub fn semiring<R>(self, _semiring: R) -> SpgemmOptions<'a, T, I, R> {
        let Self { alpha, beta, addend, mask, algorithm, .. } = self;
        SpgemmOptions { alpha, beta, addend, mask, algorithm, semiring: PhantomData }
    }
}

impl<T: Scalar, I: Index, S: Semiring<T::Compute>> SpgemmOptions<'_, T, I, S> {
    /// The terms of `alpha A B`.
    pub(crate) fn terms<'v>(&self, a: ValuesRef<'v>, b: ValuesRef<'v>) -> Result<SpgemmTerms<'v>> {
        ensure!(self.beta.is_none() || self.addend.is_some(), Invalid, "beta is given, but no addend for it to scale");
        let alpha = Factor::alpha::<T::Compute, S>(self.alpha.map_or(Ok(S::ONE), |alpha| alpha.get())?);
        Ok(SpgemmTerms { a, b, alpha, arithmetic: Arithmetic::of::<T::Compute, S>() })
    }

    /// The options of adding `beta D` to the scaled product.
    pub(crate) fn sum(&self) -> Result<SpgeamOptions<T::Compute, S>> {
        Ok(SpgeamOptions::with_factors(None, self.beta.map(|beta| beta.get()).transpose()?))
    }
}

impl<'a, I: Index> Resolved<'a, I> {
    pub(crate) fn values_ref(&self) -> ValuesRef<'a> {
        ValuesRef { array: self.values, conjugate: self.conjugate }
    }
}

impl<I: Index> Pattern<I> {
    /// The pattern of the product with `b`. For the number of terms of each entry, multiply the
    /// [`view`](Self::view).
    pub fn multiply<'b>(&self, b: impl Into<CsrView<'b, (), I>>) -> Result<Self> {
        self.multiply_with(b, &SpgemmOptions::new())
    }

    /// The pattern of the product with `b`, with a mask, an addend or an algorithm.
    pub fn multiply_with<'b>(
        &self,
        b: impl Into<CsrView<'b, (), I>>,
        options: &SpgemmOptions<'_, (), I>,
    ) -> Result<Self> {
        let b = b.into();
        let mask = options.check(&self.view(), &b)?;
        let b = b.resolve()?;
        let mask = mask.as_ref().map(|(mask, wanted)| (&*mask.pattern, *wanted));
        let product = Self::of_product(self.exec(), self.product_shape(&b.pattern, mask, options.algorithm))?;
        match &options.addend {
            Some(d) => product.add(d),
            None => Ok(product),
        }
    }

    pub(crate) fn product_shape<'a>(
        &'a self,
        b: &'a Self,
        mask: Option<(&'a Self, bool)>,
        algorithm: SpgemmAlgorithm,
    ) -> SpgemmShape<'a> {
        let mask = mask.map(|(pattern, wanted)| EntryMask { pattern: pattern.operand(), wanted });
        SpgemmShape { a: self.operand(), b: b.operand(), mask, algorithm }
    }

    pub(crate) fn of_product(exec: &Exec, shape: SpgemmShape<'_>) -> Result<Self> {
        let (capacity, host) = (Capacity::of::<(), I>(exec.device()), op::SpgemmPattern::host::<I::Word>());
        Ok(Self::from_structure(
            exec,
            shape.b.cols(),
            exec.spgemm_pattern(op::SpgemmPattern { shape, capacity, host })?,
        ))
    }
}

impl<A: Value, I: Index> CsrView<'_, A, I> {
    /// `A B`. Entries whose terms cancel stay stored.
    pub fn multiply<'b, B: ValueFor<T>, T: Scalar>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Csr<T, I>>
    where
        A: ValueFor<T>,
    {
        self.multiply_with(b, &SpgemmOptions::new())
    }

    /// `alpha A B + beta D`, with a semiring, a mask or an algorithm.
    pub fn multiply_with<'b, B: ValueFor<T>, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgemmOptions<'_, T, I, S>,
    ) -> Result<Csr<T, I>>
    where
        A: ValueFor<T>,
    {
        let (exec, b) = (self.exec(), b.into());
        let mask = options.check(self, &b)?;
        let (a, b) = (self.resolve()?, b.resolve()?);
        let mask = mask.as_ref().map(|(mask, wanted)| (&*mask.pattern, *wanted));
        let shape = a.pattern.product_shape(&b.pattern, mask, options.algorithm);
        let terms = options.terms(a.values_ref(), b.values_ref())?;
        let Some(d) = &options.addend else { return product::<A, B, T, I, S>(exec, shape, terms) };
        // The product stays in the arithmetic type, so that the result is rounded once.
        let product = product::<A, B, T::Compute, I, S>(exec, shape, terms)?;
        merge_matrices(&product.view(), d, Merge::Union, &options.sum()?)
    }

    /// Refuses an operand, called `what` in the message, of another shape or out of `exec`'s reach.
    pub(crate) fn ensure_operand(&self, exec: &Exec, (rows, cols): (usize, usize), what: &str) -> Result<()> {
        ensure!(
            (self.rows(), self.cols()) == (rows, cols),
            Shape,
            "{what} must be {rows}x{cols}, not {}x{}",
            self.rows(),
            self.cols()
        );
        exec.ensure_reaches(self.stored().resolve()?.pattern.operand().offsets, what)
    }
}

fn product<A: Value, B: Value, T: Scalar, I: Index, S: Semiring<T::Compute>>(
    exec: &Exec,
    shape: SpgemmShape<'_>,
    terms: SpgemmTerms<'_>,
) -> Result<Csr<T, I>> {
    if const { Rule::applies::<T::Compute, S>() } {
        if const { size_of::<(A, B)>() == 0 } && exact::only_counts::<T>(&terms) {
            return run::<A, B, T, I, S>(exec, shape, terms);
        }
        let wide = exact::product_terms::<T::Compute, S, _>(exec, terms, |terms| {
            run::<i64, i64, i64, I, Exact<T::Compute, S>>(exec, shape, terms)
        })?;
        return Csr::from_pattern(wide.pattern(), exact::stored(Rule::of::<T::Compute, S>(), wide.values())?);
    }
    run::<A, B, T, I, S>(exec, shape, terms)
}

fn run<A: Value, B: Value, T: Scalar, I: Index, S: Semiring<T::Compute>>(
    exec: &Exec,
    shape: SpgemmShape<'_>,
    terms: SpgemmTerms<'_>,
) -> Result<Csr<T, I>> {
    let (capacity, host) = (Capacity::of::<T, I>(exec.device()), op::Spgemm::host::<Sparse<A, B, T, I::Word, S>>());
    Csr::from_valued(exec, shape.b.cols(), exec.spgemm(op::Spgemm { shape, terms, element: T::TYPE, capacity, host })?)
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// `A B`, where `B` holds the same value type or is a pattern. Entries whose terms cancel stay
    /// stored.
    ///
    /// ```
    /// let a: sparsile::Csr<f64> = sparsile::Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![3.0, 4.0])?;
    /// assert_eq!(a.multiply(a.t())?.values().to_vec()?, [25.0]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn multiply<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        self.multiply_with(b, &SpgemmOptions::new())
    }

    /// `alpha A B + beta D`, with a semiring, a mask or an algorithm.
    pub fn multiply_with<'b, B: ValueFor<T>, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgemmOptions<'_, T, I, S>,
    ) -> Result<Self> {
        self.view().multiply_with(b, options)
    }
}
