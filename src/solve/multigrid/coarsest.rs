//! The coarse solver: an explicit inverse, which takes a device one launch to apply.

use super::level::{Rows, greatest, noise};
use super::spread::Spread;
use crate::solve::system::real;
use crate::{Csr, Exec, Float, Index, Result, Value, Vector};

/// A level with at most this many rows is inverted. It is less than any run of rows that a process gets.
pub(super) const MAX_ROWS: usize = 200;

/// The inverse of the matrix scaled by `factors`, and the most that cancellation has shrunk a pivot.
pub(super) fn invert<T: Float, I: Index, S: Spread<I>>(
    rows: &Rows<T, I, S>,
    factors: &Vector<T>,
) -> Result<(Csr<T, I>, f64)> {
    let (a, factors) = (rows.a.global.to(&Exec::default())?, factors.to_vec()?);
    let ((offsets, columns), values, size) = (a.pattern().as_slices()?, a.values().as_slice()?, a.rows());
    // Scaled to a mass of 1, all pivots have one level of noise.
    let masses =
        rows.mass.to_vec()?.into_iter().zip(rows.size.to_vec()?).map(|(mass, size)| mass.into().max(size.into()));
    let weights = Vec::from_iter(masses.map(|mass: f64| mass.sqrt().recip().convert::<T>()));
    let mut table = vec![T::ZERO; size * size];
    for (row, ends) in offsets.windows(2).enumerate() {
        for at in ends[0].to_usize()..ends[1].to_usize() {
            table[row * size + columns[at].to_usize()] = weights[row] * values[at] * weights[columns[at].to_usize()];
        }
    }
    let loss = gauss_jordan(&mut table, size);
    for (at, element) in table.iter_mut().enumerate() {
        *element *= weights[at / size] * weights[at % size].over(factors[at % size]);
    }
    let offsets = Vector::from_iter((0..=size).map(|row| I::from_usize(row * size)));
    let columns = Vector::from_iter((0..size * size).map(|at| I::from_usize(at % size)));
    let inverse = Csr::new(size, a.cols(), offsets, columns, table)?.to(rows.a.global.exec())?;
    Ok((inverse, greatest(&rows.spread, Some((loss, 0)))?))
}

/// Inverts in place, and returns the greatest reciprocal of a pivot.
///
/// A column of noise, as a singular matrix has, gets a pivot of magnitude 1. That pins one unknown of the null
/// space, and keeps a semidefinite matrix's inverse definite.
fn gauss_jordan<T: Float>(table: &mut [T], size: usize) -> f64 {
    let magnitude = |value: T| real(value * value.conjugate()).sqrt();
    let is_negative = (0..size).map(|at| real(table[at * size + at])).sum::<f64>() < 0.0;
    let (mut swaps, mut loss, mut pivot_row) = (Vec::new(), 1f64, vec![T::ZERO; size]);
    for step in 0..size {
        let height = |row: usize| magnitude(table[row * size + step]);
        let highest = (step..size).fold(step, |best, row| if height(row) > height(best) { row } else { best });
        if height(highest) <= noise::<T>() {
            table[step * size + step] = if is_negative { -T::ONE } else { T::ONE };
        } else if height(step) < 0.1 * height(highest) {
            (0..size).for_each(|col| table.swap(step * size + col, highest * size + col));
            swaps.push((step, highest));
        }
        let inverse = T::ONE.over(std::mem::replace(&mut table[step * size + step], T::ONE));
        loss = loss.max(magnitude(inverse));
        pivot_row.iter_mut().zip(&table[step * size..]).for_each(|(scaled, &value)| *scaled = value * inverse);
        for row in table.chunks_exact_mut(size) {
            let factor = std::mem::replace(&mut row[step], T::ZERO);
            row.iter_mut().zip(&pivot_row).for_each(|(value, &above)| *value -= factor * above);
        }
        table[step * size..][..size].copy_from_slice(&pivot_row);
    }
    for &(first, second) in swaps.iter().rev() {
        table.chunks_exact_mut(size).for_each(|row| row.swap(first, second));
    }
    loss
}
