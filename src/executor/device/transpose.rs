#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn transpose(_: &super::Device, _: op::Transpose<'_>) -> Result<Moved> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
