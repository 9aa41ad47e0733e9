use crate::executor::op::{self, NewMatrix, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Scalar};

pub(crate) fn to_dense<T: Scalar, W: Word>(op: op::CsrToDense<'_>) -> Result<()> {
    let (pattern, values, mut target) = (op.pattern.host::<W>()?, op.values.host::<T>()?, op.target.host::<T>()?);
    for row in 0..pattern.rows() {
        for at in pattern.row(row) {
            *target.at(row, pattern.columns[at].to_usize()) = values[at];
        }
    }
    Ok(())
}

pub(crate) fn from_dense<T: Scalar, W: Word>(op: op::DenseToCsr<'_>) -> Result<NewMatrix> {
    let (source, rows, cols) = (op.source.host::<T>()?, op.source.rows(), op.source.cols());
    let mut offsets = zeroed::<W>(rows + 1)?;
    let stored = |row: usize| (0..cols).filter(move |&col| source.get(row, col) != T::ZERO);
    let nnz = op.capacity.ensure((0..rows).map(|row| stored(row).count() as u64).sum())?;
    let (mut columns, mut values, mut at) = (zeroed::<W>(nnz)?, zeroed::<T>(nnz)?, 0);
    for row in 0..rows {
        for col in stored(row) {
            (columns[at], values[at]) = (W::from_usize(col), source.get(row, col));
            at += 1;
        }
        offsets[row + 1] = W::from_usize(at);
    }
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}
