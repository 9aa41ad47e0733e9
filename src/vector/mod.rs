//! Arithmetic on dense vectors, with the same bits on every executor.
//!
//! ```
//! use sparsile::vector;
//!
//! let mut y = [1.0, 0.0];
//! vector::axpy(2.0, &[1.0, 2.0], &mut y)?;
//! assert_eq!((y, vector::norm(&y)?), ([3.0, 4.0], 5.0));
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Each function is one [`Pass`] over its vectors. Build a pass yourself to fuse several steps, or
//! to keep their scalars on the device. [`IndexMap`] gathers and scatters.

mod index_map;
mod pass;

pub use index_map::IndexMap;
pub(crate) use index_map::sums_at;
#[cfg(feature = "mpi")]
pub(crate) use pass::MAX_SUMS;
pub use pass::{Coefficient, Pass, Slot};

use crate::{Exec, Float, Operand, OperandMut, Result, Vector};

/// `y = alpha x + y`
pub fn axpy<T: Float>(
    alpha: T,
    x: &(impl Operand<Element = T> + ?Sized),
    y: &mut (impl OperandMut<Element = T> + ?Sized),
) -> Result<()> {
    axpby(alpha, x, T::ONE, y)
}

/// `y = alpha x + beta y`. A vector whose factor is zero is not read.
pub fn axpby<T: Float>(
    alpha: T,
    x: &(impl Operand<Element = T> + ?Sized),
    beta: T,
    y: &mut (impl OperandMut<Element = T> + ?Sized),
) -> Result<()> {
    let mut pass = Pass::new();
    let (y, x) = (pass.write(y)?, pass.read(x)?);
    pass.combine(y, alpha, x, beta, y).run()
}

/// `x = alpha x`. A factor of zero gives zeros, whatever `x` held.
pub fn scale<T: Float>(alpha: T, x: &mut (impl OperandMut<Element = T> + ?Sized)) -> Result<()> {
    let mut pass = Pass::new();
    let x = pass.write(x)?;
    pass.assign(x, alpha, x).run()
}

/// `z[i] = x[i] y[i]`
pub fn multiply_elements<T: Float>(
    x: &(impl Operand<Element = T> + ?Sized),
    y: &(impl Operand<Element = T> + ?Sized),
    z: &mut (impl OperandMut<Element = T> + ?Sized),
) -> Result<()> {
    let mut pass = Pass::new();
    let (z, x, y) = (pass.write(z)?, pass.read(x)?, pass.read(y)?);
    pass.assign(z, T::ONE, x.times(y)).run()
}

/// The sum of `conj(x[i]) y[i]`. Waits for a device.
pub fn dot<T: Float>(x: &(impl Operand<Element = T> + ?Sized), y: &(impl Operand<Element = T> + ?Sized)) -> Result<T> {
    let mut pass = Pass::new();
    let (left, right) = (pass.read(x)?, pass.read(y)?);
    only_sum(x.as_dense().exec(), pass.dot(left, right, 0))
}

/// The Euclidean norm. No square overflows or underflows on the way. Waits for a device.
pub fn norm<T: Float>(x: &(impl Operand<Element = T> + ?Sized)) -> Result<T::Real> {
    let mut pass = Pass::new();
    let slot = pass.read(x)?;
    Ok(only_sum(x.as_dense().exec(), pass.norm(slot, 0))?.parts().0)
}

fn only_sum<T: Float>(exec: &Exec, pass: &mut Pass<'_, T>) -> Result<T> {
    if exec.is_host() {
        let mut sum = [T::ZERO];
        return pass.run_with(&mut sum).map(|()| sum[0]);
    }
    let mut sum = Vector::unwritten(exec, 1)?;
    pass.run_with(&mut sum)?;
    sum.get(0)
}
