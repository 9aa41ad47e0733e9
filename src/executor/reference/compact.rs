use crate::Result;
use crate::executor::{Buffer, op};
use crate::index::Word;

pub(crate) fn compact<W: Word>(op: op::Compact<'_>) -> Result<[Buffer; 2]> {
    let (offsets, flags) = (op.offsets.host::<W>()?, op.flags.host::<bool>()?);
    let positions = Vec::from_iter((0..flags.len()).filter(|&at| flags[at]).map(W::from_usize));
    let before = |&offset: &W| W::from_usize(positions.partition_point(|&at| at < offset - offsets[0]));
    Ok([Vec::from_iter(offsets.iter().map(before)).into(), positions.into()])
}
