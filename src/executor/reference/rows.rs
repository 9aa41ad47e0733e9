use crate::Result;
use crate::executor::op;
use crate::index::Word;

pub(crate) fn sequence<W: Word>(op: op::Sequence<'_>) -> Result<()> {
    for (at, id) in op.target.host::<W>()?.iter_mut().enumerate() {
        *id = W::from_usize(at);
    }
    Ok(())
}

pub(crate) fn expand_rows<W: Word>(op: op::RowIds<'_>) -> Result<()> {
    let ids = op.target.host::<W>()?;
    for (row, ends) in op.offsets.host::<W>()?.windows(2).enumerate() {
        ids[ends[0].to_usize()..ends[1].to_usize()].fill(W::from_usize(row));
    }
    Ok(())
}
