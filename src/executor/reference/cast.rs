use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn cast<T: Value, U: Scalar>(op: op::Cast<'_>) -> Result<Option<usize>> {
    let target = op.target.host::<U>()?;
    for (position, value) in op.source.host::<T>()?.iter().enumerate() {
        match U::checked_from_number(value.to_number()) {
            Some(value) => target[position] = value,
            None => return Ok(Some(position)),
        }
    }
    Ok(None)
}

pub(crate) fn cast_indices<V: Word, W: Word>(op: op::CastIndices<'_>) -> Result<()> {
    for (target, source) in op.target.host::<W>()?.iter_mut().zip(op.source.host::<V>()?) {
        *target = W::from_usize(source.to_usize() - op.base);
    }
    Ok(())
}
