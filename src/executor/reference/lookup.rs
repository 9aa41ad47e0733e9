use crate::executor::op::{self, LookupKind, LookupTables};
use crate::executor::zeroed;
use crate::index::Word;
use crate::{ElementType, Result};

pub(crate) fn build_lookup<W: Word>(op: op::BuildLookup<'_>) -> Result<LookupTables> {
    let pattern = op.pattern.host::<W>()?;
    let mut starts = zeroed::<u64>(pattern.rows() + 1)?;
    for row in 0..pattern.rows() {
        let columns = &pattern.columns[pattern.row(row)];
        let span = columns.last().map_or(0, |&last| (last - columns[0]).to_usize() + 1);
        let words = if columns.is_empty() || (op.allowed.contains(&LookupKind::Full) && span == columns.len()) {
            0
        } else if op.allowed.contains(&LookupKind::Bitmap) && span.div_ceil(32) <= columns.len() {
            2 * span.div_ceil(32)
        } else if op.allowed.contains(&LookupKind::Hash) {
            2 * columns.len() + 1
        } else {
            0
        };
        starts[row + 1] = starts[row] + words as u64;
    }

    let mut words = zeroed::<W>(starts[pattern.rows()] as usize)?;
    for row in 0..pattern.rows() {
        let (columns, table) =
            (&pattern.columns[pattern.row(row)], &mut words[starts[row] as usize..starts[row + 1] as usize]);
        for (place, &column) in columns.iter().enumerate() {
            if table.len() % 2 == 1 {
                let mut slot = LookupTables::first_slot(column.to_usize(), table.len());
                while !table[slot].is_zero() {
                    slot = (slot + 1) % table.len();
                }
                table[slot] = W::from_usize(place + 1);
            } else if !table.is_empty() {
                let bit = (column - columns[0]).to_usize();
                if table[bit / 32 * 2].is_zero() {
                    table[bit / 32 * 2 + 1] = W::from_usize(place);
                }
                table[bit / 32 * 2] += W::from_usize(1 << (bit % 32));
            }
        }
    }
    Ok(LookupTables::new(starts, words))
}

pub(crate) fn find<W: Word>(op: op::Find<'_>) -> Result<()> {
    let (pattern, row_ids, column_ids) = (op.pattern.host::<W>()?, op.row_ids.host::<W>()?, op.column_ids.host::<W>()?);
    let position = |query: usize| {
        let (row, column) = (row_ids[query % row_ids.len()].to_usize(), column_ids[query % column_ids.len()]);
        let table = match op.tables.map(LookupTables::arrays) {
            Some((starts, words)) => {
                let starts = starts.host::<u64>()?;
                &words.host::<W>()?[starts[row] as usize..starts[row + 1] as usize]
            }
            None => &[],
        };
        let place = place_of(column, &pattern.columns[pattern.row(row)], table, op.subtracts);
        Ok::<_, crate::Error>(place.map(|place| W::from_usize(pattern.start(row) + place)))
    };
    if op.answers.array().element() == ElementType::Bool {
        for (query, answer) in op.answers.host::<bool>()?.iter_mut().enumerate() {
            *answer = position(query)?.is_some();
        }
    } else {
        for (query, answer) in op.answers.host::<W>()?.iter_mut().enumerate() {
            *answer = position(query)?.unwrap_or(W::MISSING);
        }
    }
    Ok(())
}

fn place_of<W: Word>(column: W, row: &[W], table: &[W], subtracts: bool) -> Option<usize> {
    let (first, last) = (*row.first()?, *row.last()?);
    if column < first || column > last {
        return None;
    }
    let bit = (column - first).to_usize();
    if table.len() % 2 == 1 {
        let start = LookupTables::first_slot(column.to_usize(), table.len());
        let slots = table[start..].iter().chain(table).map_while(|slot| slot.to_usize().checked_sub(1));
        slots.into_iter().find(|&place| row[place] == column)
    } else if !table.is_empty() {
        let (bits, rank) = (table[bit / 32 * 2].to_usize(), table[bit / 32 * 2 + 1].to_usize());
        (bits >> (bit % 32) & 1 == 1).then(|| rank + (bits % (1 << (bit % 32))).count_ones() as usize)
    } else if subtracts && (last - first).to_usize() + 1 == row.len() {
        Some(bit)
    } else {
        row.binary_search(&column).ok()
    }
}
