//! The solve with no options.

mod facts;
mod ladder;
mod pace;
mod stored;

pub(crate) use stored::{Applied, Factorable, Problem};

use super::{Method, Monitor, MultigridOptions, Progress, Report};
use crate::matrix::sparse_methods;
use crate::{Csr, CsrView, Dense, DenseView, Error, Float, Index, Operand, OperandMut, Result};
use std::fmt;
use std::ops::ControlFlow;
use std::time::Duration;

/// A matrix whose entries [`Auto`] and [`Eigen`](crate::eigen::Eigen) can build preconditioners from: a [`Csr`], or a distributed one. Sealed.
///
/// For a distributed matrix `Auto` moves from Jacobi to multigrid, and refuses a direct solve and LSMR.
#[expect(private_bounds, reason = "that seals it")]
pub trait Assembled<T: Float>: Problem<T> {}

impl<T: Float, I: Index> Assembled<T> for Csr<T, I> {}

/// A preconditioner for [`Auto`] to build, with its default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preconditioner {
    /// None at all.
    None,
    /// The diagonal; for MINRES its magnitudes.
    Jacobi,
    /// Blocks along the diagonal, of 4 rows unless [`Auto::block_size`] says otherwise.
    BlockJacobi,
    /// A forward sweep; for CG and MINRES a sweep each way.
    GaussSeidel,
    /// See [`Incomplete::ic0`](super::Incomplete::ic0).
    Ic0,
    /// See [`Incomplete::ilu0`](super::Incomplete::ilu0).
    Ilu0,
    /// [ILUT](super::Incomplete::ilut), of the [matched and scaled](crate::order::matching) matrix.
    Ilut,
    /// See [`Multigrid`](super::Multigrid).
    Multigrid,
}

/// Chooses how to solve, and moves on to something stronger when that gains too slowly. What is set here is kept to.
///
/// The choice follows from the numbers alone, never from timing or the executor, so the bits are the same everywhere.
///
/// An attempt gets about the work that the next would take. The fill is counted after the cheap attempts, or before
/// them if the diagonal has zeros, and factors come next whenever they cost less than an attempt is likely to. Above
/// 200,000 rows that count waits until multigrid has had its turn. Factors that do not fit in memory give way to the
/// most promising iteration, which is the one way in which the machine bears on the choice.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::Auto;
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 1, 2], vec![1, 0], vec![1.0, -1.0])?;
/// let mut x = [0.0; 2];
/// let outcome = Auto::new().solve(&a, &[3.0, 4.0], &mut x)?;
/// assert_eq!((x, outcome.method()), ([-4.0, 3.0], None), "{outcome}");
/// # Ok::<(), sparsile::Error>(())
/// ```
#[derive(Default)]
pub struct Auto<'a, T: Float> {
    choices: Choices<'a, T>,
    monitor: Option<Monitor<'a>>,
}

/// What the caller has settled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choices<'a, T: Float> {
    method: Option<Method>,
    is_direct: bool,
    preconditioner: Option<Preconditioner>,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    restart: Option<usize>,
    pub block_size: Option<usize>,
    pub near_null: Option<DenseView<'a, T>>,
}

impl<T: Float> Choices<'_, T> {
    pub fn jacobi_size(&self, kind: Preconditioner) -> usize {
        if kind == Preconditioner::BlockJacobi { self.block_size.unwrap_or(4) } else { 1 }
    }

    pub fn multigrid(&self) -> MultigridOptions<'_, T> {
        let options = self.block_size.into_iter().fold(MultigridOptions::new(), MultigridOptions::block_size);
        self.near_null.iter().fold(options, MultigridOptions::near_null)
    }
}

impl<'a, T: Float> Auto<'a, T> {
    /// Leaves everything open.
    pub fn new() -> Self {
        Self::default()
    }

    /// Iterates with this method alone.
    pub fn method(self, method: Method) -> Self {
        Self { choices: Choices { method: Some(method), is_direct: false, ..self.choices }, ..self }
    }

    /// Factorizes at once: by Cholesky if that works, or else by LU.
    pub fn direct(self) -> Self {
        Self { choices: Choices { method: None, is_direct: true, ..self.choices }, ..self }
    }

    /// Iterates with this preconditioner alone.
    pub fn preconditioner(self, preconditioner: Preconditioner) -> Self {
        Self { choices: Choices { preconditioner: Some(preconditioner), ..self.choices }, ..self }
    }

    /// See [`Solver::tolerance`](super::Solver::tolerance). Only the default gives way to
    /// [rounding](Outcome::solved).
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { choices: Choices { tolerance: Some(tolerance), ..self.choices }, ..self }
    }

    /// Ends the solve after this many iterations in all. By default each attempt may take 10,000.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { choices: Choices { max_iterations: Some(iterations), ..self.choices }, ..self }
    }

    /// See [`Solver::restart`](super::Solver::restart).
    pub fn restart(self, restart: usize) -> Self {
        Self { choices: Choices { restart: Some(restart), ..self.choices }, ..self }
    }

    /// The unknowns at each node, for multigrid and block Jacobi.
    pub fn block_size(self, unknowns: usize) -> Self {
        Self { choices: Choices { block_size: Some(unknowns), ..self.choices }, ..self }
    }

    /// [For multigrid](MultigridOptions::near_null), which is then tried first.
    pub fn near_null(self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        Self { choices: Choices { near_null: Some(vectors.as_dense()), ..self.choices }, ..self }
    }

    /// Hears of every iteration of every attempt, numbered throughout. A wish to stop is heeded within 8 of them.
    pub fn monitor(self, monitor: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { monitor: Some(Box::new(monitor)), ..self }
    }

    /// Improves `x`, which starts as the first guess. A matrix that is not square means least squares.
    ///
    /// Failing to solve is no error here: `x` is then the best one seen, and the outcome has the
    /// [failure](Outcome::failure).
    pub fn solve(
        &mut self,
        a: &dyn Assembled<T>,
        b: &(impl Operand<Element = T> + ?Sized),
        x: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<Outcome> {
        ladder::solve(self, a, b.as_dense(), x.as_dense_mut()?)
    }
}

impl<T: Float> fmt::Debug for Auto<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Auto({:?})", self.choices)
    }
}

/// What [`Auto`] chose and why, and how that ended.
#[derive(Debug)]
#[must_use = "the system may not have been solved"]
pub struct Outcome {
    report: Report,
    method: Option<Method>,
    preconditioner: Preconditioner,
    reason: String,
    setup: Duration,
    failure: Option<Error>,
}

impl Outcome {
    /// That of the `x` that was returned, with the iterations of all attempts.
    pub fn report(&self) -> Report {
        self.report
    }

    /// Whether it converged, or else `x` is the exact solution but for the rounding of its own elements. In an
    /// ill-conditioned system that rounding alone can leave a residual above the default tolerance.
    pub fn solved(&self) -> bool {
        self.failure.is_none()
    }

    /// Why it is not solved. For a singular matrix this names a row or column.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// The method of the last attempt, or `None` for complete factors.
    pub fn method(&self) -> Option<Method> {
        self.method
    }

    /// The preconditioner of the last attempt.
    pub fn preconditioner(&self) -> Preconditioner {
        self.preconditioner
    }

    /// What was found of the matrix, and what was tried, in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The time spent on choosing, and on building preconditioners and factors.
    pub fn setup_time(&self) -> Duration {
        self.setup
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.failure {
            Some(failure) => write!(f, "{}: {failure}", self.reason),
            None => write!(f, "{}: solved, with a residual of {:.2e}", self.reason, self.report.residual()),
        }
    }
}

sparse_methods! {
    impl<T: Float> {
        /// The solution of `A x = b`, for one column or several, by whatever [`Auto`] chooses. A matrix that is not
        /// square means least squares.
        ///
        /// A singular matrix is an error that names a row or column, unless `b` allows a solution.
        pub fn solve<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
            let (view, b) = (CsrView::from(self), b.as_dense());
            let (matrix, mut x) = (view.shared()?, Dense::zeros(view.exec(), view.cols(), b.cols())?);
            let failure = Auto::new().solve(&matrix, &b, &mut x)?.failure;
            failure.map_or_else(|| B::own(x), Err)
        }
    }
}
