//! Sums and element-wise products of two sparse matrices.

use super::{Csr, CsrView, Pattern, ValueFor, exact};
use crate::executor::Buffer;
use crate::executor::op::{self, Arithmetic, Capacity, Factor, Merge, Sparse, SpgeamTerms, ValuesRef};
use crate::semiring::exact::{Exact, Rule};
use crate::semiring::{PlusTimes, Semiring};
use crate::{Exec, Index, Result, Scalar, Value};
use std::marker::PhantomData;

/// The options of `alpha A + beta B`, for arithmetic in `C` over the semiring `S`.
///
/// ```
/// use sparsile::{Csr, SpgeamOptions};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 1, 1], vec![1], vec![3.0])?;
/// let skew = a.add_with(a.t(), &SpgeamOptions::new().beta(-1.0))?;
/// assert_eq!(skew.values().to_vec()?, [3.0, -3.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SpgeamOptions<C, S = PlusTimes> {
    alpha: Option<C>,
    beta: Option<C>,
    semiring: PhantomData<fn() -> S>,
}

impl<C> SpgeamOptions<C> {
    /// The options of plain `A + B`.
    pub fn new() -> Self {
        Self::with_factors(None, None)
    }
}

impl<C> Default for SpgeamOptions<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C, S> SpgeamOptions<C, S> {
    pub(super) fn with_factors(alpha: Option<C>, beta: Option<C>) -> Self {
        Self { alpha, beta, semiring: PhantomData }
    }

    /// The factor of `A`. The default is the semiring's one.
    pub fn alpha(self, alpha: C) -> Self {
        Self::with_factors(Some(alpha), self.beta)
    }

    /// The factor of `B`. The default is the semiring's one. With its zero, only `B`'s pattern is
    /// read.
    pub fn beta(self, beta: C) -> Self {
        Self::with_factors(self.alpha, Some(beta))
    }

    /// Uses this semiring's operations throughout, for alpha and beta too.
    pub fn semiring<R>(self, _semiring: R) -> SpgeamOptions<C, R> {
        SpgeamOptions::with_factors(self.alpha, self.beta)
    }
}

impl<C: Scalar, S: Semiring<C>> SpgeamOptions<C, S> {
    pub(crate) fn terms<'v>(&self, a: ValuesRef<'v>, b: ValuesRef<'v>) -> SpgeamTerms<'v> {
        let alpha = Factor::alpha::<C, S>(self.alpha.unwrap_or(S::ONE));
        let beta = self.beta.map_or(Factor::One, Factor::beta::<C, S>);
        SpgeamTerms { a, b, alpha, beta, arithmetic: Arithmetic::of::<C, S>() }
    }
}

/// What messages call the second matrix.
pub(crate) const RIGHT_OPERAND: &str = "the right operand";

pub(super) fn merge_matrices<A: Value, B: Value, T: Scalar, I: Index, S: Semiring<T::Compute>>(
    a: &CsrView<'_, A, I>,
    b: &CsrView<'_, B, I>,
    merge: Merge,
    options: &SpgeamOptions<T::Compute, S>,
) -> Result<Csr<T, I>> {
    let exec = a.exec();
    b.ensure_operand(exec, (a.rows(), a.cols()), RIGHT_OPERAND)?;
    let (a, b) = (a.resolve()?, b.resolve()?);
    let (patterns, terms) = ([&*a.pattern, &*b.pattern], options.terms(a.values_ref(), b.values_ref()));
    if const { Rule::applies::<T::Compute, S>() } {
        let wide = exact::sum_terms::<T::Compute, S, _>(exec, terms, |terms| {
            run::<i64, i64, i64, I, Exact<T::Compute, S>>(exec, patterns, merge, terms)
        })?;
        return Csr::from_pattern(wide.pattern(), exact::stored(Rule::of::<T::Compute, S>(), wide.values())?);
    }
    run::<A, B, T, I, S>(exec, patterns, merge, terms)
}

fn run<A: Value, B: Value, T: Scalar, I: Index, S: Semiring<T::Compute>>(
    exec: &Exec,
    patterns: [&Pattern<I>; 2],
    merge: Merge,
    terms: SpgeamTerms<'_>,
) -> Result<Csr<T, I>> {
    let ([a, b], capacity) = (patterns.map(Pattern::operand), Capacity::of::<T, I>(exec.device()));
    let host = op::Spgeam::host::<Sparse<A, B, T, I::Word, S>>();
    Csr::from_valued(exec, a.cols(), exec.spgeam(op::Spgeam { a, b, merge, terms, element: T::TYPE, capacity, host })?)
}

impl<I: Index> Pattern<I> {
    /// The entries that either pattern has.
    pub fn add<'b>(&self, b: impl Into<CsrView<'b, (), I>>) -> Result<Self> {
        self.merge_view(b.into(), Merge::Union)
    }

    /// The entries that both patterns have.
    pub fn multiply_entries<'b>(&self, b: impl Into<CsrView<'b, (), I>>) -> Result<Self> {
        self.merge_view(b.into(), Merge::Intersection)
    }

    fn merge_view(&self, b: CsrView<'_, (), I>, merge: Merge) -> Result<Self> {
        b.ensure_operand(self.exec(), (self.rows(), self.cols()), RIGHT_OPERAND)?;
        Ok(self.merge(self.exec(), &b.resolve()?.pattern, merge, false)?.0)
    }

    /// Merges with a pattern that has been checked, and gives the entries' sources if asked.
    pub(crate) fn merge(
        &self,
        exec: &Exec,
        b: &Self,
        merge: Merge,
        with_sources: bool,
    ) -> Result<(Self, Option<[Buffer; 2]>)> {
        let (a, b, capacity) = (self.operand(), b.operand(), Capacity::of::<(), I>(exec.device()));
        let host = op::SpgeamPattern::host::<I::Word>();
        let merged = exec.spgeam_pattern(op::SpgeamPattern { a, b, merge, with_sources, capacity, host })?;
        Ok((Self::from_structure(exec, self.cols(), merged.structure), merged.sources))
    }
}

impl<A: Value, I: Index> CsrView<'_, A, I> {
    /// `A + B`, with the entries that either has. Entries that cancel stay stored.
    pub fn add<'b, B: ValueFor<T>, T: Scalar>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Csr<T, I>>
    where
        A: ValueFor<T>,
    {
        self.add_with(b, &SpgeamOptions::new())
    }

    /// `alpha A + beta B`, over any semiring.
    pub fn add_with<'b, B: ValueFor<T>, T: Scalar, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgeamOptions<T::Compute, S>,
    ) -> Result<Csr<T, I>>
    where
        A: ValueFor<T>,
    {
        merge_matrices(self, &b.into(), Merge::Union, options)
    }

    /// The element-wise product, with the entries that both have.
    pub fn multiply_entries<'b, B: ValueFor<T>, T: Scalar>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Csr<T, I>>
    where
        A: ValueFor<T>,
    {
        merge_matrices(self, &b.into(), Merge::Intersection, &SpgeamOptions::new())
    }
}

impl<T: Scalar, I: Index> Csr<T, I> {
    /// `A + B`, where `B` holds the same value type or is a pattern. Entries that cancel stay stored.
    pub fn add<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        self.view().add(b)
    }

    /// `alpha A + beta B`, over any semiring.
    pub fn add_with<'b, B: ValueFor<T>, S: Semiring<T::Compute>>(
        &self,
        b: impl Into<CsrView<'b, B, I>>,
        options: &SpgeamOptions<T::Compute, S>,
    ) -> Result<Self> {
        self.view().add_with(b, options)
    }

    /// The element-wise product, with the entries that both have.
    pub fn multiply_entries<'b, B: ValueFor<T>>(&self, b: impl Into<CsrView<'b, B, I>>) -> Result<Self> {
        self.view().multiply_entries(b)
    }
}
