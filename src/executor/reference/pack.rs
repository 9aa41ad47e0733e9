//! The Reference's packed layout is plain CSR.

use crate::executor::op::{self, PackedLayout, ProductTypes};
use crate::index::Word;
use crate::{Result, Value};

#[expect(clippy::extra_unused_type_parameters, reason = "every back end's kernel has one signature")]
pub(crate) fn pack<A: Value, W: Word>(op: op::Pack<'_>) -> Result<PackedLayout> {
    Ok(PackedLayout::new((), op.pattern.nnz()))
}

pub(crate) fn pack_values<A: Value, W: Word>(op: op::PackValues<'_>) -> Result<()> {
    op.layout.get::<()>()?;
    op.packed.host::<A>()?.copy_from_slice(op.values.host()?);
    Ok(())
}

pub(crate) fn unpack_values<A: Value, W: Word>(op: op::UnpackValues<'_>) -> Result<()> {
    op.layout.get::<()>()?;
    op.values.host::<A>()?.copy_from_slice(op.packed.host()?);
    Ok(())
}

pub(crate) fn packed_spmv<K: ProductTypes>(op: op::PackedSpmv<'_>) -> Result<()> {
    op.layout.get::<()>()?;
    super::spmv::multiply::<K>(op.pattern, op.packed, op.product, op.y)
}
