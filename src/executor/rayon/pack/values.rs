//! Moving values between CSR order and a layout.

use super::super::Rayon;
use super::super::instructions::{lanes, prefetch};
use super::super::tasks::Disjoint;
use super::format::{Block, Header, Kind, LANES, Layout, Runs, has_codes, joins, positions, steps};
use crate::element::bytes_of;
use crate::executor::op::{self, HostPattern, RUN};
use crate::index::Word;
use crate::{Result, Value};

/// How many entries ahead a sweep's values are asked for.
const AHEAD: usize = 32;

pub(crate) fn pack_values<A: Value, W: Word>(threads: &Rayon, op: op::PackValues<'_>) -> Result<()> {
    let (layout, pattern, values) = (op.layout.get::<Layout>()?, op.pattern.host::<W>()?, op.values.host::<A>()?);
    let (packed, codes) = op.packed.host::<A>()?.split_at_mut(layout.values);
    // SAFETY: there is space for codes only among types for which, as for `u16`, any bytes are valid.
    let (packed, codes) = (Disjoint::new(packed), Disjoint::new(unsafe { codes.align_to_mut::<u16>() }.1));
    layout.for_blocks(threads, &|blocks| {
        layout.slots.with::<W>(|starts| {
            for block in blocks.map(|block| layout.block(block)) {
                find_starts(pattern, &block, starts);
                let own_codes = if has_codes(A::TYPE) { block.codes } else { 0..0 };
                // SAFETY: each block has its own values and codes, and belongs to one task.
                let (packed, codes) = unsafe { (packed.slice(block.values), codes.slice(own_codes)) };
                fill(
                    block.words,
                    starts,
                    values,
                    Dictionary { packed, len: 0, codes: codes.iter_mut(), recent: [0; _] },
                );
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
    // SAFETY: as in `pack_values`.
    let codes = unsafe { packed[layout.values..].align_to::<u16>() }.1;
    // SAFETY: each entry lies in one block or piece, which belongs to one task.
    let set = |entry: usize, slot: usize| unsafe { values.set(entry, packed[slot]) };
    layout.for_blocks(threads, &|blocks| {
        layout.slots.with::<W>(|starts| {
            for block in blocks.map(|block| layout.block(block)) {
                find_starts(pattern, &block, starts);
                let (mut next, mut position) = (block.values.start, 0);
                for (header, words) in steps(block.words) {
                    for_slices(header, words, starts, |starts, lens| {
                        for at in 0..lens[0] {
                            let code =
                                codes.get(block.codes.start + position).map_or(position * LANES, |&code| code.into());
                            (0..LANES)
                                .filter(|&lane| at < lens[lane])
                                .for_each(|lane| set(starts[lane] + at, next + code + lane));
                            position += 1;
                        }
                    });
                    for word in words.iter().skip(1).filter(|_| header.kind == Kind::Sweep) {
                        set(starts[*word as usize >> 16].to_usize(), next);
                        starts[*word as usize >> 16] += W::one();
                        next += 1;
                    }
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
    for (slot, runs) in
        steps(block.words).filter(|(header, _)| header.kind == Kind::Join).flat_map(|(_, words)| joins(words))
    {
        runs.enumerate().for_each(|(run, later)| starts[later] = starts[slot] + W::from_usize(run * RUN));
    }
}

/// Calls `visit` with the first entry and the length of each lane, for each slice of a step.
#[inline(always)]
fn for_slices<W: Word>(
    header: Header,
    mut words: &[u32],
    starts: &[W],
    mut visit: impl FnMut([usize; LANES], [usize; LANES]),
) {
    let mut done = 0;
    for slot in (header.slot..).step_by(LANES) {
        if done == header.positions {
            return;
        }
        let (slots, lens) = match (header.kind, words.first_chunk().map(Runs::view)) {
            (Kind::Narrow | Kind::Wide, Some(&Runs { slots, lens, .. })) => {
                words =
                    &words[Runs::WORDS + usize::from(lens[0]) * Runs::position_words(header.kind == Kind::Narrow)..];
                (slots.map(usize::from), lens.map(usize::from))
            }
            _ => (lanes(|lane| slot + lane), [header.len; LANES]),
        };
        visit(lanes(|lane| starts[slots[lane]].to_usize()), lens);
        done += lens[0];
    }
}

/// A block's vectors so far.
struct Dictionary<'a, A> {
    packed: &'a mut [A],
    len: usize,
    codes: std::slice::IterMut<'a, u16>,
    /// The code of the last vector with each hash.
    recent: [u16; 512],
}

impl<A: Value> Dictionary<'_, A> {
    #[inline(always)]
    fn push(&mut self, vector: [A; LANES]) {
        if let Some(code) = self.codes.next() {
            let hash = words_of(&vector).fold(0u64, |hash, word| hash.rotate_left(9) ^ word);
            let recent = &mut self.recent[(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize];
            let known = self.packed[..self.len].get(usize::from(*recent)..).and_then(<[A]>::first_chunk::<LANES>);
            let repeats = known.is_some_and(|known| words_of(known).zip(words_of(&vector)).all(|(a, b)| a == b));
            *recent = if repeats { *recent } else { self.len as u16 };
            *code = *recent;
            if repeats {
                return;
            }
        }
        self.packed[self.len..][..LANES].copy_from_slice(&vector);
        self.len += LANES;
    }
}

#[inline(always)]
fn words_of<A: Value>(vector: &[A; LANES]) -> impl Iterator<Item = u64> {
    bytes_of(vector).as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes))
}

fn fill<A: Value, W: Word>(words: &[u32], starts: &mut [W], values: &[A], mut target: Dictionary<'_, A>) {
    for (header, words) in steps(words) {
        for_slices(header, words, starts, |starts, lens| {
            positions(
                lanes(|lane| &values[starts[lane]..][..lens[lane]]),
                #[inline(always)]
                |vector| target.push(vector),
            );
        });
        if header.kind == Kind::Sweep {
            fill_sweep(&words[1..], starts, values, &mut target.packed[target.len..][..header.len]);
            target.len += header.len;
        }
    }
    // A prefetch of a page that was never written is very slow.
    target.packed[target.len..]
        .iter_mut()
        .take(super::steps::AHEAD / size_of::<A>().max(1) + LANES)
        .for_each(|spare| *spare = A::default());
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
