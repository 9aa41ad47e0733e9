use crate::Result;
use crate::executor::op::*;
use crate::index::Word;

pub(crate) fn spgemm<K: SparseTypes>(_: &super::Rayon, op: Spgemm<'_>) -> Result<Valued> {
    crate::executor::reference::spgemm::spgemm::<K>(op)
}

pub(crate) fn spgemm_pattern<W: Word>(_: &super::Rayon, op: SpgemmPattern<'_>) -> Result<Structure> {
    crate::executor::reference::spgemm::spgemm_pattern::<W>(op)
}

pub(crate) fn spgemm_prepare<W: Word>(_: &super::Rayon, op: SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    crate::executor::reference::spgemm::spgemm_prepare::<W>(op)
}

pub(crate) fn spgemm_values<K: SparseTypes>(_: &super::Rayon, op: SpgemmValues<'_>) -> Result<()> {
    crate::executor::reference::spgemm::spgemm_values::<K>(op)
}
