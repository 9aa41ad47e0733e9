#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn check_ids(_: &super::Device, _: op::CheckIds<'_>) -> Result<Option<usize>> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn check_pattern(_: &super::Device, _: op::CheckPattern<'_>) -> Result<Option<PatternFault>> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn equal(_: &super::Device, _: op::Equal<'_>) -> Result<bool> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
