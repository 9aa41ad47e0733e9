use crate::executor::op;
use crate::index::Word;
use crate::{Element, Result};

pub(crate) fn gather_rows<T: Element, W: Word>(op: op::GatherRows<'_>) -> Result<()> {
    let (source, ids, cols) = (op.source.host::<T>()?, op.ids.host::<W>()?, op.source.cols());
    for (at, target) in op.target.host::<T>()?.iter_mut().enumerate() {
        *target = source.get(ids[at / cols].to_usize(), at % cols);
    }
    Ok(())
}
