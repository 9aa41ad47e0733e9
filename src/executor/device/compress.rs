#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn compress(_: &super::Device, _: op::Compress<'_>) -> Result<Compressed> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn sum_groups(_: &super::Device, _: op::SumGroups<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
