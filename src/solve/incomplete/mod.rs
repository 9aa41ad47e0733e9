//! Preconditioners that are one or two triangular solves.

mod ilut;
mod plan;

use super::collective::Alone;
use super::compose::{Side, products_by_act};
use super::operator::{Scratch, check};
use super::{Collective, LinearOperator, Triangular};
use crate::error::ensure;
use crate::{Csr, CsrView, DenseView, DenseViewMut, Exec, Float, Index, Operand, Permutation, Result, Vector, expr};
use plan::Plan;
use std::fmt;

/// Which [`IncompleteFactors`] to make.
///
/// ```
/// use sparsile::solve::{Incomplete, Method, Solver};
///
/// let a: sparsile::Csr<f64> = sparsile::generate::Family::Poisson.matrix(0.001)?;
/// let (b, mut x) = (vec![1.0; a.rows()], vec![0.0; a.rows()]);
/// let factors = Incomplete::ic0().factor(&a)?;
/// assert!(Solver::new(Method::Cg).preconditioner(&factors).solve(&a, &b, &mut x)?.converged());
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Incomplete {
    kind: Kind,
    is_coloured: bool,
    pub(crate) block: Option<usize>,
    drop_tolerance: Option<f64>,
    fill: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    GaussSeidel,
    Ssor(f64),
    Ilu0,
    Ic0,
    Ilut,
}

impl Incomplete {
    fn of(kind: Kind) -> Self {
        Self { kind, is_coloured: false, block: None, drop_tolerance: None, fill: None }
    }

    /// A forward sweep: a solve with the lower triangle. CG and MINRES need [`Self::ssor`] instead.
    pub fn gauss_seidel() -> Self {
        Self::of(Kind::GaussSeidel)
    }

    /// A sweep each way, with a `relaxation` between 0 and 2. With 1 it is symmetric Gauss-Seidel.
    pub fn ssor(relaxation: f64) -> Self {
        Self::of(Kind::Ssor(relaxation))
    }

    /// LU with no fill and no pivoting.
    pub fn ilu0() -> Self {
        Self::of(Kind::Ilu0)
    }

    /// Cholesky with no fill, for a Hermitian definite matrix, of which it reads the lower triangle. If a pivot
    /// fails, it [shifts](IncompleteFactors::shift) the diagonal until none does.
    pub fn ic0() -> Self {
        Self::of(Kind::Ic0)
    }

    /// LU that keeps the largest entries, with no pivoting. A pivot that vanishes is replaced. The factors are
    /// computed on the host, and applied on the matrix's executor.
    pub fn ilut() -> Self {
        Self::of(Kind::Ilut)
    }

    /// ILUT drops entries below this share of the largest in their row of the matrix. The default is 1e-4.
    pub fn drop_tolerance(self, share: f64) -> Self {
        Self { drop_tolerance: Some(share), ..self }
    }

    /// ILUT keeps up to this many times the entries of each row, half in each factor. The default is 10.
    pub fn fill(self, times: f64) -> Self {
        Self { fill: Some(times), ..self }
    }

    /// Whether to take the rows in the order of a [`Colouring`](crate::order::Colouring). A solve then needs more
    /// iterations, but each has only a few levels, which suits a GPU.
    pub fn coloured(self, coloured: bool) -> Self {
        Self { is_coloured: coloured, ..self }
    }

    /// Ignores the entries outside diagonal blocks of this many rows, as a distributed matrix does.
    pub fn block_size(self, rows: usize) -> Self {
        Self { block: Some(rows), ..self }
    }

    /// Factorizes a square matrix, on its executor. A pivot that is zero or missing is an error that names its row.
    ///
    /// | | a diagonal entry is zero or missing | a pivot vanishes |
    /// | --- | --- | --- |
    /// | Gauss-Seidel, SSOR | an error | |
    /// | ILU(0) | an error if it is missing | an error |
    /// | IC(0) | an error, as are entries of both signs | It starts again with a [shift](IncompleteFactors::shift) that doubles from 2^-10. Once that passes the number of rows, an error |
    /// | ILUT | an error if the whole row is zero | It becomes `1e-4 + drop_tolerance` times the row's largest entry |
    ///
    /// NaN or infinity, in the matrix or the factors, is an error too.
    pub fn factor<'a, T: Float, I: Index>(
        self,
        matrix: impl Into<CsrView<'a, T, I>>,
    ) -> Result<IncompleteFactors<T, I>> {
        self.factor_part(&matrix.into().shared()?, Part::WHOLE)
    }

    #[inline(never)]
    pub(crate) fn factor_part<T: Float, I: Index>(
        self,
        a: &Csr<T, I>,
        part: Part<'_, T>,
    ) -> Result<IncompleteFactors<T, I>> {
        let plan = part.all.agreed(Plan::new(self, a.pattern()))?;
        let (factors, shift) = plan.factor(a, part)?;
        let sweeps = part.all.agreed(plan.sweeps(&factors))?;
        Ok(IncompleteFactors { plan, sweeps, entries: factors.nnz(), shift, scratch: Scratch::default() })
    }

    fn ensure_valid(self) -> Result<()> {
        if let Kind::Ssor(relaxation) = self.kind {
            ensure!(
                relaxation > 0.0 && relaxation < 2.0,
                Invalid,
                "SSOR's relaxation must be between 0 and 2, not {relaxation}"
            );
        }
        ensure!(self.block != Some(0), Invalid, "a block needs at least one row");
        let has_limits = self.drop_tolerance.or(self.fill).is_some();
        ensure!(
            self.kind == Kind::Ilut || !has_limits,
            Invalid,
            "only ILUT has a drop tolerance and a fill, not {self}"
        );
        let (share, times) = self.limits();
        ensure!((0.0..1.0).contains(&share), Invalid, "the drop tolerance must be from 0 to below 1, not {share}");
        ensure!(times >= 0.0, Invalid, "the fill must be 0 or more, not {times}");
        Ok(())
    }

    fn limits(self) -> (f64, f64) {
        (self.drop_tolerance.unwrap_or(1e-4), self.fill.unwrap_or(10.0))
    }
}

/// The name of the method.
impl fmt::Display for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.kind {
            Kind::GaussSeidel => "Gauss-Seidel",
            Kind::Ssor(_) => "SSOR",
            Kind::Ilu0 => "ILU(0)",
            Kind::Ic0 => "IC(0)",
            Kind::Ilut => "ILUT",
        })
    }
}

/// The processes that each factorize some blocks, and what this one's rows are called.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a, T> {
    pub all: &'a dyn Collective<T>,
    pub id: &'a dyn Fn(usize) -> usize,
}

impl<T: Float> Part<'_, T> {
    const WHOLE: Self = Self { all: &Alone, id: &|row| row };

    fn any(self, found: Result<bool>) -> Result<bool> {
        Ok(self.all.max(self.all.agreed(found)?.into())? == 1)
    }
}

/// A preconditioner that [`Incomplete`] made: an operator that solves with the factors.
pub struct IncompleteFactors<T: Float, I: Index = i32> {
    plan: Plan<I>,
    sweeps: Vec<Triangular<T, I>>,
    entries: usize,
    shift: f64,
    scratch: Scratch<T>,
}

impl<T: Float, I: Index> IncompleteFactors<T, I> {
    /// Factorizes a matrix with the same pattern. The colours and levels are kept; ILUT chooses its entries anew.
    /// If a pivot fails, the old factors stay.
    pub fn update<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
        self.update_part(&matrix.into().shared()?, Part::WHOLE)
    }

    #[inline(never)]
    pub(crate) fn update_part(&mut self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<()> {
        let (factors, shift) = self.plan.factor(a, part)?;
        (self.sweeps, self.entries, self.shift) = (part.all.agreed(self.plan.sweeps(&factors))?, factors.nnz(), shift);
        Ok(())
    }

    /// The share of itself that IC(0) added to each diagonal entry; otherwise 0.
    pub fn shift(&self) -> f64 {
        self.shift
    }

    /// The entries of the factors, with one diagonal.
    pub fn nnz(&self) -> usize {
        self.entries
    }

    #[cfg(feature = "mpi")]
    pub(crate) fn options(&self) -> Incomplete {
        self.plan.options
    }

    #[inline(never)]
    fn act(&self, side: Side, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
        let in_turn = |mut b: Option<DenseView<'_, T>>, mut x: DenseViewMut<'_, T>| {
            let mut sweep = |sweep: &Triangular<T, I>| sweep.sweep(side, b.take(), x.reborrow());
            if side == Side::Adjoint {
                self.sweeps.iter().rev().try_for_each(&mut sweep)
            } else {
                self.sweeps.iter().try_for_each(&mut sweep)
            }
        };
        let Some(order) = &self.plan.order else { return in_turn(Some(b), x) };
        self.scratch.dense(self.exec(), (b.rows(), b.cols()), |mut ordered| {
            gather(order, b, ordered.reborrow())?;
            in_turn(None, ordered.reborrow())?;
            gather(&order.inverse(), ordered.as_dense(), x)
        })
    }
}

fn gather<T: Float, I: Index>(
    order: &Permutation<I>,
    from: DenseView<'_, T>,
    mut to: DenseViewMut<'_, T>,
) -> Result<()> {
    (0..from.cols()).try_for_each(|col| {
        let (from, mut to) = (from.column(col)?, to.reborrow().column(col)?);
        expr::update(&mut to, (order.ids(), expr::table(&from)), |_, (id, from)| from.get_or(id, T::ZERO))
    })
}

impl<T: Float, I: Index> LinearOperator<T> for IncompleteFactors<T, I> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.plan.source.exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.sweeps[0].shape()
    }

    fn is_fixed(&self) -> bool {
        true
    }

    fn shares_columns(&self) -> bool {
        true
    }
}

impl<T: Float, I: Index> fmt::Debug for IncompleteFactors<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IncompleteFactors<{}>({} of {:?})", T::TYPE, self.plan.options, self.plan.source)
    }
}
