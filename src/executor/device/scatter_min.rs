use super::program::bits_of;
use super::{Device, args, source};
use crate::Result;
use crate::executor::op;

pub(crate) fn scatter_min(device: &Device, mut op: op::ScatterMin<'_>) -> Result<()> {
    let (count, element, word) = (op.ids.len(), op.values.element(), op.ids.element().unsigned());
    let defines = [("T", element.into()), ("BITS", bits_of(element).into()), ("W", word.into())];
    let program = device.program(source!("scatter_min.cl"), &defines);
    program.for_each("compare", count, args![count, op.ids, op.values, op.target.array(), &mut op.lowers])?;
    program.for_each("lower", count, args![count, op.ids, op.values, op.lowers.array(), &mut op.target])
}
