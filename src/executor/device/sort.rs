//! A stable radix sort, from the lowest digit up, on just the bits that the keys use, and the sort
//! of each row that stands on it.

use super::program::{GROUP, Program, bits_of};
use super::scan::Scan;
use super::{Device, args, source};
use crate::executor::op;
use crate::executor::{Array, ArrayMut, Buffer};
use crate::{ElementType, Result};

/// A digit has at most as many values as a group has items.
const DIGIT_BITS: u32 = GROUP.ilog2();

/// What travels with the keys.
#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    /// Each key's position before the sort, in this index type.
    Positions(ElementType),
    /// An index for each key.
    Indices(Array<'a>),
}

pub(super) struct Sorted {
    pub keys: Buffer,
    pub payload: Buffer,
}

/// The bits that numbers below `bound` use.
pub(super) fn bits_below(bound: usize) -> u32 {
    usize::BITS - bound.saturating_sub(1).leading_zeros()
}

/// Sorts 32- or 64-bit `keys` by their lowest `bits`; the bits above must be zero.
pub(super) fn sort(device: &Device, keys: Array<'_>, payload: Payload<'_>, bits: u32) -> Result<Sorted> {
    Ok(sort_with_cargo(device, keys, payload, None, bits)?.0)
}

/// [`sort`], with an element of any type that travels with each key too. That costs less than a
/// gather afterwards, if the keys are scattered.
pub(super) fn sort_with_cargo(
    device: &Device,
    keys: Array<'_>,
    payload: Payload<'_>,
    cargo: Option<Array<'_>>,
    bits: u32,
) -> Result<(Sorted, Option<Buffer>)> {
    let (len, key, element) = (keys.len(), keys.element().unsigned(), cargo.map(|cargo| cargo.element()));
    let (word, indices) = match payload {
        Payload::Positions(word) => (word, None),
        Payload::Indices(indices) => (indices.element().unsigned(), Some(indices)),
    };
    // A tile of the widest array must fit local memory.
    let is_tight = device.static_local_memory() < 48 << 10;
    let items: usize = match (key.size().max(word.size()), element.map_or(0, ElementType::size)) {
        (8, 16) if is_tight => 5,
        (_, 16) => 6,
        (8, _) => 8,
        (_, 8) if is_tight => 12,
        _ => 16,
    };
    let cargo_type = element.map_or(ElementType::Unit, bits_of);
    let defines = [
        ("K", key.into()),
        ("W", word.into()),
        ("T", cargo_type.into()),
        ("HAS_CARGO", cargo.is_some().into()),
        ("ITEMS", items.into()),
    ];
    let program = device.program(source!("sort.cl"), &defines);
    let tiles = len.div_ceil(GROUP * items);
    let passes = bits.div_ceil(DIGIT_BITS).max(1);

    let pass = |keys: Array<'_>, indices: Option<Array<'_>>, cargo: Option<Array<'_>>, number: u32| {
        // Digits are as even as can be, since the cost of a pass grows faster than its bits.
        let shift = bits * number / passes;
        let width = (bits * (number + 1) / passes - shift).max(1);
        let mut counts = device.allocate(ElementType::U32, tiles << width)?;
        program.launch("count_digits", tiles, GROUP, args![len, keys, shift, width, &mut counts])?;
        let starts = Scan::new(device, counts.array())?.offsets(word)?;
        let mut sorted = Sorted { keys: device.allocate(key, len)?, payload: device.allocate(word, len)? };
        let mut moved = element.map(|element| device.allocate(element, len)).transpose()?;
        #[rustfmt::skip]
        let args = args![
            len, keys, indices.is_some(), indices, cargo, shift, width, &starts, &mut sorted.keys, &mut sorted.payload,
            moved.as_mut()
        ];
        program.launch("place_digits", tiles, GROUP, args).map(|()| (sorted, moved))
    };
    (1..passes).try_fold(pass(keys, indices, cargo, 0)?, |(last, cargo), number| {
        pass(last.keys.array(), Some(last.payload.array()), cargo.as_ref().map(Buffer::array), number)
    })
}

/// In a row of up to this many entries, each finds its place by counting those that go before it.
const SHORT_ROW: usize = 128;

fn rows_program<'a>(device: &'a Device, indices: Array<'_>) -> Program<'a> {
    let defines = [("W", indices.element().unsigned().into()), ("SHORT_ROW", SHORT_ROW.into())];
    device.program(source!("sort_rows.cl"), &defines)
}

pub(crate) fn sort_rows(device: &Device, op: op::SortRows<'_>) -> Result<()> {
    sort_each_row(device, op.cols, op.offsets, op.columns, op.labels, [op.sorted_columns, op.sorted_labels])
}

/// [`op::SortRows`]. Waits for the device.
pub(super) fn sort_each_row(
    device: &Device,
    cols: usize,
    offsets: Array<'_>,
    columns: Array<'_>,
    labels: Option<Array<'_>>,
    [mut sorted_columns, mut sorted_labels]: [ArrayMut<'_>; 2],
) -> Result<()> {
    let (program, word) = (rows_program(device, offsets), offsets.element().unsigned());
    let (rows, nnz, has_labels) = (offsets.len() - 1, columns.len(), labels.is_some());
    let mut lengths = device.allocate(word, rows)?;
    program.for_each("measure_long_rows", rows, args![rows, offsets, &mut lengths])?;
    let scan = Scan::new(device, lengths.array())?;
    let ids = device.steps().row_ids(offsets, nnz)?;
    let args = args![nnz, offsets, &ids, columns, has_labels, labels, &mut sorted_columns, &mut sorted_labels];
    program.for_each("sort_short_rows", nnz, args)?;
    drop(ids);
    let len = scan.total()? as usize;
    if len == 0 {
        return Ok(());
    }

    // The entries of all long rows are sorted together: by column, and then stably by row.
    let starts = scan.offsets(word)?;
    let (ids, mut keys) = (device.steps().row_ids(starts.array(), len)?, device.allocate(word, len)?);
    program.for_each("collect_long_rows", len, args![len, offsets, &starts, &ids, columns, &mut keys])?;
    let mut order = sort(device, keys.array(), Payload::Positions(word), bits_below(cols))?.payload;
    if rows > 1 {
        keys = device.steps().gathered(ids.array(), order.array())?;
        order = sort(device, keys.array(), Payload::Indices(order.array()), bits_below(rows))?.payload;
    }
    let args = args![
        len,
        offsets,
        &starts,
        &ids,
        &order,
        columns,
        has_labels,
        labels,
        &mut sorted_columns,
        &mut sorted_labels
    ];
    program.for_each("place_long_rows", len, args)
}
