use crate::Result;
use crate::executor::op::{self, ProductTypes};

pub(crate) fn spmm<K: ProductTypes>(op: op::Spmm<'_>) -> Result<()> {
    op.strategy.refuse_vendor()?;
    super::spmv::multiply::<K>(op.pattern, op.values, op.product, op.y)
}
