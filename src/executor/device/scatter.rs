use super::program::Program;
use super::{Device, args, source};
use crate::executor::op;
use crate::{ElementType, Result};

pub(crate) fn scatter(device: &Device, mut op: op::Scatter<'_>) -> Result<()> {
    let (order, groups) = op.repeats.unzip();
    let (count, cols) = (groups.map_or(op.ids.len(), |groups| groups.len() - 1), op.source.cols());
    let args = args![count, cols, op.adds, op.source, op.ids, groups.is_some(), order, groups, &mut op.target];
    program(device, op.source.element(), op.ids.element()).for_each("scatter", count * cols, args)
}

pub(crate) fn constrain(device: &Device, mut op: op::Constrain<'_>) -> Result<()> {
    let (pattern, element) = (op.pattern, op.values.array().element());
    let args = args![pattern.rows(), pattern.offsets, pattern.columns, op.fixed, &mut op.values];
    program(device, element, pattern.word()).for_each("constrain", pattern.rows(), args)
}

fn program(device: &Device, element: ElementType, index: ElementType) -> Program<'_> {
    let defines = [("T", element.into()), ("C", element.compute().into()), ("W", index.unsigned().into())];
    device.program(source!("scatter.cl"), &defines)
}
