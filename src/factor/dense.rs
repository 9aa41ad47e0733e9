//! Eliminating the leading columns of a front. Each step halves its columns, so nearly all the work is in products.

use super::panel::{Panel, View};
use super::update::{Form, SHARED_WORK, subtract};
use super::{scaled, size, tiny};
use crate::executor::Threads;
use crate::{Float, Scalar};
use num_traits::Float as _;

/// The rows that one task divides. They stay in its cache.
const ROWS: usize = 192;

fn half(len: usize) -> usize {
    if len > 12 { (len / 2).next_multiple_of(6) } else { len.div_ceil(2) }
}

/// Turns the lower part of `panel` into columns of `L`, or returns the column whose pivot is not positive.
pub(super) fn cholesky<T: Float>(threads: &Threads, mut panel: Panel<'_, T>) -> Result<(), usize> {
    let (rows, cols) = (panel.rows, panel.cols);
    if cols == 1 {
        let (pivot, below) = panel.column(0).split_first_mut().ok_or(0usize)?;
        let root = Some(pivot.parts().0).filter(|&square| square > T::Real::ZERO).ok_or(0usize)?.sqrt();
        let factor = root.recip();
        *pivot = T::from_parts(root, T::Real::ZERO);
        below.iter_mut().for_each(|value| *value = scaled(*value, factor));
        return Ok(());
    }
    if rows > cols + ROWS {
        let (mut top, below) = panel.split_rows(cols);
        cholesky(threads, top.all())?;
        divide(threads, below, top.view(), true);
        return Ok(());
    }
    let (middle, form) = (half(cols), Form { conjugates: true, is_lower: true, overwrites: false });
    let (mut left, right) = panel.split_cols(middle);
    cholesky(threads, left.all())?;
    let (mut right, left) = (right.split_rows(middle).1, left.view());
    subtract(threads, right.all(), left.part(middle..rows, 0..middle), left.part(middle..cols, 0..middle), form);
    cholesky(threads, right).map_err(|col| middle + col)
}

/// `X = X L^-H` for a Cholesky factor, or else `X = X L^-T` with a unit diagonal.
fn divide<T: Float>(threads: &Threads, x: Panel<'_, T>, lower: View<'_, T>, is_cholesky: bool) {
    let (rows, alone) = (x.rows, threads.alone());
    let team = if rows * x.cols * (x.cols + 32) < 2 * SHARED_WORK { &alone } else { threads };
    let height = rows.div_ceil(rows.div_ceil(ROWS).next_multiple_of(team.count().min(4)).max(1)).next_multiple_of(16);
    team.for_each(rows.div_ceil(height.max(1)), &|task| {
        // SAFETY: each task has rows of its own.
        divide_rows(
            &alone,
            unsafe { x.alias(task * height..rows.min((task + 1) * height), 0..x.cols) },
            lower,
            is_cholesky,
        );
    });
}

fn divide_rows<T: Float>(threads: &Threads, mut x: Panel<'_, T>, lower: View<'_, T>, is_cholesky: bool) {
    let (cols, middle) = (x.cols, half(x.cols));
    if cols > 1 {
        let ((mut left, mut right), form) = (x.split_cols(middle), Form { conjugates: is_cholesky, ..Form::default() });
        divide_rows(threads, left.all(), lower.part(0..middle, 0..middle), is_cholesky);
        subtract(threads, right.all(), left.view(), lower.part(middle..cols, 0..middle), form);
        divide_rows(threads, right, lower.part(middle..cols, middle..cols), is_cholesky);
    } else if is_cholesky {
        let factor = lower.get(0, 0).parts().0.recip();
        x.column(0).iter_mut().for_each(|value| *value = scaled(*value, factor));
    }
}

/// `X = L^-1 X`, with a unit diagonal.
fn substitute<T: Float>(threads: &Threads, mut x: Panel<'_, T>, lower: View<'_, T>) {
    let (rows, cols, middle) = (x.rows, x.cols, half(x.rows));
    if rows > 6 {
        let (mut top, mut below) = x.split_rows(middle);
        substitute(threads, top.all(), lower.part(0..middle, 0..middle));
        subtract(threads, below.all(), lower.part(middle..rows, 0..middle), top.view().t(), Form::default());
        return substitute(threads, below, lower.part(middle..rows, middle..rows));
    }
    for row in 1..rows {
        for term in 0..row {
            let factor = lower.get(row, term);
            for col in 0..cols {
                let column = x.column(col);
                column[row] -= factor * column[term];
            }
        }
    }
}

/// The rows and columns of a front that are fully summed, and so may hold pivots.
pub(super) struct Candidates<'a, T> {
    pub threads: &'a Threads,
    /// Those columns, whole.
    pub panel: Panel<'a, T>,
    /// The rest of those rows, transposed.
    pub upper: Panel<'a, T>,
    pub rows: &'a mut [u32],
    pub cols: &'a mut [u32],
    /// The least share of its column's largest entry that a pivot may be.
    pub threshold: f64,
}

impl<T: Float> Candidates<'_, T> {
    /// Eliminates as many as have a stable pivot, moves the others behind them, and updates those. Returns how many.
    pub fn eliminate(&mut self) -> usize {
        let (count, mut done) = (self.panel.cols, 0);
        while done < count {
            let before = done;
            done = self.factor(done, count);
            if done == before {
                break;
            }
        }
        let (lower, (mut known, rest)) = (self.panel.view(), self.upper.all().split_cols(done));
        if done > 1 {
            divide(self.threads, known.all(), lower.part(0..done, 0..done), false);
        }
        subtract(self.threads, rest, known.view(), lower.part(done..count, 0..done), Form::default());
        done
    }

    /// Gives a pivot of 1 to each pair of a row and a column, from `done` on, that have vanished. The factors then
    /// still solve what can be solved. Returns the new number of pivots.
    pub fn replace_null(&mut self, mut done: usize) -> usize {
        let (count, is_null) = (self.panel.cols, |value: T| size(value) <= tiny::<T>());
        let (mut row, mut col) = (done, done);
        loop {
            let (panel, upper) = (self.panel.view(), self.upper.view());
            let null_col = (col..count).find(|&col| panel.column(col)[done..].iter().copied().all(is_null));
            let entries =
                |row| (done..count).map(move |col| panel.get(row, col)).chain(upper.column(row).iter().copied());
            let null_row = null_col.and_then(|_| (row..count).find(|&row| entries(row).all(is_null)));
            let (Some(null_row), Some(null_col)) = (null_row, null_col) else { return done };
            self.swap_rows(done, null_row);
            self.swap_cols(done, null_col);
            *self.panel.at(done, done) = T::ONE;
            (done, row, col) = (done + 1, null_row + 1, null_col + 1);
        }
    }

    /// Finds pivots among the columns `start..end`. Returns where they end, and those that failed begin.
    fn factor(&mut self, start: usize, end: usize) -> usize {
        if end - start == 1 {
            return start + usize::from(self.pivot(start));
        }
        let middle = start + half(end - start);
        let done = self.factor(start, middle);
        self.update(start, done, middle..end);
        let untried = end - middle;
        for at in 0..untried.min(middle - done) {
            self.swap_rows(done + at, end - 1 - at);
            self.swap_cols(done + at, end - 1 - at);
        }
        let last = self.factor(done, done + untried);
        self.update(done, last, done + untried..end);
        last
    }

    /// Applies the pivots `start..end` to later columns.
    fn update(&mut self, start: usize, end: usize, cols: std::ops::Range<usize>) {
        let (rows, count) = (self.panel.rows, end - start);
        if count > 0 && !cols.is_empty() {
            let (left, mut right) = self.panel.all().split_cols(cols.start);
            let (lower, (mut top, below)) = (left.view(), right.part(start..rows, 0..cols.len()).split_rows(count));
            substitute(self.threads, top.all(), lower.part(start..end, start..end));
            subtract(self.threads, below, lower.part(end..rows, start..end), top.view().t(), Form::default());
        }
    }

    fn pivot(&mut self, at: usize) -> bool {
        let (count, column) = (self.panel.cols, self.panel.view().column(at));
        let best = largest(&column[at..count]);
        let least = self.threshold * best.max(largest(&column[count..]));
        // The diagonal is worth keeping, though not at much cost.
        let least_diagonal = least.max(best / 4.0);
        if best < least || best <= tiny::<T>() {
            return false;
        } else if size(column[at]) < least_diagonal {
            let row = (at..count).find(|&row| size(column[row]) == best);
            self.swap_rows(at, row.unwrap_or(at));
        }
        let column = &mut self.panel.column(at)[at..];
        let factor = T::ONE.over(column[0]);
        column[1..].iter_mut().for_each(|value| *value *= factor);
        true
    }

    fn swap_rows(&mut self, a: usize, b: usize) {
        self.panel.swap_rows(a, b);
        self.upper.swap_cols(a, b);
        self.rows.swap(a, b);
    }

    fn swap_cols(&mut self, a: usize, b: usize) {
        self.panel.swap_cols(a, b);
        self.cols.swap(a, b);
    }
}

fn largest<T: Float>(values: &[T]) -> f64 {
    let larger = |most: f64, size: f64| if size > most { size } else { most };
    let (mut most, (fours, rest)) = ([0.0; 4], values.as_chunks::<4>());
    fours.iter().for_each(|four| (0..4).for_each(|lane| most[lane] = larger(most[lane], size(four[lane]))));
    rest.iter().map(|&value| size(value)).chain(most).fold(0.0, larger)
}
