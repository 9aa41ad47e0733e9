use crate::executor::op;
use crate::index::Word;
use crate::{Float, Result};
use num_traits::Float as _;

pub(crate) fn block_inverse<T: Float, W: Word>(op: op::BlockInverse<'_>) -> Result<()> {
    let (pattern, values) = (op.pattern.host::<W>()?, op.values.host::<T>()?);
    let (offsets, columns, inverses) = (op.offsets.host::<W>()?, op.columns.host::<W>()?, op.inverses.host::<T>()?);
    let entry = |row: usize, col: usize| {
        pattern.row(row).find(|&at| pattern.columns[at].to_usize() == col).map_or(T::ZERO, |at| values[at])
    };
    let mut written = 0;
    offsets[0] = W::zero();
    for first in (0..pattern.rows()).step_by(op.size) {
        let span = first..pattern.rows().min(first + op.size);
        let block = span.clone().map(|row| span.clone().map(|col| entry(row, col)).collect()).collect();
        let inverse = inverse(block);
        let is_usable = inverse.iter().flatten().all(|&value| is_finite(value));
        for row in span.clone() {
            for col in span.clone() {
                columns[written] = W::from_usize(col);
                inverses[written] = match T::ONE.over(entry(row, row)) {
                    _ if is_usable => inverse[row - first][col - first],
                    _ if row != col => T::ZERO,
                    reciprocal if is_finite(reciprocal) => reciprocal,
                    _ => T::ONE,
                };
                written += 1;
            }
            offsets[row + 1] = W::from_usize(written);
        }
    }
    Ok(())
}

fn is_finite<T: Float>(value: T) -> bool {
    value.parts().0.is_finite() && value.parts().1.is_finite()
}

fn inverse<T: Float>(mut rows: Vec<Vec<T>>) -> Vec<Vec<T>> {
    let size = |value: T| value.parts().0.abs() + value.parts().1.abs();
    let mut swaps = Vec::new();
    for k in 0..rows.len() {
        let pivot =
            (k..rows.len()).fold(k, |best, row| if size(rows[row][k]) > size(rows[best][k]) { row } else { best });
        rows.swap(k, pivot);
        swaps.push((k, pivot));
        let reciprocal = T::ONE.over(std::mem::replace(&mut rows[k][k], T::ONE));
        rows[k] = rows[k].iter().map(|&value| reciprocal * value).collect();
        for row in (0..rows.len()).filter(|&row| row != k) {
            let factor = std::mem::replace(&mut rows[row][k], T::ZERO);
            rows[row] = rows[row].iter().zip(&rows[k]).map(|(&value, &above)| value - factor * above).collect();
        }
    }
    for &(k, pivot) in swaps.iter().rev() {
        rows.iter_mut().for_each(|row| row.swap(k, pivot));
    }
    rows
}
