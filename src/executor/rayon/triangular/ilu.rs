//! ILU(0), row by row.

use super::schedule::{Schedule, for_rows};
use crate::executor::op;
use crate::executor::threads::Rayon;
use crate::executor::threads::tasks::Disjoint;
use crate::index::Word;
use crate::{Float, Result};

pub(crate) fn incomplete_lu<T: Float, W: Word>(threads: &Rayon, op: op::IncompleteLu<'_>) -> Result<()> {
    let (pattern, values) = (op.pattern.host::<W>()?, op.values.host::<T>()?);
    let (diagonal, factors) = (op.layout.diagonal.array().host::<W>()?, Disjoint::new(op.factors.host::<T>()?));
    op.layout.schedule.get::<Schedule<W>>()?.run(threads, 8, &|chunk, step| {
        let Some(step) = step else {
            let entries = pattern.start(chunk.rows.start)..pattern.start(chunk.rows.end);
            // SAFETY: no row of a chunk is read before its first step.
            return unsafe { factors.slice(entries.clone()) }.copy_from_slice(&values[entries]);
        };
        for_rows(&chunk.code[step.code.clone()], |row| {
            // SAFETY: nobody reads a row before its step is done.
            let (own, columns) = (unsafe { factors.slice(pattern.row(row)) }, &pattern.columns[pattern.row(row)]);
            for at in 0..diagonal[row].to_usize() - pattern.start(row) {
                let k = columns[at].to_usize();
                let entries = diagonal[k].to_usize()..pattern.start(k + 1);
                // SAFETY: that row is done, and is not written again.
                let above = unsafe { std::slice::from_raw_parts(factors.pointer(entries.start), entries.len()) };
                let factor = own[at].over(above[0]);
                own[at] = factor;
                let (own, above) = (&mut own[at + 1..], &above[1..]);
                for_common(&columns[at + 1..], &pattern.columns[entries][1..], |i, j| own[i] -= factor * above[j]);
            }
        });
    });
    Ok(())
}

/// Calls `visit` with the positions of each number that two ascending lists share.
#[inline(always)]
fn for_common<W: Word>(a: &[W], b: &[W], mut visit: impl FnMut(usize, usize)) {
    const UNEVEN: usize = 16;
    if a.len() > UNEVEN * b.len() {
        return (0..b.len()).for_each(|j| a.binary_search(&b[j]).into_iter().for_each(|i| visit(i, j)));
    } else if b.len() > UNEVEN * a.len() {
        return (0..a.len()).for_each(|i| b.binary_search(&a[i]).into_iter().for_each(|j| visit(i, j)));
    }
    let mut i = 0;
    for (j, col) in b.iter().enumerate() {
        while i < a.len() && a[i] < *col {
            i += 1;
        }
        match a.get(i) {
            Some(other) if other == col => visit(i, j),
            Some(_) => {}
            None => return,
        }
    }
}
