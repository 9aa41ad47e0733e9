use super::offsets_of;
use crate::executor::op::{self, MovedPattern, NewMatrix, NewPattern};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Value};

pub(crate) fn transpose_pattern<W: Word>(op: op::TransposePattern<'_>) -> Result<MovedPattern> {
    let pattern = op.pattern.host::<W>()?;
    let mut entries = Vec::new();
    for row in 0..pattern.rows() {
        entries.extend(pattern.row(row).map(|at| (pattern.columns[at], W::from_usize(row), W::from_usize(at))));
    }
    entries.sort();
    let offsets = offsets_of(pattern.cols, entries.iter().map(|entry| entry.0))?;
    let (columns, positions): (Vec<W>, Vec<W>) = entries.iter().map(|entry| (entry.1, entry.2)).unzip();
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

pub(crate) fn transpose<T: Value, W: Word>(op: op::Transpose<'_>) -> Result<NewMatrix> {
    let moved =
        transpose_pattern::<W>(op::TransposePattern { pattern: op.pattern, host: op::TransposePattern::host::<W>() })?;
    let (old, mut values) = (op.values.host::<T>()?, zeroed::<T>(op.values.len())?);
    for (value, position) in values.iter_mut().zip(moved.positions.array().host::<W>()?) {
        *value = old[position.to_usize()];
    }
    Ok(NewMatrix::new(moved.structure, values))
}
