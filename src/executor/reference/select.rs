use crate::Result;
use crate::executor::op::{self, MovedPattern, NewPattern, RowChoice};
use crate::executor::zeroed;
use crate::index::Word;
use std::collections::BTreeMap;

/// The pattern whose row `r` has the pairs of column and old position in `entries(r)`.
pub(super) fn collect<W: Word>(
    rows: usize,
    nnz: usize,
    entries: &dyn Fn(usize) -> Vec<(usize, usize)>,
) -> Result<MovedPattern> {
    let (mut offsets, mut columns, mut positions) = (zeroed::<W>(rows + 1)?, zeroed::<W>(nnz)?, zeroed::<W>(nnz)?);
    let mut at = 0;
    for row in 0..rows {
        for (column, position) in entries(row) {
            (columns[at], positions[at]) = (W::from_usize(column), W::from_usize(position));
            at += 1;
        }
        offsets[row + 1] = W::from_usize(at);
    }
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

pub(crate) fn select_rows<W: Word>(op: op::SelectRows<'_>) -> Result<MovedPattern> {
    let pattern = op.pattern.host::<W>()?;
    let (first, ids) = match op.rows {
        RowChoice::Range { first, .. } => (first, None),
        RowChoice::List(ids) => (0, Some(ids.host::<W>()?)),
    };
    let kept = |new_row: usize| {
        let row = ids.map_or(first + new_row, |ids| ids[new_row].to_usize());
        let columns = &pattern.columns[pattern.row(row)];
        let diagonal = |column: &W| column.to_usize() as i64 - row as i64;
        let start = columns.partition_point(|id| id.to_usize() < op.columns.0 || diagonal(id) < op.diagonals.0);
        let end = columns.partition_point(|id| id.to_usize() < op.columns.1 && diagonal(id) < op.diagonals.1);
        pattern.start(row) + start..pattern.start(row) + end
    };
    let nnz = (0..op.rows.count()).fold(0, |nnz: u64, row| nnz.saturating_add(kept(row).len() as u64));
    collect::<W>(op.rows.count(), op.capacity.ensure(nnz)?, &|row| {
        kept(row).map(|at| (pattern.columns[at].to_usize() - op.columns.0, at)).collect()
    })
}

pub(crate) fn select_columns<W: Word>(op: op::SelectColumns<'_>) -> Result<MovedPattern> {
    let pattern = op.pattern.host::<W>()?;
    let mut copies = BTreeMap::<usize, Vec<usize>>::new();
    for (new, old) in op.ids.host::<W>()?.iter().enumerate() {
        copies.entry(old.to_usize()).or_default().push(new);
    }
    let copies_of = |at: usize| copies.get(&pattern.columns[at].to_usize()).map_or(&[][..], |list| list);
    let nnz = (0..pattern.columns.len()).fold(0, |nnz: u64, at| nnz.saturating_add(copies_of(at).len() as u64));
    collect::<W>(pattern.rows(), op.capacity.ensure(nnz)?, &|row| {
        let mut entries = Vec::new();
        for at in pattern.row(row) {
            entries.extend(copies_of(at).iter().map(|&column| (column, at)));
        }
        entries.sort();
        entries
    })
}
