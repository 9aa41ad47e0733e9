#![allow(unused_imports)]
use crate::executor::op::{self, *};
use crate::index::Word;
use crate::{Element, Result, Scalar, Value};

pub(crate) fn pack<A: Value, W: Word>(_: &super::Rayon, op: op::Pack<'_>) -> Result<PackedLayout> {
    crate::executor::reference::pack::pack::<A, W>(op)
}

pub(crate) fn pack_values<A: Value, W: Word>(_: &super::Rayon, op: op::PackValues<'_>) -> Result<()> {
    crate::executor::reference::pack::pack_values::<A, W>(op)
}

pub(crate) fn packed_spmv<K: ProductTypes>(_: &super::Rayon, op: op::PackedSpmv<'_>) -> Result<()> {
    crate::executor::reference::pack::packed_spmv::<K>(op)
}
