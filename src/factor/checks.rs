//! What keeps a matrix from having factors, and where.

use super::blocks::Blocks;
use super::{Analysis, Factors, Numeric, size, tiny};
use crate::error::{ensure, error};
use crate::order::lists::Lists;
use crate::{Error, Float, Result};

pub(crate) fn ensure_finite<T: Float>(pattern: &Lists, values: &[T]) -> Result<()> {
    let is_finite = |&value: &T| value * T::ZERO == T::ZERO;
    // Without an early exit this takes vector instructions.
    if values.iter().fold(true, |all, value| all & is_finite(value)) {
        return Ok(());
    }
    let at = values.iter().position(|value| !is_finite(value)).unwrap_or(0);
    let (row, col) = (pattern.starts.partition_point(|&start| start <= at) - 1, pattern.ids[at]);
    Err(error!(Invalid, "the entry in row {row} and column {col} is {}, which is not finite", values[at]))
}

fn entry<T: Float>(pattern: &Lists, values: &[T], row: u32, col: u32) -> T {
    pattern[row as usize].binary_search(&col).map_or(T::ZERO, |at| values[pattern.starts[row as usize] + at])
}

/// Mirror images may differ by the rounding of an assembly.
pub(crate) fn ensure_hermitian<T: Float>(pattern: &Lists, values: &[T]) -> Result<()> {
    if pattern.is_mirrored(|at, mirror| values[at] == values[mirror].conjugate()) {
        return Ok(());
    }
    let scales = Vec::from_iter((0..pattern.len() as u32).map(|row| size(entry(pattern, values, row, row)).sqrt()));
    for row in 0..pattern.len() {
        for (&col, &value) in pattern[row].iter().zip(&values[pattern.range(row)]) {
            let mirror = entry(pattern, values, col, row as u32);
            ensure!(
                size(value - mirror.conjugate()) <= 256.0 * tiny::<T>() * scales[row] * scales[col as usize],
                Invalid,
                "the matrix is not symmetric or Hermitian: row {row} has {value} in column {col}, against {mirror}"
            );
        }
    }
    Ok(())
}

impl<T: Float> Analysis<T> {
    /// Refuses a matrix that is singular by where its nonzero `values` lie.
    pub fn ensure_matched(&self, values: &[T]) -> Result<()> {
        let Some(col) = self.unmatched() else { return Ok(()) };
        let (pattern, mut is_used) = (&self.pattern, vec![false; self.pattern.len()]);
        pattern.ids.iter().zip(values).for_each(|(&col, &value)| is_used[col as usize] |= value != T::ZERO);
        let zero_row = (0..pattern.len()).find(|&row| values[pattern.range(row)].iter().all(|&value| value == T::ZERO));
        Err(match (zero_row, is_used.iter().position(|&is_used| !is_used)) {
            (Some(row), _) => error!(Singular, "the matrix is singular: row {row} is zero"),
            (_, Some(col)) => error!(Singular, "the matrix is singular: column {col} is zero"),
            _ => error!(Singular, "the matrix is singular: its entries leave no row for a pivot in column {col}"),
        })
    }
}

impl<T: Float> Factors<T> {
    /// The least pivot against the entries of the matrix, whose `values` these are, and its column.
    pub fn weakest(&self, values: &[T]) -> (f64, u32) {
        let pivots = match &self.numeric {
            Numeric::Blocks(Blocks { null: Some(null), .. }) => return (0.0, self.cols[*null]),
            Numeric::Blocks(blocks) => blocks.pivots(),
            Numeric::Rows(rows) => rows.pivots(),
        };
        let relative = |(pivot, &col): (T, &u32)| match self.is_lu() {
            true => (size(pivot), col),
            false => (size(pivot) / size(entry(&self.analysis.pattern, values, col, col)) * size(pivot), col),
        };
        pivots.into_iter().zip(&self.cols).map(relative).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((1.0, 0))
    }

    /// Refuses factors with a pivot that is zero but for rounding.
    pub fn ensure_regular(&self, values: &[T]) -> Result<()> {
        let is_regular = match &self.numeric {
            Numeric::Blocks(blocks) if self.is_lu() => blocks.null.is_none(),
            Numeric::Blocks(_) => self.weakest(values).0 > tiny::<T>(),
            Numeric::Rows(_) => true,
        };
        if is_regular { Ok(()) } else { Err(self.singular(values)) }
    }

    pub fn singular(&self, values: &[T]) -> Error {
        self.analysis.ensure_matched(values).err().unwrap_or_else(|| {
            let col = self.weakest(values).1;
            error!(
                Singular,
                "the matrix is singular to working precision: only rounding is left of the pivot of column {col}"
            )
        })
    }
}
