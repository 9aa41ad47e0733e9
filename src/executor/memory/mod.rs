//! Arrays of any type, on the host or on a device, and the queues and pools behind a device's.

mod array;
mod buffer;
mod device;
mod driver;
#[cfg(any(feature = "faer", feature = "nalgebra", feature = "ndarray"))]
mod foreign;
mod host;
mod memo;
mod pool;
mod queue;
mod recycling;
mod strided;
mod transfer;

pub use array::{Array, ArrayMut};
pub use buffer::Buffer;
pub use device::Device;
pub use driver::{Argument, Dialect, Driver, Handle, HostMemory, Marker, Properties};
pub use strided::{HostDense, HostDenseMut, Strided, StridedMut};

pub(crate) use array::{Address, HostOffsets};
pub(crate) use driver::is_sanitized;
pub(crate) use host::{reserved, zeroed};
pub(crate) use memo::Memo;
pub(crate) use pool::{ARRIVALS, Allocation};
pub(crate) use queue::lock;
pub(crate) use recycling::Recycling;
pub(crate) use strided::Layout;
pub(crate) use transfer::Transfer;
