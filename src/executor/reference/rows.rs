use crate::executor::op;
use crate::index::Word;
use crate::{ElementType, Result};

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

pub(crate) fn subtract_ids<W: Word>(op: op::SubtractIds<'_>) -> Result<()> {
    let pairs = op.left.host::<W>()?.iter().zip(op.right.host::<W>()?);
    if op.target.array().element() == ElementType::Bool {
        for (flag, (left, right)) in op.target.host::<bool>()?.iter_mut().zip(pairs) {
            *flag = left > right;
        }
    } else {
        for (difference, (&left, &right)) in op.target.host::<W>()?.iter_mut().zip(pairs) {
            *difference = if left > right { left - right } else { W::zero() };
        }
    }
    Ok(())
}
