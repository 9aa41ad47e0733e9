//! What a solver needs of a matrix or a preconditioner.

use super::Collective;
use super::packing::Packing;
use crate::error::{ensure, error};
use crate::{BlockCsr, Csc, Csr, CsrView, DenseView, DenseViewMut, Exec, Float, Index, Operand, OperandMut, Packed};
use crate::{Pattern, Result, Vector, Widest};
use std::sync::Mutex;

/// A linear map on vectors of `T`: any matrix, view or packed plan, a preconditioner, a solver, or your own.
///
/// Only `exec`, `shape` and `apply` are required. A matrix may hold a narrower type than the vectors. For a
/// closure, see [`from_fn`](super::from_fn).
///
/// ```
/// use sparsile::solve::{LinearOperator, Method, Solver};
/// use sparsile::{Exec, Result, Vector, expr};
///
/// struct Twice(Exec, usize);
///
/// impl LinearOperator<f64> for Twice {
///     fn exec(&self) -> &Exec {
///         &self.0
///     }
///
///     fn shape(&self) -> (usize, usize) {
///         (self.1, self.1)
///     }
///
///     fn apply(&self, x: &Vector<f64>, y: &mut Vector<f64>) -> Result<()> {
///         expr::update(y, x, |_, x| x * 2.0)
///     }
/// }
///
/// let mut x = [0.0; 2];
/// Solver::new(Method::Cg).solve(&Twice(Exec::default(), 2), &[2.0, 4.0], &mut x)?;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub trait LinearOperator<T: Float> {
    /// The executor that the vectors must be on.
    fn exec(&self) -> &Exec;

    /// The lengths of the output and of the input; for a distributed operator, of this process's parts.
    fn shape(&self) -> (usize, usize);

    /// `y = A x`. The old `y` is not read.
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()>;

    /// `y = A x`, for slices, views and dense matrices too.
    fn apply_to(
        &self,
        x: &(impl Operand<Element = T> + ?Sized),
        y: &mut (impl OperandMut<Element = T> + ?Sized),
    ) -> Result<()>
    where
        Self: Sized,
    {
        self.apply_dense(x.as_dense(), y.as_dense_mut()?)
    }

    /// What [`Self::apply_to`] calls. The default takes each column through a copy.
    fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        by_columns(self.exec(), self.shape(), &Default::default(), x, y, &|x, y| self.apply(x, y))
    }

    /// `y = A^H x`. The default is an error.
    fn apply_adjoint(&self, _x: DenseView<'_, T>, _y: DenseViewMut<'_, T>) -> Result<()> {
        Err(no_adjoint())
    }

    /// Whether this is one linear map, up to the rounding of `T`. A nested solve is not. Unless a
    /// preconditioner says that it is, CG and GMRES take their flexible forms, which need more vectors.
    fn is_fixed(&self) -> bool {
        self.as_diagonal().is_some()
    }

    /// Whether [`Self::apply_dense`] does several columns in one pass over the operator, each with the bits that it
    /// has alone. A solver then takes the columns of `b` side by side.
    fn shares_columns(&self) -> bool {
        false
    }

    /// The diagonal, if `apply` just multiplies by it. A solver then does so within its own passes.
    fn as_diagonal(&self) -> Option<&Vector<T>> {
        None
    }

    /// The entries, if `apply` just multiplies by a stored matrix. A solver's verdict is then exact.
    fn as_stored(&self) -> Option<&dyn Stored<T>> {
        None
    }

    /// The processes that share the output, if the operator knows. See [`collective`](super::collective()).
    fn collective(&self) -> Option<&dyn Collective<T>> {
        None
    }

    /// `apply` within a solve, whose `packing` may keep a faster copy of a matrix.
    #[doc(hidden)]
    fn apply_or_pack(&self, x: &Vector<T>, y: &mut Vector<T>, _packing: &mut Packing) -> Result<()> {
        self.apply(x, y)
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A matrix whose entries are at hand. Sealed: an operator that wraps one passes on that matrix's.
pub trait Stored<T: Float>: sealed::Sealed {
    /// `r -= A x`, in twice the precision and never too small, and the reciprocal of each row's norm.
    /// Returns false, having done nothing, if the entries cannot be read after all.
    #[doc(hidden)]
    fn residual(&self, x: &Vector<T>, r: &mut Vector<T>, scales: &mut Vector<T>) -> Result<bool>;
}

pub(super) fn no_adjoint() -> crate::Error {
    error!(Unsupported, "this operator has no adjoint")
}

/// Refuses operands that do not fit an operator of this shape.
pub(super) fn check<T: Float>(
    exec: &Exec,
    (rows, cols): (usize, usize),
    x: DenseView<'_, T>,
    y: DenseView<'_, T>,
) -> Result<()> {
    let (given, wanted) = ([x.rows(), x.cols()], [y.rows(), y.cols()]);
    let fits = given[0] == cols && wanted == [rows, given[1]];
    ensure!(fits, Shape, "a {rows}x{cols} operator cannot take an input of shape {given:?} to an output of {wanted:?}");
    exec.ensure_reaches(x.strided.span(), "the input").and(exec.ensure_reaches(y.strided.span(), "the output"))
}

/// A vector that an operator keeps between calls. Threads that find it in use make their own.
#[derive(Default)]
pub(super) struct Scratch<T>(Mutex<Option<Vector<T>>>);

impl<T: Float> Scratch<T> {
    pub fn vector(&self, exec: &Exec, len: usize, work: impl FnOnce(&mut Vector<T>) -> Result<()>) -> Result<()> {
        let kept = self.0.lock().ok().and_then(|mut kept| kept.take()).filter(|kept| kept.len() == len);
        let mut vector = kept.map_or_else(|| Vector::zeros(exec, len), Ok)?;
        let outcome = work(&mut vector);
        if let Ok(mut kept) = self.0.lock() {
            *kept = Some(vector);
        }
        outcome
    }

    pub fn dense(
        &self,
        exec: &Exec,
        (rows, cols): (usize, usize),
        work: impl FnOnce(DenseViewMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        self.vector(exec, rows.saturating_mul(cols), |all| {
            work(all.view_mut()?.into_matrix(rows, cols, (cols.max(1), 1))?)
        })
    }
}

pub(super) type Apply<'a, T> = dyn Fn(&Vector<T>, &mut Vector<T>) -> Result<()> + 'a;

/// Calls `apply` for a copy of each column.
pub(super) fn by_columns<T: Float>(
    exec: &Exec,
    shape: (usize, usize),
    [output, input]: &[Scratch<T>; 2],
    x: DenseView<'_, T>,
    mut y: DenseViewMut<'_, T>,
    apply: &Apply<'_, T>,
) -> Result<()> {
    check(exec, shape, x, y.as_dense())?;
    (0..x.cols()).try_for_each(|col| {
        input.vector(exec, shape.1, |input| {
            output.vector(exec, shape.0, |output| {
                input.copy_from(&x.column(col)?)?;
                apply(input, output)?;
                y.reborrow().column(col)?.copy_from(output)
            })
        })
    })
}

macro_rules! matrices {
    ($(
        [$($value:ident: $bound:ident)?] $matrix:ty where $stored:ty,
        |$this:ident, $x:ident, $outputs:ident| $residual:expr $(, adjoint $adjoint:expr)?;
    )*) => {$(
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

            fn apply_dense(&self, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
                self.mul_into(&x, &mut y)
            }

            $(fn apply_adjoint(&self, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
                let $this = self;
                $adjoint.mul_into(&x, &mut y)
            }

            fn shares_columns(&self) -> bool {
                true
            }

            fn apply_or_pack(&self, x: &Vector<T>, y: &mut Vector<T>, packing: &mut Packing) -> Result<()> {
                match packing.copy_of(&CsrView::from(self))? {
                    Some(packed) => packed.mul_into(x, y),
                    None => self.mul_into(x, y),
                }
            })?

            fn is_fixed(&self) -> bool {
                true
            }

            fn as_stored(&self) -> Option<&dyn Stored<T>> {
                Some(self)
            }
        }

        impl<$($value: crate::$bound,)? I: Index> sealed::Sealed for $matrix {}

        impl<T: Float, $($value: crate::$bound,)? I: Index> Stored<T> for $matrix {
            fn residual(&self, x: &Vector<T>, r: &mut Vector<T>, scales: &mut Vector<T>) -> Result<bool> {
                let ($this, $x, $outputs) = (self, x, [r, scales]);
                $residual
            }
        }
    )*};
}

matrices! {
    [A: Value] Csr<A, I> where A, |a, x, out| a.view().residual(x, out).map(|()| true), adjoint a.h();
    [A: Value] Csc<A, I> where A, |a, x, out| a.view().residual(x, out).map(|()| true), adjoint a.h();
    [A: Value] CsrView<'_, A, I> where A, |a, x, out| a.residual(x, out).map(|()| true), adjoint a.h();
    [] Pattern<I> where (), |a, x, out| a.view().residual(x, out).map(|()| true), adjoint a.t();
    [A: Value] Packed<A, I> where A, |a, x, out| a.residual(x, out);
    [A: Scalar] BlockCsr<A, I> where A,
        |a, x, out| a.pattern().residual::<A, T>((a.block_size(), a.values().array(), false), x, out).map(|()| true);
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

            fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
                L::apply_dense(self, x, y)
            }

            fn apply_adjoint(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
                L::apply_adjoint(self, x, y)
            }

            fn is_fixed(&self) -> bool {
                L::is_fixed(self)
            }

            fn shares_columns(&self) -> bool {
                L::shares_columns(self)
            }

            fn as_stored(&self) -> Option<&dyn Stored<T>> {
                L::as_stored(self)
            }

            fn as_diagonal(&self) -> Option<&Vector<T>> {
                L::as_diagonal(self)
            }

            fn collective(&self) -> Option<&dyn Collective<T>> {
                L::collective(self)
            }

            fn apply_or_pack(&self, x: &Vector<T>, y: &mut Vector<T>, packing: &mut Packing) -> Result<()> {
                L::apply_or_pack(self, x, y, packing)
            }
        }
    )*};
}

pointers!(&L, Box<L>, std::rc::Rc<L>, std::sync::Arc<L>);
