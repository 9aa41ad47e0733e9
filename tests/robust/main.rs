//! The engine under stress: failing allocations, many threads and processes, long chains of random
//! operations, and sizes at the limits.

#[path = "../common/mod.rs"]
mod common;

mod allocation;
mod chains;
mod large;
mod limits;
mod model;
mod operands;
mod operations;
mod sharing;
mod tour;
mod vast;
mod watched;

/// Like `on_every_executor!`, for tests of what only devices have.
macro_rules! on_every_device {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            $crate::common::on_every_executor!(@each $test: cuda, opencl);
        }
    )*};
}

use on_every_device;
