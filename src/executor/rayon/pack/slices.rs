//! Blocks of slices, for rows that find their part of `x` in cache.

use super::super::instructions::lanes;
use super::super::long_rows::PIECE;
use super::build::{Part, RecentColumns, reserve};
use super::format::{Header, Kind, LANES, Runs, positions};
use crate::Result;
use crate::executor::op::RUN;
use crate::index::Word;
use std::ops::Range;

/// The most rows and slots in a block. Its sums stay in the first cache.
const ROWS: usize = 512;
const SLOTS: usize = 1024;
/// An `x` of this length stays in the cache, and needs no hints.
const CACHED_COLS: usize = 1 << 15;

/// Up to [`RUN`] entries that wait for a lane.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    len: u8,
    slot: u16,
}

/// Adds blocks of slices for `rows`.
pub(super) fn add_blocks<W: Word>(part: &mut Part<'_, W>, mut rows: Range<usize>) -> Result<()> {
    let mut slicer = Slicer {
        part,
        recent: RecentColumns::default(),
        sorted: Vec::new(),
        runs_by_len: [const { Vec::new() }; RUN + 1],
    };
    while !rows.is_empty() {
        let (count, slots) = slicer.part.fitting(rows.start..rows.end.min(rows.start + ROWS), SLOTS, PIECE);
        // Whole slices leave no regular rows over.
        let end = rows.start + if count > LANES && count < rows.len() { count / LANES * LANES } else { count };
        // A slot takes a run's columns, and a few words to describe it.
        reserve(&mut slicer.part.words, (slots + LANES) * (RUN + 6))?;
        reserve(&mut slicer.part.hints, slots * RUN + RecentColumns::LINES)?;
        slicer.block(rows.start..end)?;
        rows.start = end;
    }
    Ok(())
}

struct Slicer<'a, 'p, W> {
    part: &'a mut Part<'p, W>,
    recent: RecentColumns,
    sorted: Vec<Run>,
    runs_by_len: [Vec<Run>; RUN + 1],
}

impl<W: Word> Slicer<'_, '_, W> {
    fn block(&mut self, rows: Range<usize>) -> Result<()> {
        // Empty rows need no step, if their slots start as zero.
        let has_empty = self.part.pattern.offsets[rows.start..=rows.end]
            .windows(2)
            .fold(false, |has, ends| has | (ends[0] == ends[1]));
        self.part.begin_block(rows.start, if has_empty { rows.len() } else { 0 })?;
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
        let mut sorted = std::mem::take(&mut self.sorted);
        self.runs_by_len[0].clear();
        self.runs_by_len.iter_mut().rev().for_each(|runs| sorted.append(runs));
        let needs_hints = self.part.pattern.cols > CACHED_COLS && !sorted.is_empty() && !self.hint_span(rows);
        for runs in sorted.chunks(LANES) {
            self.irregular(std::array::from_fn(|lane| runs[lane.min(runs.len() - 1)]), needs_hints);
        }
        sorted.clear();
        self.sorted = sorted;
        self.part.end_block(joins, free_slot);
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
        let is_diagonal = shifts == lanes(|lane| lane as u32);
        let goes_on = |(last, words): (Header, &[u32])| {
            let moved = slot - last.slot;
            (last.kind, last.len, last.positions * LANES) == (Kind::Diagonal, len, moved * len)
                && columns(0).zip(words).all(|(column, first)| column == first.wrapping_add(moved as u32))
        };
        if is_diagonal && self.part.last_step().is_some_and(goes_on) {
            self.part.extend_step(0, 0, len);
            return true;
        }
        let (kind, own) = if is_diagonal { (Kind::Diagonal, &[][..]) } else { (Kind::Shifted, &shifts[..]) };
        self.part.step(Header { kind, len, slot, words: own.len() + len, positions: len });
        self.part.words.extend(own);
        self.part.words.extend(columns(0).map(|column| column - shifts[0]));
        true
    }

    /// Makes a slice of any runs, the longest first.
    fn irregular(&mut self, runs: [Run; LANES], needs_hints: bool) {
        let pattern = self.part.pattern;
        let (own, len) = (runs.map(|run| &pattern.columns[run.start..][..run.len.into()]), usize::from(runs[0].len));
        let (least, greatest) = own.iter().fold((W::MISSING, W::zero()), |(least, greatest), columns| {
            (least.min(columns[0]), greatest.max(columns[columns.len() - 1]))
        });
        if needs_hints {
            own.iter().for_each(|columns| self.hint(columns));
        }
        let is_narrow = (greatest - least).to_usize() <= u16::MAX.into();
        let (kind, words) =
            (if is_narrow { Kind::Narrow } else { Kind::Wide }, Runs::WORDS + len * Runs::position_words(is_narrow));
        match self.part.last_step() {
            Some((last, _)) if last.kind == kind => self.part.extend_step(1, words, len),
            _ => self.part.step(Header { kind, len: 1, slot: 0, words, positions: len }),
        }
        let (slots, lens) = (runs.map(|run| run.slot), runs.map(|run| run.len));
        self.part.words.extend(Runs { base: least.to_usize() as u32, slots, lens }.encode());
        positions(
            own,
            #[inline(always)]
            |columns| {
                let distances: [u32; LANES] = lanes(|lane| (columns[lane] - least).to_usize() as u32);
                let pairs: [u32; LANES / 2] = lanes(|pair| distances[2 * pair] | distances[2 * pair + 1] << 16);
                if is_narrow {
                    self.part.words.extend_from_slice(&pairs)
                } else {
                    self.part.words.extend_from_slice(&distances)
                }
            },
        );
    }

    /// If the rows read a short span of `x` densely, notes what of that is unlikely to be in the cache.
    fn hint_span(&mut self, rows: Range<usize>) -> bool {
        const ENTRIES_PER_LINE: usize = 8;
        let (pattern, line) = (self.part.pattern, RecentColumns::COLUMNS_PER_LINE as usize);
        let entries = pattern.start(rows.end) - pattern.start(rows.start);
        let (least, greatest) = rows.map(|row| pattern.row(row)).filter(|row| !row.is_empty()).fold(
            (usize::MAX, 0),
            |(least, greatest), row| {
                (
                    least.min(pattern.columns[row.start].to_usize()),
                    greatest.max(pattern.columns[row.end - 1].to_usize()),
                )
            },
        );
        let lines = least / line..greatest / line + 1;
        if lines.len() > (entries / ENTRIES_PER_LINE).min(RecentColumns::LINES / 2) {
            return false;
        }
        self.part.hints.extend(lines.map(|at| (at * line) as u32).filter(|&column| self.recent.misses(column)));
        true
    }

    /// Notes those of a run's columns that are unlikely to be in the cache.
    #[inline(always)]
    fn hint(&mut self, columns: &[W]) {
        let (mut missed, mut count) = ([0; RUN], 0);
        for column in columns.iter().map(|column| column.to_usize() as u32) {
            missed[count % RUN] = column;
            count += usize::from(self.recent.misses(column));
        }
        self.part.hints.extend(missed[..count].iter().copied());
    }
}
