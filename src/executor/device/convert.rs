//! Between CSR and dense matrices.

use super::program::Program;
use super::scan::Scan;
use super::{Device, args, source};
use crate::executor::op::{self, NewMatrix, NewPattern};
use crate::{ElementType, Result};

fn program(device: &Device, element: ElementType, word: ElementType) -> Program<'_> {
    device.program(source!("convert.cl"), &[("T", element.into()), ("W", word.into())])
}

pub(crate) fn to_dense(device: &Device, mut op: op::CsrToDense<'_>) -> Result<()> {
    let (pattern, nnz) = (op.pattern, op.pattern.nnz());
    let rows = device.steps().row_ids(pattern.offsets, nnz)?;
    let args = args![nnz, &rows, pattern.columns, op.values, &mut op.target];
    program(device, op.values.element(), pattern.word()).for_each("spread_entries", nnz, args)
}

pub(crate) fn from_dense(device: &Device, op: op::DenseToCsr<'_>) -> Result<NewMatrix> {
    let (source, element, word) = (op.source, op.source.element(), op.word);
    let (program, rows, cols) = (program(device, element, word), source.rows(), source.cols());
    let mut flags = device.allocate(ElementType::Bool, rows * cols)?;
    program.for_each("mark_stored", rows * cols, args![rows, cols, source, &mut flags])?;
    let scan = Scan::new(device, flags.array())?;
    let (nnz, mut offsets) = (op.capacity.ensure(scan.total()?)?, device.allocate(word, rows + 1)?);
    let (places, mut columns, mut values) =
        (scan.offsets(word)?, device.allocate(word, nnz)?, device.allocate(element, nnz)?);
    let args = args![rows, cols, source, &places, &mut offsets, &mut columns, &mut values];
    program.for_each("keep_stored", (rows * cols).max(rows + 1), args)?;
    Ok(NewMatrix::new(NewPattern::new(offsets, columns), values))
}
