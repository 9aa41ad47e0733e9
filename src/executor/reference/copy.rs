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

pub(crate) fn fill<T: Element>(op: op::Fill<'_>) -> Result<()> {
    let (value, mut target) = (op.value.get::<T>()?, op.target.host::<T>()?);
    for row in 0..target.layout().rows {
        for col in 0..target.layout().cols {
            *target.at(row, col) = value;
        }
    }
    Ok(())
}
