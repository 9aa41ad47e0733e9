//! In a power-law matrix a few columns take most of the reads. With columns renumbered by their use, the
//! head of the input stays in each compute unit's own cache, and the rest is no longer than it must be.

use crate::executor::Buffer;
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::op::PatternRef;
use crate::{ElementType, Index, Result};

/// Renumbering pays if this many columns have an eighth of the entries, and twice their even share.
const HEAD: usize = 1 << 14;
/// The bits of a column's class of use.
const CLASS_BITS: u32 = 6;

pub(super) struct HotColumns {
    /// The columns that have entries, the most used first.
    pub order: Buffer,
    /// For each entry, its column's place in `order`.
    pub places: Buffer,
}

impl HotColumns {
    /// The new numbers, if they pay.
    pub fn find(device: &Device, pattern: PatternRef<'_>) -> Result<Option<Self>> {
        let (cols, nnz, word) = (pattern.cols, pattern.nnz(), pattern.word());
        if !(4 * HEAD..=<u32 as Index>::LIMIT).contains(&cols) || nnz < 4 * cols || device.is_small(nnz) {
            return Ok(None);
        }
        let program = device.program(source!("hot_columns.cl"), &[("W", word.into())]);
        let mut uses = device.zeros(ElementType::U32, cols)?;
        program.for_each("count_uses", nnz, args![nnz, pattern.columns, &mut uses])?;
        let (mut classes, mut is_used) =
            (device.allocate(ElementType::U32, cols)?, device.allocate(ElementType::U32, cols)?);
        program.for_each("classify_columns", cols, args![cols, &uses, &mut classes, &mut is_used])?;
        let order = sort(device, classes.array(), Payload::Positions(ElementType::U32), CLASS_BITS)?.payload;
        let head = device.steps().gathered(uses.array(), order.array().slice(0..HEAD))?;
        if (Scan::new(device, head.array())?.total()? as usize) < (nnz / 8).max(nnz / cols * 2 * HEAD) {
            return Ok(None);
        }
        let mut labels = device.allocate(word, cols)?;
        program.for_each("label_columns", cols, args![cols, &order, &mut labels])?;
        let used = Scan::new(device, is_used.array())?.total()? as usize;
        Ok(Some(Self {
            order: device.copy_of(order.array().slice(0..used))?,
            places: device.steps().gathered(labels.array(), pattern.columns)?,
        }))
    }
}
