use super::{Device, args, source};
use crate::Result;
use crate::executor::op;

pub(crate) fn scatter_rows(device: &Device, mut op: op::ScatterRows<'_>) -> Result<()> {
    let (order, groups) = op.repeats.unzip();
    let (count, cols) = (groups.map_or(op.ids.len(), |groups| groups.len() - 1), op.source.cols());
    let args = args![count, cols, op.adds, op.source, op.ids, groups.is_some(), order, groups, &mut op.target];
    let (element, word) = (op.source.element(), op.ids.element().unsigned());
    let defines = [("T", element.into()), ("C", element.compute().into()), ("W", word.into())];
    device.program(source!("scatter.cl"), &defines).for_each("scatter", count * cols, args)
}
