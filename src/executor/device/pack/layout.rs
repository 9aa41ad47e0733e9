//! Chooses each slice's rows and encoding, and writes its column lists.

use crate::executor::Buffer;
use crate::executor::device::program::{GROUP, TEAM};
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::op::{PatternRef, RUN};
use crate::{ElementType, Result};

/// Column lists are placed in units of this many bytes, and values in units of [`TEAM`] slots.
const LIST_UNIT: usize = 32;
/// The bits of a piece's place in the sweep over the input.
const PLACE_BITS: u32 = 16;

pub(super) struct Slices {
    /// The slices of pieces come first, then eight for each window of [`GROUP`] rows.
    pub count: usize,
    pub pieces_len: usize,
    /// A `Header` for each slice.
    pub headers: Buffer,
    /// 16 bits for each lane of a slice of rows.
    pub lanes: Buffer,
    /// A `Piece` for each slice of a piece.
    pub pieces: Buffer,
    pub lists: Buffer,
    pub slots: usize,
}

impl Slices {
    /// The slices, unless they would save too little on the columns or leave too many lanes idle.
    pub fn new(device: &Device, pattern: PatternRef<'_>, element: ElementType) -> Result<Option<Self>> {
        let (rows, nnz, word) = (pattern.rows(), pattern.nnz(), pattern.word());
        if pattern.cols > <u32 as crate::Index>::LIMIT {
            return Ok(None);
        }
        let defines = [("W", word.into()), ("RUN", RUN.into()), ("LIST_UNIT", LIST_UNIT.into())];
        let program = device.program(source!("slices.cl", "pack.cl"), &defines);
        let (offsets, columns) = (pattern.offsets, pattern.columns);

        let windows = rows.div_ceil(GROUP);
        let row_slices = windows * (GROUP / TEAM);
        let mut row_headers = device.allocate(ElementType::U32, 4 * row_slices)?;
        let mut lanes = device.allocate(ElementType::F16, windows * GROUP)?;
        // Only a row of more than one run is cut into pieces.
        let mut found = device.allocate(word, 2 * (nnz / (RUN + 1)))?;
        let mut found_len = device.zeros(ElementType::U64, 1)?;
        let args = args![
            rows,
            offsets,
            columns,
            element.size() as u32,
            &mut row_headers,
            &mut lanes,
            &mut found,
            &mut found_len
        ];
        program.launch("plan_windows", windows, GROUP, args)?;

        // Pieces run in the order of their columns, so that they share fetches of the input.
        let pieces_len = found_len.array().read_index(0)?;
        let mut places = device.allocate(ElementType::U32, pieces_len)?;
        program.for_each(
            "place_pieces",
            pieces_len,
            args![pieces_len, &found, pattern.cols, offsets, columns, PLACE_BITS, &mut places],
        )?;
        let order = match pieces_len {
            0 => places,
            _ => sort(device, places.array(), Payload::Positions(ElementType::U32), PLACE_BITS)?.payload,
        };

        let count = pieces_len + row_slices;
        let (mut headers, mut pieces) =
            (device.allocate(ElementType::U32, 4 * count)?, device.allocate(word, 2 * pieces_len)?);
        let [mut value_units, mut list_units] =
            [device.allocate(ElementType::U32, count)?, device.allocate(ElementType::U32, count)?];
        let args = args![
            count,
            pieces_len,
            &found,
            &order,
            &row_headers,
            offsets,
            columns,
            &mut headers,
            &mut pieces,
            &mut value_units,
            &mut list_units
        ];
        program.for_each("size_slices", count, args)?;
        let scans = [Scan::new(device, value_units.array())?, Scan::new(device, list_units.array())?];
        let [value_starts, list_starts] = [scans[0].offsets(ElementType::U32)?, scans[1].offsets(ElementType::U32)?];
        let [value_total, list_total] = [scans[0].total()?, scans[1].total()?];
        let (list_bytes, is_countable) =
            (list_total as usize * LIST_UNIT, value_total.max(list_total).max(2 * count as u64) <= u32::MAX.into());
        // A piece takes a run's steps even if it has few runs.
        let lane_steps = (value_total as usize + pieces_len * (RUN / 3)) * TEAM;
        if list_bytes >= 3 * nnz || lane_steps > nnz + nnz * 2 / 5 || !is_countable {
            return Ok(None);
        }

        program.for_each("write_starts", count, args![count, &value_starts, &list_starts, &mut headers])?;
        let mut lists = device.allocate(ElementType::U64, list_bytes / 8)?;
        let args = args![count, pieces_len, &headers, &lanes, &pieces, offsets, columns, &mut lists];
        program.for_teams("write_lists", count, args)?;
        Ok(Some(Self { count, pieces_len, headers, lanes, pieces, lists, slots: value_total as usize * TEAM }))
    }
}
