//! A descriptor of the arguments of each kernel of an [`Executor`](super::Executor).
//!
//! The public types check all arguments before they make a descriptor: shapes agree, every array
//! is in the executor's memory, and ids are in range unless the descriptor says otherwise.
//! Enums that a kernel must obey are exhaustive on purpose: a new meaning gets a new method.
//!
//! | in a descriptor | what to know |
//! | --- | --- |
//! | arrays | They carry their type as a tag, `element()`. On the host, `host::<T>()` gives the elements. On a device, `device_memory()` gives a handle for work on `device.properties().queue`. |
//! | indices | They have 32 or 64 bits and either sign, so read them as `u32` or `u64`. A borrowed view's offsets need not start at 0. |
//! | values | Those of a pattern have the type `()`, and count as 1. |
//! | arithmetic | Check the semiring, the mask and the conjugation, and keep the order of summation. |
//! | `capacity` | Where there is one, ask it before you allocate a result. It refuses one that is too large. |
//!
//! Some kernels share a format, so replace all of a group or none: `pack`, `pack_values` and `packed_spmv`;
//! `spgemm_prepare` and `spgemm_values`. A name that ends in `_pattern` does without values: `transpose`
//! serves `a.transpose()`, and `transpose_pattern` serves `Pattern::transpose` and transposed views.

/// Defines a descriptor, which also carries the host kernels for the types at its call site.
///
/// With `pub`, it gets a method for each field. Without, its formats are ours to change.
macro_rules! descriptor {
    (
        $(#[$doc:meta])*
        pub $name:ident -> $result:ty;
        reads { $($(#[$read_doc:meta])* $read:ident: $read_type:ty,)* }
        $(writes { $($(#[$write_doc:meta])* $write:ident: $write_type:ident,)* })?
    ) => {
        descriptor! {
            @define $(#[$doc])* $name -> $result;
            reads { $($read: $read_type,)* }
            $(writes { $($write: $write_type,)* })?
        }

        impl<'a> $name<'a> {
            $(
                $(#[$read_doc])*
                pub fn $read(&self) -> $read_type {
                    self.$read
                }
            )*
            $($(
                $(#[$write_doc])*
                pub fn $write(&mut self) -> $write_type<'_> {
                    self.$write.reborrow()
                }
            )*)?
        }
    };
    (
        @define $(#[$doc:meta])*
        $name:ident -> $result:ty;
        reads { $($(#[$read_doc:meta])* $read:ident: $read_type:ty,)* }
        $(writes { $($(#[$write_doc:meta])* $write:ident: $write_type:ident,)* })?
    ) => {
        $(#[$doc])*
        pub struct $name<'a> {
            $($(#[$read_doc])* pub(crate) $read: $read_type,)*
            $($($(#[$write_doc])* pub(crate) $write: $write_type<'a>,)*)?
            pub(crate) host: $crate::executor::op::HostKernels<Self, $result>,
        }

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
    ($($opaque:tt)*) => { descriptor!(@define $($opaque)*); };
}

mod block_inverse;
mod blocks;
mod compact;
mod compress;
mod convert;
mod copy;
mod dense_product;
mod dijkstra;
mod gather;
pub(crate) mod lookup;
mod map;
mod operands;
mod pack;
mod product;
mod residual;
mod row_max;
pub(crate) mod sample;
mod scatter;
mod sddmm;
mod select;
mod sort;
mod spgeam;
mod spgemm;
mod spmm;
mod spmv;
mod steps;
mod trace;
mod transpose;
mod triangular;
mod walk;

pub use block_inverse::*;
pub use blocks::*;
pub use compact::*;
pub use compress::*;
pub use convert::*;
pub use copy::*;
pub use dense_product::*;
pub use dijkstra::*;
pub use gather::*;
pub use lookup::*;
pub use map::*;
pub use operands::*;
pub use pack::*;
pub use product::*;
pub use residual::*;
pub use row_max::*;
pub use sample::*;
pub use scatter::*;
pub use sddmm::*;
pub use select::*;
pub use sort::*;
pub use spgeam::*;
pub use spgemm::*;
pub use spmm::*;
pub use spmv::*;
pub use transpose::*;
pub use triangular::*;
pub use walk::*;

pub use crate::constant::Constant;
pub(crate) use steps::RowOrder;
pub(crate) use trace::{Evaluator, Source, Trace};

use super::Rayon;
use crate::Result;

/// The host kernels for the types at a call site. Only these get compiled.
pub(crate) struct HostKernels<Op, Output> {
    pub reference: fn(Op) -> Result<Output>,
    pub rayon: fn(&Rayon, Op) -> Result<Output>,
}
