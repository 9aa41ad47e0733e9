use super::offsets_of;
use crate::Result;
use crate::executor::op::{self, Moved, Structure};
use crate::index::Word;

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
