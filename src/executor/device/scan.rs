//! Prefix sums in three passes, since portable kernels cannot wait for other groups.

use super::program::{GROUP, Program};
use super::{Device, args, source};
use crate::executor::{Array, Buffer};
use crate::{ElementType, Result};

const ITEMS: usize = 8;
const TILE: usize = GROUP * ITEMS;

/// Counts whose total is known in 64 bits, and which can become offsets.
pub(super) struct Scan<'a> {
    device: &'a Device,
    counts: Array<'a>,
    /// The sum before each tile, and last the total.
    before: Buffer,
}

impl<'a> Scan<'a> {
    /// `counts` are `bool`, `u32` or `u64`.
    pub fn new(device: &'a Device, counts: Array<'a>) -> Result<Self> {
        // One more element than there are counts gets an offset: the total.
        let tiles = counts.len() / TILE + 1;
        let mut before = device.allocate(ElementType::U64, tiles + 1)?;
        let program = program(device, counts);
        program.launch("sum_tiles", tiles, GROUP, args![counts.len(), counts, &mut before])?;
        program.launch("scan_sums", 1, GROUP, args![tiles, &mut before])?;
        Ok(Self { device, counts, before })
    }

    /// Waits for the device.
    pub fn total(&self) -> Result<u64> {
        self.before.array().read(self.before.len() - 1)
    }

    /// The sum before each count and then the total, which must fit `word`.
    pub fn offsets(&self, word: ElementType) -> Result<Buffer> {
        let (len, tiles) = (self.counts.len(), self.before.len() - 1);
        let mut offsets = self.device.allocate(word, len + 1)?;
        let args = args![len, self.counts, &self.before, word.size() == 8, &mut offsets];
        program(self.device, self.counts).launch("scan_tiles", tiles, GROUP, args)?;
        Ok(offsets)
    }
}

fn program<'a>(device: &'a Device, counts: Array<'_>) -> Program<'a> {
    device.program(source!("scan.cl"), &[("T", counts.element().unsigned().into()), ("ITEMS", ITEMS.into())])
}
