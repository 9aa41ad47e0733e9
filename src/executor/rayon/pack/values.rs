//! Moving values between CSR order and a layout.

use super::super::Rayon;
use super::super::instructions::{lanes, prefetch};
use super::super::tasks::Disjoint;
use super::format::{Block, Header, Kind, LANES, Layout, Runs, steps};
use crate::executor::op::{self, HostPattern, RUN};
use crate::index::Word;
use crate::{Result, Value};

/// How many entries ahead a sweep's values are asked for.
const AHEAD: usize = 32;

pub(crate) fn pack_values<A: Value, W: Word>(threads: &Rayon, op: op::PackValues<'_>) -> Result<()> {
    let (layout, pattern, values) = (op.layout.get::<Layout>()?, op.pattern.host::<W>()?, op.values.host::<A>()?);
    let packed = Disjoint::new(op.packed.host::<A>()?);
    layout.for_blocks(threads, &|blocks| {
        layout.slots.with::<W>(|starts| {
            for block in blocks.map(|block| layout.block(block)) {
                find_starts(pattern, &block, starts);
                // SAFETY: each block has its own values, and belongs to one task.
                fill(block.words, starts, values, unsafe { packed.slice(block.values) });
            }
            Ok(())
        })
    })?;
    layout.for_pieces(threads, &|piece| {
        // SAFETY: each piece has its own values.
        unsafe { packed.slice(piece.value..piece.value + piece.entries.len()) }
            .copy_from_slice(&values[piece.entries.clone()]);
    });
    Ok(())
}

pub(crate) fn unpack_values<A: Value, W: Word>(threads: &Rayon, op: op::UnpackValues<'_>) -> Result<()> {
    let (layout, pattern, packed) = (op.layout.get::<Layout>()?, op.pattern.host::<W>()?, op.packed.host::<A>()?);
    let values = Disjoint::new(op.values.host::<A>()?);
    // SAFETY: each entry lies in one block or piece, which belongs to one task.
    let set = |entry: usize, slot: usize| unsafe { values.set(entry, packed[slot]) };
    layout.for_blocks(threads, &|blocks| {
        layout.slots.with::<W>(|starts| {
            for block in blocks.map(|block| layout.block(block)) {
                find_starts(pattern, &block, starts);
                let mut first = block.values.start;
                for (header, words) in steps(block.words) {
                    if let Some((starts, lens)) = runs_of(header, words, starts) {
                        for lane in 0..LANES {
                            (0..lens[lane]).for_each(|at| set(starts[lane] + at, first + at * LANES + lane));
                        }
                    } else if header.kind == Kind::Sweep {
                        for (slot, word) in (first..).zip(&words[1..]) {
                            set(starts[*word as usize >> 16].to_usize(), slot);
                            starts[*word as usize >> 16] += W::one();
                        }
                    }
                    first += header.values();
                }
            }
            Ok(())
        })
    })?;
    layout.for_pieces(threads, &|piece| piece.entries.clone().zip(piece.value..).for_each(|(at, slot)| set(at, slot)));
    Ok(())
}

/// Finds the first entry of each slot of a block.
fn find_starts<W: Word>(pattern: HostPattern<'_, W>, block: &Block<'_>, starts: &mut [W]) {
    starts.iter_mut().zip(block.rows.clone()).for_each(|(start, row)| *start = W::from_usize(pattern.start(row)));
    for (header, first) in steps(block.words).filter(|(header, _)| header.kind == Kind::Join) {
        (0..header.len)
            .for_each(|run| starts[first[0] as usize + run] = starts[header.slot] + W::from_usize(run * RUN));
    }
}

/// For a slice, the first entry and the length of each lane.
#[inline(always)]
fn runs_of<W: Word>(header: Header, words: &[u32], starts: &[W]) -> Option<([usize; LANES], [usize; LANES])> {
    match header.kind {
        Kind::Diagonal | Kind::Shifted => {
            Some((lanes(|lane| starts[header.slot + lane].to_usize()), [header.len; LANES]))
        }
        Kind::Narrow | Kind::Wide => {
            let Runs { slots, lens } = Runs::view(words.first_chunk()?);
            Some((lanes(|lane| starts[usize::from(slots[lane])].to_usize()), lanes(|lane| lens[lane].into())))
        }
        _ => None,
    }
}

fn fill<A: Value, W: Word>(words: &[u32], starts: &mut [W], values: &[A], mut packed: &mut [A]) {
    for (header, words) in steps(words) {
        let target;
        (target, packed) = packed.split_at_mut(header.values());
        if let Some((starts, lens)) = runs_of(header, words, starts) {
            for (at, target) in target.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                *target = lanes(|lane| values[if at < lens[lane] { starts[lane] } else { starts[0] } + at]);
            }
        } else if header.kind == Kind::Sweep {
            fill_sweep(&words[1..], starts, values, target);
        }
    }
}

/// A slot's entries come in order, so each takes the next value of its slot.
fn fill_sweep<A: Value, W: Word>(entries: &[u32], starts: &mut [W], values: &[A], target: &mut [A]) {
    for (at, (target, word)) in target.iter_mut().zip(entries).enumerate() {
        if let Some(later) = entries.get(at + AHEAD) {
            prefetch(values.as_ptr().wrapping_add(starts[*later as usize >> 16].to_usize()));
        }
        let start = &mut starts[*word as usize >> 16];
        *target = values[start.to_usize()];
        *start += W::one();
    }
}
