//! Blocks of slices, for rows that find their part of `x` in cache.

use super::super::instructions::lanes;
use super::super::long_rows::PIECE;
use super::build::{Part, RecentColumns, reserve};
use super::format::{Kind, LANES, Runs};
use crate::Result;
use crate::executor::op::RUN;
use crate::index::Word;
use std::ops::Range;

/// The most rows and slots in a block. Its sums stay in the first cache.
const ROWS: usize = 512;
const SLOTS: usize = 1024;

/// Up to [`RUN`] entries that wait for a lane.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    len: u8,
    slot: u16,
}

/// Adds blocks of slices for `rows`.
pub(super) fn add_blocks<W: Word>(part: &mut Part<'_, W>, mut rows: Range<usize>) -> Result<()> {
    let mut slicer = Slicer { part, recent: RecentColumns::default(), runs_by_len: [const { Vec::new() }; RUN + 1] };
    while !rows.is_empty() {
        let (count, slots) = slicer.part.fitting(rows.start..rows.end.min(rows.start + ROWS), SLOTS, PIECE);
        // Whole slices leave no regular rows over.
        let end = rows.start + if count > LANES && count < rows.len() { count / LANES * LANES } else { count };
        // A slot takes a run's columns, and a few words to describe it.
        reserve(&mut slicer.part.words, (slots + LANES) * (RUN + 4))?;
        reserve(&mut slicer.part.hints, slots * RUN)?;
        slicer.block(rows.start..end)?;
        rows.start = end;
    }
    Ok(())
}

struct Slicer<'a, 'p, W> {
    part: &'a mut Part<'p, W>,
    recent: RecentColumns,
    runs_by_len: [Vec<Run>; RUN + 1],
}

impl<W: Word> Slicer<'_, '_, W> {
    fn block(&mut self, rows: Range<usize>) -> Result<()> {
        self.part.begin_block(rows.start, rows.len())?;
        let (mut row, mut free_slot, mut joins) = (rows.start, rows.len(), Vec::new());
        while row < rows.end {
            let (entries, slot) = (self.part.pattern.row(row), row - rows.start);
            let len = entries.len();
            if self.part.is_long(len, PIECE) {
                self.part.long_row(row, slot)?;
            } else if len > 0 && row + LANES <= rows.end && self.try_shifted(row, slot) {
                row += LANES - 1;
            } else if len <= RUN {
                self.runs_by_len[len].push(Run { start: entries.start, len: len as u8, slot: slot as u16 });
            } else {
                joins.push((slot, free_slot..free_slot + len.div_ceil(RUN)));
                for start in entries.clone().step_by(RUN) {
                    let len = RUN.min(entries.end - start);
                    self.runs_by_len[len].push(Run { start, len: len as u8, slot: free_slot as u16 });
                    free_slot += 1;
                }
            }
            row += 1;
        }
        // Empty rows need no step, because their slots start as zero. Idle lanes share a spare slot.
        let runs = Vec::from_iter(self.runs_by_len[1..].iter().rev().flatten().copied());
        for runs in runs.chunks(LANES) {
            let mut slice = [Run { len: 0, slot: free_slot as u16, ..runs[0] }; LANES];
            slice[..runs.len()].copy_from_slice(runs);
            self.irregular(slice);
        }
        self.runs_by_len.iter_mut().for_each(Vec::clear);
        self.part.end_block(joins, free_slot + 1);
        Ok(())
    }

    /// Makes a slice of the eight rows from `row` on, if they differ only by a shift.
    fn try_shifted(&mut self, row: usize, slot: usize) -> bool {
        let pattern = self.part.pattern;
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
            self.part.step(Kind::Diagonal, len, slot);
        } else {
            self.part.step(Kind::Shifted, len, slot);
            self.part.words.extend(shifts);
        }
        self.part.words.extend(columns(0).map(|column| column - shifts[0]));
        true
    }

    /// Makes a slice of any runs, the longest first.
    fn irregular(&mut self, runs: [Run; LANES]) {
        let columns = self.part.pattern.columns;
        let (len, mut table, mut spread) = (usize::from(runs[0].len), [[0u32; LANES]; RUN], 0);
        let least = |ids: &[u32; LANES]| ids.iter().copied().fold(u32::MAX, u32::min);
        for (at, ids) in table[..len].iter_mut().enumerate() {
            let start = |lane: usize| runs[if at < runs[lane].len.into() { lane } else { 0 }].start;
            *ids = lanes(|lane| columns[start(lane) + at].to_usize() as u32);
            let base = least(ids);
            spread = ids.iter().fold(spread, |spread, id| spread | (id - base));
        }
        for &column in table[..len].as_flattened() {
            if self.recent.misses(column) {
                self.part.hints.push(column);
            }
        }
        let is_narrow = u16::try_from(spread).is_ok();
        self.part.step(if is_narrow { Kind::Narrow } else { Kind::Wide }, len, 0);
        self.part.words.extend(Runs { slots: runs.map(|run| run.slot), lens: runs.map(|run| run.len) }.encode());
        if !is_narrow {
            return self.part.words.extend(table[..len].as_flattened());
        }
        for ids in &table[..len] {
            let base = least(ids);
            let pairs: [u32; LANES / 2] = lanes(|pair| (ids[2 * pair] - base) | (ids[2 * pair + 1] - base) << 16);
            self.part.words.push(base);
            self.part.words.extend(pairs);
        }
    }
}
