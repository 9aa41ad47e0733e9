//! Sorting rows that are in any order.

use super::Rayon;
use super::partition::rows_of_task;
use super::tasks::Disjoint;
use crate::executor::op;
use crate::executor::zeroed;
use crate::index::Word;
use crate::{Result, Strategy};
use rayon::slice::ParallelSliceMut;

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
                sort_keys(threads, keys, (!is_packed).then_some(&|place| ids[place].to_usize()));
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

/// Sorts `keys` as they are or, where a column did not fit them, by the column of each place.
fn sort_keys(threads: &Rayon, keys: &mut [u64], column_at: Option<&dyn Fn(usize) -> usize>) {
    match column_at {
        Some(column_at) => keys.sort_unstable_by_key(|&place| (column_at(place as usize), place)),
        None if threads.tasks_for(keys.len()) == 1 => keys.sort_unstable(),
        None => threads.install(|| keys.par_sort_unstable()),
    }
}
