use super::offsets_of;
use crate::executor::op::{self, Moved, Structure, Valued};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Value};

pub(crate) fn transpose<W: Word>(op: op::Transpose<'_>) -> Result<Moved> {
    let pattern = op.pattern.host::<W>()?;
    let mut entries = Vec::new();
    for row in 0..pattern.rows() {
        entries.extend(pattern.row(row).map(|at| (pattern.columns[at], W::from_usize(row), W::from_usize(at))));
    }
    entries.sort();
    let offsets = offsets_of(pattern.cols, entries.iter().map(|entry| entry.0))?;
    let (columns, positions): (Vec<W>, Vec<W>) = entries.iter().map(|entry| (entry.1, entry.2)).unzip();
    Ok(Moved::new(Structure::new(offsets, columns), positions))
}

pub(crate) fn transpose_matrix<T: Value, W: Word>(op: op::TransposeMatrix<'_>) -> Result<Valued> {
    let moved = transpose::<W>(op::Transpose { pattern: op.pattern, host: op::Transpose::host::<W>() })?;
    let (old, mut values) = (op.values.host::<T>()?, zeroed::<T>(op.values.len())?);
    for (value, position) in values.iter_mut().zip(moved.positions.array().host::<W>()?) {
        *value = old[position.to_usize()];
    }
    Ok(Valued::new(moved.structure, values))
}
