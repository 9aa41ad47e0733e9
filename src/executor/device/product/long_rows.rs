//! Rows of more than one piece, which a second kernel finishes.

use super::{PIECE, Update, update_args};
use crate::executor::Buffer;
use crate::executor::device::program::TEAM;
use crate::executor::device::{Device, args, source};
use crate::executor::op::{PatternRef, RUN};
use crate::{ElementType, Result};

pub(in crate::executor::device) struct LongRows {
    /// The entries of the longest row, long or not.
    pub longest: usize,
    /// From the front, the rows of up to [`RUN`] pieces, which one item can finish. From the back,
    /// the longer ones.
    rows: Buffer,
    long: usize,
    huge: usize,
}

impl LongRows {
    /// The first call for a pattern waits for the device.
    pub fn of<'a>(device: &Device, pattern: PatternRef<'a>) -> Result<&'a Self> {
        pattern.memo.get_or_make(|| {
            let capacity = pattern.nnz() / (PIECE + 1);
            let (mut rows, mut counts) =
                (device.allocate(pattern.word(), capacity)?, device.zeros(ElementType::U64, 3)?);
            let program = device.program(source!("long_rows.cl"), &[("W", pattern.word().into()), ("RUN", RUN.into())]);
            program.for_each(
                "find_long_rows",
                pattern.rows(),
                args![pattern.rows(), pattern.offsets, capacity, &mut rows, &mut counts],
            )?;
            let counts = counts.array().to_vec::<u64>()?;
            Ok(Self { longest: counts[0] as usize, rows, long: counts[1] as usize, huge: counts[2] as usize })
        })
    }

    pub fn is_empty(&self) -> bool {
        self.long + self.huge == 0
    }

    /// Space for the partial sums of each column of the output: see `PARTIAL_SLOT`.
    pub fn partials(&self, device: &Device, pattern: PatternRef<'_>, update: &Update<'_>) -> Result<Option<Buffer>> {
        let slots = (pattern.nnz() / PIECE + 1).saturating_mul(2 * update.y.strided().cols());
        (!self.is_empty()).then(|| device.allocate(update.alpha.element(), slots)).transpose()
    }

    /// Sums the partial sums of each long row into the output.
    pub fn finish(
        &self,
        device: &Device,
        pattern: PatternRef<'_>,
        partials: Option<Buffer>,
        update: &mut Update<'_>,
    ) -> Result<()> {
        let Some(partials) = partials else {
            return Ok(());
        };
        let (cols, sums) = (update.y.strided().cols(), update.alpha.element());
        let program = update.program(device, source!("product.cl", "finish.cl"), [sums, sums, pattern.word()], &[]);
        let teams = self.huge * cols + (self.long * cols).div_ceil(TEAM);
        let args =
            update_args![update, cols, pattern.offsets, &self.rows, self.rows.len(), self.long, self.huge, &partials];
        program.for_teams("finish_rows", teams, args)
    }
}
