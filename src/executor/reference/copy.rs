use crate::executor::op;
use crate::{Element, Result};

pub(crate) fn copy<T: Element>(op: op::CopyDense<'_>) -> Result<()> {
    let (source, mut target) = (op.source.host::<T>()?, op.target.host::<T>()?);
    for row in 0..op.source.rows() {
        for col in 0..op.source.cols() {
            *target.at(row, col) = source.get(row, col);
        }
    }
    Ok(())
}
