//! Keeping a solve out of a null space that the caller knows.

use super::system::{System, epsilon, length_of, power_of_two_near};
use crate::error::ensure;
use crate::vector::{self, Coefficient, Pass};
use crate::{DenseView, Float, Result, Value, Vector, VectorView};

pub(super) struct NullSpace<T> {
    /// Orthonormal.
    basis: Vec<Vector<T>>,
    /// Whether it is the adjoint's too, as for a Hermitian matrix. No `A x` then has a part in it.
    is_shared: bool,
}

impl<T: Float> NullSpace<T> {
    /// Refuses columns that depend on each other, or that the matrix does not take to nearly zero.
    pub fn new(system: &mut System<'_, T>, given: DenseView<'_, T>) -> Result<Self> {
        let (exec, rounding) = (system.operators.a.exec(), epsilon::<T>());
        let zeros = || Vector::zeros(exec, given.rows());
        let (mut spare, mut image) = (zeros()?, zeros()?);
        system.randomize(&mut spare, 0)?;
        system.multiply(&spare, &mut image)?;
        // With elements of a mean square of 1/3.
        let gain = system.norm(&image)? / (system.unknowns as f64 / 3.0).sqrt();
        let mut space = Self { basis: Vec::new(), is_shared: true };
        for col in 0..given.cols() {
            let mut new = zeros()?;
            new.copy_from(&given.column(col)?)?;
            let (before, after) = space.remove_twice(system, &mut new)?;
            ensure!(
                after > rounding.sqrt() * before,
                Invalid,
                "vector {col} of the null space is zero, is not finite, or depends on those before it"
            );
            vector::scale(after.recip().convert(), &mut new)?;
            system.multiply(&new, &mut spare)?;
            let defect = system.norm(&spare)?;
            ensure!(
                defect <= rounding.sqrt().sqrt() * gain || !gain.is_finite(),
                Invalid,
                "vector {col} is not in the null space: the matrix stretches it by {defect:.1e}, and a random one by {gain:.1e}"
            );
            // This is as large as what the adjoint makes of the vector.
            let mut pass = Pass::new();
            let (left, right) = (pass.read(&new)?, pass.read(&image)?);
            system.run(pass.dot(left, right, 0))?;
            let (re, im) = system.fetch()?[0].to_number().parts();
            space.is_shared &= length_of([re, im, 0.0]) <= 100.0 * defect.max(rounding * gain);
            space.basis.push(new);
        }
        Ok(space)
    }

    /// Takes the part in the null space out of `x`. Only the last of the system's scalars changes.
    pub fn remove(&self, system: &mut System<'_, T>, x: &mut Vector<T>) -> Result<()> {
        let last = system.scalars.len() - 1;
        self.basis.iter().try_for_each(|vector| {
            let mut pass = Pass::new();
            let (unit, old) = (pass.read(vector)?, pass.read(x)?);
            system.run(pass.dot(unit, old, last))?;
            let mut pass = Pass::new();
            let (unit, x) = (pass.read(vector)?, pass.write(x)?);
            system.run(pass.axpy(-Coefficient::scalar(last), unit, x).backwards())
        })
    }

    /// The same, down to the rounding of what is left. Returns the norms before and after.
    fn remove_twice(&self, system: &mut System<'_, T>, x: &mut Vector<T>) -> Result<(f64, f64)> {
        let before = system.norm(x)?;
        self.remove(system, x).and_then(|()| self.remove(system, x))?;
        Ok((before, system.norm(x)?))
    }

    /// What can be solved for of `b`, and the norm of the rest over that of `b`.
    pub fn solvable(&self, system: &mut System<'_, T>, b: VectorView<'_, T>) -> Result<(Vector<T>, f64)> {
        let mut kept = Vector::zeros(system.operators.a.exec(), b.len())?;
        kept.copy_from(&b)?;
        let size = system.norm(&kept)?;
        if !self.is_shared || size == 0.0 || !size.is_finite() {
            return Ok((kept, 0.0));
        }
        // Scaled, so that the small part does not underflow.
        let unit = power_of_two_near::<T>(size);
        vector::scale(unit.recip().convert(), &mut kept)?;
        let (before, after) = self.remove_twice(system, &mut kept)?;
        vector::scale(if after > 8.0 * epsilon::<T>() * before { unit.convert() } else { T::ZERO }, &mut kept)?;
        let mut rest = kept.clone();
        vector::axpy(-T::ONE, &b, &mut rest)?;
        Ok((kept, system.norm(&rest)? / size))
    }
}
