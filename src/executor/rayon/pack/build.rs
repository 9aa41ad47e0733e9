//! Cutting a pattern into slices, and choosing each one's encoding.

use super::super::Rayon;
use super::super::instructions::lanes;
use super::super::long_rows::PIECE;
use super::super::partition::rows_of_task;
use super::super::tasks::Disjoint;
use super::format::{BLOCK_ROWS, Block, Header, Kind, LANES, Runs, SLOTS, Sliced};
use crate::error::error;
use crate::executor::op::{self, HostPattern, PackedLayout, RUN};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Strategy, Value};
use std::ops::Range;

#[expect(clippy::extra_unused_type_parameters, reason = "every back end's kernel has one signature")]
pub(crate) fn pack<A: Value, W: Word>(threads: &Rayon, op: op::Pack<'_>) -> Result<PackedLayout> {
    let sliced = slice(threads, op.pattern.host::<W>()?)?;
    let slots = sliced.blocks[sliced.blocks.len() - 1].value;
    Ok(PackedLayout::new(sliced, slots))
}

fn slice<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>) -> Result<Sliced> {
    let tasks = threads.tasks_for(pattern.rows() + pattern.columns.len());
    let mut parts = Vec::from_iter((0..tasks).map(|_| Part::default()));
    let shared = Disjoint::new(&mut parts);
    threads.try_for_each(tasks, &|task| {
        let part = Part::new(pattern, rows_of_task(pattern.offsets, Strategy::MergePath, task, tasks))?;
        // SAFETY: each task has its own part.
        unsafe { shared.set(task, part) };
        Ok(())
    })?;
    join(threads, &parts, pattern.rows())
}

/// Puts the parts one after another.
fn join(threads: &Rayon, parts: &[Part], rows: usize) -> Result<Sliced> {
    let (mut blocks, mut starts, mut end) = (Vec::new(), Vec::new(), Block { row: rows, word: 0, value: 0 });
    reserve(&mut blocks, parts.iter().map(|part| part.blocks.len()).sum::<usize>() + 1)?;
    for part in parts {
        let moved =
            |block: &Block| Block { row: block.row, word: end.word + block.word, value: end.value + block.value };
        blocks.extend(part.blocks.iter().map(moved));
        starts.push(end.word);
        end.word += part.words.len();
        end.value += part.values;
    }
    blocks.push(end);
    let mut words = zeroed(end.word)?;
    let shared = Disjoint::new(&mut words);
    threads.for_each(parts.len(), &|part| {
        let (start, words) = (starts[part], &parts[part].words);
        // SAFETY: each part has its own words.
        unsafe { shared.slice(start..start + words.len()) }.copy_from_slice(words);
    });
    Ok(Sliced { blocks, words })
}

fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| error!(OutOfMemory, "not enough memory to pack the matrix"))
}

/// Up to [`RUN`] entries that wait for a lane.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    len: u8,
    slot: u16,
}

/// The blocks of one task's rows.
#[derive(Default)]
struct Part {
    blocks: Vec<Block>,
    words: Vec<u32>,
    values: usize,
}

impl Part {
    fn new<W: Word>(pattern: HostPattern<'_, W>, mut rows: Range<usize>) -> Result<Self> {
        let (mut part, mut runs_by_len) = (Self::default(), [const { Vec::new() }; RUN + 1]);
        // Slices hold columns in 32 bits, so a wider matrix has none.
        let longest = if u32::try_from(pattern.cols).is_ok() { PIECE } else { 0 };
        let slots_of = |len: usize| if len > RUN && len <= longest { 1 + len.div_ceil(RUN) } else { 1 };
        while !rows.is_empty() {
            let mut slots = 0;
            let fitting = rows.clone().take(BLOCK_ROWS).take_while(|&row| {
                slots += slots_of(pattern.row(row).len());
                slots < SLOTS
            });
            let count = fitting.count();
            // Whole slices leave no regular rows over.
            let end = rows.start + if count > LANES && count < rows.len() { count / LANES * LANES } else { count };
            reserve(&mut part.blocks, 1)?;
            // A slot takes a run's columns, and a few words to describe it.
            reserve(&mut part.words, (slots + LANES) * (RUN + 4))?;
            part.block(pattern, rows.start..end, longest, &mut runs_by_len);
            rows.start = end;
        }
        Ok(part)
    }

    fn block<W: Word>(
        &mut self,
        pattern: HostPattern<'_, W>,
        rows: Range<usize>,
        longest: usize,
        runs_by_len: &mut [Vec<Run>; RUN + 1],
    ) {
        self.blocks.push(Block { row: rows.start, word: self.words.len(), value: self.values });
        let (mut row, mut free_slot, mut joins) = (rows.start, rows.len(), Vec::new());
        while row < rows.end {
            let (entries, slot) = (pattern.row(row), row - rows.start);
            let len = entries.len();
            if len > longest {
                self.step(Kind::Unsliced, 0, slot, len);
            } else if len > 0 && row + LANES <= rows.end && self.try_shifted(pattern, row, slot) {
                row += LANES - 1;
            } else if len <= RUN {
                runs_by_len[len].push(Run { start: entries.start, len: len as u8, slot: slot as u16 });
            } else {
                joins.extend([Header { kind: Kind::Join, len: len.div_ceil(RUN), slot }.encode(), free_slot as u32]);
                for start in entries.clone().step_by(RUN) {
                    let len = RUN.min(entries.end - start);
                    runs_by_len[len].push(Run { start, len: len as u8, slot: free_slot as u16 });
                    free_slot += 1;
                }
            }
            row += 1;
        }
        // Empty rows need no step, because slots start as zero.
        let mut runs = runs_by_len[1..].iter().rev().flatten().copied();
        while let Some(first) = runs.next() {
            let mut slice = [first; LANES];
            slice[1..].fill_with(|| runs.next().unwrap_or(Run { len: 0, slot: SLOTS as u16 - 1, ..first }));
            self.irregular(pattern.columns, slice);
        }
        runs_by_len.iter_mut().for_each(Vec::clear);
        self.words.extend(joins);
    }

    fn step(&mut self, kind: Kind, len: usize, slot: usize, values: usize) {
        self.words.push(Header { kind, len, slot }.encode());
        self.values += values;
    }

    /// Makes a slice of the eight rows from `row` on, if they differ only by a shift.
    fn try_shifted<W: Word>(&mut self, pattern: HostPattern<'_, W>, row: usize, slot: usize) -> bool {
        let (start, len) = (pattern.start(row), pattern.row(row).len());
        if !(2..=LANES).all(|lane| pattern.start(row + lane) == start + lane * len) {
            return false;
        }
        let columns = |lane: usize| pattern.columns[start + lane * len..][..len].iter().map(|id| id.to_usize() as u32);
        let firsts: [u32; LANES] = lanes(|lane| pattern.columns[start + lane * len].to_usize() as u32);
        let follows = |lane: usize| {
            let shift = firsts[lane].wrapping_sub(firsts[0]);
            columns(lane)
                .zip(columns(0))
                .fold(true, |same, (column, first)| same & (column == first.wrapping_add(shift)))
        };
        if !(1..LANES).all(follows) {
            return false;
        }
        let least = firsts.into_iter().fold(u32::MAX, u32::min);
        let shifts = firsts.map(|first| first - least);
        if shifts == lanes(|lane| lane as u32) {
            self.step(Kind::Diagonal, len, slot, LANES * len);
        } else {
            self.step(Kind::Shifted, len, slot, LANES * len);
            self.words.extend(shifts);
        }
        self.words.extend(columns(0).map(|column| column - shifts[0]));
        true
    }

    /// Makes a slice of any runs, the longest first.
    fn irregular<W: Word>(&mut self, columns: &[W], runs: [Run; LANES]) {
        let (len, mut table, mut spread) = (usize::from(runs[0].len), [[0u32; LANES]; RUN], 0);
        let least = |ids: &[u32; LANES]| ids.iter().copied().fold(u32::MAX, u32::min);
        for (at, ids) in table[..len].iter_mut().enumerate() {
            let start = |lane: usize| runs[if at < runs[lane].len.into() { lane } else { 0 }].start;
            *ids = lanes(|lane| columns[start(lane) + at].to_usize() as u32);
            let base = least(ids);
            spread = ids.iter().fold(spread, |spread, id| spread | (id - base));
        }
        let is_narrow = u16::try_from(spread).is_ok();
        self.step(if is_narrow { Kind::Narrow } else { Kind::Wide }, len, 0, LANES * len);
        self.words.extend(Runs { slots: runs.map(|run| run.slot), lens: runs.map(|run| run.len) }.encode());
        if !is_narrow {
            return self.words.extend(table[..len].as_flattened());
        }
        for ids in &table[..len] {
            let base = least(ids);
            let pairs: [u32; LANES / 2] = lanes(|pair| (ids[2 * pair] - base) | (ids[2 * pair + 1] - base) << 16);
            self.words.push(base);
            self.words.extend(pairs);
        }
    }
}
