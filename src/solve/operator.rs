//! What a solver needs of a matrix or a preconditioner.

use crate::vector::Pass;
use crate::{BlockCsr, Csc, Csr, CsrView, Exec, Float, Index, Packed, Pattern, Result, Vector, Widest};

/// A linear map on vectors of `T`: any matrix, view or packed plan, a preconditioner, or your own.
///
/// A matrix may hold a narrower type than the vectors. For a closure, see [`from_fn`].
pub trait LinearOperator<T: Float> {
    /// The executor that the vectors must be on.
    fn exec(&self) -> &Exec;

    /// The lengths of the output and of the input; for a distributed operator, of this process's parts.
    fn shape(&self) -> (usize, usize);

    /// `y = A x`. The old `y` is not read.
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()>;

    /// The diagonal, if `apply` just multiplies by it. A solver then does so within its own passes.
    fn as_diagonal(&self) -> Option<&Vector<T>> {
        None
    }

    /// The processes that share the vectors, if there are several.
    fn collective(&self) -> Option<&dyn Collective<T>> {
        None
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Processes that each hold a part of every vector. Sealed: an operator that wraps a distributed
/// matrix passes on that matrix's.
// All processes make each call, and get one answer.
pub trait Collective<T: Float>: sealed::Sealed {
    /// As [`Pass::run_with`], with each sum taken over the whole vectors.
    #[doc(hidden)]
    fn run(&self, pass: &mut Pass<'_, T>, scalars: &mut Vector<T>) -> Result<()>;

    /// The largest of the processes' values.
    #[doc(hidden)]
    fn max(&self, value: u64) -> u64;

    /// The first error that any process has.
    #[doc(hidden)]
    fn agree(&self, outcome: Result<()>) -> Result<()>;
}

macro_rules! matrices {
    ($([$($value:ident: $bound:ident)?] $matrix:ty where $stored:ty;)*) => {$(
        impl<T: Float, $($value: crate::$bound,)? I: Index> LinearOperator<T> for $matrix
        where
            $stored: Widest<T, T>,
        {
            fn exec(&self) -> &Exec {
                self.exec()
            }

            fn shape(&self) -> (usize, usize) {
                (self.rows(), self.cols())
            }

            fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
                self.mul_into(x, y)
            }
        }
    )*};
}

matrices! {
    [A: Value] Csr<A, I> where A;
    [A: Value] Csc<A, I> where A;
    [A: Value] CsrView<'_, A, I> where A;
    [A: Value] Packed<A, I> where A;
    [A: Scalar] BlockCsr<A, I> where A;
    [] Pattern<I> where ();
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Float, L: LinearOperator<T> + ?Sized> LinearOperator<T> for $pointer {
            fn exec(&self) -> &Exec {
                L::exec(self)
            }

            fn shape(&self) -> (usize, usize) {
                L::shape(self)
            }

            fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
                L::apply(self, x, y)
            }

            fn as_diagonal(&self) -> Option<&Vector<T>> {
                L::as_diagonal(self)
            }

            fn collective(&self) -> Option<&dyn Collective<T>> {
                L::collective(self)
            }
        }
    )*};
}

pointers!(&L, Box<L>, std::rc::Rc<L>, std::sync::Arc<L>);

/// The square operator of this size for which `apply(x, y)` sets `y = A x`.
///
/// ```
/// use sparsile::solve::{self, Method, Solver};
/// use sparsile::{Exec, Vector};
///
/// // Twice the identity. On a device, use `sparsile::vector` or a kernel in place of slices.
/// let a = solve::from_fn(&Exec::rayon(), 2, |x: &Vector<f64>, y| {
///     y.as_mut_slice()?.iter_mut().zip(x.as_slice()?).for_each(|(y, x)| *y = 2.0 * x);
///     Ok(())
/// });
/// let mut x = [0.0; 2];
/// assert!(Solver::new(Method::Cg).solve(&a, &[2.0, 4.0], &mut x)?.converged());
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn from_fn<T, F>(exec: &Exec, size: usize, apply: F) -> impl LinearOperator<T> + use<T, F>
where
    T: Float,
    F: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>,
{
    Closure { exec: exec.clone(), size, apply }
}

struct Closure<F> {
    exec: Exec,
    size: usize,
    apply: F,
}

impl<T: Float, F: Fn(&Vector<T>, &mut Vector<T>) -> Result<()>> LinearOperator<T> for Closure<F> {
    fn exec(&self) -> &Exec {
        &self.exec
    }

    fn shape(&self) -> (usize, usize) {
        (self.size, self.size)
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        (self.apply)(x, y)
    }
}
