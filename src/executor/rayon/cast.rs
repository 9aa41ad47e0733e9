#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn cast<T: Value, U: Scalar>(_: &super::Rayon, op: op::Cast<'_>) -> Result<Option<usize>> {
    crate::executor::reference::cast::cast::<T, U>(op)
}

pub(crate) fn cast_indices<V: Word, W: Word>(_: &super::Rayon, op: op::CastIndices<'_>) -> Result<()> {
    crate::executor::reference::cast::cast_indices::<V, W>(op)
}
