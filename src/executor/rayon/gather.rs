#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn gather<T: Value, W: Word>(_: &super::Rayon, op: op::Gather<'_>) -> Result<()> {
    crate::executor::reference::gather::gather::<T, W>(op)
}
