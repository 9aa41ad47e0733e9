use super::scan::Scan;
use super::sort::{Payload, Sorted, bits_below, sort};
use super::{Device, args, rows, source};
use crate::executor::op::{self, CompressedPattern, NewPattern};
use crate::executor::{Array, Buffer};
use crate::{ElementType, Result};

pub(crate) fn compress(device: &Device, op: op::Compress<'_>) -> Result<CompressedPattern> {
    compressed(device, (op.rows, op.cols), op.row_ids, op.column_ids)
}

pub(super) fn compressed(
    device: &Device,
    shape: (usize, usize),
    row_list: Array<'_>,
    column_list: Array<'_>,
) -> Result<CompressedPattern> {
    let word = row_list.element().unsigned();
    let Sorted { keys: row_ids, payload: order } = {
        let by_column = sort(device, column_list, Payload::Positions(word), bits_below(shape.1))?.payload;
        let row_ids = device.steps().gathered(row_list, by_column.array())?;
        sort(device, row_ids.array(), Payload::Indices(by_column.array()), bits_below(shape.0))?
    };
    let columns = device.steps().gathered(column_list, order.array())?;
    let items = NewPattern::new(rows::offsets_of(device, row_ids.array(), shape.0)?, columns);
    Ok(match merge_repeats(device, &items, row_ids.array())? {
        None => CompressedPattern::new(items, order, None),
        Some((entries, groups)) => CompressedPattern::new(entries, order, Some(groups)),
    })
}

/// Sorted rows without their repeats, and where each entry's items start, if anything repeats.
pub(super) fn merge_repeats(
    device: &Device,
    items: &NewPattern,
    row_ids: Array<'_>,
) -> Result<Option<(NewPattern, Buffer)>> {
    let (len, word, columns) = (row_ids.len(), row_ids.element().unsigned(), &items.columns);
    let program = device.program(source!("compress.cl"), &[("W", word.into())]);
    let mut is_first = device.allocate(ElementType::Bool, len)?;
    program.for_each("mark_firsts", len, args![len, row_ids, columns, &mut is_first])?;
    let scan = Scan::new(device, is_first.array())?;
    let nnz = scan.total()? as usize;
    if nnz == len {
        return Ok(None);
    }
    let entries = scan.offsets(word)?;
    let (mut kept, mut groups) = (device.allocate(word, nnz)?, device.allocate(word, nnz + 1)?);
    program.for_each("keep_firsts", len + 1, args![len, columns, &entries, &mut kept, &mut groups])?;
    Ok(Some((NewPattern::new(device.steps().gathered(entries.array(), items.offsets.array())?, kept), groups)))
}
