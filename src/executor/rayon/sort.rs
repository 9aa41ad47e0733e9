//! Sorting rows that are in any order.

use super::Rayon;
use super::instructions::prefetch;
use super::partition::rows_of_task;
use super::tasks::{Disjoint, counts_to_starts, share};
use crate::executor::op;
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Strategy};

/// From this length on, counting beats comparing.
const LONG: usize = 1 << 12;
const DIGIT_BITS: u32 = 11;

pub(crate) fn sort_rows<W: Word>(threads: &Rayon, op: op::SortRows<'_>) -> Result<()> {
    let labels = op.labels.map(|labels| labels.host::<W>()).transpose()?;
    let rows = Rows { cols: op.cols, offsets: op.offsets.host()?, columns: op.columns.host()?, labels };
    rows.sort_into(threads, op.sorted_columns.host()?, op.sorted_labels.host()?)
}

/// The inputs of [`op::SortRows`].
pub(super) struct Rows<'a, W> {
    pub cols: usize,
    pub offsets: &'a [W],
    pub columns: &'a [W],
    pub labels: Option<&'a [W]>,
}

impl<W: Word> Rows<'_, W> {
    /// The sorted columns and labels.
    pub fn sorted(&self, threads: &Rayon) -> Result<[Vec<W>; 2]> {
        let (mut columns, mut labels) = (zeroed(self.columns.len())?, zeroed(self.columns.len())?);
        self.sort_into(threads, &mut columns, &mut labels).map(|()| [columns, labels])
    }

    fn sort_into(&self, threads: &Rayon, columns: &mut [W], labels: &mut [W]) -> Result<()> {
        let (columns, labels) = (Disjoint::new(columns), Disjoint::new(labels));
        let tasks = threads.tasks_for(self.offsets.len() + 4 * self.columns.len());
        // A key is a column above a place in the row, so keys differ and any sort is stable.
        let place_bits = (self.cols as u64).leading_zeros().min(63);
        threads.try_for_each(tasks, &|task| {
            let mut scratch = Vec::new();
            for row in rows_of_task(self.offsets, Strategy::MergePath, task, tasks) {
                let entries = self.offsets[row].to_usize()..self.offsets[row + 1].to_usize();
                let (start, ids) = (entries.start, &self.columns[entries.clone()]);
                if scratch.len() < ids.len() {
                    scratch = zeroed::<u64>(ids.len())?;
                }
                let (keys, is_packed) = (&mut scratch[..ids.len()], ids.len() as u64 >> place_bits == 0);
                for (place, (key, id)) in keys.iter_mut().zip(ids).enumerate() {
                    *key = place as u64 | if is_packed { (id.to_usize() as u64) << place_bits } else { 0 };
                }
                match is_packed {
                    true if keys.len() >= LONG => sort_by_radix(threads, keys, place_bits)?,
                    true => keys.sort_unstable(),
                    false => keys.sort_unstable_by_key(|&place| (ids[place as usize].to_usize(), place)),
                }
                let mask = if is_packed { (1 << place_bits) - 1 } else { u64::MAX };
                // SAFETY: each row belongs to one task.
                let (columns, labels) = unsafe { (columns.slice(entries.clone()), labels.slice(entries)) };
                for ((column, label), key) in columns.iter_mut().zip(labels).zip(keys) {
                    let place = (*key & mask) as usize;
                    *column = ids[place];
                    *label = self.labels.map_or(W::from_usize(start + place), |labels| labels[start + place]);
                }
            }
            Ok(())
        })
    }
}

/// A stable sort by the bits from `lowest` up, one digit at a time.
fn sort_by_radix(threads: &Rayon, keys: &mut [u64], lowest: u32) -> Result<()> {
    let (len, passes) = (keys.len(), (u64::BITS - lowest).div_ceil(DIGIT_BITS));
    let (bits, parts) = ((u64::BITS - lowest).div_ceil(passes), threads.tasks_for(len).min(threads.threads()));
    let (mut spare, mut cursors) = (zeroed::<u64>(len)?, zeroed::<usize>(parts << bits)?);
    let (mut from, mut to) = (keys, &mut spare[..]);
    for shift in (lowest..u64::BITS).step_by(bits as usize) {
        let (digit, own) =
            (move |key: u64| (key >> shift) as usize & ((1 << bits) - 1), |part| part << bits..(part + 1) << bits);
        cursors.fill(0);
        let shared = Disjoint::new(&mut cursors);
        threads.for_each(parts, &|part| {
            // SAFETY: each part has its own counts.
            let counts = unsafe { shared.slice(own(part)) };
            from[share(len, part, parts)].iter().for_each(|&key| counts[digit(key)] += 1);
        });
        (0..1 << bits).fold(0, |start, digit| {
            let count = counts_to_starts(cursors[digit..].iter_mut().step_by(1 << bits));
            cursors[digit..].iter_mut().step_by(1 << bits).for_each(|cursor| *cursor += start);
            start + count
        });
        let (shared, target) = (Disjoint::new(&mut cursors), Disjoint::new(to));
        threads.for_each(parts, &|part| {
            // SAFETY: each part has its own cursors.
            let (cursors, target) = (unsafe { shared.slice(own(part)) }, target);
            for &key in &from[share(len, part, parts)] {
                let cursor = &mut cursors[digit(key)];
                // SAFETY: the cursor stays within this part's stretch for the digit.
                unsafe { target.set(*cursor, key) };
                *cursor += 1;
                prefetch(target.pointer(*cursor + 8));
            }
        });
        (from, to) = (to, from);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
    Ok(())
}
