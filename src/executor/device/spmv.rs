#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn spmv(_: &super::Device, _: op::Spmv<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
