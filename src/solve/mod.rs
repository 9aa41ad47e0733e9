//! Solvers and preconditioners for `A x = b`, whose results have the same bits on every executor.
//!
//! ```
//! use sparsile::Csr;
//! use sparsile::solve::{Jacobi, Method, Solver};
//!
//! let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 4], vec![0, 1, 0, 1], vec![4.0, 1.0, 1.0, 3.0])?;
//! let mut x = [0.0; 2];
//! let report = Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?).solve(&a, &[5.0, 4.0], &mut x)?;
//! assert!(report.converged() && (x[0] - 1.0).abs() < 1e-12);
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Matrices, preconditioners and [solvers](Solver::inverse) are all [`LinearOperator`]s, which compose: see
//! [`sum`], [`scaled`], [`product`], [`adjoint`], [`narrow`] and [`Blocks`]. For a solver of your own, see
//! [`Collective`].

pub(crate) mod auto;
mod bicgstab;
mod blocks;
mod cg;
mod check;
mod closure;
mod collective;
mod columns;
mod compose;
mod diagnosis;
mod direct;
mod gmres;
mod incomplete;
mod inverse;
mod jacobi;
mod lsmr;
mod minres;
pub(crate) mod multigrid;
mod null_space;
mod operator;
pub(crate) mod packing;
mod rehearsal;
mod report;
mod restarts;
mod solver;
pub(crate) mod system;
mod triangular;

pub use crate::executor::op::Triangle;
pub use auto::{Assembled, Auto, Outcome, Preconditioner};
pub use blocks::Blocks;
pub use closure::{FromFn, from_fn};
#[cfg(feature = "mpi")]
pub(crate) use collective::discovery;
pub use collective::{Collective, collective};
pub use compose::{adjoint, diagonal, narrow, product, scaled, sum};
pub(crate) use direct::Shifted;
pub use direct::{Cholesky, DirectOptions, Lu, Symbolic};
#[cfg(feature = "mpi")]
pub(crate) use incomplete::Part;
pub use incomplete::{Incomplete, IncompleteFactors};
pub use inverse::Inverse;
pub use jacobi::Jacobi;
pub use multigrid::{Multigrid, MultigridLevel, MultigridOptions};
#[cfg(feature = "mpi")]
pub(crate) use operator::sealed::Sealed;
pub use operator::{LinearOperator, Stored};
pub use report::{Cause, Progress, Report, Stop};
pub use triangular::Triangular;

use crate::{DenseView, Float, Operand, OperandMut, Result};
use std::cell::RefCell;
use std::fmt;
use std::ops::ControlFlow;

/// A Krylov method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Conjugate gradients, for a Hermitian definite matrix and preconditioner.
    Cg,
    /// BiCGStab, for any matrix. An iteration takes two products.
    BiCgStab,
    /// Restarted GMRES, for any matrix. Its residual never grows, but it keeps a vector for each
    /// iteration since the last [restart](Solver::restart). It is flexible GMRES if the preconditioner varies.
    Gmres,
    /// MINRES, for a Hermitian matrix that need not be definite. The preconditioner must be; of a diagonal one it
    /// takes the magnitudes.
    Minres,
    /// LSMR, for the `x` with the least `|b - A x|`. The matrix may have any shape and rank, but needs an adjoint.
    /// From a first guess of zero and with no preconditioner, it finds the shortest such `x`.
    ///
    /// It has also converged if `|C A^H r| <= tolerance |r|`, where `C` scales each column to about norm 1. Unless
    /// `|r| <= tolerance |b|`, what the last few bits of `x` contribute to `A^H r` does not count. A preconditioner
    /// acts from the right, has a row for each column of `A`, and needs an adjoint too. The work space is made for each
    /// solve.
    Lsmr,
}

pub(crate) type Monitor<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + Send + 'a>;

/// A method, its settings and its work space.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::{Method, Solver};
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 4], vec![0, 1, 0, 1], vec![4.0, 2.0, 2.0, 5.0])?;
/// let mut solver = Solver::new(Method::Gmres).tolerance(1e-12).restart(50);
/// let mut x = [0.0; 2];
/// for b in [[6.0, 7.0], [8.0, 12.0]] {
///     assert!(solver.solve(&a, &b, &mut x)?.converged()); // starts from the last x
/// }
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Solver<'a, T> {
    method: Method,
    tolerance: f64,
    max_iterations: usize,
    restart: usize,
    preconditioner: Option<Box<dyn LinearOperator<T> + Send + 'a>>,
    monitor: Option<Monitor<'a>>,
    check_every: usize,
    null_space: Option<DenseView<'a, T>>,
    /// For each column that is solved at once.
    work: Vec<restarts::Work<T>>,
    packing: RefCell<packing::Packing>,
}

impl<'a, T: Float> Solver<'a, T> {
    /// 1e-8, and in single precision 1e-5.
    pub const DEFAULT_TOLERANCE: f64 = if size_of::<T::Real>() == size_of::<f32>() { 1e-5 } else { 1e-8 };

    /// The default settings, with no preconditioner.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            tolerance: Self::DEFAULT_TOLERANCE,
            max_iterations: 10_000,
            restart: 30,
            preconditioner: None,
            monitor: None,
            check_every: 1,
            null_space: None,
            work: Vec::new(),
            packing: RefCell::default(),
        }
    }

    /// The solve has converged once `r = b - A x` has `|r| <= tolerance |b|`, and also
    /// `|D r| <= tolerance (|D b| + |x|)`, where `D` scales each row of `A` to norm 1.
    ///
    /// For a stored matrix this holds of the exact residual: `r` is summed in twice the precision, with a bound on the
    /// rounding that is left. A packed matrix needs a passing copy of its values for that. Closures and composed
    /// operators have no entries to read. Their `r` is what they compute, confirmed on a multiple of `x` that rounds
    /// differently, and their `D` is estimated from three products with random vectors.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations. The default is 10,000.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// The iterations after which GMRES restarts. The default is 30.
    pub fn restart(self, restart: usize) -> Self {
        Self { restart, ..self }
    }

    /// An operator close to the inverse of `A`, such as [`Jacobi`] or [another solver](Self::approximate_inverse),
    /// or a reference to one. It does not change the residual that the tolerance applies to.
    pub fn preconditioner(self, preconditioner: impl LinearOperator<T> + Send + 'a) -> Self {
        Self { preconditioner: Some(Box::new(preconditioner)), ..self }
    }

    /// A vector, or the columns of a matrix, that span the null space of a singular `A`. The solution has no part
    /// in it. If it is the adjoint's null space too, the part of `b` in it is [left out](Report::left_out).
    ///
    /// They need not be orthogonal, but one that `A` does not take to nearly zero is an error. If they do not span the
    /// adjoint's null space, `b` must be in the range of `A`.
    ///
    /// ```
    /// use sparsile::solve::{Method, Solver};
    ///
    /// let a: sparsile::Csr<f64> = sparsile::Csr::new(2, 2, [0, 2, 4], [0, 1, 0, 1], [1.0, -1.0, -1.0, 1.0])?;
    /// let mut x = [0f64; 2];
    /// let report = Solver::new(Method::Cg).null_space(&[1.0, 1.0]).solve(&a, &[7.0, -1.0], &mut x)?;
    /// assert!(report.converged() && (x[0] - 2.0).abs() < 1e-12 && (report.left_out() - 0.6).abs() < 1e-12);
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn null_space(self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        Self { null_space: Some(vectors.as_dense()), ..self }
    }

    /// Hears of every iteration, and can stop the solve. What it borrows is free again once the solver
    /// is dropped.
    ///
    /// ```
    /// use sparsile::solve::{Method, Solver, Stop};
    /// use std::ops::ControlFlow;
    ///
    /// let a: sparsile::Csr<f64> = sparsile::Csr::from_diagonal([1.0, 2.0, 3.0])?;
    /// let mut history = Vec::new();
    /// let report = Solver::new(Method::Cg)
    ///     .monitor(|progress| {
    ///         history.push(progress.residual());
    ///         if progress.iteration() < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    ///     })
    ///     .solve(&a, &[1.0; 3], &mut [0.0; 3])?;
    /// assert_eq!((report.stop(), history.len()), (Stop::Monitor, 2));
    /// # Ok::<(), sparsile::Error>(())
    /// ```
    pub fn monitor(self, monitor: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { monitor: Some(Box::new(monitor)), ..self }
    }

    /// Heeds the monitor's wish to stop only at multiples of this many iterations. The default is 1.
    ///
    /// In between, CG need not wait for a device, which on a small matrix takes longer than an
    /// iteration. Without a monitor it runs ahead anyway.
    ///
    /// BiCGStab, GMRES and MINRES always wait once in an iteration; LSMR, and MINRES with a preconditioner, twice.
    pub fn check_every(self, check_every: usize) -> Self {
        Self { check_every, ..self }
    }

    /// Improves `x`, which starts as the first guess.
    ///
    /// Not converging is no error: `x` is then the best iterate seen, and the report names the likely cause.
    /// Up to eight columns share each pass over the matrix, and the report is the worst one's. The work space is kept for
    /// the next solve of the same size, and so is the packed copy that a long solve makes of a large matrix.
    ///
    /// `x` is written once, at the end, and only with finite numbers. CG keeps no copy of its best iterate, but runs up
    /// to it again, unheard by the monitor. A monitor's stop leaves the last iterate. So does a limit that cuts CG
    /// short on a definite matrix, within as many iterations as there are unknowns: that one has the least error in
    /// energy.
    ///
    /// Each column has its own work space, so GMRES takes only as many at once as keep its bases within 128 vectors.
    /// After 40 products a matrix of 2^17 entries or more (2^20 on a device) is packed, if there is the memory.
    pub fn solve(
        &mut self,
        a: &dyn LinearOperator<T>,
        b: &(impl Operand<Element = T> + ?Sized),
        x: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<Report> {
        self.packing.get_mut().outdate();
        solver::solve(self, a, b.as_dense(), x.as_dense_mut()?, solver::Purpose::Improve)
    }
}

impl<T> fmt::Debug for Solver<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Solver({:?}, to {:e} in at most {} iterations)", self.method, self.tolerance, self.max_iterations)
    }
}
