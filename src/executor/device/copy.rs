#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn copy(_: &super::Device, _: op::CopyDense<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn fill(_: &super::Device, _: op::Fill<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
