use super::gather::gathered;
use super::sort::{Payload, bits_below, sort};
use super::{Device, rows};
use crate::Result;
use crate::executor::op::{self, Moved, Structure};

pub(crate) fn transpose(device: &Device, op: op::Transpose<'_>) -> Result<Moved> {
    transposed(device, op.pattern)
}

pub(super) fn transposed(device: &Device, pattern: op::PatternRef<'_>) -> Result<Moved> {
    let sorted = sort(device, pattern.columns, Payload::Positions(pattern.word()), bits_below(pattern.cols))?;
    let offsets = rows::offsets_of(device, sorted.keys.array(), pattern.cols)?;
    drop(sorted.keys);
    let row_ids = rows::row_ids(device, pattern.offsets, pattern.nnz())?;
    let columns = gathered(device, row_ids.array(), sorted.payload.array())?;
    Ok(Moved::new(Structure::new(offsets, columns), sorted.payload))
}
