#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn copy<T: Element>(_: &super::Rayon, op: op::CopyDense<'_>) -> Result<()> {
    crate::executor::reference::copy::copy::<T>(op)
}

pub(crate) fn fill<T: Element>(_: &super::Rayon, op: op::Fill<'_>) -> Result<()> {
    crate::executor::reference::copy::fill::<T>(op)
}
