#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn compress<W: Word>(_: &super::Rayon, op: op::Compress<'_>) -> Result<Compressed> {
    crate::executor::reference::compress::compress::<W>(op)
}

pub(crate) fn sum_groups<T: Scalar, W: Word>(_: &super::Rayon, op: op::SumGroups<'_>) -> Result<()> {
    crate::executor::reference::compress::sum_groups::<T, W>(op)
}
