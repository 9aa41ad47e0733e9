use crate::Result;
use crate::executor::op::*;

pub(crate) fn spgemm(_: &super::Device, _: Spgemm<'_>) -> Result<Valued> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn spgemm_pattern(_: &super::Device, _: SpgemmPattern<'_>) -> Result<Structure> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn spgemm_prepare(_: &super::Device, _: SpgemmPrepare<'_>) -> Result<SpgemmSchedule> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn spgemm_values(_: &super::Device, _: SpgemmValues<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
