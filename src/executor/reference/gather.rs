use crate::executor::op;
use crate::index::Word;
use crate::{Element, Result, Value};

pub(crate) fn gather<T: Value, W: Word>(op: op::Gather<'_>) -> Result<()> {
    let source = op.source.host::<T>()?;
    let positions = op.positions.map(|positions| positions.host::<W>()).transpose()?;
    for (at, target) in op.target.host::<T>()?.iter_mut().enumerate() {
        let value = match positions {
            None => source[at],
            Some(positions) if positions[at] == W::MISSING => {
                *target = T::default();
                continue;
            }
            Some(positions) => source[positions[at].to_usize()],
        };
        *target = if op.conjugate { value.conjugate() } else { value };
    }
    Ok(())
}

pub(crate) fn gather_rows<T: Element, W: Word>(op: op::GatherRows<'_>) -> Result<()> {
    let (source, ids, cols) = (op.source.host::<T>()?, op.ids.host::<W>()?, op.source.cols());
    for (at, target) in op.target.host::<T>()?.iter_mut().enumerate() {
        *target = source.get(ids[at / cols].to_usize(), at % cols);
    }
    Ok(())
}
