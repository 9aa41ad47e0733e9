#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn pack(_: &super::Device, _: op::Pack<'_>) -> Result<PackedLayout> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn pack_values(_: &super::Device, _: op::PackValues<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn packed_spmv(_: &super::Device, _: op::PackedSpmv<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
