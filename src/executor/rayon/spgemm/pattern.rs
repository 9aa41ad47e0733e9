//! Finding the sorted columns of a product's rows.

use super::bitmap::{Bitmap, SLACK, WordRows};
use super::heap::Heap;
use super::jobs::{Jobs, accumulate, lock};
use super::shifts::Shifts;
use super::{Factors, ensure_len, first_slot, table_bits};
use crate::executor::op::Capacity;
use crate::executor::reserved;
use crate::executor::threads::instructions::prefetch;
use crate::index::Word;
use crate::{Result, SpgemmAlgorithm};
use std::ops::Range;
use std::sync::Mutex;

/// How many entries of `A` ahead rows of `B` are asked for.
const AHEAD: usize = 16;
/// The most columns that a bitmap has when rows are not measured first.
const WIDEST_BITMAP: usize = 1 << 24;

/// The offsets and the columns of a product with no mask, or with a complemented one.
pub(super) fn find<W: Word>(factors: &Factors<'_, W>, capacity: Capacity) -> Result<(Vec<W>, Vec<W>)> {
    capacity.ensure(factors.at_least)?;
    let word_rows = match factors.algorithm {
        SpgemmAlgorithm::Heap | SpgemmAlgorithm::Hash => None,
        _ => WordRows::if_worthwhile(factors.workers, factors.b, factors.terms)?,
    };
    let shortcuts = Shortcuts { word_rows, shifts: Shifts::if_worthwhile(factors)? };
    let mut offsets = factors.workers.zeroed::<W>(factors.a.rows() + 1)?;
    // Rows are kept as they are found. If they might not fit, they are all counted first.
    if capacity.ensure(factors.at_most).is_err() {
        find_rows(factors, &shortcuts, false, &mut offsets[1..])?;
        capacity.ensure(accumulate(&mut offsets))?;
    }
    let stores = find_rows(factors, &shortcuts, true, &mut offsets[1..])?;
    let mut columns = factors.workers.zeroed::<W>(accumulate(&mut offsets) as usize)?;

    let mut pieces = Vec::from_iter(stores.iter().flat_map(Store::pieces));
    pieces.sort_unstable_by_key(|&(first_row, _)| first_row);
    let mut rest = &mut columns[..];
    let jobs = Jobs::new(pieces.iter().map_while(|(_, piece)| Some((piece, rest.split_off_mut(..piece.len())?))));
    factors.workers.run(&|_| {
        while let Some((piece, target)) = jobs.take() {
            target.copy_from_slice(piece);
        }
        Ok(())
    })?;
    Ok((offsets, columns))
}

/// What is worked out about `B` beforehand, where that pays.
struct Shortcuts<W> {
    word_rows: Option<WordRows<W>>,
    shifts: Option<Shifts>,
}

/// Writes each row's length, and gives the columns if they are to be kept.
fn find_rows<W: Word>(
    factors: &Factors<'_, W>,
    shortcuts: &Shortcuts<W>,
    keep: bool,
    lengths: &mut [W],
) -> Result<Vec<Store<W>>> {
    let (a, workers) = (factors.a, factors.workers);
    let jobs = Jobs::new(workers.cut_output(a.rows(), |row| row + a.start(row), |row| row, lengths));
    let stores = Mutex::new(Vec::new());
    workers.run(&|_| {
        let store = Store::new(factors.at_most / workers.count as u64, keep);
        let mut finder = Finder {
            factors,
            shortcuts,
            store,
            bitmap: Bitmap::default(),
            table: Vec::new(),
            heap: Heap::default(),
            was_dense: false,
        };
        while let Some((rows, lengths)) = jobs.take() {
            finder.store.start_piece(rows.start);
            finder.dispatch(rows, lengths)?;
        }
        lock(&stores).push(finder.store);
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&stores)))
}

/// The columns that one worker has found, in blocks that never move. Most of a block may go unused, so it is
/// cleared only as it fills.
struct Store<W> {
    blocks: Vec<Vec<W>>,
    block_len: usize,
    /// How much of the last block is taken.
    used: usize,
    /// For each run of rows: its first row, its block, and where in it the run starts and ends.
    pieces: Vec<(usize, usize, Range<usize>)>,
    keep: bool,
}

impl<W: Word> Store<W> {
    fn new(expected: u64, keep: bool) -> Self {
        // Large enough for huge pages, which are much cheaper to touch.
        const LONGEST_BLOCK: u64 = 4 << 20;
        let block_len = expected.min(LONGEST_BLOCK) as usize + SLACK;
        Self { blocks: vec![Vec::new()], block_len, used: 0, pieces: Vec::new(), keep }
    }

    fn start_piece(&mut self, row: usize) {
        self.pieces.push((row, self.blocks.len() - 1, self.used..self.used));
    }

    /// Space for up to `len` columns of `row`.
    #[inline(always)]
    fn reserve(&mut self, row: usize, len: usize) -> Result<&mut [W]> {
        if self.blocks[self.blocks.len() - 1].len() - self.used < len {
            self.grow(row, len)?;
        }
        let last = self.blocks.len() - 1;
        Ok(&mut self.blocks[last][self.used..])
    }

    #[cold]
    fn grow(&mut self, row: usize, len: usize) -> Result<()> {
        const CLEARED_AHEAD: usize = 2048;
        if self.blocks[self.blocks.len() - 1].capacity() - self.used < len {
            // Twice the space, or rows whose bound is far above their length would each open a block.
            self.blocks.push(reserved(self.block_len.max(2 * len))?);
            self.used = 0;
            self.start_piece(row);
        }
        if let Some(block) = self.blocks.last_mut() {
            block.resize(block.capacity().min(self.used + len + CLEARED_AHEAD), W::zero());
        }
        Ok(())
    }

    /// Writes the last `len` columns again, each moved right by one, unless they are not at hand.
    #[inline(always)]
    fn shift_last(&mut self, row: usize, len: usize) -> Result<bool> {
        self.reserve(row, len)?;
        let (Some(block), Some(start)) = (self.blocks.last_mut(), self.used.checked_sub(len)) else { return Ok(false) };
        let (last, next) = block[start..].split_at_mut(len);
        next.iter_mut().zip(last).for_each(|(next, last)| *next = *last + W::one());
        Ok(true)
    }

    /// Keeps the first `len` columns of the space.
    #[inline(always)]
    fn commit(&mut self, len: usize) {
        if let (true, Some((.., range))) = (self.keep, self.pieces.last_mut()) {
            self.used += len;
            range.end = self.used;
        }
    }

    fn pieces(&self) -> impl Iterator<Item = (usize, &[W])> {
        let filled = self.pieces.iter().filter(|(.., range)| !range.is_empty());
        filled.map(|(row, block, range)| (*row, &self.blocks[*block][range.clone()]))
    }
}

/// One worker's accumulators.
struct Finder<'a, W: Word> {
    factors: &'a Factors<'a, W>,
    shortcuts: &'a Shortcuts<W>,
    store: Store<W>,
    bitmap: Bitmap,
    table: Vec<W>,
    heap: Heap<W>,
    /// Whether the last row suited a bitmap, so that the next need not be measured first.
    was_dense: bool,
}

impl<W: Word> Finder<'_, W> {
    fn dispatch(&mut self, rows: Range<usize>, lengths: &mut [W]) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2") {
            #[target_feature(enable = "popcnt,bmi1,bmi2")]
            fn with_bit_instructions<W: Word>(
                finder: &mut Finder<'_, W>,
                rows: Range<usize>,
                lengths: &mut [W],
            ) -> Result<()> {
                finder.rows(rows, lengths)
            }
            // SAFETY: the processor has these features.
            return unsafe { with_bit_instructions(self, rows, lengths) };
        }
        self.rows(rows, lengths)
    }

    #[inline(always)]
    fn rows(&mut self, rows: Range<usize>, lengths: &mut [W]) -> Result<()> {
        let mut found = 0;
        for (row, length) in rows.zip(lengths) {
            let shifts = self.shortcuts.shifts.as_ref();
            if !(found > 0
                && shifts.is_some_and(|shifts| shifts.carry_over(self.factors.a, row))
                && self.store.shift_last(row, found)?)
            {
                found = self.row(row)?;
            }
            self.store.commit(found);
            *length = W::from_usize(found);
        }
        Ok(())
    }

    /// Writes the columns of `row` to the store's space, and counts them.
    #[inline(always)]
    fn row(&mut self, row: usize) -> Result<usize> {
        let Factors { a, b, excluded, algorithm, .. } = *self.factors;
        let inner = a.columns_of(row);
        if self.was_dense && inner.len() > 1 {
            return self.mark_row(row);
        }
        let (mut terms, mut first, mut last) = (0, W::MISSING, W::zero());
        for at in a.row(row) {
            if let Some(ahead) = a.columns.get(at + AHEAD) {
                prefetch(b.columns.as_ptr().wrapping_add(b.start(ahead.to_usize())));
            }
            let columns = b.columns_of(a.columns[at].to_usize());
            if let (Some(&least), Some(&greatest)) = (columns.first(), columns.last()) {
                (terms, first, last) = (terms + columns.len(), first.min(least), last.max(greatest));
            }
        }
        if terms == 0 {
            return Ok(0);
        }
        let span = first.to_usize()..last.to_usize() + 1;
        let at_most = terms.min(span.len());
        let output = self.store.reserve(row, at_most + SLACK)?;
        let rows_of_b = inner.iter().map(|inner| b.columns_of(inner.to_usize()));

        let found = match choose(algorithm, inner.len(), terms, span.len()) {
            SpgemmAlgorithm::Heap if inner.len() == 1 => {
                output[..terms].copy_from_slice(b.columns_of(inner[0].to_usize()));
                terms
            }
            SpgemmAlgorithm::Heap => {
                let mut found = 0;
                self.heap.merge(&a, &b, row, |column, _, _| {
                    if found == 0 || output[found - 1] != column {
                        output[found] = column;
                        found += 1;
                    }
                })?;
                found
            }
            SpgemmAlgorithm::Hash => hash_and_sort(rows_of_b, at_most, &mut self.table, output)?,
            _ => {
                self.was_dense = excluded.is_none() && self.shortcuts.word_rows.is_none() && b.cols <= WIDEST_BITMAP;
                let mut window = self.bitmap.over(span)?;
                match &self.shortcuts.word_rows {
                    Some(word_rows) => {
                        inner.iter().for_each(|inner| word_rows.insert_row(inner.to_usize(), &mut window))
                    }
                    None => {
                        for columns in rows_of_b {
                            for column in columns {
                                window.insert(column.to_usize() / 64, 1 << (column.to_usize() % 64));
                            }
                        }
                    }
                }
                window.drain(output)
            }
        };
        Ok(excluded.map_or(found, |mask| remove(&mut output[..found], mask.columns_of(row))))
    }

    /// [`Self::row`] in one pass, by a bitmap of all the columns.
    #[inline(always)]
    fn mark_row(&mut self, row: usize) -> Result<usize> {
        let Factors { a, b, algorithm, .. } = *self.factors;
        let (mut window, inner) = (self.bitmap.over(0..b.cols)?, a.columns_of(row));
        let (mut terms, mut first, mut last) = (0, W::MISSING, W::zero());
        let later = a.columns.get(a.start(row) + AHEAD..a.start(row + 1) + AHEAD).unwrap_or(inner);
        for (inner, later) in inner.iter().zip(later) {
            // SAFETY: a column of `A` is a row of `B`, whose offsets name its entries, whose columns the window has.
            unsafe {
                let start = |row: usize| b.offsets.get_unchecked(row).to_usize() - b.base;
                prefetch(b.columns.as_ptr().wrapping_add(start(later.to_usize())));
                let columns = b.columns.get_unchecked(start(inner.to_usize())..start(inner.to_usize() + 1));
                if let (Some(&least), Some(&greatest)) = (columns.first(), columns.last()) {
                    (terms, first, last) = (terms + columns.len(), first.min(least), last.max(greatest));
                    window.insert_all(columns);
                }
            }
        }
        if terms == 0 {
            return Ok(0);
        }
        let span = first.to_usize()..last.to_usize() + 1;
        self.was_dense = choose(algorithm, inner.len(), terms, span.len()) == SpgemmAlgorithm::Dense;
        let output = self.store.reserve(row, terms.min(span.len()) + SLACK)?;
        Ok(window.within(span).drain(output))
    }
}

/// The accumulator for a row that merges this many rows of `B`, whose columns cover `span`.
#[inline(always)]
fn choose(algorithm: SpgemmAlgorithm, merged: usize, terms: usize, span: usize) -> SpgemmAlgorithm {
    // Listing a bitmap reads a flag for each 64 columns, 64 flags at a time.
    let pays = span / 1024 <= terms + 16;
    match algorithm {
        SpgemmAlgorithm::Automatic if merged == 1 => SpgemmAlgorithm::Heap,
        SpgemmAlgorithm::Automatic if pays && span / 64 <= terms.max(1 << 18) => SpgemmAlgorithm::Dense,
        SpgemmAlgorithm::Automatic if merged <= 3 => SpgemmAlgorithm::Heap,
        SpgemmAlgorithm::Dense if span / 64 <= terms.max(1 << 18) => SpgemmAlgorithm::Dense,
        SpgemmAlgorithm::Heap => SpgemmAlgorithm::Heap,
        _ => SpgemmAlgorithm::Hash,
    }
}

/// Writes the distinct columns of `rows`, of which there are `at_most`, in order; and counts them.
fn hash_and_sort<'a, W: Word>(
    rows: impl Iterator<Item = &'a [W]>,
    at_most: usize,
    table: &mut Vec<W>,
    output: &mut [W],
) -> Result<usize> {
    let bits = table_bits(at_most);
    ensure_len(table, 1 << bits)?;
    let (table, mut found) = (&mut table[..1 << bits], 0);
    table.fill(W::MISSING);
    for &column in rows.flatten() {
        let mut slot = first_slot(column.to_usize(), bits);
        while table[slot] != column && table[slot] != W::MISSING {
            slot = (slot + 1) & (table.len() - 1);
        }
        output[found] = column;
        found += usize::from(std::mem::replace(&mut table[slot], column) != column);
    }
    output[..found].sort_unstable();
    Ok(found)
}

/// Moves the columns that `unwanted` lacks to the front, and counts them.
fn remove<W: Word>(columns: &mut [W], mut unwanted: &[W]) -> usize {
    let mut kept = 0;
    for at in 0..columns.len() {
        let column = columns[at];
        // Doubling steps, so that a short row costs little against a long row of the mask.
        let mut reach = 1;
        while unwanted.get(reach - 1).is_some_and(|&other| other < column) {
            reach *= 2;
        }
        let near = &unwanted[reach / 2..reach.min(unwanted.len())];
        unwanted = &unwanted[reach / 2 + near.partition_point(|&other| other < column)..];
        columns[kept] = column;
        kept += usize::from(unwanted.first() != Some(&column));
    }
    kept
}
