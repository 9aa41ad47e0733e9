//! Algebraic multigrid by smoothed aggregation.
//!
//! | part | is |
//! | --- | --- |
//! | `aggregate` | Roots are independent at distance two, with priorities hashed from global row numbers. A row that its diagonal dominates is left to the smoother. |
//! | `prolongator` | The near-null vectors, cut into aggregates and smoothed, unless that would fill in. If the matrix is not Hermitian, the restriction is smoothed by its adjoint. |
//! | `galerkin` | `R A P`, thinned if the operator complexity heads for more than 1.8. Levels with blocks are not thinned. |
//! | `cycle` | A V-cycle with the `smoother` before and after, in which up to two levels are visited twice. |

mod aggregate;
mod coarsest;
mod cycle;
mod galerkin;
mod hierarchy;
mod level;
mod prolongator;
mod smoother;
pub(crate) mod spread;

use super::operator::{Scratch, by_columns, check};
use super::{Collective, LinearOperator};
use crate::error::ensure;
use crate::{Csr, CsrView, DenseView, DenseViewMut, Exec, Float, Index, Operand, Result, Value, Vector, expr};
use hierarchy::{AnyHierarchy, Hierarchy};
use spread::{Alone, Spread};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// What a [`Multigrid`] should know about a system of equations, such as those of elasticity.
#[derive(Clone, Copy, Debug, Default)]
pub struct MultigridOptions<'a, T: Float> {
    block_size: Option<usize>,
    near_null: Option<DenseView<'a, T>>,
}

impl<'a, T: Float> MultigridOptions<'a, T> {
    /// The most unknowns at a node, and the most near-null vectors.
    const MOST: usize = 64;

    /// The options for one unknown at each node.
    pub fn new() -> Self {
        Self::default()
    }

    /// The unknowns at each node, up to 64. They must be consecutive rows.
    ///
    /// The default is 1. For as many near-null vectors as there are rigid-body modes, three or six, it is 2 or 3.
    pub fn block_size(self, unknowns: usize) -> Self {
        Self { block_size: Some(unknowns), ..self }
    }

    /// Up to 64 vectors, one in each column, that the matrix maps to almost zero away from the boundary. They must
    /// be on its executor. The default is a constant for each unknown of a node.
    pub fn near_null(self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        Self { near_null: Some(vectors.as_dense()), ..self }
    }

    /// This process's part of each near-null vector, and the size of a block.
    fn modes<I: Index>(&self, spread: &impl Spread<I>, exec: &Exec) -> Result<(Vec<Vector<T>>, usize)> {
        let (rows, total, most) = (spread.range().len(), spread.total(), Self::MOST);
        let block = self.block_size.unwrap_or(match self.near_null.map(|vectors| vectors.cols()) {
            Some(3) if total.is_multiple_of(2) => 2,
            Some(6) if total.is_multiple_of(3) => 3,
            _ => 1,
        });
        ensure!((1..=most).contains(&block), Invalid, "a block can have 1 to {most} rows, not {block}");
        ensure!(total.is_multiple_of(block), Shape, "{total} rows are not a whole number of blocks of {block}");
        let Some(vectors) = self.near_null else {
            let constant = |unknown| {
                expr::map(expr::range(exec, rows), |row| {
                    if block == 1 { T::ONE.into() } else { (row % block).eq(unknown).convert() }
                })
            };
            return Ok(((0..block).map(constant).collect::<Result<_>>()?, block));
        };
        let (len, count) = (vectors.rows(), vectors.cols());
        ensure!(len == rows, Shape, "the near-null vectors have {len} rows, but the matrix has {rows}");
        ensure!((1..=most).contains(&count), Invalid, "there can be 1 to {most} near-null vectors, not {count}");
        exec.ensure_reaches(vectors.strided.span(), "the near-null vectors")?;
        let scaled = |col| {
            let vector = vectors.column(col)?.to_vector()?.to(exec)?;
            let size = level::greatest(spread, expr::max(&vector, |element| element.norm())?)?;
            ensure!(size.is_normal() || total == 0, Invalid, "near-null vector {col} is zero, or not finite");
            expr::map(&vector, |element| element * level::number(1.0 / size))
        };
        Ok(((0..count).map(scaled).collect::<Result<_>>()?, block))
    }

    #[cfg(feature = "mpi")]
    pub(crate) fn outline(&self) -> (Option<usize>, Option<usize>) {
        (self.block_size, self.near_null.map(|vectors| vectors.cols()))
    }
}

/// One cycle of algebraic multigrid: a preconditioner for the matrices of diffusion, convection and elasticity,
/// with which the iterations hardly grow with the size.
///
/// It is set up and applied on the matrix's executor, with the same bits on each. Only the coarsest level, of at
/// most 200 rows, is inverted on the host. Printing it shows its levels.
///
/// A matrix that cannot be coarsened, such as a strongly dominant one, has one level and gets only the smoother. A
/// value that is not finite is an error that names its row.
///
/// In a solve in double precision the cycle runs in single, and CG and GMRES take their flexible forms. It stays in
/// double if cancellation shrinks a coarse diagonal entry or a pivot a millionfold, if a diagonal spans more than 20
/// decades, or if the whole matrix is small enough to invert.
///
/// ```
/// use sparsile::solve::{Method, Multigrid, Solver};
/// use sparsile::{Csr, generate::Family};
///
/// let a: Csr<f64> = Family::Poisson.matrix(0.001)?;
/// let (multigrid, mut x) = (Multigrid::new(&a)?, vec![0.0; a.rows()]);
/// let report = Solver::new(Method::Cg).preconditioner(&multigrid).solve(&a, &vec![1.0; a.rows()], &mut x)?;
/// assert!(report.converged() && report.iterations() < 15 && multigrid.operator_complexity() < 1.5);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Multigrid<T: Float, I: Index = i32> {
    exec: Exec,
    rows: usize,
    hierarchy: Box<dyn AnyHierarchy<T, I>>,
    collective: Option<Arc<dyn Collective<T>>>,
    columns: [Scratch<T>; 2],
}

/// The size of a level of a [`Multigrid`], on all processes together.
#[derive(Clone, Copy, Debug)]
pub struct MultigridLevel {
    rows: usize,
    nnz: usize,
    block: usize,
    visits: usize,
    setup: Duration,
}

impl MultigridLevel {
    /// The rows of its matrix.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The entries of its matrix.
    pub fn nnz(&self) -> usize {
        self.nnz
    }

    /// How often a cycle comes to it.
    pub fn visits(&self) -> usize {
        self.visits
    }

    /// The time that it took to prepare it, and to make the next level from it.
    pub fn setup_time(&self) -> Duration {
        self.setup
    }
}

impl<T: Float, I: Index> Multigrid<T, I> {
    /// Sets up the levels of a square matrix with one unknown at each node.
    pub fn new<'a>(matrix: impl Into<CsrView<'a, T, I>>) -> Result<Self> {
        Self::with_options(matrix, &MultigridOptions::new())
    }

    /// Sets up the levels of a square matrix.
    pub fn with_options<'a>(matrix: impl Into<CsrView<'a, T, I>>, options: &MultigridOptions<'_, T>) -> Result<Self> {
        let matrix = matrix.into();
        Self::spread(Alone(matrix.rows()), matrix.shared(), options)
    }

    /// Takes this process's rows, with global columns.
    #[inline(never)]
    pub(crate) fn spread(
        spread: impl Spread<I>,
        a: Result<Csr<T, I>>,
        options: &MultigridOptions<'_, T>,
    ) -> Result<Self> {
        spread.agree(a.and_then(|a| {
            ensure!(spread.total() == a.cols(), Shape, "a {}x{} matrix is not square", spread.total(), a.cols());
            let (exec, rows, collective) = (a.exec().clone(), a.rows(), spread.collective());
            let hierarchy = Box::new(Hierarchy::new(spread.clone(), a, options)?);
            Ok(Self { exec, rows, hierarchy, collective, columns: Default::default() })
        }))
    }

    /// Takes new values on the same pattern. It keeps the aggregates and the prolongators, and recomputes the coarse
    /// matrices and the smoothers.
    ///
    /// That suits values that change little, or smoothly. Once the iterations grow, set up anew. If memory runs out,
    /// only some levels may have the new values: update again.
    pub fn update<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
        self.update_rows(matrix.into().shared())
    }

    pub(crate) fn update_rows(&mut self, a: Result<Csr<T, I>>) -> Result<()> {
        self.hierarchy
            .update(a.and_then(|a| a.values().ensure_on(&self.exec, "the matrix").and_then(|()| a.to(&self.exec))))
    }

    /// The levels, from the matrix itself to the coarsest.
    pub fn levels(&self) -> &[MultigridLevel] {
        self.hierarchy.levels()
    }

    /// The entries of all levels, over those of the matrix.
    pub fn operator_complexity(&self) -> f64 {
        1.0 + self.levels()[1..].iter().map(MultigridLevel::nnz).sum::<usize>() as f64
            / self.levels()[0].nnz.max(1) as f64
    }

    /// Runs a few cycles, and returns the time that one spends on each level.
    pub fn cycle_times(&self) -> Result<Vec<Duration>> {
        self.hierarchy.cycle_times()
    }
}

impl<T: Float, I: Index> LinearOperator<T> for Multigrid<T, I> {
    fn exec(&self) -> &Exec {
        &self.exec
    }

    fn shape(&self) -> (usize, usize) {
        (self.rows, self.rows)
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let Err(unfit) = check(&self.exec, self.shape(), x.as_dense(), y.as_dense()) else {
            return self.hierarchy.apply(x, y);
        };
        // The other processes must not wait for this one, so they get NaNs.
        if self.collective.is_some() {
            let unknown = Vector::filled(&self.exec, self.rows, f64::NAN.convert())?;
            self.hierarchy.apply(&unknown, &mut unknown.clone())?;
        }
        Err(unfit)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        by_columns(&self.exec, self.shape(), &self.columns, x, y, &|x, y| self.apply(x, y))
    }

    fn is_fixed(&self) -> bool {
        !self.hierarchy.is_narrow()
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        self.collective.as_deref()
    }
}

impl<T: Float, I: Index> fmt::Display for Multigrid<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "level         rows       entries  visits")?;
        for (at, MultigridLevel { rows, nnz, visits, .. }) in self.levels().iter().enumerate() {
            writeln!(f, "{at:5} {rows:12} {nnz:13} {visits:7}")?;
        }
        let element = if self.hierarchy.is_narrow() { <T::Single as crate::Element>::TYPE } else { T::TYPE };
        let is_small = self.levels().last().is_some_and(|level| level.rows <= coarsest::MAX_ROWS);
        let last = if is_small { "inverted" } else { "smoothed" };
        write!(
            f,
            "operator complexity {:.2}; the cycle runs in {element}; the last level is {last}",
            self.operator_complexity()
        )
    }
}

impl<T: Float, I: Index> fmt::Debug for Multigrid<T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Multigrid<{}>({} rows, {} levels, on {})",
            T::TYPE,
            self.levels()[0].rows,
            self.levels().len(),
            self.exec
        )
    }
}
