#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn spmm<K: ProductTypes>(_: &super::Rayon, op: op::Spmm<'_>) -> Result<()> {
    crate::executor::reference::spmm::spmm::<K>(op)
}
