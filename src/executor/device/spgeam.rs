use crate::Result;
use crate::executor::op::*;

pub(crate) fn spgeam(_: &super::Device, _: Spgeam<'_>) -> Result<Valued> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn spgeam_pattern(_: &super::Device, _: SpgeamPattern<'_>) -> Result<Merged> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}

pub(crate) fn spgeam_values(_: &super::Device, _: SpgeamValues<'_>) -> Result<()> {
    Err(crate::error::error!(Unsupported, "no device kernel"))
}
