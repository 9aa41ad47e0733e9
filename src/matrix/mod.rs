//! The public matrix and vector types. They check arguments once, then call the executor.

mod access;
mod blocks;
mod cast;
mod convert;
mod csc;
mod csr;
mod dense;
mod dense_view;
mod display;
mod foreign;
mod gather;
mod multi_pattern;
mod multi_select;
mod operand;
mod pattern;
mod permutation;
mod pinned;
mod rows;
mod scale;
mod sddmm;
mod select;
mod sparse;
mod spgeam;
mod spgemm;
mod spmm;
mod spmv;
mod transpose;
mod triplets;
mod unsorted;
mod vector;
mod view;

pub use access::Row;
pub use blocks::BlockCsr;
pub use csc::Csc;
pub use csr::Csr;
pub use dense::Dense;
pub use dense_view::{DenseView, DenseViewMut, VectorView, VectorViewMut};
pub use foreign::Loan;
pub use multi_pattern::MultiPattern;
pub use operand::{Operand, OperandMut};
pub use pattern::Pattern;
pub use permutation::{Permutation, Reordering, ScaledPermutation};
pub use pinned::Pinned;
pub use select::Selection;
pub use spgeam::*;
pub use spgemm::*;
pub use spmv::MulOptions;
pub use triplets::Triplets;
pub use unsorted::UnsortedCsr;
pub use vector::Vector;
pub use view::CsrView;

#[cfg(any(feature = "faer", feature = "nalgebra", feature = "ndarray"))]
pub(crate) use operand::sealed::Sealed;
pub(crate) use sparse::sparse_methods;
pub(crate) use spmv::{Multiply, products};
