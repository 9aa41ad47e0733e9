//! Dropping single entries.

use super::gather::gathered;
use super::scan::Scan;
use super::{Device, args, source};
use crate::executor::op::{self, Constant, MovedPattern, NewPattern, Threshold};
use crate::{ElementType, Result};

pub(crate) fn mark_large(device: &Device, mut op: op::MarkLarge<'_>) -> Result<()> {
    let (element, len, Threshold { limit, scale, square }) = (op.values.element(), op.values.len(), op.threshold);
    let bounds = [limit, scale, square].map(|bound| match element.compute() {
        ElementType::F32 | ElementType::C32 => Constant::new(bound as f32),
        ElementType::F64 | ElementType::C64 => Constant::new(bound),
        _ => Constant::new(bound as u64),
    });
    let magnitude = bounds[0].element();
    let defines =
        [("T", element.into()), ("R", magnitude.into()), ("IS_INTEGER", (magnitude == ElementType::U64).into())];
    let args = args![len, op.values, bounds[0], bounds[1], bounds[2], &mut op.flags];
    device.program(source!("mark_large.cl"), &defines).for_each("mark_large", len, args)
}

pub(crate) fn filter(device: &Device, op: op::Filter<'_>) -> Result<MovedPattern> {
    let (pattern, word, scan) = (op.pattern, op.pattern.word(), Scan::new(device, op.flags)?);
    let (places, nnz) = (scan.offsets(word)?, scan.total()? as usize);
    let (mut columns, mut positions) = (device.allocate(word, nnz)?, device.allocate(word, nnz)?);
    let args = args![pattern.nnz(), op.flags, &places, pattern.columns, &mut columns, &mut positions];
    super::select::program(device, word).for_each("keep_flagged", pattern.nnz(), args)?;
    Ok(MovedPattern::new(NewPattern::new(gathered(device, places.array(), pattern.offsets)?, columns), positions))
}
