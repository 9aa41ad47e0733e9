//! Maps, reductions, scans and sorts.

use super::inputs::{awkward_values, mixed, name_of, values};
use super::{Ids, agree, refusal};
use crate::expr::{self, Expr};
use crate::{Complex, Dense, Exec, Float, Index, Ordered, Result, Value, Vector, bf16, f16};

/// Everything in [`expr`].
#[inline]
pub fn expressions(exec: &Exec) -> Result<()> {
    reals::<f64>(exec)?;
    reals::<f32>(exec)?;
    integers::<i32, u32>(exec)?;
    integers::<i64, u64>(exec)?;
    reductions::<f64, i32>(exec)?;
    reductions::<i64, i64>(exec)?;
    let z = awkward_values::<Complex<f32>>(3000, 1);
    agree(exec, "complex and 16-bit arithmetic", |exec| {
        let z = Vector::from_slice(exec, &z)?;
        let (quotient, half) = expr::map((&z, expr::index()), |(z, at)| {
            let quotient = (z - at.convert()) / (z.conj() * z.norm().convert() + Complex::new(0.5, 2.0));
            (quotient, z.re().convert::<f16>().exp() * z.im().convert::<bf16>().sqrt().convert())
        })?;
        let sums = expr::scan(&half, |x| x.is_finite().select(x, f16::ONE))?;
        Ok((quotient.to_vec()?, (half.to_vec()?, sums.to_vec()?)))
    })
}

fn reals<T: Float + num_traits::Float>(exec: &Exec) -> Result<()> {
    let mut x = awkward_values::<T>(70 * 67, 1);
    let sizes = [1e-310, 1e-40, 1e-9, 0.3, 0.7, 9.0, 87.0, 103.0, 709.0, 744.0, 3e9, 1e19, 1e300];
    x.iter_mut().step_by(3).zip(sizes.iter().cycle()).for_each(|(x, size)| *x *= size.convert());
    let (x, y) = (Dense::from_rows(70, 67, x)?, Dense::from_columns(70, 67, values::<T>(70 * 67, 2))?);
    agree(exec, &format!("functions of {}", name_of::<T>()), |exec| {
        let (x, mut y, sides) = (x.to(exec)?, y.to(exec)?, Vector::from_slice(exec, &values::<T>(70, 3))?);
        let (a, b, c) = expr::map(&x, |x| (x.exp(), x.ln(), x.tanh()))?;
        let whole = expr::map(&x, |x| {
            x.convert::<i64>() ^ x.convert::<u32>().convert() ^ x.floor().convert::<i32>().convert()
        })?;
        let across = sides.view().slice(2..69)?;
        expr::update(
            &mut y,
            (&x, expr::by_row(&sides), expr::by_column(&across), expr::column()),
            |y, (x, r, c, at)| x.le(y).select(x.mul_add(y, r).min(c), (-x / r).max(y.abs().sqrt()) - at.convert()),
        )?;
        Ok((
            ((a.to_vec()?, b.to_vec()?), (c.to_vec()?, y.to_vec()?)),
            (whole.to_vec()?, expr::row_sums(&y, |y| y.is_finite().select(y, T::ONE))?.to_vec()?),
        ))
    })
}

fn integers<S: Ordered + Index + num_traits::PrimInt, U: Index + num_traits::PrimInt>(exec: &Exec) -> Result<()> {
    agree(exec, &format!("arithmetic of {}", name_of::<S>()), |exec| {
        let x = expr::map(expr::range(exec, 5000), |at| (at.hash() >> (at & 63).convert()).convert::<S>())?;
        let mixed = expr::map((&x, expr::index(), expr::table(&x)), |(x, at, all)| {
            let (y, few) = (all.get_or(at.wrapping_mul(7), x), at.convert::<S>() + S::ONE);
            let unsigned = (x.convert::<U>() >> few.convert()).min(y.convert::<U>() / few.convert());
            (x.wrapping_mul(y) << few).max(x >> few) ^ (!x % few).wrapping_sub(unsigned.convert())
        })?;
        let faults =
            (refusal(expr::map(&x, |x| x * x))?, refusal(expr::sum((&x, expr::table(&x)), |(x, all)| all.get(x)))?);
        Ok((mixed.to_vec()?, (faults, refusal(expr::scan(&x, |x| x & S::max_value()))?)))
    })
}

fn reductions<T: Ordered, I: Index>(exec: &Exec) -> Result<()> {
    let tame = |x: Expr<T>| x.min(1e6.convert::<T>()).max((-1e6).convert::<T>());
    let a = mixed().matrix::<T, I>()?;
    let (long, awkward) = (values::<T>(70_001, 4), awkward_values::<T>(a.cols(), 5));
    agree(exec, &format!("reducing rows of {}", name_of::<T>()), |exec| {
        let (a, x) = (a.to(exec)?, Vector::from_slice(exec, &awkward)?);
        let sums = expr::row_sums((&a, expr::row()), |(a, row)| tame(a) + row.convert())?;
        let (greatest, places) = expr::row_max((a.pattern(), expr::by_column(&x)), |(_, x)| x)?;
        let mut least = Vector::filled(exec, a.cols(), T::ONE)?;
        expr::scatter_min(&mut least, (&a, expr::column()), |(a, column)| (column, a))?;
        Ok(((sums.to_vec()?, least.to_vec()?), (greatest.to_vec()?, Ids(places.to_vec()?))))
    })?;
    for x in [&long[..0], &long[..33], &long, &awkward] {
        agree(exec, &format!("reducing and sorting {} of {}", x.len(), name_of::<T>()), |exec| {
            let x = Vector::from_slice(exec, x)?;
            let (least, at) = expr::min(&x, |x| x)?.unwrap_or((T::ZERO, usize::MAX));
            let (sorted, order) = expr::sort_by_key((&x, expr::index()), |pair| pair)?;
            let kept = expr::compact(&x, |x| (x.gt(T::ZERO), x))?;
            let found = [
                vec![least, expr::sum(&x, tame)?],
                expr::offsets(&x, tame)?.to_vec()?,
                sorted.to_vec()?,
                kept.to_vec()?,
            ];
            Ok((found.concat(), Ids([vec![at], order.to_vec()?].concat())))
        })?;
    }
    Ok(())
}
