#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn check_ids<W: Word>(_: &super::Rayon, op: op::CheckIds<'_>) -> Result<Option<usize>> {
    crate::executor::reference::check::check_ids::<W>(op)
}

pub(crate) fn check_pattern<W: Word>(_: &super::Rayon, op: op::CheckPattern<'_>) -> Result<Option<PatternFault>> {
    crate::executor::reference::check::check_pattern::<W>(op)
}

pub(crate) fn equal<W: Word>(_: &super::Rayon, op: op::Equal<'_>) -> Result<bool> {
    crate::executor::reference::check::equal::<W>(op)
}
