//! Repeated triple products, as multigrid makes its coarse operators.

use super::SpgemmPlan;
use crate::semiring::PlusTimes;
use crate::{Csr, CsrView, Index, Pattern, Result, Scalar, SpgemmOptions, Value, ValueFor};

/// A plan for the Galerkin product `R A P`. It gives the bits of `r.multiply(&a.multiply(&p)?)`.
///
/// ```
/// use sparsile::{Csr, GalerkinPlan, Pattern};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 4], vec![0, 1, 0, 1], vec![2.0, -1.0, -1.0, 2.0])?;
/// let p: Pattern = Pattern::new(2, 1, vec![0, 1, 2], vec![0, 0])?;
/// let plan = GalerkinPlan::new(p.t(), a.pattern(), &p)?;
/// let mut coarse = plan.zeros()?;
/// plan.multiply_into(p.t(), &a, &p, &mut coarse)?;
/// assert_eq!(coarse.values().to_vec()?, [2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GalerkinPlan<I: Index = i32> {
    /// `A P`.
    right: SpgemmPlan<I>,
    /// `R (A P)`.
    left: SpgemmPlan<I>,
}

impl<I: Index> GalerkinPlan<I> {
    /// Plans for factors with the patterns of `r`, `a` and `p`, on `a`'s executor.
    pub fn new<'r, 'a, 'p, R: Value, A: Value, P: Value>(
        r: impl Into<CsrView<'r, R, I>>,
        a: impl Into<CsrView<'a, A, I>>,
        p: impl Into<CsrView<'p, P, I>>,
    ) -> Result<Self> {
        let (r, a) = (r.into(), a.into());
        r.ensure_operand(a.exec(), (r.rows(), a.rows()), RESTRICTION)?;
        let right = SpgemmPlan::new(&a, p)?;
        Ok(Self { left: SpgemmPlan::new(r.on(a.exec())?, right.pattern())?, right })
    }

    /// The pattern of the result.
    pub fn pattern(&self) -> &Pattern<I> {
        self.left.pattern()
    }

    /// A matrix of zeros with the pattern of the result, to write results into.
    pub fn zeros<T: Scalar>(&self) -> Result<Csr<T, I>> {
        self.left.zeros()
    }

    /// `C = R A P`. All four must have the planned patterns.
    ///
    /// The first call allocates space for `A P`, which the plan keeps. Later ones allocate nothing.
    pub fn multiply_into<'r, 'a, 'p, R: ValueFor<T>, A: ValueFor<T>, P: ValueFor<T>, T: Scalar>(
        &self,
        r: impl Into<CsrView<'r, R, I>>,
        a: impl Into<CsrView<'a, A, I>>,
        p: impl Into<CsrView<'p, P, I>>,
        c: &mut Csr<T, I>,
    ) -> Result<()> {
        let (r, a, p, options) = (r.into(), a.into(), p.into(), SpgemmOptions::<T, I>::new());
        let r = self.left.a.values_of(&r, RESTRICTION)?;
        let (a, p) = (self.right.a.values_of(&a, "the operator")?, self.right.b.values_of(&p, "the prolongation")?);
        let c = self.pattern().output_of(c)?;
        self.right.with_product::<A, P, T, PlusTimes>(options.terms(a, p)?, |ap| {
            self.left.run::<R, T, T, PlusTimes>(options.terms(r, ap)?, c)
        })
    }
}

const RESTRICTION: &str = "the restriction";
