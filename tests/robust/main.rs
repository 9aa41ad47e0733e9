//! The engine under stress: failing allocations, many threads and processes, long chains of random
//! operations, and sizes at the limits.

#[path = "../common/mod.rs"]
mod common;

mod allocation;
mod chains;
mod compound;
mod devices;
mod large;
mod limits;
mod model;
mod operands;
mod operations;
mod sharing;
mod tour;
mod vast;

use common::watched;

/// Like `on_every_executor!`, for tests of what only devices have.
macro_rules! on_every_device {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {$(
        mod $test {
            $crate::common::on_every_executor!(@each [$(#[$attribute])*] $test: cuda, opencl);
        }
    )*};
}

use on_every_device;
