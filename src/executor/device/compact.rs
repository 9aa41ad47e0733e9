use super::scan::Scan;
use super::{Device, args};
use crate::Result;
use crate::executor::{Buffer, op};

pub(crate) fn compact(device: &Device, op: op::Compact<'_>) -> Result<[Buffer; 2]> {
    let (len, word, scan) = (op.flags.len(), op.offsets.element().unsigned(), Scan::new(device, op.flags)?);
    let (places, mut positions) = (scan.offsets(word)?, device.allocate(word, scan.total()? as usize)?);
    super::select::program(device, word).for_each(
        "list_flagged",
        len,
        args![len, op.flags, &places, &mut positions],
    )?;
    Ok([device.steps().gathered(places.array(), op.offsets)?, positions])
}
