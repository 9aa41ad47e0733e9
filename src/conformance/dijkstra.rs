//! Dijkstra's algorithm.

use super::agree;
use super::inputs::{Shape, name_of};
use crate::random::Stream;
use crate::{Csr, Exec, Index, Ordered, Result, Value, Vector};

/// Distances from several rows at once, with ties, lengths of zero and sums that saturate.
#[inline]
pub fn dijkstra(exec: &Exec) -> Result<()> {
    search::<f64, i32>(exec, 0.1)?;
    search::<f32, i64>(exec, 2e37)?;
    search::<i32, i32>(exec, 1e8)
}

fn search<T: Ordered, I: Index>(exec: &Exec, unit: f64) -> Result<()> {
    const ROWS: usize = 9000;
    let pattern =
        Shape::scattered("", ROWS, (0..ROWS).map(|row| if row == 7 { 2000 } else { row % 7 })).pattern::<I>()?;
    let mut random = Stream::new(1);
    let lengths = Vector::from_iter((0..pattern.nnz()).map(|_| (random.below(16) as f64 * unit).convert::<T>()));
    let (a, starts) = (Csr::from_pattern(&pattern, lengths)?, [6, 20, 13].map(I::from_usize));
    let first =
        Vec::from_iter((0..ROWS).map(|row| if starts.contains(&I::from_usize(row)) { T::ZERO } else { T::GREATEST }));
    agree(exec, &format!("distances in {}", name_of::<T>()), |exec| {
        let mut distances = Vector::from_slice(exec, &first)?;
        a.to(exec)?.view().dijkstra(&Vector::from_slice(exec, &starts)?, &mut distances)?;
        distances.to_vec()
    })
}
