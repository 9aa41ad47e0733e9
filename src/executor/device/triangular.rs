//! Triangular solves and ILU(0), on rows that are sorted by level and cut into tiles.
//!
//! With warps each is one launch, whose groups wait for each other. Elsewhere each level is a launch, but for runs of
//! thin levels, which one team takes in turn.

use super::program::TEAM;
use super::rows::offsets_of;
use super::scan::Scan;
use super::sort::{Payload, Sorted, bits_below, sort};
use super::{Device, args, source};
use crate::executor::memory::HostOffsets;
use crate::executor::op::{self, Constant, Output, PackedLayout, TriangleLayout};
use crate::executor::{Array, ArrayMut, Buffer, Trace};
use crate::expression::Symbol;
use crate::{Complex, ElementType, Result};
use std::ops::Range;

/// Places that one item cuts into tiles.
const SEGMENT: usize = 128;
/// A level of no more tiles than this takes less time than a launch.
const THIN: usize = 4;
/// The most turns that one team takes in a launch, which a display's driver must not find too long.
const MOST_IN_TURN: usize = 1 << 11;
/// Teams in a group of the solve, with warps. They hear from each other sooner than from other groups.
const SOLVERS: usize = 16;
/// The most columns that are solved together.
const COLUMNS: usize = 16;

struct Schedule {
    /// The row in each place.
    order: Buffer,
    /// The entries off the diagonal as CSR, with places for rows and columns, and each row from its far end.
    starts: Buffer,
    columns: Buffer,
    /// Three numbers for each, and for the end.
    tiles: Buffer,
    launches: Vec<Launch>,
    depth: usize,
}

struct Launch {
    tiles: Range<usize>,
    is_in_turn: bool,
}

impl Launch {
    /// The teams, and the tiles for each.
    fn shape(&self) -> (usize, u32) {
        if self.is_in_turn { (1, self.tiles.len() as u32) } else { (self.tiles.len(), 1) }
    }
}

pub(crate) fn analyse_triangle(device: &Device, op: op::AnalyseTriangle<'_>) -> Result<TriangleLayout> {
    let (pattern, size, word, steps) = (op.pattern, op.pattern.rows(), op.pattern.word(), device.steps());
    let (is_upper, defines) = (op.triangle.is_upper(), [("W", word.into()), ("SEGMENT", SEGMENT.into())]);
    let program = device.program(source!("triangular/turns.cl", "triangular/levels.cl"), &defines);

    let mut levels = device.allocate(word, size + 2)?;
    steps.fill(Constant::from_bits(word, u64::MAX), levels.array_mut().into())?;
    let (mut lengths, mut diagonal) = (device.allocate(word, size)?, device.allocate(word, size)?);
    let all = size.div_ceil(TEAM);
    let (teams, stride) = if device.has_warps() { (all, usize::MAX) } else { (1, MOST_IN_TURN) };
    for first in (0..all).step_by(stride) {
        let (each, offsets, columns) = ((all - first).min(MOST_IN_TURN) as u32, pattern.offsets, pattern.columns);
        let args = args![size, is_upper, first, each, offsets, columns, &mut levels, &mut lengths, &mut diagonal];
        program.for_teams("find_levels", teams, args)?;
    }
    let top = levels.array().read_index(size + 1)?;
    let depth = 1 + if word == ElementType::U32 { !(top as u32) as usize } else { !top };
    levels.truncate(size);

    let Sorted { keys: levels, payload: order } =
        sort(device, levels.array(), Payload::Positions(word), bits_below(depth))?;
    let (level_starts, lengths) =
        (offsets_of(device, levels.array(), depth)?, steps.gathered(lengths.array(), order.array())?);
    let scan = Scan::new(device, lengths.array())?;
    let (starts, mut is_first) = (scan.offsets(word)?, device.allocate(ElementType::Bool, size)?);
    let args = args![size, &levels, &starts, &mut is_first];
    program.for_each("cut_tiles", size.div_ceil(SEGMENT), args)?;
    let numbers = Scan::new(device, is_first.array())?.offsets(word)?;
    let mut level_tiles = Buffer::unwritten(word, depth + 1)?;
    level_tiles.array_mut().copy_from(steps.gathered(numbers.array(), level_starts.array())?.array())?;
    let level_tiles = level_tiles.array().host_offsets()?;
    let (mut tiles, mut places) =
        (device.allocate(word, 3 * (level_tiles.get(depth) + 1))?, device.allocate(word, size)?);
    let args = args![size, &numbers, &levels, &level_starts, &starts, &order, &mut tiles, &mut places];
    program.for_each("describe_tiles", size + 1, args)?;

    let (entries, pivots) = (scan.total()? as usize, if op.triangle.is_unit() { 0 } else { size });
    let (mut columns, mut sources) = (device.allocate(word, entries)?, device.allocate(word, entries + pivots)?);
    let mut trace = Trace::entries(steps, starts.array(), entries);
    let [own_starts, rows, offsets, old_columns, new_columns] =
        [starts.array(), order.array(), pattern.offsets, pattern.columns, places.array()]
            .map(|ids| trace.source(ids, word));
    let (k, row) = (Symbol::position().convert(word) - own_starts.at(trace.row()), rows.at(trace.row()));
    let source = if is_upper { offsets.at(row + k.like(1.0)) - k.like(1.0) - k } else { offsets.at(row) + k };
    let column = Output::store(new_columns.at(old_columns.at(source)), columns.array_mut());
    trace.run(&[column, Output::store(source, sources.array_mut().slice(0..entries))])?;
    drop(trace);
    let of_pivots = sources.array_mut().slice(entries..entries + pivots);
    steps.gather(diagonal.array(), order.array().slice(0..pivots), false, of_pivots)?;

    let launches = launches(device, level_tiles);
    let schedule = PackedLayout::new(Schedule { order, starts, columns, tiles, launches, depth }, sources.len());
    Ok(TriangleLayout { triangle: op.triangle, schedule, sources, diagonal })
}

/// `level_tiles` has the first tile of each level.
fn launches(device: &Device, level_tiles: HostOffsets<'_>) -> Vec<Launch> {
    if device.has_warps() {
        return vec![Launch { tiles: 0..level_tiles.get(level_tiles.rows()), is_in_turn: false }];
    }
    let mut launches = Vec::<Launch>::new();
    for tiles in (0..level_tiles.rows()).map(|level| level_tiles.get(level)..level_tiles.get(level + 1)) {
        let is_in_turn = tiles.len() <= THIN;
        match launches.last_mut() {
            Some(last) if is_in_turn && last.is_in_turn && last.tiles.len() < MOST_IN_TURN => {
                last.tiles.end = tiles.end
            }
            _ if tiles.is_empty() => {}
            _ => launches.push(Launch { tiles, is_in_turn }),
        }
    }
    launches
}

/// Marks results as not there yet, where groups wait for them.
fn mark_pending(device: &Device, results: ArrayMut<'_>) -> Result<()> {
    let (single, double) = (f32::from_bits(u32::MAX), f64::from_bits(u64::MAX));
    let ones = match results.array().element() {
        _ if !device.has_warps() => return Ok(()),
        ElementType::C32 => Constant::new(Complex::new(single, single)),
        ElementType::C64 => Constant::new(Complex::new(double, double)),
        real => Constant::from_bits(real, u64::MAX),
    };
    device.steps().fill(ones, results.into())
}

pub(crate) fn triangular_solve(device: &Device, mut op: op::TriangularSolve<'_>) -> Result<()> {
    let Schedule { order, starts, columns, tiles, launches, .. } = op.layout.schedule.get()?;
    let (element, size, has_pivots) = (op.values.element(), order.len(), !op.layout.triangle.is_unit());
    let solvers = if device.has_warps() { SOLVERS } else { 1 };
    let defines = [
        ("T", element.into()),
        ("R", element.real().into()),
        ("W", op.pattern.word().into()),
        ("BITS", element.real().bits().into()),
        ("SOLVERS", solvers.into()),
    ];
    let program = device.program(source!("float.cl", "triangular/turns.cl", "triangular/solve.cl"), &defines);
    let all = op.x.strided().cols();
    for first in (0..all).step_by(COLUMNS) {
        let part = first..all.min(first + COLUMNS);
        let b = op.b.map_or(Ok(Array::into(op.values)), |b| b.block(0..size, part.clone()))?;
        let (cols, mut x) = (part.len(), op.x.reborrow().block(0..size, part)?);
        let mut solved = device.allocate(element, size * cols + 1)?;
        mark_pending(device, solved.array_mut())?;
        for launch in launches {
            let (teams, each) = launch.shape();
            #[rustfmt::skip]
            let args = args![
                launch.tiles.start, launch.tiles.end, each, tiles, order, size, cols as u32, starts, columns, op.values,
                has_pivots, columns.len(), op.b.is_none(), b, &mut x, &mut solved
            ];
            program.launch("solve", teams.div_ceil(solvers) * cols, solvers * TEAM, args)?;
        }
    }
    Ok(())
}

pub(crate) fn incomplete_lu(device: &Device, mut op: op::IncompleteLu<'_>) -> Result<()> {
    let Schedule { order, tiles, launches, depth, .. } = op.layout.schedule.get()?;
    let (pattern, element) = (op.pattern, op.values.element());
    // Levels that fill the device need many teams at once. In thinner ones, a team must hide its own waits.
    let is_wide = !device.has_warps() || order.len() / depth.max(&1) > TEAM * device.properties().compute_units;
    let [batch, resident]: [usize; 2] = if is_wide && element.size() <= 8 { [1, 6] } else { [4, 3] };
    let types =
        [("T", element), ("R", element.real()), ("W", pattern.word())].map(|(name, element)| (name, element.into()));
    let defines = [&types[..], &[("BATCH", batch.into()), ("RESIDENT_GROUPS", resident.into())]].concat();
    let program = device.program(source!("float.cl", "triangular/turns.cl", "triangular/ilu.cl"), &defines);
    let (mut work, mut ticket) = (device.allocate(element, pattern.nnz())?, device.filled(1, u32::MAX)?);
    mark_pending(device, op.factors.reborrow())?;
    for launch in launches {
        let (teams, each) = launch.shape();
        #[rustfmt::skip]
        let args = args![
            launch.tiles.start, each, tiles, order, order.len(), pattern.offsets, pattern.columns, &op.layout.diagonal,
            op.values, &mut work, &mut op.factors, &mut ticket
        ];
        program.for_teams("factor", if device.has_warps() { order.len() } else { teams }, args)?;
    }
    Ok(())
}
