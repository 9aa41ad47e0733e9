//! Cuts each row into segments of a few entries, so that work on entries is even and knows its row.

use crate::Result;
use crate::executor::Buffer;
use crate::executor::device::scan::Scan;
use crate::executor::device::{Device, args, source};
use crate::executor::op::PatternRef;

/// The most entries in a segment.
pub(in crate::executor::device) const SEGMENT: usize = 8;

pub(in crate::executor::device) struct Segments {
    /// The row of each.
    pub rows: Buffer,
    /// The first entry of each, and then the number of entries.
    pub starts: Buffer,
}

impl Segments {
    /// The first call for a pattern waits for the device.
    pub fn of<'a>(device: &Device, pattern: PatternRef<'a>) -> Result<&'a Self> {
        pattern.memo.get_or_make(|| {
            let (word, rows) = (pattern.word(), pattern.rows());
            let program =
                device.program(source!("cut_segments.cl"), &[("W", word.into()), ("SEGMENT", SEGMENT.into())]);
            let mut counts = device.allocate(word, rows)?;
            program.for_each("count_segments", rows, args![rows, pattern.offsets, &mut counts])?;
            let scan = Scan::new(device, counts.array())?;
            let (firsts, len) = (scan.offsets(word)?, scan.total()? as usize);
            let (owners, mut starts) = (device.steps().row_ids(firsts.array(), len)?, device.allocate(word, len + 1)?);
            let args = args![len, pattern.nnz(), &owners, &firsts, pattern.offsets, &mut starts];
            program.for_each("start_segments", len + 1, args)?;
            Ok(Self { rows: owners, starts })
        })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }
}
