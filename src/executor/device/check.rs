use super::program::Program;
use super::{Device, args, source};
use crate::Result;
use crate::executor::op::{self, PatternFault};
use crate::executor::{Array, Buffer};

/// The least position that kernels have passed to `report`.
pub(super) struct FirstFault(pub Buffer);

impl FirstFault {
    pub fn new(device: &Device) -> Result<Self> {
        device.filled(1, u64::MAX).map(Self)
    }

    /// Waits for the device.
    pub fn position(&self) -> Result<Option<usize>> {
        let position = self.0.array().read::<u64>(0)?;
        Ok((position != u64::MAX).then_some(position as usize))
    }
}

fn program<'a>(device: &'a Device, indices: Array<'_>) -> Program<'a> {
    device.program(source!("check.cl"), &[("W", indices.element().unsigned().into())])
}

pub(crate) fn check_ids(device: &Device, op: op::CheckIds<'_>) -> Result<Option<usize>> {
    let (len, mut fault) = (op.ids.len(), FirstFault::new(device)?);
    program(device, op.ids).for_each("check_ids", len, args![len, op.ids, op.bound, &mut fault.0])?;
    fault.position()
}

pub(crate) fn check_pattern(device: &Device, op: op::CheckPattern<'_>) -> Result<Option<PatternFault>> {
    let (rows, nnz) = (op.offsets.len() - 1, op.columns.len());
    let (program, mut fault) = (program(device, op.offsets), FirstFault::new(device)?);
    program.for_each("check_offsets", rows, args![rows, op.offsets, &mut fault.0])?;
    if let Some(row) = fault.position()? {
        return Ok(Some(PatternFault::Offsets(row)));
    }
    program.for_each("check_columns", nnz, args![rows, op.cols, nnz, op.offsets, op.columns, &mut fault.0])?;
    Ok(fault.position()?.map(PatternFault::Column))
}

pub(crate) fn equal(device: &Device, op: op::Equal<'_>) -> Result<bool> {
    let (len, mut fault) = (op.left.len(), FirstFault::new(device)?);
    program(device, op.left).for_each("compare", len, args![len, op.left, op.right, &mut fault.0])?;
    Ok(fault.position()?.is_none())
}
