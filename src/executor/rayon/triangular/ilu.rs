//! ILU(0), row by row.

use super::schedule::{Schedule, for_rows};
use crate::executor::threads::Rayon;
use crate::executor::threads::tasks::Disjoint;
use crate::executor::{op, zeroed};
use crate::index::Word;
use crate::{Float, Result};

/// An earlier row that is this many times longer is searched, not read.
const UNEVEN: usize = 16;

pub(crate) fn incomplete_lu<T: Float, W: Word>(threads: &Rayon, op: op::IncompleteLu<'_>) -> Result<()> {
    let (pattern, values, size) = (op.pattern.host::<W>()?, op.values.host::<T>()?, op.pattern.rows());
    let (diagonal, factors) = (op.layout.diagonal.array().host::<W>()?, Disjoint::new(op.factors.host::<T>()?));
    // For each thread and column, one more than its position in the present row, or 0.
    let mut places = zeroed::<W>(size.saturating_mul(threads.threads()))?;
    let places = Disjoint::new(&mut places);
    op.layout.schedule.get::<Schedule<W>>()?.run(threads, 8, &|thread, chunk, step| {
        let Some(step) = step else {
            let entries = pattern.start(chunk.rows.start)..pattern.start(chunk.rows.end);
            // SAFETY: no row of a chunk is read before its first step.
            return unsafe { factors.slice(entries.clone()) }.copy_from_slice(&values[entries]);
        };
        // SAFETY: no other call has this number.
        let places = unsafe { places.slice(thread * size..(thread + 1) * size) };
        for_rows(&chunk.code[step.code.clone()], |row| {
            // SAFETY: nobody reads a row before its step is done.
            let (own, columns) = (unsafe { factors.slice(pattern.row(row)) }, &pattern.columns[pattern.row(row)]);
            columns.iter().enumerate().for_each(|(at, col)| places[col.to_usize()] = W::from_usize(at + 1));
            for at in 0..diagonal[row].to_usize() - pattern.start(row) {
                let k = columns[at].to_usize();
                let entries = diagonal[k].to_usize()..pattern.start(k + 1);
                // SAFETY: that row is done, and is not written again.
                let above = unsafe { std::slice::from_raw_parts(factors.pointer(entries.start), entries.len()) };
                let (factor, others) = (own[at].over(above[0]), &pattern.columns[entries]);
                own[at] = factor;
                if others.len() > UNEVEN * (own.len() - at) {
                    for (own, col) in own.iter_mut().zip(columns).skip(at + 1) {
                        others.binary_search(col).into_iter().for_each(|found| *own -= factor * above[found]);
                    }
                    continue;
                }
                for (col, &value) in others[1..].iter().zip(&above[1..]) {
                    if let Some(own) = own.get_mut(places[col.to_usize()].to_usize().wrapping_sub(1)) {
                        *own -= factor * value;
                    }
                }
            }
            columns.iter().for_each(|col| places[col.to_usize()] = W::zero());
        });
    });
    Ok(())
}
