//! LU row by row, for factors as sparse as a circuit's, where fronts would be mostly overhead.
//!
//! Each row subtracts earlier rows of `U` in ascending order, and pivots among its columns. `L` has the pivots, and
//! `U` a unit diagonal.

use super::{huge, size, tiny};
use crate::Float;
use crate::order::lists::{Lists, NONE, inverse, select};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A row's entries left of the diagonal, its pivot, and its entries right of that, all ascending.
pub(super) struct Rows<T> {
    pattern: Lists,
    diagonals: Vec<usize>,
    values: Vec<T>,
    /// The column in the factors of each entry of the matrix.
    targets: Vec<u32>,
    /// For each pivot, its row and its column in the matrix.
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
}

/// Why rows are not the way.
#[derive(PartialEq)]
pub(super) enum Refusal {
    /// A pivot is tiny or huge.
    Pivot,
    TooMuchWork,
}

impl<T: Float> Rows<T> {
    /// Takes `rows` in their order, each with the pivot in `cols` unless that is below `threshold` times the largest.
    /// The first `singletons` need no test, since no other row is changed by them.
    pub fn new(
        (matrix, entries): (&Lists, &[T]),
        (rows, mut cols, singletons): (Vec<u32>, Vec<u32>, usize),
        threshold: f64,
        (mut work_left, expected): (usize, usize),
    ) -> Result<Self, Refusal> {
        let (len, mut places) = (rows.len(), inverse(&cols, cols.len()));
        let (mut pattern, mut values) = (Lists::with_capacity(len, expected), Vec::<T>::with_capacity(expected));
        let (mut diagonals, mut sums, mut last_rows) =
            (Vec::<usize>::with_capacity(len), vec![T::ZERO; len], vec![NONE; len]);
        let (mut earlier, mut later, mut has_swapped) = (BinaryHeap::new(), Vec::new(), false);
        for (&source, row) in rows.iter().zip(0..) {
            let mut touch = |col: u32, earlier: &mut BinaryHeap<_>| {
                if std::mem::replace(&mut last_rows[col as usize], row) != row {
                    let place = places[col as usize];
                    if place < row { earlier.push(Reverse(place)) } else { later.push(place) }
                }
            };
            for (&col, &entry) in matrix[source as usize].iter().zip(&entries[matrix.range(source as usize)]) {
                touch(col, &mut earlier);
                sums[col as usize] = entry;
            }
            // Until the end, `U` has the matrix's own column ids, which no exchange outdates.
            while let Some(Reverse(place)) = earlier.pop() {
                let factor = std::mem::take(&mut sums[cols[place as usize] as usize]);
                let upper = diagonals[place as usize] + 1..pattern.starts[place as usize + 1];
                work_left = work_left.checked_sub(upper.len() + 8).ok_or(Refusal::TooMuchWork)?;
                for (&col, &value) in pattern.ids[upper.clone()].iter().zip(&values[upper]) {
                    touch(col, &mut earlier);
                    sums[col as usize] -= factor * value;
                }
                pattern.ids.push(place);
                values.push(factor);
            }
            later.sort_unstable();
            later.iter_mut().for_each(|place| *place = cols[*place as usize]);
            let size_at = |col: u32| size(sums[col as usize]);
            let own = cols[row as usize];
            let best = later.iter().fold(own, |best, &col| if size_at(col) > size_at(best) { col } else { best });
            let is_singleton = (row as usize) < singletons;
            let col = if is_singleton || size_at(own) >= threshold * size_at(best) { own } else { best };
            if !(size_at(col) > if is_singleton { 0.0 } else { tiny::<T>() } && size_at(col) < huge::<T>()) {
                return Err(Refusal::Pivot);
            }
            cols.swap(row as usize, places[col as usize] as usize);
            places.swap(own as usize, col as usize);
            has_swapped |= col != own;
            let pivot = std::mem::take(&mut sums[col as usize]);
            let factor = T::ONE.over(pivot);
            diagonals.push(values.len());
            pattern.ids.push(col);
            values.push(pivot);
            for col in later.drain(..).filter(|&other| other != col) {
                pattern.ids.push(col);
                values.push(std::mem::take(&mut sums[col as usize]) * factor);
            }
            pattern.close();
        }
        let mut sorted = Vec::new();
        for (&diagonal, &end) in diagonals.iter().zip(&pattern.starts[1..]) {
            let (ids, values) = (&mut pattern.ids[diagonal..end], &mut values[diagonal..end]);
            ids.iter_mut().for_each(|col| *col = places[*col as usize]);
            if has_swapped && !ids.is_sorted() {
                sorted.extend(ids.iter().copied().zip(values.iter().copied()));
                sorted.sort_unstable_by_key(|entry| entry.0);
                sorted.drain(..).enumerate().for_each(|(at, entry)| (ids[at], values[at]) = entry);
            }
        }
        Ok(Self { pattern, diagonals, values, targets: select(&places, &matrix.ids), rows, cols })
    }

    /// Repeats the arithmetic on new `entries`. Returns false if a pivot is now below `threshold` times its row.
    pub fn refactor(&mut self, (matrix, entries): (&Lists, &[T]), singletons: usize, threshold: f64) -> bool {
        let (Lists { starts, ids }, mut sums) = (&self.pattern, vec![T::ZERO; self.rows.len()]);
        let (mut is_stable, most) = (true, threshold.recip());
        assert!(entries.len() == self.targets.len() && matrix.starts.last() == Some(&entries.len()));
        for (row, (&source, &diagonal)) in self.rows.iter().zip(&self.diagonals).enumerate() {
            let (sources, values) = (matrix.range(source as usize), &mut self.values);
            // SAFETY: `new` made every position and column here, and all are in range.
            unsafe {
                for (&col, &entry) in self.targets[sources.clone()].iter().zip(&entries[sources]) {
                    *sums.get_unchecked_mut(col as usize) = entry;
                }
                for at in starts[row]..diagonal {
                    let col = *ids.get_unchecked(at) as usize;
                    let factor = std::mem::take(sums.get_unchecked_mut(col));
                    *values.get_unchecked_mut(at) = factor;
                    for at in self.diagonals.get_unchecked(col) + 1..*starts.get_unchecked(col + 1) {
                        *sums.get_unchecked_mut(*ids.get_unchecked(at) as usize) -= factor * *values.get_unchecked(at);
                    }
                }
                let pivot = std::mem::take(&mut sums[row]);
                let factor = T::ONE.over(pivot);
                values[diagonal] = pivot;
                is_stable &=
                    (size(pivot) > if row < singletons { 0.0 } else { tiny::<T>() }) & (size(pivot) < huge::<T>());
                for at in diagonal + 1..starts[row + 1] {
                    let value = std::mem::take(sums.get_unchecked_mut(*ids.get_unchecked(at) as usize)) * factor;
                    *values.get_unchecked_mut(at) = value;
                    is_stable &= (size(value) <= most) | (row < singletons);
                }
            }
        }
        is_stable
    }

    pub fn entries(&self) -> u64 {
        self.values.len() as u64
    }

    pub fn pivots(&self) -> Vec<T> {
        self.diagonals.iter().map(|&at| self.values[at]).collect()
    }

    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, T)) {
        (0..self.rows.len())
            .for_each(|row| self.terms(self.pattern.range(row)).for_each(|(col, value)| visit(row, col, value)));
    }

    #[inline(always)]
    fn terms(&self, range: std::ops::Range<usize>) -> impl DoubleEndedIterator<Item = (usize, T)> {
        self.pattern.ids[range.clone()].iter().zip(&self.values[range]).map(|(&col, &value)| (col as usize, value))
    }

    /// Solves with `L U`, or with its transpose, in the order of a sparse triangular solve.
    pub fn solve(&self, x: &mut [T], is_transposed: bool) {
        let lower = |row: usize| self.terms(self.pattern.starts[row]..self.diagonals[row]);
        let upper = |row: usize| self.terms(self.diagonals[row] + 1..self.pattern.starts[row + 1]);
        let (rows, pivot) = (0..x.len(), |row: usize| self.values[self.diagonals[row]]);
        if is_transposed {
            for row in rows.clone() {
                let known = x[row];
                upper(row).for_each(|(col, value)| x[col] -= value * known);
            }
            for row in rows.rev() {
                let known = x[row].over(pivot(row));
                x[row] = known;
                lower(row).for_each(|(col, value)| x[col] -= value * known);
            }
        } else {
            rows.clone().for_each(|row| {
                x[row] = lower(row).fold(x[row], |sum, (col, value)| sum - value * x[col]).over(pivot(row))
            });
            rows.rev().for_each(|row| x[row] = upper(row).rfold(x[row], |sum, (col, value)| sum - value * x[col]));
        }
    }
}
