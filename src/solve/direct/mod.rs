//! Cholesky and LU. They are found on the host, and applied on the matrix's executor.

mod device;
mod factorization;
mod shifted;

pub(super) use factorization::{Factorization, OnHost, System};
pub(crate) use shifted::Shifted;

use super::LinearOperator;
use crate::error::ensure;
use crate::factor::{Analysis, Settings};
use crate::order::Ordering;
use crate::{CsrView, DenseView, DenseViewMut, Exec, Float, Index, Operand, Result, Vector};
use std::fmt;
use std::sync::Arc;

/// The settings of [`Lu`] and [`Cholesky`].
#[derive(Clone, Copy, Debug)]
pub struct DirectOptions(pub(super) Settings);

impl Default for DirectOptions {
    fn default() -> Self {
        Self(Settings {
            ordering: Ordering::Automatic,
            threshold: 0.01,
            max_bytes: None,
            may_delay: true,
            is_careful: false,
        })
    }
}

impl DirectOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The order of elimination.
    pub fn ordering(self, ordering: Ordering) -> Self {
        Self(Settings { ordering, ..self.0 })
    }

    /// The least share of the largest entry beside it that a pivot of LU may be, up to 1. The default is 0.01. A
    /// large one delays many pivots, which adds fill.
    pub fn pivot_threshold(self, threshold: f64) -> Self {
        Self(Settings { threshold, ..self.0 })
    }

    /// Refuses factors that take more of the host's memory than this. The default is what Linux has available;
    /// other systems have no limit.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self(Settings { max_bytes: Some(bytes), ..self.0 })
    }
}

/// The symbolic phase of a factorization. It tells the cost, and serves any values on the same pattern.
///
/// For LU the figures assume that no pivot is delayed.
#[derive(Clone)]
pub struct Symbolic<T: Float>(Arc<Analysis<T>>);

impl<T: Float> Symbolic<T> {
    /// The order that was chosen.
    pub fn ordering(&self) -> Ordering {
        self.0.ordering
    }

    /// The entries of Cholesky's `L`, or of `L` and `U` with the diagonal once, without the zeros that pad dense blocks.
    pub fn nnz(&self) -> u64 {
        self.0.entries()
    }

    /// The real additions and multiplications of the numeric phase.
    pub fn flops(&self) -> f64 {
        self.0.flops()
    }

    /// The host memory that the numeric phase takes on one thread.
    pub fn bytes(&self) -> u64 {
        self.0.bytes()
    }
}

impl<T: Float> fmt::Debug for Symbolic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Symbolic({} rows, {} entries, by {:?})", self.0.pattern.len(), self.nnz(), self.ordering())
    }
}

/// The LU factors of a nonsingular matrix: matched and scaled, and then with threshold pivoting.
///
/// 1. A weighted matching puts large entries on the diagonal, and gives scales that are powers of two. A nearly
///    symmetric pattern, such as a saddle point's, takes only the scales, since moving rows would multiply its fill.
/// 2. Rows and columns with a single entry are peeled off, and the rest is ordered on the pattern of `A + A^T`.
/// 3. Factors as sparse as a circuit's are made row by row. All others are multifrontal, as Cholesky's always are. A
///    column with no stable pivot in its front is delayed to the parent.
/// 4. If delays swell the fronts, it starts over with the rows moved; if pivots grow, with a threshold of 0.2.
///
/// So it may take more memory than a [`Symbolic`] predicts. What delays add is checked against the limit too.
///
/// | input | error |
/// | --- | --- |
/// | a zero row or column, or too few entries to fill a diagonal | `Singular`, naming one, before any arithmetic |
/// | a pivot that is zero but for rounding | `Singular`, naming its column |
/// | NaN or infinity | `Invalid`, naming the entry |
/// | 2^31 rows, or as many entries in `A + A^T` | `Overflow` |
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::Lu;
///
/// let mut a: Csr<f64> = Csr::new(2, 2, vec![0, 1, 3], vec![1, 0, 1], vec![2.0, 1.0, 1.0])?;
/// let mut lu = Lu::new(&a)?;
/// assert_eq!(lu.solve(&[4.0, 3.0])?, [1.0, 2.0]);
/// a.scale(2.0)?;
/// lu.refactor(&a)?;
/// assert_eq!(lu.solve_transposed(&[4.0, 8.0])?, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Lu<T: Float, I: Index = i32>(Factorization<T, I>);

/// The factor `L` of a Hermitian positive definite matrix `L L^H`. It takes half the time and memory of [`Lu`].
///
/// Both triangles must be stored. A pivot that is not positive is an error that names its row. NaN, infinity, and
/// mirror images that differ by more than rounding are errors that name the entry.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::solve::Cholesky;
///
/// let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 4], vec![0, 1, 0, 1], vec![4.0, 2.0, 2.0, 5.0])?;
/// assert_eq!(Cholesky::new(&a)?.solve(&[8.0, 12.0])?, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Cholesky<T: Float, I: Index = i32>(Factorization<T, I>);

macro_rules! factors {
    ($($name:ident: $is_lu:literal),*) => {$(
        impl<T: Float, I: Index> $name<T, I> {
            /// Analyses and factorizes. A singular matrix is an error that names a row or column, and factors that
            /// will not fit in memory are refused before they are allocated.
            pub fn new<'a>(matrix: impl Into<CsrView<'a, T, I>>) -> Result<Self> {
                Self::with_options(matrix, &DirectOptions::new())
            }

            /// [`Self::new`], with settings.
            pub fn with_options<'a>(matrix: impl Into<CsrView<'a, T, I>>, options: &DirectOptions) -> Result<Self> {
                let matrix = OnHost::new(matrix.into().to_csr()?)?;
                let analysis = matrix.analyse_regular($is_lu, options.0)?;
                Factorization::new(matrix, analysis.into())?.regular().map(Self)
            }

            /// The symbolic phase alone.
            pub fn analyse<'a>(matrix: impl Into<CsrView<'a, T, I>>, options: &DirectOptions) -> Result<Symbolic<T>> {
                Ok(Symbolic(OnHost::new(matrix.into().to_csr()?)?.analyse_regular($is_lu, options.0)?.into()))
            }

            /// The numeric phase alone, for a matrix with the pattern that was analysed.
            pub fn with_symbolic<'a>(matrix: impl Into<CsrView<'a, T, I>>, symbolic: &Symbolic<T>) -> Result<Self> {
                ensure!(symbolic.0.is_lu() == $is_lu, Invalid, "the analysis was not made for {}", stringify!($name));
                Factorization::with_analysis(OnHost::new(matrix.into().to_csr()?)?, &symbolic.0).map(Self)
            }

            /// Factorizes new values on the same pattern, in the same memory. If the old pivots or scales no longer
            /// serve, the matrix is analysed anew. After an error the factors are those of the old values.
            pub fn refactor<'a>(&mut self, matrix: impl Into<CsrView<'a, T, I>>) -> Result<()> {
                self.0.refactor(OnHost::new(matrix.into().to_csr()?)?)
            }

            /// The solution of `A x = b`, for one column or several. It is refined, with residuals in twice the
            /// precision, until it no longer changes. If that shows the matrix to be singular, and `x` does not solve
            /// the system, the error says so.
            ///
            /// As an [operator](LinearOperator) the factors solve once, with no refinement.
            pub fn solve<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
                B::own(self.0.solve(System::Plain, b.as_dense())?)
            }

            /// [`Self::solve`] for `A^T x = b`.
            pub fn solve_transposed<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
                B::own(self.0.solve(System::Transposed, b.as_dense())?)
            }

            /// [`Self::solve`] for `A^H x = b`.
            pub fn solve_adjoint<B: Operand<Element = T> + ?Sized>(&self, b: &B) -> Result<B::Owned<T>> {
                B::own(self.0.solve(System::Adjoint, b.as_dense())?)
            }

            /// A lower bound on the condition number in the 1-norm, seldom below a third of it, from a few solves on
            /// the host (Hager and Higham).
            pub fn condition_estimate(&self) -> Result<f64> {
                self.0.condition_estimate()
            }

            /// The entries that are stored, with the diagonal once and the zeros that pad dense blocks.
            pub fn nnz(&self) -> usize {
                self.0.host().map_or(0, |factors| factors.entries() as usize)
            }

            /// The analysis that the factors follow.
            pub fn symbolic(&self) -> Symbolic<T> {
                Symbolic(self.0.analysis.clone())
            }
        }

        impl<T: Float, I: Index> LinearOperator<T> for $name<T, I> {
            fn exec(&self) -> &Exec {
                self.0.exec()
            }

            fn shape(&self) -> (usize, usize) {
                self.0.shape()
            }

            fn apply(&self, b: &Vector<T>, x: &mut Vector<T>) -> Result<()> {
                self.0.apply(b, x)
            }

            fn apply_dense(&self, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
                self.0.substitute(System::Plain, b, x)
            }

            fn apply_adjoint(&self, b: DenseView<'_, T>, x: DenseViewMut<'_, T>) -> Result<()> {
                self.0.substitute(System::Adjoint, b, x)
            }

            fn shares_columns(&self) -> bool {
                true
            }

            fn is_fixed(&self) -> bool {
                true
            }
        }

        impl<T: Float, I: Index> fmt::Debug for $name<T, I> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} rows, {} entries, on {})", stringify!($name), self.shape().0, self.nnz(), self.exec())
            }
        }
    )*};
}

factors!(Lu: true, Cholesky: false);
