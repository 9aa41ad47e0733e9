//! Moving values from CSR order into the slices.

use super::super::Rayon;
use super::super::instructions::lanes;
use super::super::tasks::Disjoint;
use super::format::{Header, Kind, LANES, Runs, SLOTS, Sliced};
use crate::executor::op::{self, HostPattern, RUN};
use crate::index::Word;
use crate::{Result, Value};
use std::ops::Range;

pub(crate) fn pack_values<A: Value, W: Word>(threads: &Rayon, op: op::PackValues<'_>) -> Result<()> {
    let (sliced, pattern, values) = (op.layout.get::<Sliced>()?, op.pattern.host::<W>()?, op.values.host::<A>()?);
    let (packed, tasks) = (Disjoint::new(op.packed.host::<A>()?), threads.tasks_for(sliced.work()));
    threads.for_each(tasks, &|task| {
        let mut starts = [0; SLOTS];
        for block in sliced.blocks_of_task(task, tasks) {
            let (rows, words, range) = sliced.block(block);
            find_starts(pattern, rows.clone(), words, &mut starts);
            // SAFETY: each block has its own values, and belongs to one task.
            let mut rest = unsafe { packed.slice(range) };
            for (Header { kind, len, slot }, words) in steps(words) {
                let (starts, lens): ([usize; LANES], [usize; LANES]) = match (kind, words.first_chunk()) {
                    (Kind::Diagonal | Kind::Shifted, _) => (lanes(|lane| starts[slot + lane]), [len; LANES]),
                    (Kind::Narrow | Kind::Wide, Some(words)) => {
                        let Runs { slots, lens } = Runs::view(words);
                        (lanes(|lane| starts[usize::from(slots[lane])]), lanes(|lane| lens[lane].into()))
                    }
                    (Kind::Unsliced, _) => {
                        let row = &values[pattern.row(rows.start + slot)];
                        take(&mut rest, row.len()).copy_from_slice(row);
                        continue;
                    }
                    _ => continue,
                };
                for (at, target) in take(&mut rest, LANES * len).as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    *target = lanes(|lane| values[if at < lens[lane] { starts[lane] } else { starts[0] } + at]);
                }
            }
        }
    });
    Ok(())
}

/// Finds the first entry of each slot of a block.
fn find_starts<W: Word>(pattern: HostPattern<'_, W>, rows: Range<usize>, words: &[u32], starts: &mut [usize; SLOTS]) {
    starts.iter_mut().zip(rows).for_each(|(start, row)| *start = pattern.start(row));
    for (header, first) in steps(words).filter(|(header, _)| header.kind == Kind::Join) {
        (0..header.len).for_each(|run| starts[first[0] as usize + run] = starts[header.slot] + run * RUN);
    }
}

/// Each header of a block, with the words that follow it.
#[inline]
fn steps(mut words: &[u32]) -> impl Iterator<Item = (Header, &[u32])> {
    std::iter::from_fn(move || {
        let header = Header::decode(*words.split_off_first()?);
        Some((header, words.split_off(..header.words())?))
    })
}

fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("a block has room for its steps' values")
}
