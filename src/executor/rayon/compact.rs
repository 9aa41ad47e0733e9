//! Finding the flags that are set: count in even shares, then write.

use super::Rayon;
use super::rows::task_starts;
use super::tasks::{Disjoint, share};
use crate::Result;
use crate::executor::{Buffer, op, zeroed};
use crate::index::Word;

pub(crate) fn compact<W: Word>(threads: &Rayon, op: op::Compact<'_>) -> Result<[Buffer; 2]> {
    let (offsets, flags) = (op.offsets.host::<W>()?, op.flags.host::<bool>()?);
    let count = |flags: &[bool]| {
        flags.chunks(255).map(|few| few.iter().map(|&flag| flag as u8).sum::<u8>() as usize).sum::<usize>()
    };
    let (len, tasks) = (flags.len(), threads.tasks_for(flags.len()));
    let starts = task_starts(threads, len, tasks, &|range| count(&flags[range]) as u64);
    let mut arrays = [zeroed::<W>(offsets.len())?, zeroed(starts[tasks] as usize)?];
    let [new_offsets, positions] = arrays.each_mut().map(|array| Disjoint::new(array));
    threads.for_each(tasks, &|task| {
        let (range, first) = (share(len, task, tasks), starts[task] as usize);
        let through = |end: usize| offsets.partition_point(|&offset| (offset - offsets[0]).to_usize() <= end);
        let (mut read, mut kept) = (range.start, first);
        for row in through(range.start)..through(range.end) {
            let end = (offsets[row] - offsets[0]).to_usize();
            kept += count(&flags[std::mem::replace(&mut read, end)..end]);
            // SAFETY: a task owns the offsets that end one of its flags.
            unsafe { new_offsets.set(row, W::from_usize(kept)) };
        }
        // SAFETY: a task owns the positions of its flags.
        let (positions, mut kept) = (unsafe { positions.slice(first..starts[task + 1] as usize) }, 0);
        for at in range {
            // Writing every position, for the next to overwrite, spares a branch that nobody can predict.
            let Some(position) = positions.get_mut(kept) else { break };
            *position = W::from_usize(at);
            kept += usize::from(flags[at]);
        }
    });
    Ok(arrays.map(Buffer::from))
}
