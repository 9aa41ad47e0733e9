//! Repeated products of matrices whose patterns stay the same.

use super::SpgeamPlan;
use super::spgeam::zeros;
use crate::error::{ensure, error};
use crate::executor::op::{self, Sparse, SpgemmSchedule, SpgemmShape, SpgemmTerms, ValuesRef};
use crate::executor::{ArrayMut, Buffer};
use crate::matrix::exact;
use crate::semiring::Semiring;
use crate::semiring::exact::{Exact, Rule};
use crate::{Csr, CsrView, Element, Index, Pattern, Result, Scalar, SpgemmAlgorithm, SpgemmOptions, Value, ValueFor};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// The pattern of `A B` or of `A B + D`, and all else that does not depend on the values.
///
/// ```
/// use sparsile::{Csr, SpgemmPlan};
///
/// let mut a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
/// let plan = SpgemmPlan::new(a.pattern(), a.pattern())?;
/// let mut square = plan.zeros()?;
/// a.values_mut()?.copy_from(&[2.0, 1.0, 4.0])?;
/// plan.multiply_into(&a, &a, &mut square)?;
/// assert_eq!(square.values().to_vec()?, [4.0, 6.0, 16.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct SpgemmPlan<I: Index = i32> {
    pub(super) a: Pattern<I>,
    pub(super) b: Pattern<I>,
    mask: Option<(Pattern<I>, bool)>,
    algorithm: SpgemmAlgorithm,
    product: Pattern<I>,
    schedule: Arc<SpgemmSchedule>,
    /// Adds `D` to the product.
    sum: Option<SpgeamPlan<I>>,
    /// Whether the caller gave the pattern, so that `sum` only fills it up unless there is an addend.
    is_given: bool,
    intermediate: Intermediate,
}

impl<I: Index> SpgemmPlan<I> {
    /// Plans for factors with the patterns of `a` and `b`, on `a`'s executor.
    pub fn new<'a, 'b, A: Value, B: Value>(
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
    ) -> Result<Self> {
        Self::with_options(a, b, &SpgemmOptions::<(), I>::new())
    }

    /// Plans with the mask, the algorithm and the addend's pattern of `options`.
    pub fn with_options<'a, 'b, A: Value, B: Value, T: Value, S>(
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgemmOptions<'_, T, I, S>,
    ) -> Result<Self> {
        let (a, b, algorithm) = (a.into(), b.into(), options.algorithm);
        let mask = match options.check(&a, &b)? {
            Some((mask, wanted)) => Some((mask.pattern.owned()?, wanted)),
            None => None,
        };
        let (a, b) = (a.resolve()?.pattern.owned()?, b.resolve()?.pattern.owned()?);
        let shape = a.product_shape(&b, mask.as_ref().map(|(mask, wanted)| (mask, *wanted)), algorithm);
        let product = Pattern::of_product(a.exec(), shape)?;
        let host = op::SpgemmPrepare::host::<I::Word>();
        let schedule = a.exec().spgemm_prepare(op::SpgemmPrepare { shape, product: product.operand(), host })?.into();
        let sum = options.addend.as_ref().map(|d| SpgeamPlan::new(&product, d)).transpose()?;
        Ok(Self {
            a,
            b,
            mask,
            algorithm,
            product,
            schedule,
            sum,
            is_given: false,
            intermediate: Intermediate::default(),
        })
    }

    /// Plans for a result with exactly this `pattern`. Terms that fall outside it are left out, and
    /// entries that no term falls on get the semiring's zero. An addend must have it too.
    pub fn with_pattern<'a, 'b, A: Value, B: Value>(
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        pattern: &Pattern<I>,
    ) -> Result<Self> {
        let a = a.into();
        let b = b.into();
        pattern.view().ensure_operand(a.exec(), (a.rows(), b.cols()), "the pattern of the product")?;
        let mut plan = Self::with_options(a, b, &SpgemmOptions::<(), I>::new().mask(pattern).addend(pattern))?;
        if let Some(sum) = &mut plan.sum {
            // The two are equal, but a shared one is accepted without a comparison.
            sum.sum = pattern.to(plan.product.exec())?;
        }
        Ok(Self { is_given: true, ..plan })
    }

    /// The pattern of the result.
    pub fn pattern(&self) -> &Pattern<I> {
        self.sum.as_ref().map_or(&self.product, SpgeamPlan::pattern)
    }

    /// A matrix of zeros with the pattern of the result, to write results into.
    pub fn zeros<T: Scalar>(&self) -> Result<Csr<T, I>> {
        zeros(self.pattern())
    }

    /// `C = A B`, with no allocation. All three must have the planned patterns.
    pub fn multiply_into<'a, 'b, A: ValueFor<T>, B: ValueFor<T>, T: Scalar>(
        &self,
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        c: &mut Csr<T, I>,
    ) -> Result<()> {
        self.multiply_with(a, b, c, &SpgemmOptions::new())
    }

    /// `C = alpha A B + beta D`, over any semiring. All four must have the planned patterns.
    ///
    /// The plan's mask and algorithm hold; `options` may repeat them or leave them out. With an
    /// addend, the first call allocates space for the product, which the plan keeps.
    pub fn multiply_with<'a, 'b, A: ValueFor<T>, B: ValueFor<T>, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        c: &mut Csr<T, I>,
        options: &SpgemmOptions<'_, T, I, S>,
    ) -> Result<()> {
        let (a, b) = (a.into(), b.into());
        let (a, b) = (self.a.values_of(&a, "the left factor")?, self.b.values_of(&b, "the right factor")?);
        let terms = options.terms(a, b)?;
        self.ensure_planned(options.mask.as_ref(), options.algorithm)?;
        match (&self.sum, &options.addend) {
            (None, None) => self.run::<A, B, T, S>(terms, self.product.output_of(c)?),
            (Some(sum), Some(d)) => {
                let (d, c) = (sum.b.values_of(d, "the addend")?, sum.pattern().output_of(c)?);
                self.with_product::<A, B, T::Compute, S>(terms, |product| {
                    sum.run::<T::Compute, T, T, S>(options.sum()?.terms(product, d), c)
                })
            }
            (Some(sum), None) if self.is_given => {
                let c = sum.pattern().output_of(c)?;
                if self.product.nnz() == sum.pattern().nnz() {
                    return self.run::<A, B, T, S>(terms, c);
                }
                let (filler, unread) = (sum.b.view(), options.sum()?.beta(S::ZERO));
                self.with_product::<A, B, T::Compute, S>(terms, |product| {
                    sum.run::<T::Compute, (), T, S>(unread.terms(product, filler.resolve()?.values_ref()), c)
                })
            }
            (Some(_), None) => Err(error!(WrongPattern, "the plan was made with an addend, but none is given")),
            (None, Some(_)) => Err(error!(WrongPattern, "the plan was made without an addend, but one is given")),
        }
    }

    fn ensure_planned(&self, mask: Option<&(CsrView<'_, (), I>, bool)>, algorithm: SpgemmAlgorithm) -> Result<()> {
        ensure!(
            [SpgemmAlgorithm::Automatic, self.algorithm].contains(&algorithm),
            Invalid,
            "the plan was made for the {} algorithm, not the {algorithm} one",
            self.algorithm
        );
        match (&self.mask, mask) {
            (_, None) => Ok(()),
            (Some((planned, side)), Some((mask, wanted))) if side == wanted => {
                planned.values_of(mask, "the mask").map(drop)
            }
            _ => Err(error!(WrongPattern, "the plan was not made with this mask")),
        }
    }

    fn shape(&self) -> SpgemmShape<'_> {
        self.a.product_shape(&self.b, self.mask.as_ref().map(|(mask, wanted)| (mask, *wanted)), self.algorithm)
    }

    /// Multiplies values that are known to have the planned patterns.
    pub(super) fn run<A: Value, B: Value, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        terms: SpgemmTerms<'_>,
        values: ArrayMut<'_>,
    ) -> Result<()> {
        if const { Rule::applies::<T::Compute, S>() } {
            return exact::product_terms::<T::Compute, S, _>(self.product.exec(), terms, |terms| {
                exact::store_from(self.product.exec(), Rule::of::<T::Compute, S>(), values, |wide| {
                    self.launch::<i64, i64, i64, Exact<T::Compute, S>>(terms, wide)
                })
            });
        }
        self.launch::<A, B, T, S>(terms, values)
    }

    fn launch<A: Value, B: Value, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        terms: SpgemmTerms<'_>,
        values: ArrayMut<'_>,
    ) -> Result<()> {
        let (shape, product, schedule) = (self.shape(), self.product.operand(), &*self.schedule);
        let host = op::SpgemmValues::host::<Sparse<A, B, T, I::Word, S>>();
        self.product.exec().spgemm_values(op::SpgemmValues { shape, product, schedule, terms, values, host })
    }

    /// Multiplies into space that the plan keeps, and hands the values to `then`.
    pub(super) fn with_product<A: Value, B: Value, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        terms: SpgemmTerms<'_>,
        then: impl FnOnce(ValuesRef<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut values = match self.intermediate.replace(None) {
            Some(kept) if kept.array().element() == <T as Element>::TYPE => kept,
            _ => self.product.exec().allocate(T::TYPE, self.product.nnz())?,
        };
        self.run::<A, B, T, S>(terms, values.array_mut())?;
        then(ValuesRef { array: values.array(), conjugate: false })?;
        self.intermediate.replace(Some(values));
        Ok(())
    }
}

/// Space for a product's values. A call takes it out, since parallel work under a lock can deadlock.
#[derive(Default)]
struct Intermediate(Mutex<Option<Buffer>>);

impl Clone for Intermediate {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Intermediate {
    fn replace(&self, values: Option<Buffer>) -> Option<Buffer> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), values)
    }
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// `C = A B` on the entries that `C` has. To repeat it, keep a [`SpgemmPlan::with_pattern`].
    ///
    /// ```
    /// use sparsile::{Csr, Exec};
    ///
    /// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 2], vec![0, 1], vec![3.0, 4.0])?;
    /// let mut diagonal = Csr::identity(&Exec::default(), 2)?;
    /// a.multiply_into(&a, &mut diagonal)?;
    /// assert_eq!(diagonal.values().to_vec()?, [9.0, 0.0]);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn multiply_into<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>, c: &mut Self) -> Result<()> {
        self.view().multiply_into(b, c)
    }
}

impl<A: Value, I: Index> CsrView<'_, A, I> {
    /// See [`Csr::multiply_into`].
    pub fn multiply_into<'b, B: ValueFor<T>, T: Scalar>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        c: &mut Csr<T, I>,
    ) -> Result<()>
    where
        A: ValueFor<T>,
    {
        let b = b.into();
        SpgemmPlan::with_pattern(self, &b, c.pattern())?.multiply_into(self, &b, c)
    }
}

impl<I: Index> fmt::Debug for SpgemmPlan<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpgemmPlan({:?}, {})", self.pattern(), self.algorithm)
    }
}
