//! What a packed pattern is made of.
//!
//! A block is a list of steps in 32-bit words. Each step is a [`Header`] and the words that its
//! [`Kind`] describes, and sets some of the block's *slots*. The first slots are the sums of the
//! block's rows, and the others the sums of runs.
//!
//! A slice has a *vector* of [`LANES`] values for each position in its lanes. A block stores a vector that
//! repeats only once, and each position has a 16-bit *code* that says where in the block its vector is. So
//! constant coefficients and graphs without weights cost next to nothing. The codes follow all values.
//!
//! A code for each value, as on a GPU, would take eight more loads for each position, which costs more than it saves.

use super::super::Rayon;
use super::super::instructions::lanes;
use super::super::partition::by_work;
use super::super::tasks::share;
use super::scratch::Scratch;
use crate::{ElementType, Result};
use std::ops::Range;

pub(super) use super::super::instructions::LANES;

/// The greatest `len` of a header.
pub(super) const MOST_LEN: usize = 0xfff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Slices of eight rows from `slot` on, each row the one before moved right by one. Then the first
    /// row's `len` columns.
    Diagonal,
    /// Eight rows from `slot` on that differ only by a shift. Then the eight shifts, and the `len`
    /// columns that they are added to.
    Shifted,
    /// `len` slices of any eight runs. Each is its [`Runs`], and then eight 16-bit distances for each position.
    Narrow,
    /// Like `Narrow`, with 32-bit distances.
    Wide,
    /// `len` entries, each added to its slot. Then a column, and for each entry its slot in the upper
    /// half of a word and its distance from that column in the lower.
    Sweep,
    /// `len` rows that are sums of later slots. For each, its slot in the lower half of a word and the first of
    /// those in the upper, and then their number.
    Join,
    /// The row in `slot` is the sum of its [`Piece`]s.
    Long,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub kind: Kind,
    pub len: usize,
    pub slot: usize,
    /// The words between this header and the next.
    pub words: usize,
    /// The positions of all its slices.
    pub positions: usize,
}

impl Header {
    pub const WORDS: usize = 2;

    pub fn encode(self) -> [u32; Self::WORDS] {
        [self.kind as usize | self.len << 4 | self.slot << 16, self.words | self.positions << 16]
            .map(|word| word as u32)
    }

    #[inline(always)]
    pub fn decode([first, second]: [u32; Self::WORDS]) -> Self {
        let kind = match first & 0xf {
            0 => Kind::Diagonal,
            1 => Kind::Shifted,
            2 => Kind::Narrow,
            3 => Kind::Wide,
            4 => Kind::Sweep,
            5 => Kind::Join,
            _ => Kind::Long,
        };
        let (first, second) = (first as usize, second as usize);
        Self { kind, len: (first >> 4) & MOST_LEN, slot: first >> 16, words: second & 0xffff, positions: second >> 16 }
    }
}

/// The lanes of a narrow or wide slice, the longest first. Past its length a lane repeats the first lane's
/// entries, so a semiring only ever sees real factors; those terms are dropped. Idle lanes repeat the last run.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Runs {
    /// The column that distances count from.
    pub base: u32,
    pub slots: [u16; LANES],
    pub lens: [u8; LANES],
}

impl Runs {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u32>();

    /// The words of one position.
    #[inline(always)]
    pub const fn position_words(is_narrow: bool) -> usize {
        if is_narrow { LANES / 2 } else { LANES }
    }

    pub fn encode(self) -> [u32; Self::WORDS] {
        // SAFETY: both are plain integers with no padding.
        unsafe { std::mem::transmute(self) }
    }

    #[inline(always)]
    pub fn view(words: &[u32; Self::WORDS]) -> &Self {
        // SAFETY: both are plain integers of one size, and words are aligned more strictly.
        unsafe { &*words.as_ptr().cast() }
    }
}

/// Visits the lanes' items, position by position, with the padding that [`Runs`] describes.
#[inline(always)]
pub(super) fn positions<T: Copy + Default>(own: [&[T]; LANES], mut visit: impl FnMut([T; LANES])) {
    let shortest = own[LANES - 1].len();
    let common: [&[T]; LANES] = lanes(|lane| &own[lane][..shortest]);
    for at in 0..shortest {
        visit(common.map(
            #[inline(always)]
            |items| items[at],
        ));
    }
    for (at, first) in own[0].iter().enumerate().skip(shortest) {
        visit(lanes(|lane| *own[lane].get(at).unwrap_or(first)));
    }
}

/// Where a block starts in each of the layout's lists. It ends where the next starts.
#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    pub row: usize,
    pub word: usize,
    pub value: usize,
    pub code: usize,
    pub hint: usize,
    /// Counts the pieces of long rows in the order of the pattern.
    pub piece: usize,
    /// Counts the slots that must start as zero.
    pub slot: usize,
}

pub(super) struct Block<'a> {
    pub rows: Range<usize>,
    pub words: &'a [u32],
    pub values: Range<usize>,
    pub codes: Range<usize>,
    pub first_piece: usize,
    pub zeroed_slots: usize,
}

/// Up to `PIECE` entries of a long row, left as CSR.
#[derive(Clone)]
pub(super) struct Piece {
    pub row: usize,
    pub entries: Range<usize>,
    /// Its place among the pieces in the order of the pattern.
    pub number: usize,
    /// Where its packed values start.
    pub value: usize,
}

pub(super) struct Layout {
    /// One more than there are blocks.
    pub starts: Vec<Start>,
    pub words: Vec<u32>,
    /// Columns whose part of `x` a block needs and the blocks just before it did not.
    pub hints: Vec<u32>,
    /// By first column, so that long rows share one pass over `x`. Their values follow the blocks'.
    pub pieces: Vec<Piece>,
    /// Where the codes start.
    pub values: usize,
    /// Space for any block's slots.
    pub slots: Scratch,
    pub piece_sums: Scratch,
}

impl Layout {
    #[inline]
    fn end(&self) -> Start {
        self.starts[self.starts.len() - 1]
    }

    /// The length of the packed values, with their codes.
    pub fn len(&self, element: ElementType) -> usize {
        self.values + if has_codes(element) { (self.end().code * size_of::<u16>()).div_ceil(element.size()) } else { 0 }
    }

    /// Runs `task` on ranges of blocks that are about equal in work.
    #[inline]
    pub fn for_blocks(&self, threads: &Rayon, task: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
        let (count, work_before) =
            (self.starts.len() - 1, |block: usize| self.starts[block].row + self.starts[block].value);
        match threads.tasks_in_loops(work_before(count)) {
            1 => task(0..count),
            tasks => threads.try_for_each(tasks, &|number| task(by_work(count, &work_before, number, tasks))),
        }
    }

    /// Runs `task` on each piece.
    pub fn for_pieces(&self, threads: &Rayon, task: &(dyn Fn(&Piece) + Sync)) {
        let tasks = threads.tasks_in_loops(self.values - self.end().value);
        threads.for_each(tasks, &|number| self.pieces[share(self.pieces.len(), number, tasks)].iter().for_each(task));
    }

    #[inline]
    pub fn block(&self, block: usize) -> Block<'_> {
        let (start, end) = (&self.starts[block], &self.starts[block + 1]);
        Block {
            rows: start.row..end.row,
            words: &self.words[start.word..end.word],
            values: start.value..end.value,
            codes: start.code..end.code,
            first_piece: start.piece,
            zeroed_slots: end.slot - start.slot,
        }
    }

    /// What to prefetch while `block` runs.
    #[inline]
    pub fn hints_after(&self, block: usize) -> &[u32] {
        &self.hints[self.starts[block + 1].hint..self.starts.get(block + 2).map_or(self.hints.len(), |end| end.hint)]
    }
}

/// Whether values of this type have codes. Other bytes than its own would be no `bool`.
#[inline(always)]
pub(super) const fn has_codes(element: ElementType) -> bool {
    element.size() >= size_of::<u16>()
}

/// A block's steps: each header, and the words that follow it.
#[inline(always)]
pub(super) fn steps(mut words: &[u32]) -> impl Iterator<Item = (Header, &[u32])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (&encoded, rest) = words.split_first_chunk()?;
            let (header, own);
            header = Header::decode(encoded);
            (own, words) = rest.split_at(header.words);
            Some((header, own))
        },
    )
}

/// The slot of each row of a join, and those of its runs.
#[inline(always)]
pub(super) fn joins(words: &[u32]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let pairs = words.as_chunks().0.iter().map(|pair: &[u32; 2]| pair.map(|word| word as usize));
    pairs.map(|[slots, len]| (slots & 0xffff, slots >> 16..(slots >> 16) + len))
}
