//! Moving elements by a list of positions.

use super::Rayon;
use super::instructions::prefetch;
use super::tasks::{Disjoint, share};
use crate::executor::op;
use crate::index::Word;
use crate::{Element, Result, Value};

/// How many elements ahead scattered reads are asked for.
pub(super) const AHEAD: usize = 64;

pub(crate) fn gather<T: Value, W: Word>(threads: &Rayon, op: op::Gather<'_>) -> Result<()> {
    let (source, conjugate) = (op.source.host::<T>()?, op.conjugate);
    let positions = op.positions.map(|positions| positions.host::<W>()).transpose()?;
    let moved = |&value: &T| if conjugate { value.conjugate() } else { value };
    threads.for_chunks(op.target.host::<T>()?, |range, target| {
        let (source, Some(positions)) = (source, positions) else {
            return target.iter_mut().zip(&source[range]).for_each(|(target, value)| *target = moved(value));
        };
        let positions = &positions[range];
        for (at, (target, position)) in target.iter_mut().zip(positions).enumerate() {
            if let Some(later) = positions.get(at + AHEAD) {
                prefetch(source.as_ptr().wrapping_add(later.to_usize()));
            }
            // A missing position lies past the end of any source.
            *target = source.get(position.to_usize()).map_or_else(T::default, moved);
        }
    });
    Ok(())
}

pub(crate) fn gather_rows<T: Element, W: Word>(threads: &Rayon, op: op::GatherRows<'_>) -> Result<()> {
    /// The hardware follows a longer row by itself.
    const ASKED_BYTES: usize = 512;
    let (source, ids, cols) = (op.source.host::<T>()?, op.ids.host::<W>()?, op.source.cols());
    let (tasks, target) = (threads.tasks_for(ids.len() * cols), Disjoint::new(op.target.host::<T>()?));
    let lines = (cols * size_of::<T>()).min(ASKED_BYTES).div_ceil(64);
    threads.for_each(tasks, &|task| {
        let rows = share(ids.len(), task, tasks);
        // SAFETY: the shares do not overlap.
        let (target, ids) = (unsafe { target.slice(rows.start * cols..rows.end * cols) }, &ids[rows]);
        let packed = source.as_slice();
        for (at, (target, id)) in target.chunks_exact_mut(cols).zip(ids).enumerate() {
            if let Some(later) = ids.get(at + AHEAD / lines) {
                let start = source.pointer(later.to_usize(), 0).cast::<u8>();
                (0..lines).for_each(|line| prefetch(start.wrapping_add(line * 64)));
            }
            let row = id.to_usize();
            match packed {
                Some(packed) if cols == 1 => target[0] = packed[row],
                Some(packed) => target.copy_from_slice(&packed[row * cols..][..cols]),
                None => target.iter_mut().enumerate().for_each(|(col, target)| *target = source.get(row, col)),
            }
        }
    });
    Ok(())
}
