//! Steps that list every item of their rows, and keep those whose column has a small draw.

use super::{Call, Drawn, program, slot_of};
use crate::executor::Buffer;
use crate::executor::device::program::Program;
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, sort};
use crate::executor::device::{args, source};
use crate::{ElementType, Result};

impl<'a> Call<'a, '_> {
    pub(super) fn long_rows(&self) -> Program<'a> {
        program(self.device, source!("sample/random.cl", "sample/omitted.cl", "sample/long.cl"), self.word)
    }

    pub(super) fn draw_shared(&mut self, step: usize, list: &mut Buffer, count: usize) -> Result<Drawn> {
        let Some(greatest) = count.checked_sub(1) else { return self.draw(step, list, 0, true) };
        let all = self.draw(step, list, usize::MAX, true)?;
        self.keep_passing(step, &all, true, greatest as u64)
    }

    /// Also returns the number of candidates, and leaves the table empty.
    pub(super) fn draw_columns(&mut self, step: usize, list: &mut Buffer, count: usize) -> Result<(Drawn, usize)> {
        let (slot, all) = (slot_of(step), self.draw(step, list, usize::MAX, true)?);
        self.forget(slot - 2, list)?;
        let (_, _, columns) = self.number_items(slot, list, false, &all)?;
        self.forget(slot, &columns)?;
        let candidates = self.counts.array().read_index(slot + 1)?;
        let Some(last) = count.min(candidates).checked_sub(1) else {
            return Ok((self.draw(step, list, 0, true)?, candidates));
        };
        let mut draws = self.device.allocate(ElementType::U64, candidates)?;
        let args = args![candidates, &columns, self.op.stream(step).state(), &mut draws];
        self.long_rows().for_each("draw_for_columns", candidates, args)?;
        let sorted = sort(self.device, draws.array(), Payload::Positions(self.word), u64::BITS)?;
        Ok((self.keep_passing(step, &all, false, sorted.keys.array().read(last)?)?, candidates))
    }

    fn keep_passing(&mut self, step: usize, all: &Drawn, scales: bool, greatest: u64) -> Result<Drawn> {
        let (source, len, program) = (self.op.source, all.positions.len(), self.long_rows());
        let (own, key) = (source.diagonal.is_some(), self.op.stream(step).state());
        let mut passes = self.device.allocate(ElementType::Bool, len)?;
        let args = args![
            len,
            &all.offsets,
            own,
            &all.item_rows,
            &all.positions,
            source.columns,
            key,
            scales,
            greatest,
            &mut passes
        ];
        program.for_each("mark_passing", len, args)?;

        let scan = Scan::new(self.device, passes.array())?;
        let (kept, before) = (scan.total()? as usize, scan.offsets(self.word)?);
        let (mut item_rows, mut positions) = (self.allocate(kept)?, self.allocate(kept)?);
        let args = args![
            &mut self.counts,
            slot_of(step),
            len,
            &before,
            &all.item_rows,
            &all.positions,
            &mut item_rows,
            &mut positions
        ];
        program.for_each("keep_passing", len, args)?;
        let offsets = self.device.steps().gathered(before.array(), all.offsets.array())?;
        Ok(Drawn { offsets, item_rows, positions, is_short: false })
    }
}
