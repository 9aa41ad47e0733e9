//! Block CSR: conversions both ways, and the product with a vector.

use super::Rayon;
use super::long_rows::{LongSum, PIECE, Sharing};
use super::output::Output;
use super::partition::{by_work, rows_of_task};
use super::rows::{counts_to_offsets, row_parts};
use super::tasks::Disjoint;
use crate::executor::op::{self, HostPattern, MovedPattern, NewPattern, ProductTypes, RUN};
use crate::executor::{HostDense, zeroed};
use crate::index::Word;
use crate::semiring::Semiring;
use crate::{Index, Result, Strategy, Value};
use std::ops::Range;

pub(crate) fn to_blocks<W: Word>(threads: &Rayon, op: op::CsrToBlocks<'_>) -> Result<MovedPattern> {
    let (pattern, size) = (op.pattern.host::<W>()?, op.size);
    let (block_rows, tasks) = (pattern.rows() / size, threads.tasks_for(pattern.rows() + pattern.columns.len()));
    let for_block_rows = |visit: &(dyn Fn(usize, &mut [usize]) + Sync)| {
        threads.try_for_each(tasks, &|task| {
            let mut cursors = zeroed(size.min(pattern.rows()))?;
            let ours = by_work(block_rows, &|row| row * size + pattern.start(row * size), task, tasks);
            ours.for_each(|block_row| visit(block_row, &mut cursors));
            Ok(())
        })
    };
    let mut offsets = zeroed::<W>(block_rows + 1)?;
    let counts = Disjoint::new(&mut offsets[1..]);
    for_block_rows(&|block_row, cursors| {
        let count = merge_rows(pattern, block_row, cursors, |_, _, _, _| {});
        // SAFETY: each block row belongs to one task.
        unsafe { counts.set(block_row, W::from_usize(count)) };
    })?;
    let blocks = counts_to_offsets(threads, &mut offsets, &|blocks| Ok(blocks as usize))?;
    let elements = op.capacity.ensure((blocks as u64).saturating_mul(size as u64).saturating_mul(size as u64))?;

    let (mut columns, mut positions) = (zeroed::<W>(blocks)?, zeroed::<W>(elements)?);
    let shared = (Disjoint::new(&mut columns), Disjoint::new(&mut positions));
    for_block_rows(&|block_row, cursors| {
        let ours = offsets[block_row].to_usize()..offsets[block_row + 1].to_usize();
        let elements = ours.start * size * size..ours.end * size * size;
        // SAFETY: each block row, and so its blocks, belongs to one task.
        let (columns, positions) = unsafe { (shared.0.slice(ours), shared.1.slice(elements)) };
        positions.fill(W::MISSING);
        merge_rows(pattern, block_row, cursors, |block, block_column, element, at| {
            columns[block] = W::from_usize(block_column);
            positions[block * size * size + element] = W::from_usize(at);
        });
    })?;
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

/// Walks a block row's rows side by side, with a cursor for each, and returns its number of blocks.
/// `visit` gets each entry's block, that block's column, its place in the block and its position.
#[inline(always)]
fn merge_rows<W: Word>(
    pattern: HostPattern<'_, W>,
    block_row: usize,
    cursors: &mut [usize],
    mut visit: impl FnMut(usize, usize, usize, usize),
) -> usize {
    let (size, top) = (cursors.len(), block_row * cursors.len());
    let column = |line: usize, at: usize| {
        if at < pattern.start(top + line + 1) { pattern.columns[at].to_usize() } else { usize::MAX }
    };
    let (mut least, mut blocks) = (usize::MAX, 0);
    for (line, cursor) in cursors.iter_mut().enumerate() {
        *cursor = pattern.start(top + line);
        least = least.min(column(line, *cursor));
    }
    while least != usize::MAX {
        let block_column = std::mem::replace(&mut least, usize::MAX) / size;
        for (line, cursor) in cursors.iter_mut().enumerate() {
            while column(line, *cursor) < (block_column + 1) * size {
                visit(blocks, block_column, line * size + (column(line, *cursor) - block_column * size), *cursor);
                *cursor += 1;
            }
            least = least.min(column(line, *cursor));
        }
        blocks += 1;
    }
    blocks
}

pub(crate) fn from_blocks<W: Word>(threads: &Rayon, op: op::BlocksToCsr<'_>) -> Result<MovedPattern> {
    let (pattern, size) = (op.blocks.pattern.host::<W>()?, op.blocks.size);
    let (rows, nnz) = (pattern.rows() * size, pattern.columns.len() * size * size);
    let (mut offsets, mut columns, mut positions) = (zeroed::<W>(rows + 1)?, zeroed::<W>(nnz)?, zeroed::<W>(nnz)?);
    threads.for_chunks(&mut offsets[1..], |rows, ends| {
        for (row, end) in rows.zip(ends) {
            let blocks = pattern.row(row / size);
            *end = W::from_usize((blocks.start * size + (row % size + 1) * blocks.len()) * size);
        }
    });
    let shared = (Disjoint::new(&mut columns), Disjoint::new(&mut positions));
    threads.for_ranges(nnz, &|entries| {
        for (row, part) in row_parts(&offsets, entries) {
            let skipped = part.start - offsets[row].to_usize();
            let (mut block, mut across, line) =
                (pattern.start(row / size) + skipped / size, skipped % size, row % size);
            // SAFETY: each new entry belongs to one task.
            let (columns, positions) = unsafe { (shared.0.slice(part.clone()), shared.1.slice(part)) };
            for (column, position) in columns.iter_mut().zip(positions) {
                *column = W::from_usize(pattern.columns[block].to_usize() * size + across);
                *position = W::from_usize((block * size + line) * size + across);
                (block, across) = if across + 1 == size { (block + 1, 0) } else { (block, across + 1) };
            }
        }
    });
    Ok(MovedPattern::new(NewPattern::new(offsets, columns), positions))
}

/// Rows that are summed before their part of `y` is finished.
const WINDOW: usize = 240;
/// The most rows of a block that are summed side by side.
const LINES: usize = 4;

pub(crate) fn block_spmv<K: ProductTypes>(threads: &Rayon, op: op::BlockSpmv<'_>) -> Result<()> {
    let (pattern, size) = (op.blocks.pattern.host::<K::W>()?, op.blocks.size);
    let terms = Terms::<K> { pattern, size, values: op.values.host()?, x: op.product.x.host()?, threads };
    let (output, tasks) =
        (Output::<K>::new(&op.product, op.y)?, threads.tasks_for(pattern.rows() * size + op.values.len()));
    threads.for_each(tasks, &|task| {
        let (block_rows, mut tile) =
            (rows_of_task(pattern.offsets, Strategy::MergePath, task, tasks), None::<[_; WINDOW]>);
        for first in (block_rows.start * size..block_rows.end * size).step_by(WINDOW) {
            let rows = first..(block_rows.end * size).min(first + WINDOW);
            // SAFETY: `y` has a row for each of the matrix's, and each block row belongs to one task.
            unsafe { output.write((rows, 0..1), &mut tile, |sums| terms.sum_rows(first, sums)) };
        }
    });
    Ok(())
}

struct Terms<'a, K: ProductTypes> {
    pattern: HostPattern<'a, K::W>,
    size: usize,
    values: &'a [K::A],
    x: HostDense<'a, K::X>,
    threads: &'a Rayon,
}

impl<K: ProductTypes> Terms<'_, K> {
    /// Sums the rows from `first` on.
    fn sum_rows(&self, first: usize, mut sums: &mut [K::C]) {
        let (mut block_row, mut line) = (first / self.size, first % self.size);
        while !sums.is_empty() {
            let (blocks, lines) = (self.pattern.row(block_row), (self.size - line).min(sums.len()).min(LINES));
            let piece = |terms: Range<usize>| match lines {
                1 => self.sum_piece::<1>(blocks.start, line, terms),
                2 => self.sum_piece::<2>(blocks.start, line, terms),
                3 => self.sum_piece::<3>(blocks.start, line, terms),
                _ => self.sum_piece::<LINES>(blocks.start, line, terms),
            };
            let terms = 0..blocks.len() * self.size;
            let found = if terms.len() <= PIECE {
                piece(terms)
            } else {
                let add = |a: [K::C; LINES], b: [K::C; LINES]| std::array::from_fn(|at| K::S::add(a[at], b[at]));
                let sharing = Some(Sharing { threads: self.threads, entries: self.values.len() / lines });
                LongSum { zero: [K::S::ZERO; LINES], add, piece: &piece, sharing, weight: lines }.of(terms)
            };
            sums.iter_mut().zip(found).take(lines).for_each(|(sum, found)| *sum = found);
            sums = &mut sums[lines..];
            (block_row, line) = if line + lines == self.size { (block_row + 1, 0) } else { (block_row, line + lines) };
        }
    }

    /// Sums up to [`PIECE`] terms of `N` rows, from `line` on, of the block row that starts at
    /// `first_block`. The rows share each load of `x`, and their additions overlap.
    #[inline(never)]
    fn sum_piece<const N: usize>(&self, first_block: usize, line: usize, terms: Range<usize>) -> [K::C; LINES] {
        let size = self.size;
        let (skipped, mut across) = if terms.start == 0 { (0, 0) } else { (terms.start / size, terms.start % size) };
        let (mut block, mut sums) = (first_block + skipped, [K::S::ZERO; LINES]);
        for start in terms.clone().step_by(RUN) {
            let mut run = [K::S::ZERO; N];
            for _ in start..terms.end.min(start + RUN) {
                // SAFETY: the term lies in one of the pattern's blocks, whose columns `x` has.
                let x =
                    unsafe { *self.x.pointer(self.pattern.columns.get_unchecked(block).to_usize() * size + across, 0) };
                for (below, run) in run.iter_mut().enumerate() {
                    // SAFETY: the block has these `N` lines, and all its values are there.
                    let value = unsafe { *self.values.get_unchecked((block * size + line + below) * size + across) };
                    *run = K::S::add(*run, K::S::mul(value.convert(), x.convert()));
                }
                (block, across) = if across + 1 == size { (block + 1, 0) } else { (block, across + 1) };
            }
            for (sum, run) in sums.iter_mut().zip(run) {
                *sum = if terms.len() <= RUN { run } else { K::S::add(*sum, run) };
            }
        }
        sums
    }
}
