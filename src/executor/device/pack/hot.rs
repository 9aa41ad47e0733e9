//! In a power-law matrix a few columns take most of the reads. Their inputs are gathered into one
//! compact table, whose head then stays in each compute unit's own cache.

use crate::executor::Buffer;
use crate::executor::device::gather::gathered;
use crate::executor::device::scan::Scan;
use crate::executor::device::sort::{Payload, sort};
use crate::executor::device::{Device, args, source};
use crate::executor::op::PatternRef;
use crate::{ElementType, Result};

/// One stretch of entries in this many is counted.
const SAMPLING: usize = 8;
/// Uses beyond this many bits count alike.
const COUNT_BITS: u32 = 16;
/// The table pays if this many columns have an eighth of the entries.
const HEAD: usize = 1 << 14;
/// The most columns in the table.
const TABLE: usize = 1 << 19;

pub(in crate::executor::device) struct HotColumns {
    /// The most used first.
    pub columns: Buffer,
}

impl HotColumns {
    /// The table, if one pays, and a label for each column: its place in the table, or else its own
    /// number plus the table's length.
    pub fn find(device: &Device, pattern: PatternRef<'_>) -> Result<Option<(Self, Buffer)>> {
        let (cols, nnz) = (pattern.cols, pattern.nnz());
        if cols < 4 * HEAD || nnz < 4 * cols {
            return Ok(None);
        }
        let program =
            device.program(source!("hot_columns.cl"), &[("W", pattern.word().into()), ("SAMPLING", SAMPLING.into())]);
        let (sampled, mut uses) = (nnz / SAMPLING, device.zeros(ElementType::U32, cols)?);
        program.for_each("count_uses", sampled, args![sampled, nnz, pattern.columns, &mut uses])?;
        let mut rarity = device.allocate(ElementType::U32, cols)?;
        program.for_each("rank_uses", cols, args![cols, &uses, COUNT_BITS, &mut rarity])?;
        let order = sort(device, rarity.array(), Payload::Positions(ElementType::U32), COUNT_BITS)?.payload;
        let head = gathered(device, uses.array(), order.array().slice(0..HEAD))?;
        if (Scan::new(device, head.array())?.total()? as usize) < sampled / 8 {
            return Ok(None);
        }
        let len = TABLE.min(cols / 2);
        let mut labels = device.allocate(ElementType::U32, cols)?;
        program.for_each("label_columns", cols, args![cols, &order, len as u32, &mut labels])?;
        Ok(Some((Self { columns: device.copy_of(order.array().slice(0..len))? }, labels)))
    }
}
