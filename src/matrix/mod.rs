//! The public matrix and vector types. They check arguments once, then call the executor.

mod cast;
mod csr;
mod dense;
mod dense_view;
mod gather;
mod multi_pattern;
mod operand;
mod pattern;
mod spgeam;
mod spgemm;
mod spmv;
mod transpose;
mod triplets;
mod vector;
mod view;

pub use csr::Csr;
pub use dense::Dense;
pub use dense_view::{DenseView, DenseViewMut, VectorView, VectorViewMut};
pub use multi_pattern::MultiPattern;
pub use operand::{Operand, OperandMut};
pub use pattern::Pattern;
pub use spgeam::*;
pub use spgemm::*;
pub use spmv::MulOptions;
pub use triplets::Triplets;
pub use vector::Vector;
pub use view::CsrView;

pub(crate) use spmv::{Multiply, products};
