#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn cast(_: &super::Device, _: op::Cast<'_>) -> Result<Option<usize>> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn cast_indices(_: &super::Device, _: op::CastIndices<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
