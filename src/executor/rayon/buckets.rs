//! A stable counting sort in two steps: into buckets of nearby keys, then each bucket in cache.

use super::Rayon;
use super::instructions::prefetch;
use super::partition::by_work;
use super::tasks::{Disjoint, counts_to_starts, share};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Element, Result};
use half::vec::HalfFloatVecExt;
use std::ops::Range;

/// A bucket of this many entries is sorted within the second cache.
const BUCKET_ENTRIES: usize = 1 << 15;
/// More places to write to than this outgrow that cache.
const MOST_BUCKETS: usize = 1 << 10;
const PARTS_PER_THREAD: usize = 4;
/// Partners are fetched in batches of this many.
const BATCH: usize = 1 << 10;

/// Entries in order of key, and then of position.
pub(super) struct Sorted<W, P = W> {
    /// Where each key's entries start, and the last's end.
    pub offsets: Vec<W>,
    /// Each entry's other coordinate.
    pub partners: Vec<W>,
    /// Where each entry was, or what else it carries.
    pub cargo: Vec<P>,
}

impl<W: Word, P: Element> Sorted<W, P> {
    pub fn zeroed(keys: usize, entries: usize) -> Result<Self> {
        Ok(Self { offsets: zeroed(keys + 1)?, partners: zeroed(entries)?, cargo: zeroed(entries)? })
    }
}

/// Sorts entries by their `keys`, which are below `bound`. `partners_of` fills a slice with the
/// partners of a range of entries, and `cargo_of` gives what the entry at a position carries.
pub(super) fn sort<W: Word, P: Element>(
    threads: &Rayon,
    keys: &[W],
    bound: usize,
    partners_of: &(dyn Fn(Range<usize>, &mut [W]) + Sync),
    cargo_of: impl Fn(usize) -> P + Copy + Sync,
) -> Result<Sorted<W, P>> {
    let mut sorted = Sorted::zeroed(bound, keys.len())?;
    if keys.is_empty() {
        return Ok(sorted);
    }
    let wanted = keys.len().div_ceil(BUCKET_ENTRIES).min(MOST_BUCKETS);
    let shift = bound.div_ceil(wanted).next_power_of_two().ilog2().min(u16::BITS);
    let buckets = bound.div_ceil(1 << shift);
    let tasks = threads.tasks_for(keys.len() + bound);
    let parts = if tasks == 1 { 1 } else { tasks.min(PARTS_PER_THREAD * threads.threads()) };

    // Each part of the input gets its own stretch of each bucket.
    let mut cursors = zeroed::<usize>(parts * buckets)?;
    let shared = Disjoint::new(&mut cursors);
    threads.for_each(parts, &|part| {
        // SAFETY: each part has its own counts.
        let (counts, shift) = (unsafe { shared.slice(part * buckets..(part + 1) * buckets) }, shift);
        keys[share(keys.len(), part, parts)].iter().for_each(|key| counts[key.to_usize() >> shift] += 1);
    });
    let mut starts = zeroed::<usize>(buckets + 1)?;
    for bucket in 0..buckets {
        let len = counts_to_starts(cursors[bucket..].iter_mut().step_by(buckets));
        cursors[bucket..].iter_mut().step_by(buckets).for_each(|cursor| *cursor += starts[bucket]);
        starts[bucket + 1] = starts[bucket] + len;
    }

    // Two bytes hold the bits of a key that its bucket does not tell. `u16` is no `Element`.
    let mut low_bits = zeroed::<half::f16>(keys.len())?.reinterpret_into();
    let (cursors, lows) = (Disjoint::new(&mut cursors), Disjoint::new(&mut low_bits));
    let (partners, cargo) = (Disjoint::new(&mut sorted.partners), Disjoint::new(&mut sorted.cargo));
    threads.for_each(parts, &|part| {
        let (shift, lows, partners, cargo, cargo_of) = (shift, lows, partners, cargo, cargo_of);
        // SAFETY: each part has its own cursors.
        let cursors = unsafe { cursors.slice(part * buckets..(part + 1) * buckets) };
        let (range, mut batch) = (share(keys.len(), part, parts), [W::zero(); BATCH]);
        for first in range.clone().step_by(BATCH) {
            let entries = first..range.end.min(first + BATCH);
            partners_of(entries.clone(), &mut batch[..entries.len()]);
            for ((position, key), &partner) in entries.clone().zip(&keys[entries]).zip(&batch) {
                let cursor = &mut cursors[key.to_usize() >> shift];
                let at = std::mem::replace(cursor, *cursor + 1);
                // SAFETY: the cursor stays within this part's stretch of the bucket.
                unsafe {
                    lows.set(at, (key.to_usize() & ((1 << shift) - 1)) as u16);
                    partners.set(at, partner);
                    cargo.set(at, cargo_of(position));
                }
                // No hardware prefetcher follows this many streams.
                prefetch(lows.pointer(at + 32));
                prefetch(partners.pointer(at + 16));
                prefetch(cargo.pointer(at + 64 / size_of::<P>().max(1)));
            }
        }
    });

    let ends = Disjoint::new(&mut sorted.offsets[1..]);
    threads.try_for_each(tasks, &|task| {
        let ours = by_work(buckets, &|bucket| starts[bucket] + (bucket << shift), task, tasks);
        let largest = ours.clone().map(|bucket| starts[bucket + 1] - starts[bucket]).max().unwrap_or(0);
        let mut scratch = (zeroed::<W>(largest)?, zeroed::<P>(largest)?);
        for bucket in ours {
            let (entries, keys) =
                (starts[bucket]..starts[bucket + 1], bucket << shift..bound.min((bucket + 1) << shift));
            // SAFETY: each bucket has its own keys and entries, and belongs to one task.
            let (ends, partners, cargo) =
                unsafe { (ends.slice(keys), partners.slice(entries.clone()), cargo.slice(entries.clone())) };
            sort_bucket(&low_bits[entries.clone()], ends, partners, cargo, &mut scratch);
            ends.iter_mut().for_each(|end| *end += W::from_usize(entries.start));
        }
        Ok(())
    })?;
    Ok(sorted)
}

/// Sorts one bucket in place, and turns the zeros in `ends` into where each key ends.
fn sort_bucket<W: Word, P: Element>(
    keys: &[u16],
    ends: &mut [W],
    partners: &mut [W],
    cargo: &mut [P],
    scratch: &mut (Vec<W>, Vec<P>),
) {
    let (old_partners, old_cargo) = (&mut scratch.0[..keys.len()], &mut scratch.1[..keys.len()]);
    old_partners.copy_from_slice(partners);
    old_cargo.copy_from_slice(cargo);
    keys.iter().for_each(|key| ends[usize::from(*key)] += W::one());
    ends.iter_mut().fold(W::zero(), |start, count| start + std::mem::replace(count, start));
    for ((key, &partner), &carried) in keys.iter().zip(&*old_partners).zip(&*old_cargo) {
        let cursor = &mut ends[usize::from(*key)];
        let at = std::mem::replace(cursor, *cursor + W::one()).to_usize();
        (partners[at], cargo[at]) = (partner, carried);
    }
}
