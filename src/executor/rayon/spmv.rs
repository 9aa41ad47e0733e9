#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn spmv<K: ProductTypes>(_: &super::Rayon, op: op::Spmv<'_>) -> Result<()> {
    crate::executor::reference::spmv::spmv::<K>(op)
}
