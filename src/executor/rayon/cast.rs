//! Changes of element type.

use super::Rayon;
use super::tasks::Disjoint;
use crate::executor::op;
use crate::index::Word;
use crate::{Result, Scalar, Value};

pub(crate) fn cast<T: Value, U: Scalar>(threads: &Rayon, op: op::Cast<'_>) -> Result<Option<usize>> {
    let (source, target) = (op.source.host::<T>()?, Disjoint::new(op.target.host::<U>()?));
    let checked = |value: &T| U::checked_from_number(value.to_number());
    Ok(threads.find_first(source.len(), &|range| {
        // SAFETY: the ranges do not overlap.
        let (source, target) = (&source[range.clone()], unsafe { target.slice(range.clone()) });
        // With no early exit, the loop can use vector instructions.
        let mut all_fit = true;
        for (target, value) in target.iter_mut().zip(source) {
            all_fit &= checked(value).is_some();
            *target = value.convert();
        }
        if all_fit { None } else { Some(range.start + source.iter().position(|value| checked(value).is_none())?) }
    }))
}

pub(crate) fn cast_indices<V: Word, W: Word>(threads: &Rayon, op: op::CastIndices<'_>) -> Result<()> {
    let (source, base) = (op.source.host::<V>()?, op.base);
    threads.for_chunks(op.target.host::<W>()?, |range, target| {
        target.iter_mut().zip(&source[range]).for_each(|(target, id)| *target = W::from_usize(id.to_usize() - base));
    });
    Ok(())
}
