//! Triangular solves and ILU(0).

use super::agree;
use super::inputs::{Shape, name_of, values};
use crate::random::Stream;
use crate::solve::{Incomplete, LinearOperator, Triangle, Triangular};
use crate::{Complex, Dense, Exec, Float, Index, Result, Value, Vector};

/// Triangular solves, and the factorization that runs in their order.
#[inline]
pub fn triangles(exec: &Exec) -> Result<()> {
    cases::<f64, i32>(exec)?;
    cases::<Complex<f32>, i64>(exec)
}

fn cases<T: Float, I: Index>(exec: &Exec) -> Result<()> {
    let mut random = Stream::new(3);
    let mut scattered = |row: usize| {
        let len = if row % 400 == 399 { 1100 } else { random.below(9) };
        let mut steps = Vec::from_iter((0..len).map(|_| random.below(4600) as isize - 2300));
        steps.sort_unstable();
        steps.dedup();
        steps
    };
    let shapes = [
        Shape::banded("empty", 0, |_| vec![]),
        Shape::banded("chain", 1100, |_| vec![-1, 1]),
        Shape::banded("grid", 6000, |row| [-1000, -50, -1, 1, 50, 1000][usize::from(row % 7 == 0)..].into()),
        Shape::banded("scattered", 2300, &mut scattered),
        Shape::banded("two wide levels", 10_000, |_| vec![-5001, -5000, 5000, 5001]),
        Shape::banded("band", 90, |_| (-40..=40).collect()),
    ];
    for shape in shapes {
        let a = shape.matrix::<T, I>()?.plus_identity(2000.0.convert(), T::ONE)?;
        let size = a.rows();
        // The last column has the NaN that marks a missing result on a GPU.
        let mut b = values::<T>(3 * size, 1);
        b.iter_mut().skip(2 * size + size / 2).take(1).for_each(|value| *value = f64::from_bits(u64::MAX).convert());
        let b = Dense::from_columns(size, 3, b)?;
        for triangle in [Triangle::Lower, Triangle::UnitUpper] {
            agree(exec, &format!("{triangle:?} of {} in {}", shape.name, name_of::<T>()), |exec| {
                let (inverse, b) = (Triangular::new(&a.to(exec)?, triangle)?, b.to(exec)?);
                let mut x = Dense::zeros(exec, size, 3)?;
                inverse.apply_adjoint(b.view(), x.view_mut()?)?;
                Ok((inverse.solve(&b.view().column(0)?)?.to_vec()?, x.to_vec()?))
            })?;
        }
        agree(exec, &format!("ILU(0) of {} in {}", shape.name, name_of::<T>()), |exec| {
            let mut x = Vector::zeros(exec, size)?;
            Incomplete::ilu0().factor(&a.to(exec)?)?.apply_to(&b.to(exec)?.view().column(0)?, &mut x)?;
            x.to_vec()
        })?;
    }
    Ok(())
}
