//! Cuts a pattern into tiles of equal work, one for each group. Cuts fall between rows, or between
//! the pieces of a long row, so no tile splits a run.

use super::long_rows::LongRows;
use crate::executor::Buffer;
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::op::{PatternRef, RUN};
use crate::{ElementType, Result};

/// One item fills this many tiles in turn. The last is half empty, on average.
const TILES_IN_CHUNK: usize = 32;
/// The bits of a tile's place in the sweep over the input.
const PLACE_BITS: u32 = 16;

/// A `Tile` record for each tile.
pub(in crate::executor::device) struct Tiles {
    pub records: Buffer,
    pub size: usize,
}

/// Keeps a pattern's kinds of tiles apart in its memo.
struct Kept<const ROW_WORK: usize, const SIZE: usize>(Tiles);

impl Tiles {
    /// [`Self::cut`], kept with the pattern.
    pub fn of<'a, const ROW_WORK: usize, const SIZE: usize>(
        device: &Device,
        pattern: PatternRef<'a>,
    ) -> Result<&'a Self> {
        Ok(&pattern.memo.get_or_make(|| Self::cut(device, pattern, ROW_WORK, SIZE).map(Kept::<ROW_WORK, SIZE>))?.0)
    }

    pub fn len(&self) -> usize {
        self.records.len() / 4
    }

    /// Tiles of up to `size` entries, where a row counts as `row_work` more. This waits for the device.
    pub fn cut(device: &Device, pattern: PatternRef<'_>, row_work: usize, size: usize) -> Result<Self> {
        let (rows, word) = (pattern.rows(), pattern.word());
        let program = device.program(source!("tiles.cl", "cut_tiles.cl"), &[("W", word.into()), ("RUN", RUN.into())]);
        let chunk = size * TILES_IN_CHUNK;
        let chunks = (pattern.nnz() + row_work * rows) / chunk + 1;
        let mut counts = device.allocate(ElementType::U32, chunks)?;
        program.for_each(
            "count_tiles",
            chunks,
            args![chunks, chunk, size, row_work, rows, pattern.offsets, &mut counts],
        )?;
        let scan = Scan::new(device, counts.array())?;
        let (starts, len) = (scan.offsets(ElementType::U64)?, scan.total()? as usize);
        let mut tiles = device.allocate(word, 4 * len)?;
        program.for_each(
            "write_tiles",
            chunks,
            args![chunks, chunk, size, row_work, rows, pattern.offsets, &starts, &mut tiles],
        )?;
        if LongRows::of(device, pattern)?.is_empty() {
            return Ok(Self { records: tiles, size });
        }
        // A long row sweeps all of the input. Its pieces run when the short rows are near the same
        // columns, so that the input is fetched once.
        let mut places = device.allocate(ElementType::U32, len)?;
        let args = args![len, &tiles, rows, pattern.cols, pattern.offsets, pattern.columns, PLACE_BITS, &mut places];
        program.for_each("place_tiles", len, args)?;
        let order = sort(device, places.array(), Payload::Positions(ElementType::U32), PLACE_BITS)?.payload;
        let mut sorted = device.allocate(word, 4 * len)?;
        program.for_each("order_tiles", len, args![len, &tiles, &order, &mut sorted])?;
        Ok(Self { records: sorted, size })
    }
}
