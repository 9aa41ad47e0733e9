//! Building the tables of a lookup, and answering queries from them.

use super::Rayon;
use super::instructions::prefetch;
use super::partition::rows_of_task;
use super::rows::counts_to_offsets;
use super::tasks::Disjoint;
use crate::executor::op::{self, HostPattern, LookupKind, LookupTables};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{ElementType, Result, Strategy};

/// How many queries ahead a row's columns are asked for. Its offsets are asked for twice as early.
const AHEAD: usize = 8;

pub(crate) fn build_lookup<W: Word>(threads: &Rayon, op: op::BuildLookup<'_>) -> Result<LookupTables> {
    let pattern = op.pattern.host::<W>()?;
    let [full, bitmap, hash] =
        [LookupKind::Full, LookupKind::Bitmap, LookupKind::Hash].map(|kind| op.allowed.contains(&kind));
    let mut starts = zeroed::<u64>(pattern.rows() + 1)?;
    threads.for_chunks(&mut starts[1..], |rows, sizes| {
        for (row, size) in rows.zip(sizes) {
            let ids = &pattern.columns[pattern.row(row)];
            let Some((&first, &last)) = ids.first().zip(ids.last()) else { continue };
            *size = match (last - first).to_usize() {
                reach if full && reach < ids.len() => 0,
                reach if bitmap && reach / 32 < ids.len() => reach / 32 * 2 + 2,
                _ => usize::from(hash) * (2 * ids.len() + 1),
            } as u64;
        }
    });
    let mut words = zeroed::<W>(counts_to_offsets(threads, &mut starts, &|total| Ok(total as usize))?)?;
    let (tasks, tables) = (threads.tasks_for(words.len()), Disjoint::new(&mut words));
    threads.for_each(tasks, &|task| {
        for row in rows_of_task(&starts, Strategy::MergePath, task, tasks) {
            // SAFETY: each row, and so its table, belongs to one task.
            let table = unsafe { tables.slice(starts[row] as usize..starts[row + 1] as usize) };
            fill_table(&pattern.columns[pattern.row(row)], table);
        }
    });
    Ok(LookupTables::new(starts, words))
}

fn fill_table<W: Word>(ids: &[W], table: &mut [W]) {
    match table.as_chunks_mut::<2>() {
        ([], []) => {}
        // Going backwards leaves each pair with the rank of its first entry.
        (pairs, []) => ids.iter().enumerate().rev().for_each(|(place, &id)| {
            let bit = (id - ids[0]).to_usize();
            pairs[bit / 32] = [pairs[bit / 32][0] + W::from_usize(1 << (bit % 32)), W::from_usize(place)];
        }),
        _ => ids.iter().zip(1..).for_each(|(id, place)| {
            let mut slot = LookupTables::first_slot(id.to_usize(), table.len());
            while table[slot] != W::zero() {
                slot = if slot + 1 == table.len() { 0 } else { slot + 1 };
            }
            table[slot] = W::from_usize(place);
        }),
    }
}

pub(crate) fn find<W: Word>(threads: &Rayon, op: op::Find<'_>) -> Result<()> {
    let (starts, words) = match op.tables.map(LookupTables::arrays) {
        Some((starts, words)) => (starts.host()?, words.host()?),
        None => (&[][..], &[][..]),
    };
    let (row_ids, column_ids) = (op.row_ids.host()?, op.column_ids.host()?);
    let queries =
        Queries::<W> { pattern: op.pattern.host()?, starts, words, subtracts: op.subtracts, row_ids, column_ids };
    if op.answers.array().element() == ElementType::Bool {
        threads.for_chunks(op.answers.host::<bool>()?, |range, answers| {
            answers.iter_mut().zip(range).for_each(|(answer, query)| *answer = queries.answer(query).is_some());
        });
    } else {
        threads.for_chunks(op.answers.host::<W>()?, |range, answers| {
            for (answer, query) in answers.iter_mut().zip(range) {
                *answer = queries.answer(query).map_or(W::MISSING, W::from_usize);
            }
        });
    }
    Ok(())
}

struct Queries<'a, W> {
    pattern: HostPattern<'a, W>,
    /// Empty if there are no tables.
    starts: &'a [u64],
    words: &'a [W],
    subtracts: bool,
    row_ids: &'a [W],
    column_ids: &'a [W],
}

impl<W: Word> Queries<'_, W> {
    fn answer(&self, query: usize) -> Option<usize> {
        let Self { pattern, starts, words, .. } = *self;
        if let Some([near, .., far]) = self.row_ids.get(query + AHEAD..=query + 2 * AHEAD) {
            prefetch(pattern.offsets.as_ptr().wrapping_add(far.to_usize()));
            prefetch(pattern.columns.as_ptr().wrapping_add(pattern.start(near.to_usize())));
            if let Some(&start) = starts.get(near.to_usize()) {
                prefetch(starts.as_ptr().wrapping_add(far.to_usize()));
                prefetch(words.as_ptr().wrapping_add(start as usize));
            }
        }
        let [row, column] = [self.row_ids, self.column_ids].map(|ids| ids[query.min(ids.len() - 1)].to_usize());
        let ids = &pattern.columns[pattern.row(row)];
        let table = starts.get(row..row + 2).map_or(&[][..], |ends| &words[ends[0] as usize..ends[1] as usize]);
        let bit = column.checked_sub(ids.first()?.to_usize())?;
        let place = match table.as_chunks::<2>() {
            ([], []) if self.subtracts && (ids[ids.len() - 1] - ids[0]).to_usize() < ids.len() => {
                (bit < ids.len()).then_some(bit)?
            }
            ([], []) => ids.binary_search(&W::from_usize(column)).ok()?,
            (pairs, []) => {
                let [bits, rank] = pairs.get(bit / 32)?.map(W::to_usize);
                let through = (bits as u32) << (31 - bit % 32);
                (through >> 31 == 1).then(|| rank + through.count_ones() as usize - 1)?
            }
            _ => {
                let mut slot = LookupTables::first_slot(column, table.len());
                while ids[table[slot].to_usize().checked_sub(1)?].to_usize() != column {
                    slot = if slot + 1 == table.len() { 0 } else { slot + 1 };
                }
                table[slot].to_usize() - 1
            }
        };
        Some(pattern.start(row) + place)
    }
}
