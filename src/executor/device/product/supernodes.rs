//! Orders rows for products with wide dense operands, which are bound by fetching those operands' rows.
//!
//! Rows that share columns run together, so that a compute unit finds most of them in its own cache.
//! Rows with the same columns form a supernode and fetch them once.

use super::long_rows::LongRows;
use crate::executor::Buffer;
use crate::executor::device::launch::{Arg, joined};
use crate::executor::device::program::{GROUP, Program, TEAM};
use crate::executor::device::sort::{Payload, bits_below, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::op::{PatternRef, RUN};
use crate::{ElementType, Result};

/// A subwarp takes a whole row, so a longer one would hold up the others.
const LONGEST_ROW: usize = 8 * RUN;
const MOST_HEIGHT: usize = 4;
/// The rows that a group searches for equal ones: a multiple of every usual number of them.
const SPAN: usize = 240;
/// Fetching a row of a dense operand costs about as much as multiplying by it this many times.
const FETCH_COST: u64 = 2;
/// The bits that number a cell or a region.
const OWNER_BITS: usize = 28;

/// A cell has about this many supernodes, whose inputs fit a compute unit's cache, and a region this many
/// cells, a sweep over which fits the shared cache.
const CELL: usize = 128;
const REGION: u32 = 2048;
/// The rounds in which each grows. The number of a round must fit above [`OWNER_BITS`].
const CELL_ROUNDS: u32 = 6;
const REGION_ROUNDS: u32 = 12;
/// The entries of a cell that link it to others in a round.
const LINKS: u32 = 16;
/// The links that tell whether cells were found.
const SAMPLES: usize = 4096;
/// With shorter dense rows, the new order loses more on the matrix than it saves, and with those of
/// half this length only supernodes of several rows gain.
const ROW_BYTES: usize = 256;

/// A `Supernode` record for each supernode, in the order to run them.
pub(in crate::executor::device) struct Supernodes {
    records: Buffer,
    /// The most rows in one.
    pub height: usize,
    /// Whether a row has more than one run.
    pub has_runs: bool,
}

impl Supernodes {
    /// The supernodes, if they suit the pattern and dense rows of `row_bytes`. The first call for a pattern
    /// waits for the device.
    pub fn of<'a>(device: &Device, pattern: PatternRef<'a>, row_bytes: usize) -> Result<Option<&'a Self>> {
        if row_bytes < ROW_BYTES / 2 || device.is_small(pattern.nnz()) || pattern.nnz() <= pattern.rows() {
            return Ok(None);
        }
        let longest = LongRows::of(device, pattern)?.longest;
        if longest > LONGEST_ROW {
            return Ok(None);
        }
        let equal = pattern.memo.get_or_make(|| EqualRows::find(device, pattern))?;
        if row_bytes < ROW_BYTES && equal.size == 1 {
            return Ok(None);
        }
        let supernode = |records| Self { records, height: equal.size, has_runs: longest > RUN };
        Ok(pattern.memo.get_or_make(|| Ok(order(device, pattern, equal)?.map(supernode)))?.as_ref())
    }

    /// Launches `multiply_supernodes`, in which each subwarp of `lanes` items takes `turns` supernodes, once for each
    /// of `slabs`. `SUPERNODE_PARAMETERS` follow `args`.
    pub fn launch(
        &self,
        program: Program<'_>,
        pattern: PatternRef<'_>,
        [lanes, turns, slabs]: [usize; 3],
        args: &[Arg<'_>],
    ) -> Result<()> {
        let (len, group) = (self.records.len() / 4, program.device.teams() * TEAM);
        let args = joined(&[args, args![len, &self.records, pattern.columns, pattern.rows() == pattern.cols]]);
        program.launch("multiply_supernodes", len.div_ceil(turns * group / lanes).saturating_mul(slabs), group, &args)
    }
}

/// The records, unless rows share too few columns for an order to matter.
fn order(device: &Device, pattern: PatternRef<'_>, equal: &EqualRows) -> Result<Option<Buffer>> {
    let (rows, word, offsets, columns) = (pattern.rows(), pattern.word(), pattern.offsets, pattern.columns);
    let program =
        device.program(source!("supernode.cl", "cluster.cl"), &[("W", word.into()), ("OWNER_BITS", OWNER_BITS.into())]);
    let row_spacing = (CELL * equal.size).max(rows.div_ceil(1 << OWNER_BITS)) as u32;
    let (mut row_cells, mut column_claims) = (device.filled(rows, u32::MAX)?, device.filled(pattern.cols, u32::MAX)?);
    for round in 0..CELL_ROUNDS {
        let args = args![rows, round, row_spacing, offsets, columns, &mut row_cells, &mut column_claims];
        program.for_each("grow_cells", rows, args)?;
    }

    let (cells, step) = (rows.div_ceil(row_spacing as usize), row_spacing.div_ceil(LINKS));
    let (mut cell_claims, mut inner) = (device.allocate(ElementType::U32, cells)?, device.zeros(ElementType::U32, 1)?);
    program.for_each("seed_regions", cells, args![cells, REGION, &mut cell_claims])?;
    let links = rows / step as usize;
    let sampled = links.div_ceil(SAMPLES).max(1);
    for round in 1..REGION_ROUNDS {
        let args = args![
            links,
            step,
            round,
            sampled,
            offsets,
            columns,
            &row_cells,
            &column_claims,
            &mut cell_claims,
            &mut inner
        ];
        program.for_each("grow_regions", links, args)?;
        if round == 1 && equal.size == 1 && inner.array().read_index(0)? < links / sampled / 4 {
            return Ok(None);
        }
    }

    let region_bits = bits_below(cells.div_ceil(REGION as usize) + 1);
    let cell_bits = bits_below(cells).min(u32::BITS - region_bits);
    let (last_key, size) = (u32::MAX >> (u32::BITS - region_bits - cell_bits), equal.size as u32);
    let mut keys = device.allocate(ElementType::U32, rows)?;
    let args =
        args![rows, row_spacing, REGION, cell_bits, last_key, size, &equal.places, &row_cells, &cell_claims, &mut keys];
    program.for_each("key_rows", rows, args)?;
    let order = sort(device, keys.array(), Payload::Positions(word), region_bits + cell_bits)?.payload;
    let mut records = device.allocate(word, 4 * equal.supernodes)?;
    program.for_each(
        "write_supernodes",
        equal.supernodes,
        args![equal.supernodes, size, &order, &equal.places, offsets, &mut records],
    )?;
    Ok(Some(records))
}

struct EqualRows {
    /// Each row's place among those equal to it.
    places: Buffer,
    /// The size of supernode that costs least, and the number of those.
    size: usize,
    supernodes: usize,
}

impl EqualRows {
    fn find(device: &Device, pattern: PatternRef<'_>) -> Result<Self> {
        let rows = pattern.rows();
        let defines = [("W", pattern.word().into()), ("SPAN", SPAN.into()), ("MOST_HEIGHT", MOST_HEIGHT.into())];
        let (mut places, mut counts) =
            (device.allocate(ElementType::F16, rows)?, device.zeros(ElementType::U64, MOST_HEIGHT)?);
        let args = args![rows, pattern.offsets, pattern.columns, &mut places, &mut counts];
        device.program(source!("equal_rows.cl"), &defines).launch(
            "find_equal_rows",
            rows.div_ceil(SPAN),
            GROUP,
            args,
        )?;
        let sizes = (1..).zip(counts.array().to_vec::<u64>()?);
        let (size, supernodes) =
            sizes.min_by_key(|(size, count)| count * (FETCH_COST + size)).expect("there are sizes");
        Ok(Self { places, size: size as usize, supernodes: supernodes as usize })
    }
}
