use super::{Device, args, source};
use crate::executor::op::{self, WeightClasses};
use crate::{ElementType, Result};

pub(crate) fn walk(device: &Device, mut op: op::Walk<'_>) -> Result<()> {
    if op.biases.is_some() {
        device.ensure_has(ElementType::F64)?;
    }
    let defines = [
        ("W", op.offsets.element().unsigned().into()),
        ("WEIGHTED", op.tickets.is_some().into()),
        ("BIASED", op.biases.is_some().into()),
        ("SPARE_PROPOSALS", op::Walk::SPARE_PROPOSALS.into()),
        ("LAST_CLASS", WeightClasses::LAST.into()),
    ];
    let (len, [back, near, far]) = (op.seeds.len(), op.biases.unwrap_or_default().map(f64::to_bits));
    #[rustfmt::skip]
    let args = args![
        len, op.steps, op.stream.state(), op.restart, back, near, far, op.offsets, op.columns, op.tickets, op.seeds,
        &mut op.rows
    ];
    device.program(source!("sample/random.cl", "walk.cl"), &defines).for_each("walk", len, args)
}
