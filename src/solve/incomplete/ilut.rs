//! Saad's incomplete LU with a threshold. Each row's pattern depends on the values of the last, so it is serial.

use crate::error::error;
use crate::executor::{reserved, zeroed};
use crate::index::ensure_fits;
use crate::solve::system::{epsilon, is_finite};
use crate::{Csr, Float, Index, Result};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// `L` without its diagonal of ones, and `U`, of a matrix on the host. Or else a row that has no finite factors.
pub(super) fn factor<T: Float, I: Index>(a: &Csr<T, I>, tolerance: f64, fill: f64) -> Result<Result<Csr<T, I>, usize>> {
    let size = a.rows();
    // Until the end, what follows a row's pivot is in descending size.
    let (mut entries, mut offsets, mut pivots) = (Vec::<(I, T)>::new(), zeroed::<usize>(size + 1)?, zeroed(size)?);
    // The row in full. An element belongs to it if its mark is one above the row's number.
    let (mut work, mut marks) = (zeroed::<T>(size)?, zeroed::<usize>(size)?);
    let (mut waiting, mut lower, mut upper) = (BinaryHeap::new(), Vec::new(), Vec::new());
    for (row, given) in a.row_iter()?.enumerate() {
        let largest = given.values().iter().fold(0.0, |largest: f64, &value| largest.max(magnitude(value)));
        let (least, most) = (tolerance * largest, (fill * given.len() as f64 / 2.0).ceil() as usize);
        // Fill that is dropped in the end costs time too: a full first row would make every other one full.
        let budget = most.saturating_mul(16).saturating_add(256);
        (work[row], marks[row]) = (T::ZERO, row + 1);
        for (col, value) in given.iter() {
            (work[col], marks[col]) = (value, row + 1);
            waiting.extend((col < row).then_some(Reverse(col)));
            upper.extend((col > row).then_some((0.0, col)));
        }
        while let Some(Reverse(k)) = waiting.pop() {
            if magnitude(work[k]) <= least {
                continue;
            }
            lower.push((magnitude(work[k]), k));
            let (pivot, may_fill): (usize, _) = (pivots[k], lower.len() < budget);
            let factor = work[k].over(entries[pivot].1);
            work[k] = factor;
            for &(col, value) in entries[pivot + 1..offsets[k + 1]].iter().take(budget) {
                let col = col.to_usize();
                if marks[col] == row + 1 {
                    work[col] -= factor * value;
                } else if may_fill {
                    (work[col], marks[col]) = (-(factor * value), row + 1);
                    if col < row { waiting.push(Reverse(col)) } else { upper.push((0.0, col)) }
                }
            }
        }
        upper.iter_mut().for_each(|(size, col)| *size = magnitude(work[*col]));
        upper.retain(|&(size, _)| size > least || size.is_nan());
        for part in [&mut lower, &mut upper] {
            part.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            part.truncate(most);
        }
        if magnitude(work[row]) <= epsilon::<T>() * largest {
            work[row] = crate::Value::convert((1e-4 + tolerance) * largest);
        }
        let count = lower.len() + 1 + upper.len();
        entries.try_reserve(count).map_err(|_| error!(OutOfMemory, "not enough memory for the factors of ILUT"))?;
        (pivots[row], offsets[row + 1]) = (offsets[row] + lower.len(), offsets[row] + count);
        let kept = lower.drain(..).chain([(0.0, row)]).chain(upper.drain(..));
        entries.extend(kept.map(|(_, col)| (I::from_usize(col), work[col])));
        if work[row] == T::ZERO || !entries[offsets[row]..].iter().all(|&(_, value)| is_finite(value)) {
            return Ok(Err(row));
        }
    }
    let nnz = ensure_fits::<I>(entries.len() as u64, "entries of the factors")?;
    offsets.windows(2).for_each(|ends| entries[ends[0]..ends[1]].sort_unstable_by_key(|&(col, _)| col));
    let mut arrays = (reserved::<I>(nnz)?, reserved::<T>(nnz)?);
    arrays.extend(entries);
    Csr::new(size, size, Vec::from_iter(offsets.into_iter().map(I::from_usize)), arrays.0, arrays.1).map(Ok)
}

fn magnitude<T: Float>(value: T) -> f64 {
    let (re, im) = value.to_number().parts();
    re.abs() + im.abs()
}
