//! Moving elements by a list of positions.

use super::Rayon;
use super::instructions::prefetch;
use super::tasks::{Disjoint, share};
use crate::executor::op;
use crate::index::Word;
use crate::{Element, Result};

/// How many elements ahead scattered reads are asked for.
pub(super) const AHEAD: usize = 64;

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
        if let (Some(packed), 1) = (packed, cols) {
            let later = ids.get(AHEAD..).unwrap_or_default();
            let (early, late) = target.split_at_mut(later.len());
            for ((target, id), later) in early.iter_mut().zip(ids).zip(later) {
                prefetch(packed.as_ptr().wrapping_add(later.to_usize()));
                *target = packed[id.to_usize()];
            }
            return late.iter_mut().zip(&ids[later.len()..]).for_each(|(target, id)| *target = packed[id.to_usize()]);
        }
        for (at, (target, id)) in target.chunks_exact_mut(cols).zip(ids).enumerate() {
            if let Some(later) = ids.get(at + AHEAD / lines) {
                let start = source.pointer(later.to_usize(), 0).cast::<u8>();
                (0..lines).for_each(|line| prefetch(start.wrapping_add(line * 64)));
            }
            let row = id.to_usize();
            match packed {
                Some(packed) => target.copy_from_slice(&packed[row * cols..][..cols]),
                None => target.iter_mut().enumerate().for_each(|(col, target)| *target = source.get(row, col)),
            }
        }
    });
    Ok(())
}
