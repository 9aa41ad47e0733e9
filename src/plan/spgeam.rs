//! Repeated sums of matrices whose patterns stay the same.

use crate::executor::op::{self, Merge, Sparse, SpgeamTerms};
use crate::executor::{ArrayMut, Buffer};
use crate::matrix::RIGHT_OPERAND;
use crate::matrix::exact;
use crate::semiring::Semiring;
use crate::semiring::exact::{Exact, Rule};
use crate::{Csr, CsrView, Exec, Index, Pattern, Result, Scalar, SpgeamOptions, Value, ValueFor, Vector};
use std::fmt;
use std::sync::Arc;

/// The pattern of `A + B` and where its entries come from, to sum any values in one pass.
///
/// ```
/// use sparsile::{Csr, SpgeamOptions, SpgeamPlan};
///
/// let mass: Csr<f64> = Csr::new(1, 2, vec![0, 1], vec![0], vec![1.0])?;
/// let stiffness: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![4.0, -2.0])?;
/// let plan = SpgeamPlan::new(mass.pattern(), stiffness.pattern())?;
/// let mut system = plan.zeros()?;
/// plan.add_with(&mass, &stiffness, &mut system, &SpgeamOptions::new().beta(0.5))?;
/// assert_eq!(system.values().to_vec()?, [3.0, -1.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone)]
pub struct SpgeamPlan<I: Index = i32> {
    a: Pattern<I>,
    pub(super) b: Pattern<I>,
    pub(super) sum: Pattern<I>,
    sources: Arc<[Buffer; 2]>,
}

impl<I: Index> SpgeamPlan<I> {
    /// Plans for operands with the patterns of `a` and `b`, on `a`'s executor.
    pub fn new<'a, 'b, A: Value, B: Value>(
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
    ) -> Result<Self> {
        let (a, b) = (a.into(), b.into());
        b.ensure_operand(a.exec(), (a.rows(), a.cols()), RIGHT_OPERAND)?;
        let (a, b) = (a.resolve()?.pattern.owned()?, b.resolve()?.pattern.owned()?);
        let (sum, sources) = a.merge(a.exec(), &b, Merge::Union, true)?;
        let sources = sources.ok_or_else(|| crate::error::error!(Invalid, "{} gave a sum no sources", a.exec()))?;
        Ok(Self { a, b, sum, sources: sources.into() })
    }

    /// The pattern of the sum.
    pub fn pattern(&self) -> &Pattern<I> {
        &self.sum
    }

    /// A matrix of zeros with the pattern of the sum, to write results into.
    pub fn zeros<T: Scalar>(&self) -> Result<Csr<T, I>> {
        zeros(&self.sum)
    }

    /// `C = A + B`, with no allocation. All three must have the planned patterns.
    pub fn add_into<'a, 'b, A: ValueFor<T>, B: ValueFor<T>, T: Scalar>(
        &self,
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        c: &mut Csr<T, I>,
    ) -> Result<()> {
        self.add_with(a, b, c, &SpgeamOptions::new())
    }

    /// `C = alpha A + beta B`, with no allocation. All three must have the planned patterns.
    pub fn add_with<'a, 'b, A: ValueFor<T>, B: ValueFor<T>, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        a: impl Into<CsrView<'a, A, I>>,
        b: impl Into<CsrView<'b, B, I>>,
        c: &mut Csr<T, I>,
        options: &SpgeamOptions<T::Compute, S>,
    ) -> Result<()> {
        let (a, b) = (a.into(), b.into());
        let terms = options.terms(self.a.values_of(&a, "the left operand")?, self.b.values_of(&b, RIGHT_OPERAND)?);
        self.run::<A, B, T, S>(terms, self.sum.output_of(c)?)
    }

    /// Sums values that are known to have the planned patterns.
    pub(super) fn run<A: Value, B: Value, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        terms: SpgeamTerms<'_>,
        values: ArrayMut<'_>,
    ) -> Result<()> {
        if const { Rule::applies::<T::Compute, S>() } {
            return exact::sum_terms::<T::Compute, S, _>(self.exec(), terms, |terms| {
                exact::store_from(self.exec(), Rule::of::<T::Compute, S>(), values, |wide| {
                    self.launch::<i64, i64, i64, Exact<T::Compute, S>>(terms, wide)
                })
            });
        }
        self.launch::<A, B, T, S>(terms, values)
    }

    fn launch<A: Value, B: Value, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        terms: SpgeamTerms<'_>,
        values: ArrayMut<'_>,
    ) -> Result<()> {
        let sources = self.sources.each_ref().map(Buffer::array);
        let host = op::SpgeamValues::host::<Sparse<A, B, T, I::Word, S>>();
        self.exec().spgeam_values(op::SpgeamValues { sources, terms, values, host })
    }

    fn exec(&self) -> &Exec {
        self.sum.exec()
    }
}

pub(super) fn zeros<T: Scalar, I: Index>(pattern: &Pattern<I>) -> Result<Csr<T, I>> {
    Csr::from_pattern(pattern, Vector::zeros(pattern.exec(), pattern.nnz())?)
}

impl<I: Index> Pattern<I> {
    /// The values of a plan's operand, called `what` in messages, which must have this pattern.
    pub(super) fn values_of<'v, T: Value>(
        &self,
        operand: &'v CsrView<'_, T, I>,
        what: &str,
    ) -> Result<op::ValuesRef<'v>> {
        let operand = operand.resolve()?;
        self.exec().ensure_reaches(operand.pattern.operand().offsets, what)?;
        self.ensure_same(&operand.pattern, what)?;
        Ok(operand.values_ref())
    }

    /// The values of a plan's output, which must have this pattern.
    pub(super) fn output_of<'v, T: Value>(&self, output: &'v mut Csr<T, I>) -> Result<ArrayMut<'v>> {
        self.values_of(&output.view(), "the output")?;
        Ok(output.parts_mut()?.1)
    }
}

impl<I: Index> fmt::Debug for SpgeamPlan<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpgeamPlan({:?})", self.sum)
    }
}
