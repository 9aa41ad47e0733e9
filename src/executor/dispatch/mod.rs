//! The [`Executor`] trait, and the table that sends each descriptor to the back ends' kernels.

mod exec;

pub use exec::Exec;
#[cfg(any(feature = "cuda", feature = "opencl"))]
pub(super) use exec::shared;

use super::memory::{Buffer, Device};
use super::op::*;
use super::threads::Rayon;
use crate::index::Word;
use crate::{Element, Float, Ordered, Result, Scalar, Value};
use std::any::Any;

/// The built-in kernels and memory that an executor stands on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Backend<'a> {
    /// Plain serial loops on host memory.
    Reference,
    /// Tuned, parallel kernels on host memory.
    Rayon(&'a Rayon),
    /// Kernels compiled at run time, on a device's memory.
    Device(&'a Device),
}

/// Each line names a method, its descriptor, and the function of that name in each back end.
macro_rules! executor {
    ($($group:ident { $(
        $method:ident($op:ident) = $file:ident::$kernel:ident<$($param:ident: $bound:path),*> -> $result:ty;
    )* })*) => {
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
                fn $method(&self, op: $op<'_>) -> Result<$result> {
                    op.run(self.backend())
                }
            )*)*
        }

        $($(
            impl $op<'_> {
                /// Runs the built-in kernel of `backend`, which must be the executor's own.
                #[inline]
                pub fn run(self, backend: Backend<'_>) -> Result<$result> {
                    match backend {
                        Backend::Reference => (self.host.reference)(self),
                        Backend::Rayon(threads) => (self.host.rayon)(threads, self),
                        Backend::Device(device) => super::device::$file::$kernel(device, self),
                    }
                }

                #[inline(never)]
                pub(crate) fn host<$($param: $bound),*>() -> HostKernels<Self, $result> {
                    let reference = super::reference::$file::$kernel::<$($param),*>;
                    HostKernels { reference, rayon: super::rayon::$file::$kernel::<$($param),*> }
                }
            }
        )*)*
    };
}

executor! {
    spmv {
        pack(Pack) = pack::pack<A: Value, W: Word> -> PackedLayout;
        pack_values(PackValues) = pack::pack_values<A: Value, W: Word> -> ();
        packed_spmv(PackedSpmv) = pack::packed_spmv<K: ProductTypes> -> ();
        spmv(Spmv) = spmv::spmv<K: ProductTypes> -> ();
    }
    spmm {
        spmm(Spmm) = spmm::spmm<K: ProductTypes> -> ();
    }
    sddmm {
        add_dense(AddDense) = sddmm::add_dense<T: Scalar, X: Scalar, C: Scalar, W: Word> -> ();
        sddmm(Sddmm) = sddmm::sddmm<T: Scalar, X: Scalar, C: Scalar, W: Word> -> ();
    }
    spgemm {
        spgemm(Spgemm) = spgemm::spgemm<K: SparseTypes> -> NewMatrix;
        spgemm_pattern(SpgemmPattern) = spgemm::spgemm_pattern<W: Word> -> NewPattern;
        spgemm_prepare(SpgemmPrepare) = spgemm::spgemm_prepare<W: Word> -> SpgemmSchedule;
        spgemm_values(SpgemmValues) = spgemm::spgemm_values<K: SparseTypes> -> ();
    }
    spgeam {
        spgeam(Spgeam) = spgeam::spgeam<K: SparseTypes> -> NewMatrix;
        spgeam_pattern(SpgeamPattern) = spgeam::spgeam_pattern<W: Word> -> MergedPattern;
        spgeam_values(SpgeamValues) = spgeam::spgeam_values<K: SparseTypes> -> ();
    }
    storage {
        compress(Compress) = compress::compress<W: Word> -> CompressedPattern;
        copy_dense(CopyDense) = copy::copy<T: Element> -> ();
        gather_rows(GatherRows) = gather::gather_rows<T: Element, W: Word> -> ();
    }
    structure {
        block_spmv(BlockSpmv) = blocks::block_spmv<K: ProductTypes> -> ();
        blocks_to_csr(BlocksToCsr) = blocks::from_blocks<W: Word> -> MovedPattern;
        build_lookup(BuildLookup) = lookup::build_lookup<W: Word> -> LookupTables;
        csr_to_blocks(CsrToBlocks) = blocks::to_blocks<W: Word> -> MovedPattern;
        csr_to_dense(CsrToDense) = convert::to_dense<T: Scalar, W: Word> -> ();
        dense_to_csr(DenseToCsr) = convert::from_dense<T: Scalar, W: Word> -> NewMatrix;
        find(Find) = lookup::find<W: Word> -> ();
        select_columns(SelectColumns) = select::select_columns<W: Word> -> MovedPattern;
        select_rows(SelectRows) = select::select_rows<W: Word> -> MovedPattern;
        sort_rows(SortRows) = sort::sort_rows<W: Word> -> ();
        transpose_pattern(TransposePattern) = transpose::transpose_pattern<W: Word> -> MovedPattern;
        transpose(Transpose) = transpose::transpose<T: Value, W: Word> -> NewMatrix;
    }
    dense_products {
        dense_product(DenseProduct) = dense_product::dense_product<T: Float> -> ();
    }
    expressions {
        compact(Compact) = compact::compact<W: Word> -> [Buffer; 2];
        map(Map) = map::map<> -> ();
        reduce_segments(ReduceSegments) = map::reduce_segments<> -> ();
    }
    vectors {
        scatter_rows(ScatterRows) = scatter::scatter_rows<T: Scalar, W: Word> -> ();
    }
    solvers {
        block_inverse(BlockInverse) = block_inverse::block_inverse<T: Float, W: Word> -> ();
        residual(Residual) = residual::residual<A: Value, T: Float, W: Word> -> ();
        unpack_values(UnpackValues) = pack::unpack_values<A: Value, W: Word> -> ();
    }
    triangles {
        analyse_triangle(AnalyseTriangle) = triangular::analyse_triangle<W: Word> -> TriangleLayout;
        incomplete_lu(IncompleteLu) = triangular::incomplete_lu<T: Float, W: Word> -> ();
        triangular_solve(TriangularSolve) = triangular::triangular_solve<T: Float, W: Word> -> ();
    }
    dijkstra {
        dijkstra(Dijkstra) = dijkstra::dijkstra<T: Ordered, W: Word> -> ();
    }
    sample {
        classify_items(ClassifyItems) = sample::classify_items<W: Word> -> Option<usize>;
        sample_rows(SampleRows) = sample::sample_rows<W: Word> -> Option<Sampled>;
    }
    learning {
        row_max(RowMax) = row_max::row_max<T: Ordered, W: Word> -> ();
        walk(Walk) = walk::walk<W: Word> -> ();
    }
}

/// The executor that defines every result. It is written to be read, not to be fast.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

// SAFETY: it overrides no kernel.
unsafe impl Executor for Reference {
    fn name(&self) -> &str {
        "reference"
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Reference
    }
}

// SAFETY: it overrides no kernel.
unsafe impl Executor for Rayon {
    fn name(&self) -> &str {
        "rayon"
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Rayon(self)
    }
}

impl From<Rayon> for Exec {
    fn from(rayon: Rayon) -> Self {
        Self::new(rayon)
    }
}

// SAFETY: it overrides no kernel.
unsafe impl Executor for Device {
    fn name(&self) -> &str {
        self.name()
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Device(self)
    }
}

impl From<Device> for Exec {
    fn from(device: Device) -> Self {
        Self::new(device)
    }
}
