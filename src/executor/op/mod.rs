//! The [`Executor`] trait, and a descriptor of the arguments of each of its kernels.
//!
//! The public types check all arguments before they make a descriptor: shapes agree, every array
//! is in the executor's memory, and ids are in range unless the descriptor says otherwise.
//! Enums that a kernel must obey are exhaustive on purpose: a new meaning gets a new method.

/// Defines a descriptor. Its kernels are the functions `$file::$kernel` of the three back ends.
/// The two on the host are generic, so the call site picks them with `host::<...>()`.
///
/// With `pub`, it gets a method for each field. Without, its formats are ours to change.
macro_rules! descriptor {
    (
        $(#[$doc:meta])*
        pub $name:ident = $file:ident::$kernel:ident<$($param:ident: $bound:path),*> -> $result:ty;
        reads { $($(#[$read_doc:meta])* $read:ident: $read_type:ty,)* }
        $(writes { $($(#[$write_doc:meta])* $write:ident: $write_type:ident,)* })?
    ) => {
        descriptor! {
            @define $(#[$doc])* $name = $file::$kernel<$($param: $bound),*> -> $result;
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
        $name:ident = $file:ident::$kernel:ident<$($param:ident: $bound:path),*> -> $result:ty;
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

        impl $name<'_> {
            /// Runs the built-in kernel of `backend`, which must be the executor's own.
            #[inline]
            pub fn run(self, backend: $crate::executor::Backend<'_>) -> $crate::Result<$result> {
                use $crate::executor::Backend;
                match backend {
                    Backend::Reference => (self.host.reference)(self),
                    Backend::Rayon(threads) => (self.host.rayon)(threads, self),
                    Backend::Device(device) => $crate::executor::device::$file::$kernel(device, self),
                }
            }

            pub(crate) fn host<$($param: $bound),*>() -> $crate::executor::op::HostKernels<Self, $result> {
                $crate::executor::op::HostKernels {
                    reference: $crate::executor::reference::$file::$kernel::<$($param),*>,
                    rayon: $crate::executor::rayon::$file::$kernel::<$($param),*>,
                }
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
pub(crate) mod sample;
mod scatter;
mod sddmm;
mod select;
mod sort;
mod spgeam;
mod spgemm;
mod spmm;
mod spmv;
mod transpose;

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

pub use crate::constant::Constant;

use super::{Backend, Buffer, Exec, Rayon};
use crate::Result;
use std::any::Any;

/// The host kernels for the types at a call site. Only these get compiled.
pub(crate) struct HostKernels<Op, Output> {
    reference: fn(Op) -> Result<Output>,
    rayon: fn(&Rayon, Op) -> Result<Output>,
}

macro_rules! executor {
    ($($group:ident { $($kernel:ident($op:ident) -> $result:ty;)* })*) => {
        /// Something that runs kernels.
        ///
        /// Only `name` and `backend` are required. Override the kernels you care about, hand what
        /// you do not cover to `op.run(self.backend())`, and check the result with
        /// [`conformance`](crate::conformance).
        ///
        /// # Safety
        /// Other kernels trust what a kernel returns. An override must give the result that its
        /// descriptor states, write every element of its outputs, and keep no pointer to an
        /// operand. `backend` must always name the same memory.
        pub unsafe trait Executor: Any + Send + Sync {
            /// A short name for messages, such as `cuda:0`.
            fn name(&self) -> &str;

            /// The memory that data lives in, and the kernels that run where none is overridden.
            fn backend(&self) -> Backend<'_>;

            /// An executor that can use this one's data where it lies, and on a device has a queue of
            /// its own, so that the copies and kernels of the two overlap. Work on the same data still
            /// runs in the order it was asked for. The default has the built-in kernels only.
            fn sibling(&self) -> Result<Exec> {
                match self.backend() {
                    Backend::Reference => Ok(Exec::reference()),
                    Backend::Rayon(threads) => Ok(threads.clone().into()),
                    Backend::Device(device) => device.sibling().map(Exec::from),
                }
            }

            $($(
                #[doc = concat!("Runs [`", stringify!($op), "`].")]
                #[doc = concat!("The conformance group [`", stringify!($group), "`](crate::conformance::", stringify!($group), ") tests it.")]
                fn $kernel(&self, op: $op<'_>) -> Result<$result> {
                    op.run(self.backend())
                }
            )*)*
        }
    };
}

executor! {
    spmv {
        pack(Pack) -> PackedLayout;
        pack_values(PackValues) -> ();
        packed_spmv(PackedSpmv) -> ();
        spmv(Spmv) -> ();
    }
    spmm {
        spmm(Spmm) -> ();
    }
    sddmm {
        add_dense(AddDense) -> ();
        sddmm(Sddmm) -> ();
    }
    spgemm {
        spgemm(Spgemm) -> NewMatrix;
        spgemm_pattern(SpgemmPattern) -> NewPattern;
        spgemm_prepare(SpgemmPrepare) -> SpgemmSchedule;
        spgemm_values(SpgemmValues) -> ();
    }
    spgeam {
        spgeam(Spgeam) -> NewMatrix;
        spgeam_pattern(SpgeamPattern) -> MergedPattern;
        spgeam_values(SpgeamValues) -> ();
    }
    storage {
        compress(Compress) -> CompressedPattern;
        copy_dense(CopyDense) -> ();
        gather_rows(GatherRows) -> ();
    }
    structure {
        block_spmv(BlockSpmv) -> ();
        blocks_to_csr(BlocksToCsr) -> MovedPattern;
        build_lookup(BuildLookup) -> LookupTables;
        csr_to_blocks(CsrToBlocks) -> MovedPattern;
        csr_to_dense(CsrToDense) -> ();
        dense_to_csr(DenseToCsr) -> NewMatrix;
        find(Find) -> ();
        select_columns(SelectColumns) -> MovedPattern;
        select_rows(SelectRows) -> MovedPattern;
        sort_rows(SortRows) -> ();
        transpose_pattern(TransposePattern) -> MovedPattern;
        transpose(Transpose) -> NewMatrix;
    }
    dense_products {
        dense_product(DenseProduct) -> ();
    }
    expressions {
        compact(Compact) -> [Buffer; 2];
        map(Map) -> ();
        reduce_segments(ReduceSegments) -> ();
    }
    vectors {
        scatter_rows(ScatterRows) -> ();
    }
    solvers {
        block_inverse(BlockInverse) -> ();
        residual(Residual) -> ();
        unpack_values(UnpackValues) -> ();
    }
    dijkstra {
        dijkstra(Dijkstra) -> ();
    }
    sample {
        classify_items(ClassifyItems) -> Option<usize>;
        sample_rows(SampleRows) -> Option<Sampled>;
    }
}
