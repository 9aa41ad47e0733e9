//! The public matrix and vector types. They check arguments once, then call the executor.

mod blocks;
mod cast;
mod convert;
mod csc;
mod csr;
mod dense;
mod dense_view;
mod gather;
mod multi_pattern;
mod multi_select;
mod operand;
mod pattern;
mod permutation;
mod rows;
mod scale;
mod select;
mod sparse;
mod spgeam;
mod spgemm;
mod spmv;
mod transpose;
mod triplets;
mod unsorted;
mod vector;
mod view;

pub use blocks::BlockCsr;
pub use csc::Csc;
pub use csr::Csr;
pub use dense::Dense;
pub use dense_view::{DenseView, DenseViewMut, VectorView, VectorViewMut};
pub use multi_pattern::MultiPattern;
pub use operand::{Operand, OperandMut};
pub use pattern::Pattern;
pub use permutation::{Permutation, Reordering, ScaledPermutation};
pub use select::Selection;
pub use spgeam::*;
pub use spgemm::*;
pub use spmv::MulOptions;
pub use triplets::Triplets;
pub use unsorted::UnsortedCsr;
pub use vector::Vector;
pub use view::CsrView;

pub(crate) use sparse::sparse_methods;
pub(crate) use spmv::{Multiply, products};
