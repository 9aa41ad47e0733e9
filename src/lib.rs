//! Sparse linear algebra with the same bits on every executor.
//!
//! ```
//! use sparsile::{Csr, Exec, Vector};
//!
//! let exec: Exec = "rayon".parse()?; // or "cuda:0", "opencl", "reference"
//! let a: Csr<f64> = Csr::new(2, 2, vec![0, 2, 3], vec![0, 1, 1], vec![1.0, 2.0, 3.0])?;
//! let x = Vector::from(vec![1.0, 10.0]).to(&exec)?;
//! let y = a.to(&exec)?.mul(&x)?;
//! assert_eq!(y.to_vec()?, [21.0, 30.0]);
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! Every matrix and vector lives on an [`Exec`], and operations run where their operands are. Only
//! `to` and `copy_from` move data. Bad input is an [`Error`], and leaves outputs as they were.
//!
//! | to | start at |
//! | --- | --- |
//! | make a matrix | [`Triplets`], [`Csr::new`], [`UnsortedCsr`], [`io::read`], [`generate`] |
//! | use arrays or another crate's matrix with no copy | [`CsrView`], [`interop`] |
//! | multiply by vectors and dense matrices | [`Csr::mul`], [`MulOptions`], [`Packed`], [`Csr::sddmm`] |
//! | multiply and add sparse matrices | [`Csr::multiply`], [`Csr::add`], [`SpgemmPlan`], [`GalerkinPlan`] |
//! | rearrange | [`Csr::transpose`], [`Csr::select`], [`Csr::permute`], [`EntryMap`] |
//! | compute with each element, reduce, scan, sort | [`expr`] |
//! | solve | [`Csr::solve`], [`solve`], [`order`], [`AssemblyPlan`], [`Dirichlet`], [`vector`] |
//! | find eigenvalues and singular values | [`eigen`] |
//! | sample and analyse graphs | [`graph`] |
//! | choose threads, share a GPU stream, or write an executor | [`executor`], [`conformance`] |
//!
//! The default build needs only Rust. The features `cuda` and `opencl` add GPUs, `mpi` the module
//! `distributed`, `metis` graph partitioning, and `npz` SciPy's files. The manual is in the
//! package's `docs` folder, starting with `guide.md`.

pub mod conformance;
#[cfg(feature = "mpi")]
pub mod distributed;
pub mod eigen;
pub mod executor;
pub mod generate;
pub mod graph;
pub mod interop;
pub mod io;
pub mod order;
pub mod semiring;
pub mod solve;
pub mod vector;

/// Drawing entries from rows: the primitive under [`graph::Sampler`], which is what graphs should use.
pub mod row_sampling {
    pub use crate::executor::op::sample::Draw;
    pub use crate::plan::sample::{RowSample, RowSampleStep, RowSampler};
}

mod constant;
mod element;
mod error;
mod expression;
mod factor;
mod float;
mod index;
mod listed;
mod matrix;
mod norm;
mod plan;
mod precompiled;
mod random;
mod scalar;

pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use num_traits;

pub use element::{Element, ElementType};
pub use error::{Error, ErrorKind, Result};
pub use executor::op::Strategy;
pub use executor::{Exec, Executor};
pub use float::Float;
pub use index::Index;
pub use matrix::*;
pub use norm::Norm;
pub use plan::*;
#[doc(hidden)]
pub use precompiled::precompile;
pub use scalar::{Number, Ordered, Promote, Scalar, Value, Widest};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/architecture.md")]
#[doc = include_str!("../docs/eigen.md")]
#[doc = include_str!("../docs/extend.md")]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/graphs.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/matrices.md")]
#[doc = include_str!("../docs/multiply.md")]
#[doc = include_str!("../docs/solve.md")]
#[cfg_attr(feature = "mpi", doc = include_str!("../docs/mpi.md"))]
struct Manual;
