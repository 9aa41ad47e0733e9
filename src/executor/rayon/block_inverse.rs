//! Inverting the small blocks along a diagonal.

use super::Rayon;
use super::tasks::{Disjoint, share};
use crate::executor::op::{self, MAX_INVERTED_BLOCK};
use crate::index::Word;
use crate::{Float, Result};
use num_traits::Float as _;

pub(crate) fn block_inverse<T: Float, W: Word>(threads: &Rayon, op: op::BlockInverse<'_>) -> Result<()> {
    let (pattern, values, size) = (op.pattern.host::<W>()?, op.values.host::<T>()?, op.size);
    let (offsets, inverses) = (op.offsets.host::<W>()?, op.inverses.host::<T>()?);
    offsets[0] = W::zero();
    let tasks = threads.tasks_for(values.len() + inverses.len());
    let (offsets, columns, inverses) =
        (Disjoint::new(offsets), Disjoint::new(op.columns.host::<W>()?), Disjoint::new(inverses));
    threads.for_each(tasks, &|task| {
        let mut diagonal = [T::ZERO; MAX_INVERTED_BLOCK];
        for first in share(pattern.rows().div_ceil(size), task, tasks).map(|block| block * size) {
            let (n, start) = (size.min(pattern.rows() - first), first * size);
            // SAFETY: the block is this task's.
            let (ends, columns, block) = unsafe {
                (
                    offsets.slice(first + 1..first + n + 1),
                    columns.slice(start..start + n * n),
                    inverses.slice(start..start + n * n),
                )
            };
            block.fill(T::ZERO);
            for row in 0..n {
                ends[row] = W::from_usize(start + (row + 1) * n);
                (0..n).for_each(|col| columns[row * n + col] = W::from_usize(first + col));
                let entries = pattern.row(first + row);
                let before = pattern.columns[entries.clone()].partition_point(|col| col.to_usize() < first);
                for at in entries.skip(before).take_while(|&at| pattern.columns[at].to_usize() < first + n) {
                    block[row * n + pattern.columns[at].to_usize() - first] = values[at];
                }
                diagonal[row] = block[row * n + row];
            }
            invert(block, n);
            let is_finite = |value: &T| value.parts().0.is_finite() & value.parts().1.is_finite();
            if !block.iter().all(is_finite) {
                block.fill(T::ZERO);
                for row in 0..n {
                    block[row * n + row] = Some(T::ONE.over(diagonal[row])).filter(is_finite).unwrap_or(T::ONE);
                }
            }
        }
    });
    Ok(())
}

fn invert<T: Float>(block: &mut [T], n: usize) {
    let size = |value: T| value.parts().0.abs() + value.parts().1.abs();
    let mut pivots = [0u8; MAX_INVERTED_BLOCK];
    for k in 0..n {
        let mut pivot = k;
        for row in k + 1..n {
            if size(block[row * n + k]) > size(block[pivot * n + k]) {
                pivot = row;
            }
        }
        pivots[k] = pivot as u8;
        (0..n).for_each(|col| block.swap(k * n + col, pivot * n + col));
        let (above, rest) = block.split_at_mut(k * n);
        let (own, below) = rest.split_at_mut(n);
        let reciprocal = T::ONE.over(std::mem::replace(&mut own[k], T::ONE));
        own.iter_mut().for_each(|value| *value = reciprocal * *value);
        for row in above.chunks_exact_mut(n).chain(below.chunks_exact_mut(n)) {
            let factor = std::mem::replace(&mut row[k], T::ZERO);
            row.iter_mut().zip(&*own).for_each(|(value, &own)| *value -= factor * own);
        }
    }
    for k in (0..n).rev() {
        (0..n).for_each(|row| block.swap(row * n + k, row * n + usize::from(pivots[k])));
    }
}
