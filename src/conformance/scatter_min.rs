//! Lowering chosen elements of a vector.

use super::agree;
use super::inputs::{awkward_values, name_of, values};
use crate::random::Stream;
use crate::{Exec, Index, Ordered, Result, Vector};

/// `scatter_min` with many repeats, zeros of either sign and NaNs.
#[inline]
pub fn scatter_min(exec: &Exec) -> Result<()> {
    lowered::<f64, i32>(exec, 3000, 100_000, |value| value)?;
    lowered::<f32, i64>(exec, 5, 70_000, |value| value * 0.0)?;
    lowered::<i64, i64>(exec, 40, 1000, |value| value)?;
    lowered::<i64, i64>(exec, 0, 0, |value| value)
}

fn lowered<T: Ordered, I: Index>(exec: &Exec, len: usize, count: usize, adjust: fn(T) -> T) -> Result<()> {
    let mut random = Stream::new(5);
    let ids = Vector::from_iter((0..count).map(|_| I::from_usize(random.below(len as u64) as usize)));
    let offered = Vector::from_iter(awkward_values(count, 2).into_iter().map(adjust));
    agree(exec, &format!("scatter_min of {count} {}", name_of::<T>()), |exec| {
        let mut target = Vector::from_slice(exec, &values::<T>(len, 3))?;
        let lowers = target.scatter_min(&ids.to(exec)?, &offered.to(exec)?)?;
        Ok((target.to_vec()?, lowers.to_vec()?))
    })
}
