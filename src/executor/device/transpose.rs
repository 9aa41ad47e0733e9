//! Transposes: by mirroring if the pattern is symmetric, through buckets where columns stay near each other, or else by a radix sort.

use super::program::{GROUP, Program, bits_of};
use super::rows::{offsets_of, tile_rows};
use super::scan::Scan;
use super::sort::{Payload, bits_below, sort_with_cargo};
use super::{Device, args, source};
use crate::executor::op::{self, MovedPattern, NewMatrix, NewPattern, PatternRef};
use crate::executor::{Array, Buffer};
use crate::{ElementType, Result};

/// Entries that a group deals out to buckets.
const TILE: usize = 4 * GROUP;
/// The most entries in a bucket.
const CAPACITY: usize = 8 * GROUP;
/// What a bucket is meant to hold, which leaves a margin for uneven columns.
const FILL: usize = CAPACITY * 5 / 6;
/// The most columns in a bucket.
const WIDEST: usize = 4 * GROUP;
/// Work on a column can be the square of its length. Above this mean, a radix sort is safer.
const LONGEST_MEAN: usize = 256;
/// Tiles that are looked at to tell whether columns stay near each other.
const SAMPLED_TILES: usize = 128;
/// Only this part of a sampled tile is read, since a hash table that scattered columns fill is very slow.
const SAMPLED_PART: usize = 2;
/// Buckets pay if a tile has at least this many entries for each that it reaches.
const SHORTEST_RUN: usize = 6;
/// How often the buckets are counted, narrower each time, before they are given up.
const TRIES: usize = 3;

/// The transposed pattern, and its values or its old positions.
type Transposed = (NewPattern, Buffer);

pub(crate) fn transpose_pattern(device: &Device, op: op::TransposePattern<'_>) -> Result<MovedPattern> {
    transposed(device, op.pattern, None).map(|(structure, positions)| MovedPattern::new(structure, positions))
}

pub(crate) fn transpose(device: &Device, op: op::Transpose<'_>) -> Result<NewMatrix> {
    transposed(device, op.pattern, Some(op.values)).map(|(structure, values)| NewMatrix::new(structure, values))
}

/// Without `values`, it gives the old positions.
fn transposed(device: &Device, pattern: PatternRef<'_>, values: Option<Array<'_>>) -> Result<Transposed> {
    let (word, element) = (pattern.word(), values.map_or(pattern.word(), |values| values.element()));
    let defines = [
        ("T", bits_of(element).into()),
        ("W", word.into()),
        ("HAS_VALUES", values.is_some().into()),
        ("TILE", TILE.into()),
        ("CAPACITY", CAPACITY.into()),
        ("WIDEST", WIDEST.into()),
    ];
    if let Some(transposed) = by_mirroring(&device.program(source!("mirror.cl"), &defines[..4]), pattern, values)? {
        return Ok(transposed);
    }
    let program = device.program(source!("transpose.cl"), &defines);
    let Some((width, mut counts)) = count_buckets(&program, pattern)? else {
        return by_sorting(device, pattern, values);
    };

    // Entries reach their buckets in an order that a race decides, but each bucket is then sorted.
    let (PatternRef { cols, offsets, columns, .. }, nnz) = (pattern, pattern.nnz());
    let (starts, first_rows) =
        (Scan::new(device, counts.array())?.offsets(word)?, tile_rows(device, offsets, nnz, TILE)?);
    // Two bytes hold a column within its bucket. `u16` is no element type.
    let (mut records, mut places) = (device.allocate(word, 2 * nnz)?, device.allocate(ElementType::F16, nnz)?);
    let args = args![nnz, width, offsets, columns, &first_rows, &starts, &mut counts, &mut records, &mut places];
    program.launch("fill_buckets", nnz.div_ceil(TILE), GROUP, args)?;
    let (mut offsets, mut rows) = (device.allocate(word, cols + 1)?, device.allocate(word, nnz)?);
    let mut moved = device.allocate(element, nnz)?;
    let args = args![cols, width, &starts, &records, &places, values, &mut offsets, &mut rows, &mut moved];
    program.launch("sort_buckets", counts.len(), GROUP, args)?;
    Ok((NewPattern::new(offsets, rows), moved))
}

/// Gives nothing unless the pattern is symmetric. Waits for the device.
fn by_mirroring(
    program: &Program<'_>,
    pattern: PatternRef<'_>,
    values: Option<Array<'_>>,
) -> Result<Option<Transposed>> {
    let (device, nnz, word) = (program.device, pattern.nnz(), pattern.word());
    if pattern.rows() != pattern.cols || nnz == 0 {
        return Ok(None);
    }
    let (first_rows, mut has_failed) =
        (tile_rows(device, pattern.offsets, nnz, TILE)?, device.zeros(ElementType::U32, 1)?);
    let (mut rows, mut moved) =
        (device.allocate(word, nnz)?, device.allocate(values.map_or(word, |values| values.element()), nnz)?);
    // A few tiles tell most patterns that are not symmetric.
    let tiles = nnz.div_ceil(TILE);
    for step in (tiles > 8 * SAMPLED_TILES).then_some(tiles / SAMPLED_TILES).into_iter().chain([1]) {
        let args = args![
            nnz,
            step,
            pattern.offsets,
            pattern.columns,
            &first_rows,
            values,
            &mut rows,
            &mut moved,
            &mut has_failed
        ];
        program.launch("mirror", tiles / step, GROUP, args)?;
        if has_failed.array().read_index(0)? != 0 {
            return Ok(None);
        }
    }
    Ok(Some((NewPattern::new(device.copy_of(pattern.offsets)?, rows), moved)))
}

/// The columns in a bucket and the entries in each, unless the columns are scattered, long or very
/// uneven. Waits for the device.
fn count_buckets(program: &Program<'_>, pattern: PatternRef<'_>) -> Result<Option<(usize, Buffer)>> {
    let (device, cols, nnz) = (program.device, pattern.cols, pattern.nnz());
    if nnz == 0 || nnz / cols > LONGEST_MEAN || cols / WIDEST > nnz.min(1 << 30) {
        return Ok(None);
    }
    let (tiles, mut width) = (nnz.div_ceil(TILE), (FILL.saturating_mul(cols) / nnz).clamp(1, WIDEST));
    let count = |width: usize, tiles: usize, step: usize, runs: Option<&mut Buffer>| {
        let mut counts = device.zeros(ElementType::U32, cols / width + 1)?;
        program
            .launch(
                "count_buckets",
                tiles,
                GROUP,
                args![
                    nnz,
                    step,
                    (if runs.is_some() { TILE / SAMPLED_PART } else { TILE }) as u32,
                    width,
                    pattern.columns,
                    &mut counts,
                    runs
                ],
            )
            .map(|()| counts)
    };
    if tiles > SAMPLED_TILES {
        let mut runs = device.zeros(ElementType::U32, 1)?;
        count(width, SAMPLED_TILES, tiles / SAMPLED_TILES, Some(&mut runs))?;
        if runs.array().read_index(0)? * SHORTEST_RUN > SAMPLED_TILES * TILE / SAMPLED_PART {
            return Ok(None);
        }
    }
    for _ in 0..TRIES {
        let (counts, mut fullest) = (count(width, tiles, 1, None)?, device.zeros(ElementType::U32, 1)?);
        program.for_each("find_fullest", counts.len(), args![counts.len(), &counts, &mut fullest])?;
        match fullest.array().read_index(0)? {
            ..=CAPACITY => return Ok(Some((width, counts))),
            fullest => width = width * (CAPACITY * 9 / 10) / fullest,
        }
        // Narrower buckets would leave most of each group idle.
        if width == 0 || cols / width > nnz.div_ceil(GROUP) {
            break;
        }
    }
    Ok(None)
}

fn by_sorting(device: &Device, pattern: PatternRef<'_>, values: Option<Array<'_>>) -> Result<Transposed> {
    let rows = device.steps().row_ids(pattern.offsets, pattern.nnz())?;
    let payload = if values.is_some() { Payload::Indices(rows.array()) } else { Payload::Positions(pattern.word()) };
    let cargo = values.or(Some(rows.array()));
    let (sorted, cargo) = sort_with_cargo(device, pattern.columns, payload, cargo, bits_below(pattern.cols))?;
    let (offsets, cargo) = (offsets_of(device, sorted.keys.array(), pattern.cols)?, cargo.expect("cargo was given"));
    let (rows, moved) = if values.is_some() { (sorted.payload, cargo) } else { (cargo, sorted.payload) };
    Ok((NewPattern::new(offsets, rows), moved))
}
