use crate::Result;
use crate::executor::op::*;
use crate::index::Word;

pub(crate) fn spgeam<K: SparseTypes>(_: &super::Rayon, op: Spgeam<'_>) -> Result<Valued> {
    crate::executor::reference::spgeam::spgeam::<K>(op)
}

pub(crate) fn spgeam_pattern<W: Word>(_: &super::Rayon, op: SpgeamPattern<'_>) -> Result<Merged> {
    crate::executor::reference::spgeam::spgeam_pattern::<W>(op)
}

pub(crate) fn spgeam_values<K: SparseTypes>(_: &super::Rayon, op: SpgeamValues<'_>) -> Result<()> {
    crate::executor::reference::spgeam::spgeam_values::<K>(op)
}
