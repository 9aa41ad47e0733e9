//! Building a layout: regions of rows are encoded in parallel, then joined.

use super::super::Rayon;
use super::super::long_rows::PIECE;
use super::super::partition::by_work;
use super::super::tasks::Disjoint;
use super::format::{Header, Kind, LANES, Layout, MOST_LEN, Piece, Start};
use super::scratch::Scratch;
use super::{slices, sweeps};
use crate::error::error;
use crate::executor::op::{self, HostPattern, PackedLayout, RUN};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Value};
use std::ops::Range;

const LEAST_REGIONS_PER_THREAD: usize = 4;

pub(crate) fn pack<A: Value, W: Word>(threads: &Rayon, op: op::Pack<'_>) -> Result<PackedLayout> {
    let layout = build(threads, op.pattern.host::<W>()?)?;
    let len = layout.len(A::TYPE);
    Ok(PackedLayout::new(layout, len))
}

fn build<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>) -> Result<Layout> {
    let rows = pattern.rows();
    let users = threads.awake_for(rows + pattern.columns.len());
    // A region has about the slots of one sweep.
    let slots_before = |row: usize| row + pattern.start(row) / RUN;
    let least = if users == 1 { 1 } else { LEAST_REGIONS_PER_THREAD * users };
    let regions = slots_before(rows).div_ceil(sweeps::USUAL_SLOTS).max(least);
    let mut parts = Vec::new();
    reserve(&mut parts, regions)?;
    parts.resize_with(regions, || Part::new(pattern));
    let shared = Disjoint::new(&mut parts);
    threads.try_for_each(regions, &|region| {
        // SAFETY: each region has its own part.
        let (part, rows) =
            (unsafe { &mut shared.slice(region..region + 1)[0] }, by_work(rows, &slots_before, region, regions));
        if sweeps::suit(pattern, rows.clone()) {
            sweeps::add_blocks(part, rows)
        } else {
            slices::add_blocks(part, rows)
        }
    })?;
    join(threads, pattern, &parts, users)
}

/// Puts the parts one after another.
fn join<W: Word>(threads: &Rayon, pattern: HostPattern<'_, W>, parts: &[Part<'_, W>], users: usize) -> Result<Layout> {
    let (mut starts, mut pieces, mut bases, mut base) = (Vec::new(), Vec::new(), Vec::new(), Start::default());
    reserve(&mut starts, parts.iter().map(|part| part.starts.len()).sum::<usize>() + 1)?;
    reserve(&mut pieces, parts.iter().map(|part| part.pieces.len()).sum())?;
    for part in parts {
        let moved = move |start: &Start| Start {
            row: start.row,
            word: base.word + start.word,
            value: base.value + start.value,
            code: base.code + start.code,
            hint: base.hint + start.hint,
            piece: base.piece + start.piece,
            slot: base.slot + start.slot,
        };
        starts.extend(part.starts.iter().map(moved));
        pieces.extend(part.pieces.iter().map(|piece| Piece { number: base.piece + piece.number, ..piece.clone() }));
        bases.push(base);
        base = moved(&part.here(pattern.rows()));
    }
    starts.push(base);

    let (mut words, mut hints) = (zeroed(base.word)?, zeroed(base.hint)?);
    let shared = (Disjoint::new(&mut words), Disjoint::new(&mut hints));
    threads.for_each(parts.len(), &|part| {
        let (base, part) = (bases[part], &parts[part]);
        // SAFETY: each part has its own words and hints.
        unsafe {
            shared.0.slice(base.word..base.word + part.words.len()).copy_from_slice(&part.words);
            shared.1.slice(base.hint..base.hint + part.hints.len()).copy_from_slice(&part.hints);
        }
    });

    pieces.sort_unstable_by_key(|piece| pattern.columns[piece.entries.start]);
    let mut values = base.value;
    for piece in &mut pieces {
        piece.value = values;
        values += piece.entries.len();
    }
    let slots = Scratch::new(parts.iter().map(|part| part.most_slots).max().unwrap_or(0), users)?;
    Ok(Layout { piece_sums: Scratch::new(pieces.len(), 1)?, starts, words, hints, pieces, values, slots })
}

pub(super) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| error!(OutOfMemory, "not enough memory to pack the matrix"))
}

/// The blocks of one region.
pub(super) struct Part<'a, W> {
    pub pattern: HostPattern<'a, W>,
    pub words: Vec<u32>,
    pub hints: Vec<u32>,
    starts: Vec<Start>,
    pieces: Vec<Piece>,
    values: usize,
    codes: usize,
    /// Where the last step's header is, while more may join it.
    open: Option<(usize, Header)>,
    zeroed_slots: usize,
    most_slots: usize,
}

impl<'a, W: Word> Part<'a, W> {
    fn new(pattern: HostPattern<'a, W>) -> Self {
        let (words, hints, starts, pieces) = Default::default();
        Self { pattern, words, hints, starts, pieces, values: 0, codes: 0, open: None, zeroed_slots: 0, most_slots: 0 }
    }

    fn here(&self, row: usize) -> Start {
        let (word, hint, piece) = (self.words.len(), self.hints.len(), self.pieces.len());
        Start { row, word, value: self.values, code: self.codes, hint, piece, slot: self.zeroed_slots }
    }

    /// Whether a row is left as pieces. Steps hold columns in 32 bits, so in a wider matrix all are.
    pub fn is_long(&self, len: usize, longest: usize) -> bool {
        len > longest || (len > 0 && u32::try_from(self.pattern.cols).is_err())
    }

    /// How many of `rows` fit in fewer than `most` slots, and how many slots they take.
    pub fn fitting(&self, rows: Range<usize>, most: usize, longest: usize) -> (usize, usize) {
        let totals = rows.map(|row| self.pattern.row(row).len()).scan(0, |slots, len| {
            *slots += if len > RUN && !self.is_long(len, longest) { 1 + len.div_ceil(RUN) } else { 1 };
            (*slots < most).then_some(*slots)
        });
        totals.fold((0, 0), |(count, _), slots| (count + 1, slots))
    }

    pub fn begin_block(&mut self, row: usize, zeroed_slots: usize) -> Result<()> {
        reserve(&mut self.starts, 1)?;
        self.starts.push(self.here(row));
        self.zeroed_slots += zeroed_slots;
        self.open = None;
        Ok(())
    }

    /// Ends a block that has used `slots` slots. Each of `joins` is a row's slot and those of its runs.
    pub fn end_block(&mut self, joins: Vec<(usize, Range<usize>)>, slots: usize) {
        for joins in joins.chunks(MOST_LEN) {
            self.step(Header { kind: Kind::Join, len: joins.len(), slot: 0, words: 2 * joins.len(), positions: 0 });
            self.words
                .extend(joins.iter().flat_map(|(slot, runs)| [(slot | runs.start << 16) as u32, runs.len() as u32]));
        }
        self.most_slots = self.most_slots.max(slots);
    }

    /// Writes a step's header. The caller writes its words.
    pub fn step(&mut self, header: Header) {
        self.open = Some((self.words.len(), header));
        self.words.extend(header.encode());
        self.values += if header.kind == Kind::Sweep { header.len } else { LANES * header.positions };
        self.codes += header.positions;
    }

    /// The block's last step, and its words.
    pub fn last_step(&self) -> Option<(Header, &[u32])> {
        self.open.map(|(at, header)| (header, &self.words[at + Header::WORDS..]))
    }

    /// Adds a slice to the last step. The caller writes its words.
    pub fn extend_step(&mut self, len: usize, words: usize, positions: usize) {
        if let Some((at, header)) = &mut self.open {
            (header.len, header.words, header.positions) =
                (header.len + len, header.words + words, header.positions + positions);
            self.words[*at..][..Header::WORDS].copy_from_slice(&header.encode());
        }
        (self.values, self.codes) = (self.values + LANES * positions, self.codes + positions);
    }

    pub fn long_row(&mut self, row: usize, slot: usize) -> Result<()> {
        let entries = self.pattern.row(row);
        reserve(&mut self.pieces, entries.len().div_ceil(PIECE))?;
        for start in entries.clone().step_by(PIECE) {
            let number = self.pieces.len();
            self.pieces.push(Piece { row, entries: start..entries.end.min(start + PIECE), number, value: 0 });
        }
        self.step(Header { kind: Kind::Long, len: 0, slot, words: 0, positions: 0 });
        Ok(())
    }
}

/// A model of which parts of `x` a core's own caches hold: a direct-mapped table of cache lines.
pub(super) struct RecentColumns([u32; Self::LINES]);

impl Default for RecentColumns {
    fn default() -> Self {
        Self([u32::MAX; Self::LINES])
    }
}

impl RecentColumns {
    pub const LINES: usize = 1 << 11;
    pub const COLUMNS_PER_LINE: u32 = 8;

    /// Whether `column` had to be fetched.
    #[inline]
    pub fn misses(&mut self, column: u32) -> bool {
        let line = column / Self::COLUMNS_PER_LINE;
        // Hashing keeps bands a power of two apart from evicting each other.
        let place = (line.wrapping_mul(0x9e37_79b1) >> (u32::BITS - Self::LINES.ilog2())) as usize;
        std::mem::replace(&mut self.0[place], line) != line
    }
}
