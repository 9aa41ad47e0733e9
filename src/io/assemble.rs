//! Builds CSR from entries in any order, in little more than twice the memory of the result.
//!
//! Each piece of the input is sorted by band of rows while it is still in cache. Each band then
//! collects its entries from all pieces, so that no step scatters across the whole matrix.
//! `Triplets` gives the same matrix, but holds full row ids and an order as well.

use super::number::Stored;
use crate::error::error;
use crate::index::ensure_fits;
use crate::{Csr, Element, Exec, Index, Result, Vector};
use rayon::prelude::*;
use std::ops::Range;

/// `len` zeros, or an error where `vec!` would abort.
pub(super) fn zeros<T: Element>(len: usize) -> Result<Vec<T>> {
    Vector::zeros(&Exec::default(), len)?.into_vec()
}

/// Makes space for `more` elements, or gives an error where `reserve` would abort.
#[inline(always)]
pub(super) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| error!(OutOfMemory, "not enough memory for the entries"))
}

/// A shape, with its rows cut into bands of `1 << shift`.
#[derive(Clone, Copy)]
pub(super) struct Assembler {
    rows: usize,
    cols: usize,
    shift: u32,
}

/// Consecutive entries of the input, grouped by band.
pub(super) struct Piece<T, I> {
    /// Where each band starts, and the last ends.
    starts: Vec<u32>,
    /// Counted from the band's first row.
    rows: Vec<u16>,
    columns: Vec<I>,
    values: Vec<T>,
}

impl<T, I> Piece<T, I> {
    fn band(&self, band: usize) -> Range<usize> {
        self.starts[band] as usize..self.starts[band + 1] as usize
    }
}

impl Assembler {
    /// Enough to share among threads, and few enough for a piece to scatter into.
    const BANDS: usize = 256;

    pub fn new<I: Index>(rows: usize, cols: usize) -> Result<Self> {
        ensure_fits::<I>(rows as u64, "rows")?;
        ensure_fits::<I>(cols as u64, "columns")?;
        Ok(Self { rows, cols, shift: rows.div_ceil(Self::BANDS).next_power_of_two().ilog2().clamp(4, u16::BITS) })
    }

    fn bands(self) -> usize {
        self.rows.div_ceil(1 << self.shift)
    }

    /// Groups (row, column, value) entries, which are in range and fewer than 2^32.
    pub fn piece<T: Stored, I: Index>(self, entries: &[(I, I, T)]) -> Result<Piece<T, I>> {
        // Counts go two places up, so that placing the entries leaves each start in its own place.
        let mut starts = zeros::<u32>(self.bands() + 2)?;
        for (row, ..) in entries {
            starts[(row.to_usize() >> self.shift) + 2] += 1;
        }
        accumulate(&mut starts);
        let (mut rows, mut columns, mut values) = (Vec::new(), zeros(entries.len())?, zeros(entries.len())?);
        reserve(&mut rows, entries.len())?;
        rows.resize(entries.len(), 0);
        for &(row, column, value) in entries {
            let next = &mut starts[(row.to_usize() >> self.shift) + 1];
            let at = *next as usize;
            (rows[at], columns[at], values[at]) = ((row.to_usize() & ((1 << self.shift) - 1)) as u16, column, value);
            *next += 1;
        }
        Ok(Piece { starts, rows, columns, values })
    }

    /// The matrix. Repeats are summed in the order of the pieces and of their entries.
    pub fn finish<T: Stored, I: Index>(self, pieces: Vec<Piece<T, I>>) -> Result<Csr<T, I>> {
        let mut sizes = zeros::<usize>(self.bands())?;
        for piece in &pieces {
            sizes.iter_mut().enumerate().for_each(|(band, size)| *size += piece.band(band).len());
        }
        let listed = ensure_fits::<I>(sizes.iter().sum::<usize>() as u64, "entries")?;
        let (mut offsets, mut columns, mut values) = (zeros::<I>(self.rows + 1)?, zeros(listed)?, zeros(listed)?);

        let (mut free_columns, mut free_values) = (&mut columns[..], &mut values[..]);
        let mut start = 0;
        let bands = offsets[1..].chunks_mut(1 << self.shift).zip(&sizes).map(|(ends, &size)| {
            let columns = free_columns.split_off_mut(..size).expect("the sizes add up to the length");
            let values = free_values.split_off_mut(..size).expect("the sizes add up to the length");
            start += size;
            Band { start: start - size, ends, columns, values }
        });
        let bands = Vec::from_iter(bands).into_par_iter().with_max_len(1).enumerate();
        let kept = bands.map(|(number, band)| band.fill(number, &pieces)).collect::<Result<Vec<_>>>()?;
        pieces.into_par_iter().for_each(drop);

        // Summing repeats leaves a gap after a band.
        let mut nnz = 0;
        for (ends, entries) in offsets[1..].chunks_mut(1 << self.shift).zip(kept) {
            let gap = entries.start - nnz;
            if gap > 0 {
                columns.copy_within(entries.clone(), nnz);
                values.copy_within(entries.clone(), nnz);
                ends.iter_mut().for_each(|end| *end = I::from_usize(end.to_usize() - gap));
            }
            nnz += entries.len();
        }
        Csr::new(self.rows, self.cols, offsets, cut(columns, nnz), cut(values, nnz))
    }
}

fn cut<T>(mut list: Vec<T>, len: usize) -> Vec<T> {
    list.truncate(len);
    list.shrink_to_fit();
    list
}

fn accumulate<N: Copy + std::ops::AddAssign>(counts: &mut [N]) {
    for at in 1..counts.len() {
        let before = counts[at - 1];
        counts[at] += before;
    }
}

/// In a shuffled file a band has a little of every piece. So many of those are fetched at a time,
/// because the waits for plain loads overlap, and those in a scatter do not.
const FETCHED_TOGETHER: usize = 16;

/// Brings the first cache lines of `list` near. The hardware follows a longer one by itself.
fn fetch<T: Copy>(list: &[T]) {
    for &element in list.iter().step_by(64 / size_of::<T>().max(1)).take(32) {
        std::hint::black_box(element);
    }
}

/// One band's part of the result.
struct Band<'a, T, I> {
    /// The position of its first entry in the whole matrix.
    start: usize,
    ends: &'a mut [I],
    columns: &'a mut [I],
    values: &'a mut [T],
}

impl<T: Stored, I: Index> Band<'_, T, I> {
    /// Returns the positions that are in use once repeats are summed.
    fn fill(self, number: usize, pieces: &[Piece<T, I>]) -> Result<Range<usize>> {
        let Self { start, ends, columns, values } = self;
        let mut next = zeros::<usize>(ends.len() + 1)?;
        let parts = pieces.iter().map(|piece| (piece, piece.band(number))).filter(|(_, range)| !range.is_empty());
        let parts =
            Vec::from_iter(parts.map(|(piece, range)| {
                (&piece.rows[range.clone()], &piece.columns[range.clone()], &piece.values[range])
            }));
        for parts in parts.chunks(FETCHED_TOGETHER) {
            parts.iter().for_each(|(rows, ..)| fetch(rows));
            parts.iter().for_each(|(rows, ..)| rows.iter().for_each(|&row| next[usize::from(row) + 1] += 1));
        }
        accumulate(&mut next);
        for parts in parts.chunks(FETCHED_TOGETHER) {
            for (_, columns, values) in parts {
                fetch(columns);
                fetch(values);
            }
            for &(rows, part_columns, part_values) in parts {
                for ((&row, &column), &value) in rows.iter().zip(part_columns).zip(part_values) {
                    let at = &mut next[usize::from(row)];
                    (columns[*at], values[*at]) = (column, value);
                    *at += 1;
                }
            }
        }

        let (mut row_start, mut kept, mut sorted) = (0, 0, Vec::new());
        for (end, &row_end) in ends.iter_mut().zip(&next) {
            let row = row_start..row_end;
            if kept == row_start && columns[row.clone()].is_sorted_by(|a, b| a < b) {
                kept = row_end;
            } else {
                sorted.clear();
                reserve(&mut sorted, row.len())?;
                sorted.extend(columns[row.clone()].iter().copied().zip(values[row].iter().copied()));
                sorted.sort_by_key(|&(column, _)| column);
                for repeats in sorted.chunk_by(|a, b| a.0 == b.0) {
                    let ((column, first), others) = (repeats[0], &repeats[1..]);
                    columns[kept] = column;
                    let sum = if others.is_empty() { Some(first) } else { T::sum(first, others.iter().map(|e| e.1)) };
                    values[kept] =
                        sum.ok_or_else(|| error!(Overflow, "the sum of repeated entries overflows {}", T::TYPE))?;
                    kept += 1;
                }
            }
            *end = I::from_usize(start + kept);
            row_start = row_end;
        }
        Ok(start..start + kept)
    }
}
