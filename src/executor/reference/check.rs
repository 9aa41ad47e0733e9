use crate::Result;
use crate::executor::op::{self, PatternFault};
use crate::index::Word;

pub(crate) fn check_ids<W: Word>(op: op::CheckIds<'_>) -> Result<Option<usize>> {
    Ok(op.ids.host::<W>()?.iter().position(|&id| id >= W::from_usize(op.bound)))
}

pub(crate) fn check_pattern<W: Word>(op: op::CheckPattern<'_>) -> Result<Option<PatternFault>> {
    let (offsets, columns) = (op.offsets.host::<W>()?, op.columns.host::<W>()?);
    if let Some(row) = offsets.windows(2).position(|ends| ends[1] < ends[0]) {
        return Ok(Some(PatternFault::Offsets(row)));
    }
    for ends in offsets.windows(2) {
        let (start, end) = ((ends[0] - offsets[0]).to_usize(), (ends[1] - offsets[0]).to_usize());
        for position in start..end {
            let ascends = position == start || columns[position - 1] < columns[position];
            if !ascends || columns[position] >= W::from_usize(op.cols) {
                return Ok(Some(PatternFault::Column(position)));
            }
        }
    }
    Ok(None)
}

pub(crate) fn equal<W: Word>(op: op::Equal<'_>) -> Result<bool> {
    Ok(op.left.host::<W>()? == op.right.host::<W>()?)
}
