#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn transpose<W: Word>(_: &super::Rayon, op: op::Transpose<'_>) -> Result<Moved> {
    crate::executor::reference::transpose::transpose::<W>(op)
}
