//! Matrix files: Matrix Market, plain or gzipped, and SciPy's sparse `.npz` (feature `npz`).
//! Graph files: see [`read_graph`].
//!
//! ```
//! use sparsile::{Csr, Exec, io};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("a.mtx.gz");
//! let a: Csr<f64> = Csr::new(1, 2, vec![0, 2], vec![0, 1], vec![0.1, 2.0])?;
//! io::write(&path, &a)?;
//! let b: Csr<f64> = io::read(&path)?.to(&Exec::reference())?;
//! assert_eq!(b.values().to_vec()?, [0.1, 2.0]);
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! A file is read by its contents and written by its name. Results are on the default executor,
//! and the work runs on the current Rayon pool. [`Reader`] shows the header first, and takes limits.

mod assemble;
#[cfg(feature = "mpi")]
mod batches;
mod destination;
mod draft;
mod file;
mod foreign;
mod graph;
mod header;
mod market;
#[cfg(feature = "npz")]
mod npz;
mod number;
mod plain;
mod read;
mod text;
mod write;

pub use destination::{Content, Outputs};
pub use draft::{Draft, write_whole};
pub use graph::{
    Column, GraphFile, GraphFormat, GraphOptions, NodeId, NodeIds, read_graph, read_graph_with, write_edge_list,
    write_edge_list_with_ids,
};
pub use header::{Field, Header, Symmetry};
pub use read::{ReadOptions, Reader, read, read_dense, read_pattern, read_vector};
pub use write::{WriteOptions, write, write_dense, write_dense_with, write_with};

#[cfg(feature = "mpi")]
pub(crate) use batches::{Entry, write_in_batches};

#[cfg(not(feature = "npz"))]
fn npz_missing() -> crate::Error {
    crate::error::error!(Unsupported, "this build cannot use .npz or .npy files; enable sparsile's `npz` feature")
}
