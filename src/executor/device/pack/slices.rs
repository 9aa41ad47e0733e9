//! Tiles of sorted runs, with short columns and dictionaries of values. `slices.cl` has the format.

use crate::executor::device::product::long_rows::LongRows;
use crate::executor::device::product::tiles::Tiles;
use crate::executor::device::product::{Update, update_args};
use crate::executor::device::program::{Define, GROUP, TEAM, bits_of};
use crate::executor::device::{Device, args, source};
use crate::executor::op::{PatternRef, RUN};
use crate::executor::{Array, ArrayMut, Buffer, Strided};
use crate::{ElementType, Result};

/// A tile's entries, with each row counted as [`ROW_WORK`] of them. So it has at most 1,024 runs.
const TILE: usize = 8192;
const ROW_WORK: usize = 8;
/// A step of 16-bit columns.
const WORD_UNIT: usize = 2 * TEAM;

/// How a product shares out a compute unit.
#[derive(Clone, Copy)]
struct Occupancy {
    items: usize,
    /// The local memory for a tile's sums and its dictionary. What the groups take, the cache loses.
    pool_bytes: usize,
    /// The steps that a lane loads at once.
    ahead: usize,
}

impl Occupancy {
    /// Lanes that read neighbouring inputs need little cache, so more and smaller groups can take turns at waiting.
    /// Short runs wait the most.
    fn new(entries: usize, runs: usize, near_runs: usize) -> Self {
        let is_short = entries <= runs * (RUN * 3 / 8);
        match near_runs > if is_short { runs / 4 * 3 } else { runs / 8 * 7 } {
            true => Self { items: GROUP / 2, pool_bytes: 19 << 9, ahead: if is_short { 4 } else { 8 } },
            false => Self { items: GROUP, pool_bytes: 19 << 10, ahead: 8 },
        }
    }
}

pub(super) struct Slices {
    tiles: Tiles,
    headers: Buffer,
    words: Buffer,
    /// A bit for each form of slice that it has.
    forms: usize,
    occupancy: Occupancy,
    pub slots: usize,
}

impl Slices {
    /// The slices, unless the columns are so scattered that reading the input takes all the time.
    pub fn new(device: &Device, pattern: PatternRef<'_>) -> Result<Option<Self>> {
        let tiles = Tiles::cut(device, pattern, ROW_WORK, TILE)?;
        // Sorting leaves at most one run's steps of padding in a tile. A step takes up to two units, and so do a
        // slice's lanes; a tile's other words take up to 32.
        let most_slices = (pattern.rows().min(pattern.nnz()) + pattern.nnz() / RUN) / TEAM + 2 * tiles.len();
        let most_steps = pattern.nnz() / TEAM + most_slices + RUN * tiles.len();
        let most_units = 2 * (most_steps + most_slices) + 32 * tiles.len();
        if pattern.cols.max(most_units) > <u32 as crate::Index>::LIMIT {
            return Ok(None);
        }
        let mut headers = device.allocate(ElementType::U32, 4 * tiles.len())?;
        let mut words = device.allocate(ElementType::U64, most_units * (WORD_UNIT / 8))?;
        // The values start with a number for each tile.
        let first_step = tiles.len().div_ceil(TEAM);
        let mut totals = device.copy_of(Array::from(&[0, first_step as u64, 0, 0, 0, 0][..]))?;
        let defines = [("W", pattern.word().into()), ("RUN", RUN.into()), ("WORD_UNIT", WORD_UNIT.into())];
        let args = args![&tiles.records, pattern.offsets, pattern.columns, &mut headers, &mut words, &mut totals];
        let program = device.program(source!("tiles.cl", "slices.cl", "pack.cl"), &defines);
        program.launch("pack_tiles", tiles.len(), GROUP, args)?;
        let totals = totals.array().to_vec::<u64>()?;
        let [units, steps, wide_steps, runs, near_runs, forms] = std::array::from_fn(|at| totals[at] as usize);
        if wide_steps > (steps - first_step) / 8 * 7 {
            return Ok(None);
        }
        let words = device.copy_of(words.array().slice(0..units * (WORD_UNIT / 8)))?;
        let occupancy = Occupancy::new(pattern.nnz(), runs, near_runs);
        Ok(Some(Self { tiles, headers, words, forms, occupancy, slots: steps * TEAM }))
    }

    fn format(&self) -> [(&'static str, Define); 2] {
        [("WORD_UNIT", WORD_UNIT.into()), ("POOL_BYTES", self.occupancy.pool_bytes.into())]
    }

    /// Runs `pack_values` or `unpack_values`.
    pub fn move_values(
        &self,
        device: &Device,
        kernel: &'static str,
        pattern: PatternRef<'_>,
        source: Array<'_>,
        mut target: ArrayMut<'_>,
    ) -> Result<()> {
        let [unit, pool] = self.format();
        let defines =
            [("A", bits_of(source.element()).into()), ("W", pattern.word().into()), ("RUN", RUN.into()), unit, pool];
        let args = args![&self.tiles.records, &self.headers, &self.words, pattern.offsets, source, &mut target];
        let program = device.program(source!("tiles.cl", "slices.cl", "pack_values.cl"), &defines);
        program.launch(kernel, self.tiles.len(), GROUP, args)
    }

    pub fn multiply(
        &self,
        device: &Device,
        pattern: PatternRef<'_>,
        values: Array<'_>,
        x: Strided<'_>,
        update: &mut Update<'_>,
    ) -> Result<()> {
        let long_rows = LongRows::of(device, pattern)?;
        let mut partials = long_rows.partials(device, pattern, update)?;
        // The most groups that leave each item the registers for its loads.
        let resident = match update.alpha.element() {
            ElementType::C64 => 2,
            ElementType::C32 => 4,
            _ => 6,
        };
        let [unit, pool] = self.format();
        let items = self.occupancy.items;
        let settings = [
            unit,
            pool,
            ("RESIDENT_GROUPS", (resident * GROUP / items).into()),
            ("ITEMS", items.into()),
            ("FORMS", if device.has_warps() { self.forms } else { 0 }.into()),
            ("AHEAD", self.occupancy.ahead.into()),
        ];
        let source = source!("product.cl", "tiles.cl", "slices.cl", "packed_spmv.cl");
        let program = update.program(device, source, [values.element(), x.element(), pattern.word()], &settings);
        let Self { tiles, headers, words, .. } = self;
        let args = update_args![
            update,
            x,
            pattern.rows() == pattern.cols,
            &tiles.records,
            headers,
            words,
            values,
            pattern.offsets,
            partials.as_mut()
        ];
        program.launch("multiply_slices", tiles.len(), items, args)?;
        long_rows.finish(device, pattern, partials, update)
    }
}
