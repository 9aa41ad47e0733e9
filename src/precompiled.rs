//! Compiles the solvers for `Csr<f64>` with this crate, so that a program does not do so again after each edit.
//!
//! A dependent crate links to the instances of generic functions that it finds here: to all of them in a development
//! build, and in a release build to those that are `#[inline(never)]`. So the ways into the solvers and the host
//! kernels have that attribute, and no parameter but the value and index types.

use crate::eigen::{Eigen, Svd};
use crate::solve::{Cholesky, Incomplete, LinearOperator, Lu, Multigrid};
use crate::{Csr, Result, Triplets, Vector};

/// Never called, and so left out by the linker. It is public only so that it is compiled.
#[doc(hidden)]
#[inline(never)]
pub fn precompile(list: &Triplets<f64>, b: &Vector<f64>, keep: fn(&dyn LinearOperator<f64>)) -> Result<()> {
    let a: Csr<f64> = list.to_csr()?;
    a.multiply(&a)?.solve(b)?;
    keep(&a.pack()?);
    Eigen::smallest(1).solve(&a)?;
    Svd::largest(1).solve(&a)?;

    let mut lu = Lu::new(&a)?;
    lu.refactor(&a)?;
    lu.solve(b)?;
    keep(&lu);
    keep(&Cholesky::new(&a)?);

    Incomplete::ilu0().factor(&a)?.update(&a)?;
    Multigrid::new(&a)?.update(&a)
}
