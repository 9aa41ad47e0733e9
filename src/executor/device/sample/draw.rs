//! Takes a given number of items from each row.

use super::{Call, Drawn, all_missing, groups_for, last_class, slot_of};
use crate::Result;
use crate::error::ensure;
use crate::executor::Buffer;
use crate::executor::device::program::GROUP;
use crate::executor::device::{args, source};
use crate::executor::op::WeightClasses;

/// Up to this many, comparing each item with all of its row beats hashing and sorting.
pub(super) const FEW: usize = 32;
/// Space for more items than this is not worth the wait that it saves.
const MOST_CAPACITY: usize = 1 << 23;

impl Call<'_, '_> {
    /// Unless the rows are short, this waits, and cuts `list` and what it returns to length.
    pub(super) fn draw(&mut self, step: usize, list: &mut Buffer, count: usize, is_distinct: bool) -> Result<Drawn> {
        let (source, slot, is_short) = (self.op.source, slot_of(step), count <= FEW);
        let (own, weights) = (source.diagonal.is_some(), source.weights.filter(|_| count != usize::MAX));
        let defines = [
            ("W", self.word.into()),
            ("WEIGHTED", weights.is_some().into()),
            ("FEW", FEW.into()),
            ("SPAN", WeightClasses::SPAN.into()),
            ("ROUND", WeightClasses::ROUND.into()),
            last_class(),
        ];
        let program = self
            .device
            .program(source!("sample/random.cl", "sample/share.cl", "sample/omitted.cl", "sample/draw.cl"), &defines);
        let (groups, omitted) = (groups_for(list.len()), self.omitted.as_ref());
        let gaps = omitted.map_or(0, Buffer::len);
        let mut row_gaps = omitted.map(|_| self.allocate(2 * list.len())).transpose()?;
        let (offsets, sums) = (source.offsets, &mut self.sums);
        let args =
            args![&self.counts, slot, &*list, offsets, count, is_distinct, own, gaps, omitted, row_gaps.as_mut(), sums];
        program.launch("count_items", groups, GROUP, args)?;

        let most = list.len().saturating_mul(count).min(if is_distinct { source.columns.len() } else { usize::MAX });
        let mut capacity = most.saturating_add(usize::from(own) * list.len());
        if !is_short || capacity > MOST_CAPACITY {
            list.truncate(self.counts.array().read_index(slot - 1)?);
            let sums = self.sums.array().slice(0..groups).to_vec::<u64>()?;
            ensure!(capacity < usize::MAX, Overflow, "{count} draws from each of {} rows overflow 64 bits", list.len());
            capacity = self.op.capacity.ensure(sums.into_iter().sum())?;
        }
        let needs_tables = is_distinct && !is_short && count < source.columns.len();
        let mut tables = needs_tables.then(|| all_missing(self.device, self.word, 2 * capacity)).transpose()?;
        let (mut offsets, mut positions) = (self.allocate(list.len() + 1)?, self.allocate(capacity)?);
        let mut item_rows = is_short.then(|| self.allocate(capacity)).transpose()?;
        let class_starts = weights.and_then(|weights| weights.groups);
        let args = args![
            &mut self.counts,
            slot,
            &*list,
            source.offsets,
            count,
            is_distinct,
            own,
            &self.sums,
            self.op.stream(step).state(),
            is_short,
            weights.map(|weights| weights.weights),
            weights.map(|weights| weights.classes.offsets),
            weights.map(|weights| weights.classes.columns),
            class_starts.is_some(),
            class_starts,
            tables.as_mut(),
            &mut offsets,
            &mut positions,
            item_rows.as_mut(),
            gaps,
            omitted,
            row_gaps.as_ref()
        ];
        program.launch("draw_items", groups, GROUP, args)?;

        let item_rows = item_rows.map_or_else(|| self.device.steps().row_ids(offsets.array(), capacity), Ok)?;
        if is_distinct && !is_short {
            let args = args![
                capacity,
                &*list,
                source.offsets,
                count,
                u32::from(own),
                &offsets,
                &item_rows,
                &mut positions,
                gaps,
                omitted
            ];
            self.long_rows().for_each("spread", capacity, args)?;
        }
        Ok(Drawn { offsets, item_rows, positions, is_short })
    }
}
