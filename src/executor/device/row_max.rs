use super::{Device, args, source};
use crate::Result;
use crate::executor::op;

pub(crate) fn row_max(device: &Device, mut op: op::RowMax<'_>) -> Result<()> {
    let (len, defines) =
        (op.values.array().len(), [("T", op.x.element().into()), ("W", op.offsets.element().unsigned().into())]);
    let args = args![
        len,
        op.width,
        op.offsets,
        op.columns,
        op.weights.is_some(),
        op.weights,
        op.x,
        &mut op.values,
        &mut op.winners
    ];
    device.program(source!("row_max.cl"), &defines).for_each("row_max", len, args)
}
