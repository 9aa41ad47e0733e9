//! Matrices and vectors spread by rows over MPI ranks, with the same bits as on one process.
//!
//! ```no_run
//! use sparsile::distributed::{Matrix, Ranks, Split};
//! use sparsile::solve::{Method, Solver};
//!
//! // A GPU for each rank.
//! Ranks::run("cuda", |ranks| {
//!     let a = Matrix::<f64>::read(ranks, "a.mtx", &Split::new())?;
//!     let b = a.row_distribution().read_vector("b.mtx")?;
//!     let mut x = a.column_distribution().filled(0.0)?;
//!     let report = Solver::new(Method::Cg).preconditioner(a.jacobi(1)?).solve(&a, &b, &mut x)?;
//!     a.column_distribution().write("x.mtx", &x)
//! })?;
//! # Ok::<(), sparsile::Error>(())
//! ```
//!
//! A distributed vector is an ordinary [`Vector`](crate::Vector) on each rank, with the elements that
//! a [`Distribution`] gives that rank.
//!
//! Calls that return a `Result` are collective: every rank makes them, in one order, and an error on
//! any rank is an error on all. If you start MPI yourself, drop everything from this module before
//! it is finalized.

mod auto;
mod build;
mod channel;
mod distribution;
mod halo;
mod incomplete;
mod matrix;
mod multigrid;
mod ranks;
mod split;
mod sums;
mod vectors;

pub use distribution::Distribution;
pub use matrix::Matrix;
pub use mpi;
pub use ranks::Ranks;
pub use split::Split;
