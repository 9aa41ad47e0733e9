//! A set of columns with a bit for each, which lists them in order with no sort.

use super::ensure_len;
use super::jobs::Workers;
use crate::Result;
use crate::executor::op::HostPattern;
use crate::index::Word;
use std::ops::Range;

/// [`Bitmap::drain`] may write this many elements past the columns that it finds.
pub(super) const SLACK: usize = 4;

/// The bits of a window of columns. All are clear between rows.
#[derive(Default)]
pub(super) struct Bitmap {
    words: Vec<u64>,
    /// Whether each word has bits. Unlike a bit for each, these are set without being read.
    is_used: Vec<bool>,
}

impl Bitmap {
    /// Opens a window over `columns`.
    #[inline(always)]
    pub fn over(&mut self, columns: Range<usize>) -> Result<Window<'_>> {
        let first_word = columns.start / 64;
        let len = (columns.end.div_ceil(64) - first_word).next_multiple_of(64);
        ensure_len(&mut self.words, len)?;
        ensure_len(&mut self.is_used, len)?;
        Ok(Window { first_word, words: &mut self.words[..len], is_used: &mut self.is_used[..len] })
    }
}

pub(super) struct Window<'a> {
    first_word: usize,
    words: &'a mut [u64],
    is_used: &'a mut [bool],
}

impl Window<'_> {
    /// Adds the columns `64 word + bit` for each of `bits`.
    #[inline(always)]
    pub fn insert(&mut self, word: usize, bits: u64) {
        self.words[word - self.first_word] |= bits;
        self.is_used[word - self.first_word] = true;
    }

    /// # Safety
    /// The window must start at column 0, and have all these columns.
    #[inline(always)]
    pub unsafe fn insert_all<W: Word>(&mut self, mut columns: &[W]) {
        let mut insert = |column: &W| {
            // SAFETY: the caller vouches for the column.
            unsafe {
                *self.words.get_unchecked_mut(word_of(*column)) |= 1 << (column.to_usize() % 64);
                *self.is_used.get_unchecked_mut(word_of(*column)) = true;
            }
        };
        // Unrolled by the compiler, a short row would pay for two loops.
        while let Some(four) = columns.split_off(..4) {
            four.iter().for_each(&mut insert);
        }
        (0..3).map_while(|at| columns.get(at)).for_each(insert);
    }

    /// The part of a window from column 0 that has `columns`.
    #[inline(always)]
    pub fn within(self, columns: Range<usize>) -> Self {
        let words = columns.start / 64 / 64 * 64..columns.end.div_ceil(64).next_multiple_of(64);
        Self { first_word: words.start, words: &mut self.words[words.clone()], is_used: &mut self.is_used[words] }
    }

    /// Moves the columns to the start of `columns` in ascending order, and counts them.
    #[inline(always)]
    pub fn drain<W: Word>(self, columns: &mut [W]) -> usize {
        let groups = self.is_used.as_chunks_mut::<64>().0.iter_mut().zip(self.words.as_chunks_mut::<64>().0);
        let mut count = 0;
        for (group, (is_used, words)) in groups.enumerate() {
            let mut used = to_bits(is_used);
            if used != 0 {
                *is_used = [false; 64];
            }
            while used != 0 {
                let word = used.trailing_zeros() as usize % 64;
                used &= used - 1;
                let first = (self.first_word + 64 * group + word) * 64;
                let mut bits = std::mem::take(&mut words[word]);
                let mut at = count;
                count += bits.count_ones() as usize;
                // Writing several at once, needed or not, makes this branch predictable.
                loop {
                    for column in &mut columns[at..at + SLACK] {
                        *column = W::from_usize(first + bits.trailing_zeros() as usize);
                        bits &= bits.wrapping_sub(1);
                    }
                    at += SLACK;
                    if bits == 0 {
                        break;
                    }
                }
            }
        }
        count
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn to_bits(flags: &[bool; 64]) -> u64 {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8, _mm_slli_epi64};
    flags.as_chunks::<16>().0.iter().rev().fold(0, |bits, flags| {
        // SAFETY: the load reads the 16 bytes of `flags`, and every x86-64 processor has SSE2.
        bits << 16 | unsafe { _mm_movemask_epi8(_mm_slli_epi64::<7>(_mm_loadu_si128(flags.as_ptr().cast()))) } as u64
    })
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn to_bits(flags: &[bool; 64]) -> u64 {
    // The product gathers the low bit of each byte in the top byte.
    let gather = |flags: &[bool; 8]| u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks::<8>().0.iter().rev().fold(0, |bits, flags| bits << 8 | gather(flags))
}

/// A pattern's rows as words of a bitmap, so that nearby columns are inserted at once.
pub(super) struct WordRows<W> {
    offsets: Vec<W>,
    words: Vec<W>,
    bits: Vec<u64>,
}

impl<W: Word> WordRows<W> {
    /// The rows of `b`, if that saves more than it costs in a product with this many terms.
    pub fn if_worthwhile(workers: Workers<'_>, b: HostPattern<'_, W>, terms: u64) -> Result<Option<Self>> {
        const SAMPLES: usize = 256;
        let uses = terms / b.columns.len().max(1) as u64;
        if uses < 8 {
            return Ok(None);
        }
        let pairs = b.columns.windows(2).step_by((b.columns.len() / SAMPLES) | 1);
        let samples = pairs.len();
        if 2 * pairs.filter(|pair| word_of(pair[0]) == word_of(pair[1])).count() <= samples {
            return Ok(None);
        }

        let weight = |row: usize| row + b.start(row);
        let length = |row: usize| {
            let columns = b.columns_of(row);
            let steps = columns.iter().zip(columns.iter().skip(1)).filter(|(a, b)| word_of(**a) != word_of(**b));
            usize::from(!columns.is_empty()) + steps.count()
        };
        let (offsets, len) = workers.offsets(b.rows(), &weight, &length)?;
        let (mut words, mut bits) = (workers.zeroed::<W>(len as usize)?, workers.zeroed::<u64>(len as usize)?);
        workers.fill(&offsets, &weight, (&mut words[..], &mut bits[..]), |rows, (words, bits)| {
            let mut at = usize::MAX;
            for row in rows {
                let (mut last, mut set) = (usize::MAX, 0);
                for &column in b.columns_of(row) {
                    let is_new = word_of(column) != last;
                    at = at.wrapping_add(is_new.into());
                    last = word_of(column);
                    set = set & u64::from(is_new).wrapping_sub(1) | 1 << (column.to_usize() % 64);
                    (words[at], bits[at]) = (W::from_usize(last), set);
                }
            }
        })?;
        Ok(Some(Self { offsets, words, bits }))
    }

    #[inline(always)]
    pub fn insert_row(&self, row: usize, window: &mut Window<'_>) {
        let range = self.offsets[row].to_usize()..self.offsets[row + 1].to_usize();
        for (word, &bits) in self.words[range.clone()].iter().zip(&self.bits[range]) {
            window.insert(word.to_usize(), bits);
        }
    }
}

#[inline(always)]
fn word_of<W: Word>(column: W) -> usize {
    column.to_usize() / 64
}
