use crate::executor::op::{self, ResidualRows};
use crate::index::Word;
use crate::{Float, Result, Value};

pub(crate) fn residual<A: Value, T: Float, W: Word>(op: op::Residual<'_>) -> Result<()> {
    let rows = ResidualRows::<A, T, W>::new(&op)?;
    for (row, (r, scale)) in op.r.host::<T>()?.iter_mut().zip(op.scales.host()?).enumerate() {
        (*r, *scale) = rows.row(row, *r);
    }
    Ok(())
}
