//! Numbers columns by first occurrence, and sorts each row by those numbers.

use super::{Call, Drawn, all_missing, groups_for};
use crate::Result;
use crate::error::ensure;
use crate::executor::Buffer;
use crate::executor::device::program::GROUP;
use crate::executor::device::sort::{Payload, bits_below, sort};
use crate::executor::device::{Device, args, lock};
use crate::executor::op::SampleSource;
use std::sync::Mutex;

/// Empty tables. Only what a call touched is cleared, so its cost does not follow their size.
#[derive(Default)]
struct Spares(Mutex<Vec<Buffer>>);

/// The place of each id in the list. A call that fails half way drops it.
pub(super) struct Table<'a> {
    places: Buffer,
    spares: &'a Spares,
}

impl<'a> Table<'a> {
    pub fn new(device: &Device, source: SampleSource<'a>) -> Result<Self> {
        let spares = source.memo.get_or_make(|| Ok(Spares::default()))?;
        let spare = lock(&spares.0).pop();
        let places = spare.map_or_else(|| all_missing(device, source.offsets.element(), source.size), Ok)?;
        Ok(Self { places, spares })
    }

    /// It must be empty again.
    pub fn give_back(self) {
        lock(&self.spares.0).push(self.places);
    }
}

impl Call<'_, '_> {
    /// The first list, and the place in it of each id of the start.
    pub(super) fn number_start(&mut self) -> Result<(Buffer, Buffer)> {
        let (start, size) = (self.op.start, self.op.source.size);
        let (len, mut ids, mut places) = (start.len(), self.allocate(start.len())?, self.allocate(start.len())?);
        let args = args![&mut self.counts, len, size, start, &mut ids, &mut self.table.places];
        self.numbering.launch("claim_start", groups_for(len), GROUP, args)?;
        let list = self.place_winners(1, &ids, None)?;
        self.numbering.for_each("look_up", len, args![&self.counts, 1_usize, &ids, &self.table.places, &mut places])?;
        Ok((list, places))
    }

    /// The column and label of each item, and the new list, which starts with `list` if it `keeps`.
    pub(super) fn number_items(
        &mut self,
        slot: usize,
        list: &Buffer,
        keeps: bool,
        drawn: &Drawn,
    ) -> Result<(Buffer, Buffer, Buffer)> {
        let (source, capacity) = (self.op.source, drawn.positions.len());
        ensure!(
            self.word.size() == 8 || list.len() + capacity < u32::MAX as usize,
            Overflow,
            "{} rows and {capacity} items together overflow 32 bits; use 64-bit indices",
            list.len()
        );
        let (mut columns, mut labels) = (self.allocate(capacity)?, self.allocate(capacity)?);
        let args = args![
            &self.counts,
            slot,
            keeps,
            list,
            &drawn.item_rows,
            &drawn.positions,
            source.columns,
            source.labels,
            source.diagonal,
            &mut columns,
            &mut labels,
            &mut self.table.places
        ];
        self.numbering.launch("claim_items", groups_for(capacity), GROUP, args)?;
        let list = self.place_winners(slot, &columns, keeps.then_some(list))?;
        Ok((columns, labels, list))
    }

    fn place_winners(&mut self, slot: usize, columns: &Buffer, kept: Option<&Buffer>) -> Result<Buffer> {
        let (keeps, capacity) = (kept.is_some(), kept.map_or(0, Buffer::len) + columns.len());
        let (groups, mut list) = (groups_for(capacity), self.allocate(capacity.min(self.op.source.size))?);
        let args = args![&self.counts, slot, keeps, columns, &self.table.places, &mut self.sums];
        self.numbering.launch("count_winners", groups, GROUP, args)?;
        let args = args![&mut self.counts, slot, keeps, columns, &mut self.table.places, &self.sums, kept, &mut list];
        self.numbering.launch("place_winners", groups, GROUP, args).map(|()| list)
    }

    /// The places of the items' columns, all below `bound`, and their labels, sorted within rows.
    pub(super) fn sort_rows(
        &self,
        slot: usize,
        drawn: &Drawn,
        (columns, labels): (&Buffer, &Buffer),
        bound: usize,
    ) -> Result<(Buffer, Buffer)> {
        let (device, table, groups) = (self.device, &self.table.places, groups_for(columns.len()));
        let mut places = self.allocate(columns.len())?;
        if drawn.is_short {
            let mut sorted = self.allocate(columns.len())?;
            let args = args![
                &self.counts,
                slot,
                &drawn.offsets,
                &drawn.item_rows,
                columns,
                labels,
                table,
                &mut places,
                &mut sorted
            ];
            return self.numbering.launch("look_up_sorted", groups, GROUP, args).map(|()| (places, sorted));
        }
        self.numbering.launch("look_up", groups, GROUP, args![&self.counts, slot, columns, table, &mut places])?;
        let by_place = sort(device, places.array(), Payload::Positions(self.word), bits_below(bound))?.payload;
        let rows = device.steps().gathered(drawn.item_rows.array(), by_place.array())?;
        let order =
            sort(device, rows.array(), Payload::Indices(by_place.array()), bits_below(drawn.offsets.len()))?.payload;
        Ok((
            device.steps().gathered(places.array(), order.array())?,
            device.steps().gathered(labels.array(), order.array())?,
        ))
    }

    /// Empties the table, which holds the list of the step at `slot`.
    pub(super) fn forget(&mut self, slot: usize, list: &Buffer) -> Result<()> {
        let args = args![&self.counts, slot, list, &mut self.table.places];
        self.numbering.launch("forget", groups_for(list.len()), GROUP, args)
    }
}
