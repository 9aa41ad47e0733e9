//! faer's sparse views convert both ways, its dense matrices and columns are operands, and our
//! matrices are its linear operators, so its solvers run on our products.
//!
//! A `Csr` or `Csc` is lent as a `SparseRowMatRef` or `SparseColMatRef`, with signed indices as their unsigned kin.
//! They and `CsrView` implement `LinOp`, `BiLinOp`, `Precond` and `BiPrecond`, and `Packed` implements `LinOp` and
//! `Precond`.
//!
//! ```
//! use faer::dyn_stack::{MemBuffer, MemStack};
//! use faer::matrix_free::{IdentityPrecond, conjugate_gradient as cg};
//! use faer::sparse::{SparseColMat, Triplet};
//! use faer::{Mat, Par};
//!
//! let entries = [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 3.0)].map(|(i, j, a)| Triplet::new(i, j, a));
//! let theirs = SparseColMat::<usize, f64>::try_new_from_triplets(2, 2, &entries).unwrap();
//! let a = sparsile::CsrView::try_from(&theirs)?.pack()?;
//!
//! let (b, mut x, identity) = (faer::mat![[4.0], [7.0]], Mat::zeros(2, 1), IdentityPrecond { dim: 2 });
//! let mut memory = MemBuffer::new(cg::conjugate_gradient_scratch(identity, &a, 1, Par::Seq));
//! let (params, stack) = (Default::default(), MemStack::new(&mut memory));
//! cg::conjugate_gradient(x.as_mut(), identity, &a, b.as_ref(), params, |_| {}, Par::Seq, stack).unwrap();
//! assert!((x - faer::mat![[1.0], [2.0]]).norm_max() < 1e-12);
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! An operator runs on its own executor, whatever `Par` says. One on a device copies each operand
//! there and back. faer's traits cannot return an error, so a wrong shape panics, as it does with
//! faer's own operators, and so does a failing device.

mod dense;
mod operator;
mod sparse;
