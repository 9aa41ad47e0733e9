//! Blocks for rows whose columns are scattered all over `x`.
//!
//! Such a block takes as many rows as have space for their sums in the second cache, and lists their
//! entries by column. One sweep along `x` then replaces a cache miss for each entry. A row's columns
//! ascend, so each slot still gets its terms in order.

use super::super::long_rows::PIECE;
use super::super::tasks::counts_to_starts;
use super::build::{Part, RecentColumns, reserve};
use super::format::{Header, Kind, MOST_LEN};
use crate::Result;
use crate::executor::op::{HostPattern, RUN};
use crate::executor::zeroed;
use crate::index::Word;
use std::ops::Range;

/// The slots that a block aims for, and the most that 16 bits name.
pub(super) const USUAL_SLOTS: usize = 3 << 14;
const MOST_SLOTS: usize = 1 << 16;
/// The longest row that a join can finish.
const LONGEST: usize = RUN * PIECE;
/// The columns that one step can reach.
const PANEL: usize = 1 << 16;
/// Entries are sorted only into about this many groups of neighbouring columns.
const GROUPS: usize = 1 << 11;
/// A shorter `x` stays close enough to the core, in any order.
const LEAST_COLS: usize = 1 << 17;
/// The entries of one sample.
const SAMPLE: usize = 1 << 12;

/// Whether most of the entries of `rows` would miss the cache, judging by a few samples.
pub(super) fn suit<W: Word>(pattern: HostPattern<'_, W>, rows: Range<usize>) -> bool {
    let columns = &pattern.columns[pattern.start(rows.start)..pattern.start(rows.end)];
    if !(LEAST_COLS..=u32::MAX as usize).contains(&pattern.cols)
        || columns.len() < SAMPLE.max(pattern.cols / PANEL * RUN)
    {
        return false;
    }
    let (mut recent, mut seen, mut misses) = (RecentColumns::default(), 0, 0);
    for first in rows.clone().step_by(rows.len().div_ceil(4)) {
        // A long row says nothing about its neighbours.
        let short = (first..rows.end).map(|row| &pattern.columns[pattern.row(row)]).filter(|row| row.len() <= PIECE);
        for column in short.flatten().take(SAMPLE) {
            misses += usize::from(recent.misses(column.to_usize() as u32));
            seen += 1;
        }
    }
    misses > seen / 2
}

/// Adds sweeping blocks for `rows`.
pub(super) fn add_blocks<W: Word>(part: &mut Part<'_, W>, mut rows: Range<usize>) -> Result<()> {
    while !rows.is_empty() {
        let (count, slots) = part.fitting(rows.clone(), MOST_SLOTS, LONGEST);
        block(part, rows.start..rows.start + count, slots)?;
        rows.start += count;
    }
    Ok(())
}

fn block<W: Word>(part: &mut Part<'_, W>, rows: Range<usize>, slots: usize) -> Result<()> {
    let pattern = part.pattern;
    let shift = pattern.cols.div_ceil(GROUPS).next_power_of_two().min(PANEL).ilog2();
    let columns_of = |row: usize| &pattern.columns[pattern.row(row)];
    let mut cursors = vec![0; pattern.cols.div_ceil(1 << shift)];
    for columns in rows.clone().map(columns_of).filter(|columns| columns.len() <= LONGEST) {
        columns.iter().for_each(|column| cursors[column.to_usize() >> shift] += 1);
    }
    let mut entries = zeroed::<u32>(counts_to_starts(&mut cursors))?;
    let steps = pattern.cols.div_ceil(PANEL) + entries.len() / MOST_LEN + rows.len();
    reserve(&mut part.words, entries.len() + 3 * steps)?;
    part.begin_block(rows.start, slots)?;

    let mut place = |columns: &[W], slot: usize| {
        for column in columns.iter().map(|column| column.to_usize()) {
            let cursor = &mut cursors[column >> shift];
            entries[*cursor] = (slot << 16 | (column % PANEL)) as u32;
            *cursor += 1;
        }
    };
    let (mut free_slot, mut joins) = (rows.len(), Vec::new());
    for (slot, row) in rows.enumerate() {
        match columns_of(row) {
            columns if columns.len() <= RUN => place(columns, slot),
            columns if columns.len() <= LONGEST => {
                let runs = free_slot..free_slot + columns.len().div_ceil(RUN);
                columns.chunks(RUN).zip(runs.clone()).for_each(|(run, slot)| place(run, slot));
                free_slot = runs.end;
                joins.push((slot, runs));
            }
            _ => part.long_row(row, slot)?,
        }
    }

    // Each cursor is now at the end of its group.
    let mut start = 0;
    for (panel, ends) in cursors.chunks(PANEL >> shift).enumerate() {
        let end = ends[ends.len() - 1];
        for entries in entries[start..end].chunks(MOST_LEN) {
            part.step(Header {
                kind: Kind::Sweep,
                len: entries.len(),
                slot: 0,
                words: 1 + entries.len(),
                positions: 0,
            });
            part.words.push((panel * PANEL) as u32);
            part.words.extend(entries);
        }
        start = end;
    }
    part.end_block(joins, slots);
    Ok(())
}
