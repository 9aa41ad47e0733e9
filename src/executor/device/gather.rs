use super::program::bits_of;
use super::{Device, args, source};
use crate::Result;
use crate::executor::op;

pub(crate) fn gather_rows(device: &Device, mut op: op::GatherRows<'_>) -> Result<()> {
    /// The bytes of the widest load.
    const QUAD: usize = 16;
    let (source, element, len) = (op.source, op.source.element(), op.target.array().len());
    let packed = source.as_array().filter(|array| array.device_memory().is_some_and(|(_, before)| before == 0));
    if let (Some(source), 1) = (packed, source.cols()) {
        return device.steps().gather(source, op.ids, false, op.target);
    }
    let defines = [("T", bits_of(element).into()), ("W", op.ids.element().unsigned().into())];
    let (program, row_bytes) = (device.program(source!("gather_rows.cl"), &defines), source.cols() * element.size());
    match packed.filter(|_| row_bytes % QUAD == 0) {
        Some(source) => {
            let (len, cols) = (len * element.size() / QUAD, row_bytes / QUAD);
            program.for_each("gather_quads", len, args![len, cols, source, op.ids, &mut op.target])
        }
        None => program.for_each("gather_rows", len, args![len, source.cols(), source, op.ids, &mut op.target]),
    }
}
