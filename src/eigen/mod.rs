//! A few eigenpairs of a Hermitian matrix or operator, and a few singular values of any, with the same bits on every
//! executor.
//!
//! ```
//! use sparsile::Csr;
//! use sparsile::eigen::Eigen;
//!
//! let k: Csr<f64> = Csr::from_diagonal(Vec::from_iter((1..=500).map(f64::from)))?;
//! let m: Csr<f64> = Csr::from_diagonal(vec![2.0; 500])?;
//! let modes = Eigen::smallest(3).mass(&m).solve(&k)?;
//! assert!((modes.values()[2] - 1.5).abs() < 1e-12 && modes.vectors().cols() == 3);
//! # Ok::<(), sparsile::Error>(())
//! ```

mod choice;
mod forecast;
mod hermitian;
mod lanczos;
mod lobpcg;
mod pencil;
mod small;
mod space;
mod svd;
mod transform;

pub use svd::{SingularTriplets, Svd};

use crate::error::ensure;
use crate::executor::Recycling;
use crate::solve::auto::{Choices, Problem};
use crate::solve::{self, Assembled, LinearOperator, Monitor, Progress, Solver};
use crate::{Dense, DenseView, Float, Operand, Result, expr};
use choice::Choice;
use pencil::{Pencil, Watch, leveller, probe};
use small::Small;
use space::{Space, number, scale};
use std::fmt;
use std::ops::ControlFlow;

/// A way to find eigenpairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Block Lanczos, on a Chebyshev polynomial of the matrix where that pays. It takes no mass matrix.
    Lanczos,
    /// LOBPCG, with the preconditioner that was given, or else multigrid if that suits the matrix.
    Lobpcg,
    /// Block Lanczos on the inverse of the shifted matrix, through Cholesky or LU.
    ShiftInvert,
    /// All pairs, on the host. Tiny problems take this whatever was asked for.
    Dense,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["lanczos", "lobpcg", "shift-invert", "dense"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug)]
enum Which {
    Smallest,
    Largest,
    Nearest(f64),
}

/// When to stop.
struct Limits<'a> {
    count: usize,
    tolerance: f64,
    max_iterations: usize,
    allows_unconverged: bool,
    monitor: Monitor<'a>,
}

impl Limits<'_> {
    fn new<T: Float>(count: usize) -> Self {
        let (tolerance, monitor) = (Solver::<T>::DEFAULT_TOLERANCE, Box::new(|_| ControlFlow::Continue(())));
        Self { count, tolerance, max_iterations: 10_000, allows_unconverged: false, monitor }
    }

    fn ensure_valid(&self, room: usize, things: &str) -> Result<()> {
        let Self { count, tolerance, .. } = *self;
        ensure!((0.0..1.0).contains(&tolerance), Invalid, "the tolerance must be from 0 to below 1, not {tolerance}");
        ensure!(count > 0, Invalid, "the count of {things} must be at least 1");
        ensure!(count <= room, Shape, "{count} {things} are asked for, but there are only {room}");
        Ok(())
    }

    fn ensure_converged(&self, converged: &[bool], iterations: usize) -> Result<()> {
        let (done, count) = (converged.iter().filter(|&&is_converged| is_converged).count(), self.count);
        let is_fine = done == count || self.allows_unconverged;
        ensure!(
            is_fine,
            NotConverged,
            "not converged: only {done} of {count} values are, after {iterations} iterations"
        );
        Ok(())
    }
}

/// The options that [`Eigen`] and [`Svd`] share.
macro_rules! limits {
    () => {
        /// The residual to reach, relative to the value. The default is 1e-8, or 1e-5 in single precision. Where
        /// rounding leaves more than that, as for a value of zero, what it leaves is enough.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.limits.tolerance = tolerance;
            self
        }

        /// Stops after this many steps with a block, or once there are as many vectors as values. The default is 10,000.
        pub fn max_iterations(mut self, iterations: usize) -> Self {
            self.limits.max_iterations = iterations;
            self
        }

        /// Returns what was reached in place of an error. The result then tells which values have converged.
        pub fn allow_unconverged(mut self, allows: bool) -> Self {
            self.limits.allows_unconverged = allows;
            self
        }

        /// Hears of each iteration, with an estimate of the greatest relative residual, and may stop the work.
        pub fn monitor(mut self, monitor: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
            self.limits.monitor = Box::new(monitor);
            self
        }
    };
}

use limits;

type Operator<'a, T> = &'a dyn LinearOperator<T>;
/// With its entries, if it has any.
type Mass<'a, T> = (Operator<'a, T>, Option<&'a dyn Problem<T>>);

#[derive(Clone, Copy, Default)]
struct Settings<'a, T: Float> {
    method: Option<Method>,
    mass: Option<Mass<'a, T>>,
    preconditioner: Option<Operator<'a, T>>,
    inverse: Option<Operator<'a, T>>,
    multigrid: Choices<'a, T>,
    guess: Option<DenseView<'a, T>>,
    constraints: Option<DenseView<'a, T>>,
}

/// Finds pairs with `A x = λ x`, or `A x = λ B x`, for Hermitian `A` and positive definite `B`.
///
/// It chooses a method and a preconditioner from the numbers alone, so the bits are the same everywhere. Repeated
/// values come with their multiplicity.
///
/// ```
/// use sparsile::{Csr, eigen::Eigen};
///
/// let a: Csr<f64> = Csr::from_diagonal([1.0, 2.0, 4.0, 8.0])?;
/// let pairs = Eigen::nearest(2, 3.5).solve(&a)?;
/// assert!((pairs.values()[0] - 2.0).abs() < 1e-12 && (pairs.values()[1] - 4.0).abs() < 1e-12);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Eigen<'a, T: Float> {
    which: Which,
    limits: Limits<'a>,
    settings: Settings<'a, T>,
}

impl<'a, T: Float> Eigen<'a, T> {
    fn new(which: Which, count: usize) -> Self {
        Self { which, limits: Limits::new::<T>(count), settings: Settings::default() }
    }

    /// The algebraically smallest values, in ascending order.
    pub fn smallest(count: usize) -> Self {
        Self::new(Which::Smallest, count)
    }

    /// The algebraically largest values, in descending order.
    pub fn largest(count: usize) -> Self {
        Self::new(Which::Largest, count)
    }

    /// The values nearest to `shift`, which may be one of them, in ascending order.
    pub fn nearest(count: usize, shift: f64) -> Self {
        Self::new(Which::Nearest(shift), count)
    }

    /// The matrix `B`. The vectors are then orthonormal in its inner product.
    pub fn mass(mut self, mass: &'a impl Assembled<T>) -> Self {
        self.settings.mass = Some((mass.operator(), Some(mass)));
        self
    }

    /// [`Self::mass`], for any operator. Nothing can then be factorized.
    pub fn mass_operator(mut self, mass: &'a impl LinearOperator<T>) -> Self {
        self.settings.mass = Some((mass, None));
        self
    }

    /// Keeps to this method.
    pub fn method(mut self, method: Method) -> Self {
        self.settings.method = Some(method);
        self
    }

    /// Runs LOBPCG with this: roughly the inverse of `A - σ B`, for some `σ` just beyond the wanted end of the spectrum.
    pub fn preconditioner(mut self, preconditioner: &'a impl LinearOperator<T>) -> Self {
        self.settings.preconditioner = Some(preconditioner);
        self
    }

    /// For multigrid, if that is chosen: see [`MultigridOptions::near_null`](solve::MultigridOptions::near_null).
    pub fn near_null(mut self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        self.settings.multigrid.near_null = Some(vectors.as_dense());
        self
    }

    /// For multigrid, if that is chosen: the unknowns at each node.
    pub fn block_size(mut self, size: usize) -> Self {
        self.settings.multigrid.block_size = Some(size);
        self
    }

    /// For [`Self::nearest`], the inverse of `A - shift B` in place of our factors. An operator or a distributed
    /// matrix needs one.
    pub fn shifted_inverse(mut self, inverse: &'a impl LinearOperator<T>) -> Self {
        self.settings.inverse = Some(inverse);
        self
    }

    /// Vectors to start from, one in each column, such as those of a similar problem.
    pub fn guess(mut self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        self.settings.guess = Some(vectors.as_dense());
        self
    }

    /// Solves among the vectors that are orthogonal to these independent columns, in the inner product of `B`.
    pub fn orthogonal_to(mut self, vectors: &'a (impl Operand<Element = T> + ?Sized)) -> Self {
        self.settings.constraints = Some(vectors.as_dense());
        self
    }

    limits!();

    /// The pairs of a matrix. It is an error if it is not Hermitian, or if any pair does not converge.
    pub fn solve(&mut self, matrix: &impl Assembled<T>) -> Result<Eigenpairs<T>> {
        self.run(matrix.operator(), Some(matrix))
    }

    /// [`Self::solve`] for any operator, by products alone.
    pub fn solve_operator(&mut self, operator: &dyn LinearOperator<T>) -> Result<Eigenpairs<T>> {
        self.run(operator, None)
    }

    fn ensure_valid(&self, a: Operator<'_, T>, total: usize) -> Result<()> {
        let (Settings { mass, preconditioner, inverse, guess, constraints, .. }, (rows, cols)) =
            (self.settings, a.shape());
        ensure!(rows == cols, Shape, "a {rows}x{cols} matrix is not square, so it has only singular values");
        let mass = mass.map(|mass| mass.0);
        for (name, operator) in
            [("mass matrix", mass), ("preconditioner", preconditioner), ("shifted inverse", inverse)]
        {
            let (down, across) = operator.map_or((rows, cols), LinearOperator::shape);
            ensure!((down, across) == (rows, cols), Shape, "the {name} is {down}x{across}, not {rows}x{cols}");
        }
        for (name, vectors) in [("the guess", guess), ("the vectors to stay orthogonal to", constraints)] {
            let Some(vectors) = vectors else { continue };
            ensure!(vectors.rows() == rows, Shape, "{name}: {} rows do not match {rows}", vectors.rows());
            a.exec().ensure_reaches(vectors.strided.span(), name)?;
        }
        if let Which::Nearest(shift) = self.which {
            ensure!(shift.is_finite(), Invalid, "the shift must be finite, not {shift}");
        } else {
            ensure!(inverse.is_none(), Invalid, "a shifted inverse is for the values nearest a shift");
        }
        self.limits.ensure_valid(total.saturating_sub(constraints.map_or(0, |vectors| vectors.cols())), "eigenvalues")
    }

    #[inline(never)]
    fn run(&mut self, a: Operator<'_, T>, matrix: Option<&dyn Problem<T>>) -> Result<Eigenpairs<T>> {
        let _recycling = Recycling::start();
        let (settings, count, tolerance) = (self.settings, self.limits.count, self.limits.tolerance);
        let mut space = Space::new(a.exec(), a.shape().0, solve::collective(a)?)?;
        space.all.agree(self.ensure_valid(a, space.total))?;
        if let Some(diagonal) = settings.mass.and_then(|mass| mass.1).map(Problem::diagonal).transpose()? {
            let row = expr::position(&diagonal, |entry| entry.re().le(number::<T::Real>(0.0)))?;
            let found = space.all.max(row.map_or(0, |row| !((space.own.start + row) as u64)))?;
            ensure!(
                found == 0,
                Invalid,
                "the mass matrix is not positive definite: see its diagonal in row {}",
                !found
            );
        }
        let mut a = probe(&space, a, "the matrix", tolerance)?;
        space.mass = settings.mass.map(|mass| probe(&space, mass.0, "the mass matrix", tolerance)).transpose()?;
        if let Which::Largest = self.which {
            a.factor = -a.factor;
        }
        let weight = space.mass.map_or(1.0, |mass| mass.factor);
        let unit = weight / a.factor;
        let target = if let Which::Nearest(shift) = self.which { Some(shift / unit) } else { None };
        let mut pencil = Pencil { constraints: space.zeros(0)?, space, a, count, target, tolerance };
        let exec = pencil.space.exec.clone();
        let owned = |vectors: Option<DenseView<'_, T>>, most: usize| {
            let vectors = vectors.filter(|vectors| vectors.cols() > 0);
            vectors.map(|all| all.block(0..all.rows(), 0..all.cols().min(most))?.to_dense()?.to(&exec)).transpose()
        };
        owned(settings.constraints, usize::MAX)?.map_or(Ok(()), |vectors| pencil.constrain(vectors))?;
        let guess = owned(settings.guess, lobpcg::width(count).min(pencil.room()))?.map(|mut guess| {
            let size = pencil.space.greatest(&guess)?;
            ensure!(size.is_finite(), Invalid, "the guess holds NaN or infinity");
            scale(&mut guess, leveller::<T>(size)).and_then(|()| pencil.orthonormal(guess))
        });

        let watch = Watch::new(self.limits.max_iterations, &mut *self.limits.monitor);
        let (judged, method) = Choice::new(&pencil, &settings, &watch, matrix)?.solve(guess.transpose()?.as_ref())?;
        let (values, iterations, mut order) = (&judged.pairs.values, watch.done.get(), Vec::from_iter(0..count));
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let chosen =
            Small::from_fn(values.len(), count, |row, col| if row == order[col] { weight.sqrt() } else { 0.0 }.into());
        let pairs = Eigenpairs {
            values: order.iter().map(|&at| number(values[at] * unit + 0.0)).collect(),
            vectors: pencil.space.combine(judged.pairs.x.view(), &chosen)?,
            residuals: order.iter().map(|&at| judged.residuals[at] * unit.abs()).collect(),
            converged: order.iter().map(|&at| judged.is_converged(at)).collect(),
            iterations,
            method,
        };
        ensure!(
            pairs.values.iter().all(|&value| value.into().is_finite()),
            Overflow,
            "an eigenvalue overflows {}",
            T::TYPE
        );
        self.limits.ensure_converged(&pairs.converged, iterations).map(|()| pairs)
    }
}

impl<T: Float> fmt::Debug for Eigen<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Eigen({} of {:?})", self.limits.count, self.which)
    }
}

/// What [`Eigen`] found.
#[derive(Clone, Debug)]
pub struct Eigenpairs<T: Float> {
    values: Vec<T::Real>,
    vectors: Dense<T>,
    residuals: Vec<f64>,
    converged: Vec<bool>,
    iterations: usize,
    method: Method,
}

impl<T: Float> Eigenpairs<T> {
    /// The eigenvalues.
    pub fn values(&self) -> &[T::Real] {
        &self.values
    }

    /// An orthonormal column for each value, on the matrix's executor. A process holds its own rows.
    pub fn vectors(&self) -> &Dense<T> {
        &self.vectors
    }

    /// `|A x - λ B x| / |B x|` for each pair, from a fresh product, without what lies along the constraints.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// Whether each pair has converged. All have, unless [`Eigen::allow_unconverged`] was set.
    pub fn each_converged(&self) -> &[bool] {
        &self.converged
    }

    /// The steps with a block, of all the methods that were tried.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The method that ended the work.
    pub fn method(&self) -> Method {
        self.method
    }
}
