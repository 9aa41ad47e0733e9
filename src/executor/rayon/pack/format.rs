//! What a packed pattern is made of.
//!
//! A block is a list of steps in 32-bit words. Each step is a [`Header`] and the words that its
//! [`Kind`] describes, and sets some of the block's *slots*. The first slots are the sums of the
//! block's rows, and the others the sums of runs. A slice's values are stored by position in the
//! lane, [`LANES`] at a time.

use super::super::Rayon;
use super::super::partition::by_work;
use super::super::tasks::share;
use super::scratch::Scratch;
use crate::Result;
use std::ops::Range;

pub(super) use super::super::instructions::LANES;

/// The greatest `len` of a header.
pub(super) const MOST_LEN: usize = 0xfff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Eight rows from `slot` on, each the one before moved right by one. Then the first row's
    /// `len` columns.
    Diagonal,
    /// Eight rows from `slot` on that differ only by a shift. Then the eight shifts, and the `len`
    /// columns that they are added to.
    Shifted,
    /// Any eight runs, the first the longest with `len` entries. Then [`Runs`], and for each
    /// position its least column and eight 16-bit distances from that.
    Narrow,
    /// Like `Narrow`, with eight whole columns for each position.
    Wide,
    /// `len` entries, each added to its slot. Then a column, and for each entry its slot in the upper
    /// half of a word and its distance from that column in the lower.
    Sweep,
    /// The row in `slot` is the sum of `len` slots. Then the first of those.
    Join,
    /// The row in `slot` is the sum of its [`Piece`]s.
    Long,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub kind: Kind,
    pub len: usize,
    pub slot: usize,
}

impl Header {
    pub fn encode(self) -> u32 {
        self.kind as u32 | (self.len as u32) << 4 | (self.slot as u32) << 16
    }

    #[inline(always)]
    pub fn decode(word: u32) -> Self {
        let kind = match word & 0xf {
            0 => Kind::Diagonal,
            1 => Kind::Shifted,
            2 => Kind::Narrow,
            3 => Kind::Wide,
            4 => Kind::Sweep,
            5 => Kind::Join,
            _ => Kind::Long,
        };
        Self { kind, len: (word as usize >> 4) & MOST_LEN, slot: word as usize >> 16 }
    }

    /// The number of words between this header and the next.
    #[inline(always)]
    pub fn words(self) -> usize {
        match self.kind {
            Kind::Diagonal => self.len,
            Kind::Shifted => LANES + self.len,
            Kind::Narrow => Runs::WORDS + self.len * NARROW_WORDS,
            Kind::Wide => Runs::WORDS + self.len * LANES,
            Kind::Sweep => 1 + self.len,
            Kind::Join => 1,
            Kind::Long => 0,
        }
    }

    /// The number of values that the step uses.
    #[inline(always)]
    pub fn values(self) -> usize {
        match self.kind {
            Kind::Diagonal | Kind::Shifted | Kind::Narrow | Kind::Wide => LANES * self.len,
            Kind::Sweep => self.len,
            Kind::Join | Kind::Long => 0,
        }
    }
}

/// The words of one position in a narrow slice.
pub(super) const NARROW_WORDS: usize = 1 + LANES / 2;

/// The lanes of a narrow or wide slice. Past its length a lane repeats the first lane's entries, so
/// a semiring only ever sees real factors; those terms are dropped.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Runs {
    pub slots: [u16; LANES],
    pub lens: [u8; LANES],
}

impl Runs {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u32>();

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

/// Where a block starts in each of the layout's lists. It ends where the next starts.
#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    pub row: usize,
    pub word: usize,
    pub value: usize,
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

/// A block's steps: each header, and the words that follow it.
#[inline(always)]
pub(super) fn steps(mut words: &[u32]) -> impl Iterator<Item = (Header, &[u32])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let header = Header::decode(*words.split_off_first()?);
            Some((header, words.split_off(..header.words())?))
        },
    )
}
