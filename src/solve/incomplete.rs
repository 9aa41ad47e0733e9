//! Preconditioners that are one or two triangular solves.

use super::collective::Alone;
use super::operator::{Scratch, check};
use super::system::epsilon;
use super::triangular::Analysis;
use super::{Collective, Colouring, LinearOperator, Triangle, Triangular, ilut};
use crate::error::{ensure, error};
use crate::executor::op;
use crate::expr::{self, Expr};
use crate::{Csr, CsrView, DenseView, DenseViewMut, EntryMap, Error, Exec, Float, Index, Operand, Pattern};
use crate::{Permutation, Result, Scalar, Value, Vector};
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

    /// Takes the rows in the order of a [`Colouring`]. A solve then needs more iterations, but each has only a few
    /// levels, which suits a GPU.
    pub fn coloured(self) -> Self {
        Self { is_coloured: true, ..self }
    }

    /// Ignores the entries outside diagonal blocks of this many rows, as a distributed matrix does.
    pub fn blocks(self, rows: usize) -> Self {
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
        self.factor_part(&matrix.into().to_csr()?, Part::WHOLE)
    }

    #[inline(never)]
    pub(crate) fn factor_part<T: Float, I: Index>(
        self,
        a: &Csr<T, I>,
        part: Part<'_, T>,
    ) -> Result<IncompleteFactors<T, I>> {
        let plan = part.agree(Plan::new(self, a.pattern()))?;
        let (factors, shift) = plan.factor(a, part)?;
        let sweeps = part.agree(plan.sweeps(&factors))?;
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

    fn agree<R>(self, outcome: Result<R>) -> Result<R> {
        let mut value = None;
        self.all.agree(outcome.map(|found| value = Some(found)))?;
        Ok(value.expect("a process hears of its own error"))
    }

    fn any(self, found: Result<bool>) -> Result<bool> {
        Ok(self.all.max(self.agree(found)?.into())? == 1)
    }
}

/// What depends on the pattern alone.
struct Plan<I: Index> {
    options: Incomplete,
    source: Pattern<I>,
    /// For IC(0), a symmetric pattern, and the entry of the lower triangle that each one takes.
    mirror: Option<(Pattern<I>, Vector<I>)>,
    /// What then leads to the matrix that is factorized.
    maps: Vec<EntryMap<I>>,
    order: Option<Permutation<I>>,
    /// The triangles of that matrix, unless the factors have a pattern of their own.
    triangles: Vec<Analysis<I>>,
}

impl<I: Index> Plan<I> {
    fn new(options: Incomplete, source: &Pattern<I>) -> Result<Self> {
        options.ensure_valid()?;
        ensure!(source.rows() == source.cols(), Shape, "a {}x{} matrix is not square", source.rows(), source.cols());
        let mirror = (options.kind == Kind::Ic0).then(|| mirror(source)).transpose()?;
        let (mut pattern, mut maps) = (mirror.as_ref().map_or(source, |mirror| &mirror.0).clone(), Vec::new());
        let mut follow = |map: EntryMap<I>| {
            maps.push(map.clone());
            map.pattern().clone()
        };
        if let Some(block) = options.block.filter(|&block| block < source.rows()) {
            let ids = (&pattern.row_ids()?, &pattern.column_ids());
            let number = |id: Expr<I>| id.convert::<u64>() / block as u64;
            pattern = follow(pattern.filter(&expr::map(ids, |(row, col)| number(row).eq(number(col)))?)?);
        }
        let order =
            options.is_coloured.then(|| Colouring::new(&pattern).map(|found| found.permutation())).transpose()?;
        if let Some(order) = &order {
            pattern = follow(pattern.select(order, order)?);
        }
        let triangles = match options.kind {
            Kind::GaussSeidel => vec![Analysis::new(&follow(pattern.lower(0)?), Triangle::Lower)?],
            Kind::Ilut => Vec::new(),
            _ => both_triangles(&pattern)?,
        };
        Ok(Self { options, source: source.clone(), mirror, maps, order, triangles })
    }

    /// The matrix that is factorized.
    fn arrange<T: Float>(&self, a: &Csr<T, I>) -> Result<Csr<T, I>> {
        self.source.ensure_same(a.pattern(), "the matrix")?;
        let mut a = a.to(self.source.exec())?;
        if let Some((pattern, positions)) = &self.mirror {
            let inputs = (pattern, positions, expr::table(a.values()), expr::row(), expr::column());
            let values = expr::map(inputs, |(_, at, values, row, col)| {
                let value = values.get_or(at, T::ZERO);
                row.eq(col).select(value.re().convert::<T>(), row.lt(col).select(value.conj(), value))
            })?;
            a = Csr::from_pattern(pattern, values)?;
        }
        self.maps.iter().try_fold(a, |a, map| map.apply(&a))
    }

    fn refusal<T>(&self, part: Part<'_, T>, row: usize, why: &str) -> Error {
        match self.order.as_ref().map_or(Ok(row), |order| order.ids().get(row).map(I::to_usize)) {
            Ok(row) => error!(Singular, "{} fails at row {}: {why}", self.options, (part.id)(row)),
            Err(cause) => cause,
        }
    }

    /// Both factors in one matrix, and the shift that they took.
    fn factor<T: Float>(&self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<(Csr<T, I>, f64)> {
        let refuse = |row: Option<usize>, why| row.map_or(Ok(()), |row| Err(self.refusal(part, row, why)));
        let checked = self.arrange(a).and_then(|a| {
            refuse(find_infinite(&a)?, "it holds NaN or infinity")?;
            let row = match (self.options.kind, self.triangles.first()) {
                (_, None) => None,
                (Kind::Ilu0, Some(lower)) => lower.find_missing()?,
                (_, Some(lower)) => lower.find_zero(a.values().array())?,
            };
            refuse(row, "its diagonal entry is zero or missing").map(|()| a)
        });
        let a = part.agree(checked)?;
        let factors = match self.options.kind {
            Kind::Ic0 => return self.cholesky(&a, part),
            Kind::GaussSeidel => Ok(a),
            Kind::Ssor(relaxation) => ssor(&a, relaxation),
            Kind::Ilu0 => self.eliminate(&a),
            Kind::Ilut => a.to(&Exec::default()).and_then(|host| {
                let (share, times) = self.options.limits();
                let why = |row| self.refusal(part, row, "it is zero, or its factors overflow");
                ilut::factor(&host, share, times)?.map_err(why)?.to(a.exec())
            }),
        };
        part.agree(factors.and_then(|factors| {
            let zero = self.triangles.first().map(|lower| lower.find_zero(factors.values().array())).transpose()?;
            let row = zero.flatten().into_iter().chain(find_infinite(&factors)?).min();
            refuse(row, "its pivot is zero, or its factors overflow").map(|()| (factors, 0.0))
        }))
    }

    fn eliminate<T: Float>(&self, a: &Csr<T, I>) -> Result<Csr<T, I>> {
        let mut factors = Csr::unwritten(a.pattern())?;
        a.exec().incomplete_lu(op::IncompleteLu {
            pattern: a.pattern().operand(),
            layout: &self.triangles[0].layout,
            values: a.values().array(),
            factors: factors.parts_mut()?.1,
            host: op::IncompleteLu::host::<T, I::Word>(),
        })?;
        Ok(factors)
    }

    /// Of a Hermitian matrix, ILU(0) is `L D L^H`. Manteuffel's shift grows until each pivot keeps its sign.
    fn cholesky<T: Float>(&self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<(Csr<T, I>, f64)> {
        const FIRST_SHIFT: f64 = 1.0 / 1024.0;
        let diagonal = part.agree(a.diagonal())?;
        let refuse = |row: Option<usize>, why| part.agree(row.map_or(Ok(()), |row| Err(self.refusal(part, row, why))));
        let with_sign = |sign: T::Real| expr::position(&diagonal, |entry| (entry.re() * sign).gt(<T::Real>::ZERO));
        if part.any(with_sign(<T::Real>::ONE).map(|row| row.is_some()))? {
            let negative = part.agree(with_sign(-<T::Real>::ONE))?;
            refuse(negative, "the matrix is not definite, since this diagonal entry is negative and others are not")?;
        }
        // A smaller pivot is what rounding left of zero.
        let (least, mut shift): (T::Real, f64) =
            ((epsilon::<T>().sqrt() * epsilon::<T>().sqrt().sqrt()).convert(), 0.0);
        loop {
            let attempt = || {
                let (inputs, scale): (_, T) = ((a, expr::row(), expr::column()), (1.0 + shift).convert());
                let shifted = || expr::map(inputs, |(value, row, col)| row.eq(col).select(value * scale, value));
                let factors = if shift == 0.0 { self.eliminate(a) } else { self.eliminate(&shifted()?) }?;
                let pivots = (&factors.diagonal()?, &diagonal);
                let failed = expr::position(pivots, |(pivot, entry)| {
                    !((pivot.re() / entry.re()).gt(least) & pivot.is_finite())
                })?;
                Ok((factors, failed))
            };
            let (factors, failed) = part.agree(attempt())?;
            if !part.any(Ok(failed.is_some()))? {
                return Ok((factors, shift));
            }
            // That much makes any definite matrix dominant.
            let rows = part.all.part().map_or(a.rows(), |(_, total)| total);
            refuse(
                failed.filter(|_| shift > rows as f64),
                "the matrix is not definite, and no shift saves this pivot",
            )?;
            shift = FIRST_SHIFT.max(2.0 * shift);
        }
    }

    fn sweeps<T: Float>(&self, factors: &Csr<T, I>) -> Result<Vec<Triangular<T, I>>> {
        let triangles =
            if self.triangles.is_empty() { both_triangles(factors.pattern())? } else { self.triangles.clone() };
        triangles
            .into_iter()
            .map(|analysis| Triangular::with_values(analysis, factors.values().array(), false))
            .collect()
    }
}

fn both_triangles<I: Index>(pattern: &Pattern<I>) -> Result<Vec<Analysis<I>>> {
    Ok(vec![Analysis::new(pattern, Triangle::UnitLower)?, Analysis::new(pattern, Triangle::Upper)?])
}

fn mirror<I: Index>(source: &Pattern<I>) -> Result<(Pattern<I>, Vector<I>)> {
    let lower = source.lower(0)?;
    let whole = lower.pattern().add(lower.pattern().t())?;
    let (rows, cols) = expr::map((&whole.row_ids()?, &whole.column_ids()), |(row, col)| (row.max(col), row.min(col)))?;
    Ok((whole, crate::Lookup::searching(source).answer(rows.array(), cols.array())?))
}

/// The factors `I + w L D^-1` and `(D / w + U) / (2 - w)`.
fn ssor<T: Float, I: Index>(a: &Csr<T, I>, relaxation: f64) -> Result<Csr<T, I>> {
    let [below, on, above]: [T; 3] =
        [relaxation, (relaxation * (2.0 - relaxation)).recip(), (2.0 - relaxation).recip()].map(Value::convert);
    expr::map((a, expr::by_column(&a.diagonal()?), expr::row(), expr::column()), |(value, pivot, row, col)| {
        col.lt(row).select(value / pivot * below, value * row.eq(col).select(on, above))
    })
}

/// The first row that holds NaN or infinity.
fn find_infinite<T: Float, I: Index>(a: &Csr<T, I>) -> Result<Option<usize>> {
    let entry = expr::position(a.values(), |value| !value.is_finite())?;
    entry.map(|entry| Ok(a.pattern().row_ids()?.get(entry)?.to_usize())).transpose()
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
    pub fn refresh<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
        self.refresh_part(&matrix.into().to_csr()?, Part::WHOLE)
    }

    #[inline(never)]
    pub(crate) fn refresh_part(&mut self, a: &Csr<T, I>, part: Part<'_, T>) -> Result<()> {
        let (factors, shift) = self.plan.factor(a, part)?;
        (self.sweeps, self.entries, self.shift) = (part.agree(self.plan.sweeps(&factors))?, factors.nnz(), shift);
        Ok(())
    }

    /// The share of itself that IC(0) added to each diagonal entry; otherwise 0.
    pub fn shift(&self) -> f64 {
        self.shift
    }

    /// The entries of the factors, with one diagonal.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// What the factors were made with.
    pub fn options(&self) -> Incomplete {
        self.plan.options
    }

    #[inline(never)]
    fn solve(&self, is_adjoint: bool, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
        let in_turn = |mut b: Option<DenseView<'_, T>>, mut x: DenseViewMut<'_, T>| {
            let mut sweep = |sweep: &Triangular<T, I>| sweep.sweep(is_adjoint, b.take(), x.reborrow());
            if is_adjoint {
                self.sweeps.iter().rev().try_for_each(&mut sweep)
            } else {
                self.sweeps.iter().try_for_each(&mut sweep)
            }
        };
        let Some(order) = &self.plan.order else { return in_turn(Some(b), x) };
        check(self.exec(), self.shape(), b, x.as_dense())?;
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
    fn exec(&self) -> &Exec {
        self.plan.source.exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.sweeps[0].shape()
    }

    fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
        self.apply_to(b, x)
    }

    fn apply_dense(&self, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
        self.solve(false, b, x)
    }

    fn apply_adjoint(&self, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
        self.solve(true, b, x)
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
