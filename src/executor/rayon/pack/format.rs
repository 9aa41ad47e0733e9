//! What a packed pattern is made of.
//!
//! A block is a list of steps in 32-bit words. Each step is a [`Header`] and the words that its
//! [`Kind`] describes, and sets some of the block's *slots*. The first slots are the sums of the
//! block's rows, and the others the sums of runs. A slice's values are stored by position in the
//! lane, [`LANES`] at a time.

use super::super::partition::by_work;
use std::ops::Range;

pub(super) use super::super::instructions::LANES;

/// The most rows in a block.
pub(super) const BLOCK_ROWS: usize = 512;
/// The slots of a block. The last takes the sums of unused lanes.
pub(super) const SLOTS: usize = 1024;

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
    /// The row in `slot` is the sum of `len` slots. Then the first of those.
    Join,
    /// The row in `slot` is left as CSR: its values follow each other, and the pattern has its columns.
    Unsliced,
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
            4 => Kind::Join,
            _ => Kind::Unsliced,
        };
        Self { kind, len: (word as usize >> 4) & 0xfff, slot: word as usize >> 16 }
    }

    /// The number of words between this header and the next.
    #[inline(always)]
    pub fn words(self) -> usize {
        match self.kind {
            Kind::Diagonal => self.len,
            Kind::Shifted => LANES + self.len,
            Kind::Narrow => Runs::WORDS + self.len * NARROW_WORDS,
            Kind::Wide => Runs::WORDS + self.len * LANES,
            Kind::Join => 1,
            Kind::Unsliced => 0,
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

/// Where a block starts. It ends where the next starts.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub row: usize,
    pub word: usize,
    pub value: usize,
}

pub(super) struct Sliced {
    /// One more than there are blocks.
    pub blocks: Vec<Block>,
    pub words: Vec<u32>,
}

impl Sliced {
    pub fn work(&self) -> usize {
        self.blocks.last().map_or(0, |end| end.row + end.value)
    }

    /// The blocks of task `number` out of `tasks`.
    #[inline]
    pub fn blocks_of_task(&self, number: usize, tasks: usize) -> Range<usize> {
        let count = self.blocks.len() - 1;
        if tasks == 1 {
            return 0..count;
        }
        by_work(count, &|block| self.blocks[block].row + self.blocks[block].value, number, tasks)
    }

    /// A block's rows, words and values.
    #[inline]
    pub fn block(&self, block: usize) -> (Range<usize>, &[u32], Range<usize>) {
        let (start, end) = (self.blocks[block], self.blocks[block + 1]);
        (start.row..end.row, &self.words[start.word..end.word], start.value..end.value)
    }
}
