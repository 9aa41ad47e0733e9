//! Operators made of others. Each keeps the vector that it needs between its parts.

use super::operator::{Scratch, check};
use super::{Collective, LinearOperator};
use crate::error::ensure;
use crate::{DenseView, DenseViewMut, Exec, Float, Operand, Result, Vector, expr};

/// An operator, or its adjoint.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Plain,
    Adjoint,
}

impl Side {
    pub fn apply<T: Float>(self, a: &dyn LinearOperator<T>, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        match self {
            Self::Plain => a.apply_dense(x, y),
            Self::Adjoint => a.apply_adjoint(x, y),
        }
    }

    /// Swaps what belongs to the rows and to the columns, for the adjoint.
    pub fn orient<X>(self, (rows, cols): (X, X)) -> (X, X) {
        if self == Self::Plain { (rows, cols) } else { (cols, rows) }
    }
}

/// Defines the three products by `self.act(side, x, y)`, which gets operands that fit.
macro_rules! products_by_act {
    () => {
        fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
            self.apply_to(x, y)
        }

        fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
            check(self.exec(), self.shape(), x, y.as_dense())?;
            self.act(Side::Plain, x, y)
        }

        fn apply_adjoint(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
            check(self.exec(), Side::Adjoint.orient(self.shape()), x, y.as_dense())?;
            self.act(Side::Adjoint, x, y)
        }
    };
}

pub(super) use products_by_act;

/// `y += A x`
pub(super) fn add_product<T: Float>(
    (side, a): (Side, &dyn LinearOperator<T>),
    scratch: &Scratch<T>,
    x: DenseView<'_, T>,
    mut y: DenseViewMut<'_, T>,
) -> Result<()> {
    scratch.dense(a.exec(), (y.rows(), y.cols()), |mut term| {
        side.apply(a, x, term.reborrow())?;
        expr::update(&mut y, &term, |y, term| y + term)
    })
}

/// `A + B`
///
/// ```
/// use sparsile::solve::{self, LinearOperator};
/// use sparsile::Csr;
///
/// let a: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![1.0, 2.0])?;
/// let ridge = solve::scaled(10.0, solve::diagonal([1.0; 2]));
/// let normal = solve::sum(solve::product(solve::adjoint(&a), &a)?, ridge)?;
/// let mut y = [0.0; 2];
/// normal.apply_to(&[1.0, 0.0], &mut y)?;
/// assert_eq!(y, [11.0, 2.0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn sum<T: Float>(a: impl LinearOperator<T>, b: impl LinearOperator<T>) -> Result<impl LinearOperator<T>> {
    let ((rows, cols), (height, width)) = (a.shape(), b.shape());
    ensure!((rows, cols) == (height, width), Shape, "cannot add a {rows}x{cols} and a {height}x{width} operator");
    Ok(Sum { a, b, scratch: Scratch::default() })
}

struct Sum<T, A, B> {
    a: A,
    b: B,
    scratch: Scratch<T>,
}

impl<T: Float, A: LinearOperator<T>, B: LinearOperator<T>> Sum<T, A, B> {
    fn act(&self, side: Side, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        // Both run whatever the first returns, so that ranks stay in step.
        side.apply(&self.a, x, y.reborrow()).and(add_product((side, &self.b), &self.scratch, x, y))
    }
}

impl<T: Float, A: LinearOperator<T>, B: LinearOperator<T>> LinearOperator<T> for Sum<T, A, B> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.a.shape()
    }

    fn is_fixed(&self) -> bool {
        self.a.is_fixed() && self.b.is_fixed()
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        self.a.collective().or(self.b.collective())
    }
}

/// `A B`, which applies `b` first.
pub fn product<T: Float>(a: impl LinearOperator<T>, b: impl LinearOperator<T>) -> Result<impl LinearOperator<T>> {
    let ((rows, cols), (height, width)) = (a.shape(), b.shape());
    ensure!(cols == height, Shape, "cannot multiply a {rows}x{cols} by a {height}x{width} operator");
    Ok(Product { a, b, scratch: Scratch::default() })
}

struct Product<T, A, B> {
    a: A,
    b: B,
    scratch: Scratch<T>,
}

impl<T: Float, A: LinearOperator<T>, B: LinearOperator<T>> Product<T, A, B> {
    fn act(&self, side: Side, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        let (last, first) = side.orient::<&dyn LinearOperator<T>>((&self.a, &self.b));
        self.scratch.dense(self.exec(), (self.b.shape().0, x.cols()), |mut between| {
            let outcome = side.apply(first, x, between.reborrow());
            // Other ranks wait for this one in a distributed part, so that runs even after an error.
            if outcome.is_ok() || last.collective().is_some() {
                return outcome.and(side.apply(last, between.as_dense(), y));
            }
            outcome
        })
    }
}

impl<T: Float, A: LinearOperator<T>, B: LinearOperator<T>> LinearOperator<T> for Product<T, A, B> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.a.shape().0, self.b.shape().1)
    }

    fn is_fixed(&self) -> bool {
        self.a.is_fixed() && self.b.is_fixed()
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        self.a.collective()
    }
}

/// `factor A`
pub fn scaled<T: Float>(factor: T, a: impl LinearOperator<T>) -> impl LinearOperator<T> {
    Scaled { factor, a }
}

struct Scaled<T, A> {
    factor: T,
    a: A,
}

impl<T: Float, A: LinearOperator<T>> Scaled<T, A> {
    fn act(&self, side: Side, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        side.apply(&self.a, x, y.reborrow())?;
        let factor = if side == Side::Plain { self.factor } else { self.factor.conjugate() };
        expr::update(&mut y, (), |y, ()| y * factor)
    }
}

impl<T: Float, A: LinearOperator<T>> LinearOperator<T> for Scaled<T, A> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.a.shape()
    }

    fn is_fixed(&self) -> bool {
        self.a.is_fixed()
    }

    fn collective(&self) -> Option<&dyn Collective<T>> {
        self.a.collective()
    }
}

/// `A^H`. Its products are errors if `a` has no [adjoint](LinearOperator::apply_adjoint).
pub fn adjoint<T: Float>(a: impl LinearOperator<T>) -> impl LinearOperator<T> {
    Adjoint(a)
}

struct Adjoint<A>(A);

impl<T: Float, A: LinearOperator<T>> LinearOperator<T> for Adjoint<A> {
    fn exec(&self) -> &Exec {
        self.0.exec()
    }

    fn shape(&self) -> (usize, usize) {
        Side::Adjoint.orient(self.0.shape())
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.apply_to(x, y)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        self.0.apply_adjoint(x, y)
    }

    fn apply_adjoint(&self, x: DenseView<'_, T>, y: DenseViewMut<'_, T>) -> Result<()> {
        self.0.apply_dense(x, y)
    }

    fn is_fixed(&self) -> bool {
        self.0.is_fixed()
    }
}

/// The operator that multiplies each element by its factor, on their executor. Ones give the identity.
pub fn diagonal<T: Float>(factors: impl Into<Vector<T>>) -> impl LinearOperator<T> + Clone {
    Diagonal(factors.into())
}

#[derive(Clone, Debug)]
pub(super) struct Diagonal<T: Float>(pub Vector<T>);

impl<T: Float> Diagonal<T> {
    fn act(&self, side: Side, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        expr::update(&mut y, (&x, expr::by_row(&self.0)), |_, (x, factor)| match side {
            Side::Plain => factor * x,
            Side::Adjoint => factor.conj() * x,
        })
    }
}

impl<T: Float> LinearOperator<T> for Diagonal<T> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.0.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.len())
    }

    fn as_diagonal(&self) -> Option<&Vector<T>> {
        Some(&self.0)
    }
}

/// An operator on vectors of `N` as one on vectors of `T`, such as an `f32` solver in an `f64` solve.
/// Inputs are rounded to `N`. Name it where it is not plain: `narrow::<f32, _>(jacobi)`.
///
/// A matrix needs none of this: it multiplies wider vectors as it is.
pub fn narrow<N: Float, T: Float>(a: impl LinearOperator<N>) -> impl LinearOperator<T> {
    Narrow { a, scratch: Default::default(), wide: std::marker::PhantomData }
}

struct Narrow<T, N, A> {
    a: A,
    /// For the rows and for the columns.
    scratch: (Scratch<N>, Scratch<N>),
    wide: std::marker::PhantomData<T>,
}

impl<T: Float, N: Float, A: LinearOperator<N>> Narrow<T, N, A> {
    fn act(&self, side: Side, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        ensure!(N::TYPE.is_complex() == T::TYPE.is_complex(), Invalid, "{} cannot stand in for {}", N::TYPE, T::TYPE);
        let (output, input) = side.orient((&self.scratch.0, &self.scratch.1));
        input.dense(self.exec(), (x.rows(), x.cols()), |mut input| {
            output.dense(self.exec(), (y.rows(), y.cols()), |mut output| {
                expr::update(&mut input, &x, |_, x| x.convert())?;
                side.apply(&self.a, input.as_dense(), output.reborrow())?;
                expr::update(&mut y, &output, |_, y| y.convert())
            })
        })
    }
}

impl<T: Float, N: Float, A: LinearOperator<N>> LinearOperator<T> for Narrow<T, N, A> {
    products_by_act!();

    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        self.a.shape()
    }
}
