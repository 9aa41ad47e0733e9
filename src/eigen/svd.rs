//! The largest singular values, by Lanczos on `A^H A` or `A A^H`, whichever is smaller.

use super::hermitian::by_rotations;
use super::lanczos::Lanczos;
use super::pencil::{Pencil, ROUNDING, Watch, less_multiples, leveller};
use super::small::{Number, Small, modulus};
use super::space::{Scaled, Space, columns, number, scale};
use super::{Limits, limits};
use crate::error::ensure;
use crate::executor::Recycling;
use crate::solve::system::epsilon;
use crate::solve::{self, Assembled, LinearOperator, Progress};
use crate::{Dense, DenseView, DenseViewMut, Exec, Float, Operand, OperandMut, Result, Vector};
use std::fmt;
use std::ops::ControlFlow;

/// Finds the largest singular values of a matrix or an operator, with their vectors.
///
/// ```
/// use sparsile::Csr;
/// use sparsile::eigen::Svd;
///
/// let a: Csr<f64> = Csr::new(3, 2, vec![0, 1, 2, 3], vec![0, 1, 0], vec![3.0, 1.0, 4.0])?;
/// let found = Svd::largest(1).solve(&a)?;
/// assert!((found.values()[0] - 5.0).abs() < 1e-14 && (found.left().rows(), found.right().rows()) == (3, 2));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Svd<'a, T: Float> {
    limits: Limits<'a>,
    is_centred: bool,
    values: std::marker::PhantomData<T>,
}

/// The scaled and perhaps centred matrix `M`, or its adjoint if that is the tall one. As an operator it is `M^H M`.
struct Tall<'a, T: Float> {
    a: &'a dyn LinearOperator<T>,
    is_adjoint: bool,
    factor: f64,
    /// The long vectors, and the short ones.
    spaces: [Space<'a, T>; 2],
    /// A column of ones, if the columns of `a` lose their means.
    ones: Option<Dense<T>>,
}

impl<T: Float> Tall<'_, T> {
    fn centre(&self, ones: &Dense<T>, y: &mut Dense<T>) -> Result<()> {
        let space = &self.spaces[usize::from(self.is_adjoint)];
        let means = Small::diagonal(&[1.0 / space.total as f64]).mul(&space.inner(ones.view(), y.view())?);
        space.subtract(ones.view(), &means, y)
    }

    /// `M x`, or if `is_back` then `M^H x`.
    fn times(&self, x: DenseView<'_, T>, is_back: bool) -> Result<Dense<T>> {
        let mut y = Dense::unwritten(x.exec(), self.spaces[usize::from(is_back)].total, x.cols())?;
        match (is_back == self.is_adjoint, &self.ones) {
            (true, ones) => {
                self.a.apply_dense(x, y.view_mut()?)?;
                ones.iter().try_for_each(|ones| self.centre(ones, &mut y))?;
            }
            (false, None) => self.a.apply_adjoint(x, y.view_mut()?)?,
            (false, Some(ones)) => {
                let mut centred = x.to_dense()?;
                self.centre(ones, &mut centred)?;
                self.a.apply_adjoint(centred.view(), y.view_mut()?)?;
            }
        }
        scale(&mut y, self.factor).map(|()| y)
    }

    /// Sets the factor, and returns an estimate of the norm with it.
    fn level(&mut self) -> Result<f64> {
        let [long, short] = &self.spaces;
        let mut x = short.random(2)?;
        let size = long.greatest(&self.times(x.view(), false)?)?;
        ensure!(size.is_finite(), Invalid, "the matrix holds NaN or infinity, or its products overflow {}", T::TYPE);
        self.factor = leveller::<T>(size);
        let mut norm = short.norms(&x)?[0].max(f64::MIN_POSITIVE);
        for is_back in [false, true, false, true] {
            scale(&mut x, if norm > 0.0 { 1.0 / norm } else { 1.0 })?;
            x = self.times(x.view(), is_back)?;
            norm = self.spaces[usize::from(is_back)].norms(&x)?.into_iter().fold(0.0, f64::max);
        }
        Ok(norm)
    }
}

impl<T: Float> LinearOperator<T> for Tall<'_, T> {
    fn exec(&self) -> &Exec {
        self.a.exec()
    }

    fn shape(&self) -> (usize, usize) {
        (self.spaces[1].total, self.spaces[1].total)
    }

    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.apply_dense(x.as_dense(), y.as_dense_mut()?)
    }

    fn apply_dense(&self, x: DenseView<'_, T>, mut y: DenseViewMut<'_, T>) -> Result<()> {
        y.copy_from(&self.times(self.times(x, false)?.view(), true)?)
    }
}

impl<'a, T: Float> Svd<'a, T> {
    /// The largest values, in descending order.
    pub fn largest(count: usize) -> Self {
        Self { limits: Limits::new::<T>(count), is_centred: false, values: std::marker::PhantomData }
    }

    /// Takes from each column its mean, with no dense copy: the right vectors are then the principal axes.
    pub fn centred(self, is_centred: bool) -> Self {
        Self { is_centred, ..self }
    }

    limits!();

    /// The values and vectors of a matrix on one process. It is an error if any does not converge.
    pub fn solve(&mut self, matrix: &impl Assembled<T>) -> Result<SingularTriplets<T>> {
        self.solve_operator(matrix.operator())
    }

    /// [`Self::solve`] for any operator that has an adjoint.
    #[inline(never)]
    pub fn solve_operator(&mut self, a: &dyn LinearOperator<T>) -> Result<SingularTriplets<T>> {
        let _recycling = Recycling::start();
        let ((rows, cols), exec, all) = (a.shape(), a.exec(), solve::collective(a)?);
        ensure!(all.part().is_none(), Unsupported, "singular values need an adjoint, which a distributed matrix lacks");
        self.limits.ensure_valid(rows.min(cols), "singular values")?;
        let (count, tolerance) = (self.limits.count, self.limits.tolerance);
        let space = |len| Space::new(exec, len, all.clone());
        let spaces = [space(rows.max(cols))?, space(rows.min(cols))?];
        let mut tall = Tall { a, is_adjoint: rows < cols, factor: 1.0, spaces, ones: None };
        // Rounding is relative to the matrix with its means.
        let norm = tall.level()?;
        if self.is_centred {
            tall.ones = Some(Dense::from_rows(rows, 1, Vector::filled(exec, rows, T::ONE)?)?);
        }
        let ([long, short], a) = (&tall.spaces, Scaled { operator: &tall, factor: -1.0, norm: norm * norm });
        let pencil =
            Pencil { space: space(short.total)?, a, constraints: short.zeros(0)?, count, target: None, tolerance };
        let watch = Watch::new(self.limits.max_iterations, &mut *self.limits.monitor);
        let (v, is_settled) = if pencil.is_small() {
            (pencil.units()?, true)
        } else {
            Lanczos::squared(&pencil).run(&watch, None, &mut |_| Ok(false))?
        };

        // Rotations keep the digits of small values, once the columns of `M V` are roughly orthogonal.
        let (mut v, iterations) = (v, watch.done.get());
        let passes = if pencil.is_small() { 3 } else { 1 };
        for pass in 1..=passes {
            let image = tall.times(v.view(), false)?;
            let spectrum = by_rotations(&long.inner(image.view(), image.view())?).sorted_by(&|square| -square);
            v = short.combine(v.view(), &spectrum.first_vectors(if pass == passes { count } else { v.cols() }))?;
        }
        let image = tall.times(v.view(), false)?;
        let made = long.extend(columns(&image, 0..0)?, 0, image.clone())?;
        // Values that are equal but for rounding must still descend.
        let mut values = Vec::from_iter((0..count).map(|at| made.across[(at, at)].re));
        (1..count).for_each(|at| values[at] = values[at].min(values[at - 1]));
        let forth = long.norms(&less_multiples(&image, &made.q, &values)?)?;
        let back = short.norms(&less_multiples(&tall.times(made.q.view(), true)?, &v, &values)?)?;
        let residuals =
            Vec::from_iter(forth.into_iter().zip(back).map(|(forth, back)| modulus(Number::new(forth, back))));
        let floor = if is_settled { ROUNDING * epsilon::<T>() * norm.max(values[0]) } else { 0.0 };
        let converged = Vec::from_iter((0..count).map(|at| residuals[at] <= (tolerance * values[at]).max(floor)));
        self.limits.ensure_converged(&converged, iterations)?;
        let values = Vec::from_iter(values.iter().map(|value| number::<T::Real>(value / tall.factor)));
        ensure!(values[0].into().is_finite(), Overflow, "a singular value overflows {}", T::TYPE);
        let vectors = if tall.is_adjoint { [v, made.q] } else { [made.q, v] };
        let residuals = residuals.iter().map(|residual| residual / tall.factor).collect();
        Ok(SingularTriplets { values, vectors, residuals, converged, iterations })
    }
}

impl<T: Float> fmt::Debug for Svd<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Svd({} values{})", self.limits.count, if self.is_centred { ", centred" } else { "" })
    }
}

/// What [`Svd`] found: `A v = σ u` and `A^H u = σ v`.
#[derive(Clone, Debug)]
pub struct SingularTriplets<T: Float> {
    values: Vec<T::Real>,
    vectors: [Dense<T>; 2],
    residuals: Vec<f64>,
    converged: Vec<bool>,
    iterations: usize,
}

impl<T: Float> SingularTriplets<T> {
    /// The singular values.
    pub fn values(&self) -> &[T::Real] {
        &self.values
    }

    /// An orthonormal column `u` for each value, on the matrix's executor.
    pub fn left(&self) -> &Dense<T> {
        &self.vectors[0]
    }

    /// An orthonormal column `v` for each value, on the matrix's executor.
    pub fn right(&self) -> &Dense<T> {
        &self.vectors[1]
    }

    /// The norm of both `A v - σ u` and `A^H u - σ v` together, from fresh products.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// Whether each has converged. All have, unless [`Svd::allow_unconverged`] was set.
    pub fn each_converged(&self) -> &[bool] {
        &self.converged
    }

    /// The steps with a block.
    pub fn iterations(&self) -> usize {
        self.iterations
    }
}
