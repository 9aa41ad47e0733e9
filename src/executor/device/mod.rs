//! What CUDA and OpenCL share.
#![allow(missing_docs, dead_code, clippy::missing_safety_doc)]
pub(super) mod cast;
pub(super) mod check;
pub(super) mod compress;
pub(super) mod copy;
pub(super) mod gather;
pub(super) mod pack;
pub(super) mod spgeam;
pub(super) mod spgemm;
pub(super) mod spmm;
pub(super) mod spmv;
pub(super) mod transpose;
use crate::{ElementType, Result};
pub enum Device {}
pub(crate) enum Allocation {}
impl Device {
    pub fn name(&self) -> &str {
        match *self {}
    }
    pub(crate) fn time(&self, _: impl FnOnce() -> Result<()>) -> Result<std::time::Duration> {
        match *self {}
    }
    pub fn wait(&self) -> Result<()> {
        match *self {}
    }
    pub(crate) fn allocate(&self, _: ElementType, _: usize) -> Result<super::Buffer> {
        match *self {}
    }
    pub(crate) fn reaches(&self, _: &Allocation) -> bool {
        match *self {}
    }
}
impl Allocation {
    pub fn device(&self) -> &Device {
        match *self {}
    }
    pub unsafe fn upload(&self, _: usize, _: &[u8]) -> Result<()> {
        match *self {}
    }
    pub unsafe fn download(&self, _: usize, _: &mut [u8]) -> Result<()> {
        match *self {}
    }
    pub unsafe fn copy(&self, _: usize, _: &Self, _: usize, _: usize) -> Result<()> {
        match *self {}
    }
}
