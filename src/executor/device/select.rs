//! Choosing rows and columns.

use super::program::Program;
use super::rows::offsets_of;
use super::scan::Scan;
use super::sort::{Payload, Sorted, bits_below, sort, sort_each_row};
use super::{Device, args, source};
use crate::executor::RowOrder;
use crate::executor::op::{self, MovedPattern, NewPattern, RowChoice};
use crate::{ElementType, Result};

pub(super) fn program(device: &Device, word: ElementType) -> Program<'_> {
    device.program(source!("select.cl"), &[("W", word.into())])
}

pub(crate) fn select_rows(device: &Device, op: op::SelectRows<'_>) -> Result<MovedPattern> {
    let (op::PatternRef { cols, offsets, columns, .. }, word) = (op.pattern, op.pattern.word());
    let (program, count, (left, right)) = (program(device, word), op.rows.count(), op.columns);
    let (first, ids) = match op.rows {
        RowChoice::Range { first, .. } => (first, None),
        RowChoice::List(ids) => (0, Some(ids)),
    };
    let [start, end] = [op.diagonals.0, op.diagonals.1]
        .map(|diagonal| (diagonal.max(0).unsigned_abs(), diagonal.min(0).unsigned_abs()));
    let (mut starts, mut lengths) = (device.allocate(word, count)?, device.allocate(word, count)?);
    #[rustfmt::skip]
    let args = args![
        count, first, ids.is_some(), ids, cols, offsets, columns, left, right, start.0, start.1, end.0, end.1,
        &mut starts, &mut lengths
    ];
    program.for_each("measure_rows", count, args)?;
    let scan = Scan::new(device, lengths.array())?;
    let nnz = op.capacity.ensure(scan.total()?)?;
    let offsets = scan.offsets(word)?;
    let (mut kept, mut positions) = (device.allocate(word, nnz)?, device.steps().row_ids(offsets.array(), nnz)?);
    program.for_each("copy_rows", nnz, args![nnz, &starts, &offsets, columns, left, &mut kept, &mut positions])?;
    Ok(MovedPattern::new(NewPattern::new(offsets, kept), positions))
}

pub(crate) fn select_columns(device: &Device, op: op::SelectColumns<'_>) -> Result<MovedPattern> {
    let (pattern, word, count) = (op.pattern, op.pattern.word(), op.ids.len());
    let (program, old_nnz) = (program(device, word), pattern.nnz());
    let Sorted { keys: old_ids, payload: new_ids } =
        sort(device, op.ids, Payload::Positions(word), bits_below(pattern.cols))?;
    // Making the table is a search for each column, which spares two for each entry.
    let table = (pattern.cols <= old_nnz).then(|| offsets_of(device, old_ids.array(), pattern.cols)).transpose()?;
    let (mut firsts, mut copies) = (device.allocate(word, old_nnz)?, device.allocate(word, old_nnz)?);
    let args =
        args![old_nnz, pattern.columns, count, &old_ids, table.is_some(), table.as_ref(), &mut firsts, &mut copies];
    program.for_each("find_copies", old_nnz, args)?;
    let scan = Scan::new(device, copies.array())?;
    let nnz = op.capacity.ensure(scan.total()?)?;
    let places = scan.offsets(word)?;
    let offsets = device.steps().gathered(places.array(), pattern.offsets)?;
    let (mut columns, positions) = (device.allocate(word, nnz)?, device.steps().row_ids(places.array(), nnz)?);
    program.for_each("name_copies", nnz, args![nnz, &positions, &places, &firsts, &new_ids, &mut columns])?;
    drop((firsts, copies, places));
    if device.steps().row_order(offsets.array(), columns.array())? != RowOrder::Unsorted {
        return Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions));
    }
    let (mut sorted_columns, mut sorted_positions) = (device.allocate(word, nnz)?, device.allocate(word, nnz)?);
    let sorted = [sorted_columns.array_mut(), sorted_positions.array_mut()];
    sort_each_row(device, count, offsets.array(), columns.array(), Some(positions.array()), sorted)?;
    Ok(MovedPattern::new(NewPattern::new(offsets, sorted_columns), sorted_positions))
}
