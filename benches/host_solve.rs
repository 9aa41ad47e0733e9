//! An iteration of CG on the host, beside faer's.

mod support;

use clap::Parser;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::matrix_free::conjugate_gradient::{CgParams, conjugate_gradient, conjugate_gradient_scratch};
use faer::matrix_free::{IdentityPrecond, LinOp};
use faer::sparse::{SparseColMatRef, SparseRowMatRef, SymbolicSparseColMatRef, SymbolicSparseRowMatRef};
use faer::{Mat, Par};
use sparsile::solve::Jacobi;
use sparsile::{Exec, Result};
use std::time::Duration;
use support::{Cell, Table, ensure_close, once, poisson};

#[derive(Parser)]
struct Args {
    /// Unknowns along a side of each grid
    #[arg(long, value_delimiter = ',', default_value = "20,128")]
    sides: Vec<usize>,
    #[arg(long, default_value = "40")]
    iterations: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Args { sides, iterations, .. } = Args::parse();
    let headers =
        ["faer", "in place", "packed", "faer over in place", "faer over packed", "packing", "packed, with Jacobi"];
    let mut table = Table::new(format!("CG on {} threads", rayon::current_num_threads()), headers);
    for side in sides {
        let a = poisson::matrix(side)?;
        let (packed, packing) = once(a.exec(), || a.pack())?;
        let (in_place, x) = poisson::iteration(&poisson::in_place(&a), None, iterations)?;
        let (fast, _) = poisson::iteration(&packed, None, iterations)?;
        let (with_jacobi, _) = poisson::iteration(&packed, Some(&Jacobi::new(&a)?), iterations)?;

        // The matrix is symmetric, so its arrays serve by rows and by columns. faer gets its best.
        let (pattern, n, values) = (a.pattern().cast_index::<u32>()?, a.rows(), a.values().as_slice()?);
        let (offsets, columns) = pattern.as_slices()?;
        let by_rows = SparseRowMatRef::new(SymbolicSparseRowMatRef::new_checked(n, n, offsets, None, columns), values);
        let by_columns =
            SparseColMatRef::new(SymbolicSparseColMatRef::new_checked(n, n, offsets, None, columns), values);
        let mut peer = Duration::MAX;
        for par in [Par::Seq, Par::rayon(0)] {
            peer = peer.min(faer_iteration(by_rows, par, iterations, &x)?);
            peer = peer.min(faer_iteration(by_columns, par, iterations, &x)?);
        }
        let times = [peer, in_place, fast].map(Cell::Time).into_iter();
        let ratios = [in_place, fast].map(|ours| Cell::speedup(peer, ours));
        table.row(&format!("{side}^3"), times.chain(ratios).chain([packing, with_jacobi].map(Cell::Time)));
    }
    println!("{table}");
    Ok(())
}

fn faer_iteration(a: impl LinOp<f64> + Copy, par: Par, iterations: usize, expected: &[f64]) -> Result<Duration> {
    let (identity, b) = (IdentityPrecond { dim: a.nrows() }, Mat::ones(a.nrows(), 1));
    let (mut x, mut memory) =
        (Mat::zeros(a.nrows(), 1), MemBuffer::new(conjugate_gradient_scratch(identity, a, 1, par)));
    // Told that the guess is zero, faer 0.24 leaves its residual unset.
    let params = CgParams { rel_tolerance: 0.0, max_iters: iterations, ..Default::default() };
    let time = poisson::median_solve(|| {
        x.fill(0.0);
        Exec::default().time(|| {
            let outcome = conjugate_gradient(
                x.as_mut(),
                identity,
                a,
                b.as_ref(),
                params,
                |_| {},
                par,
                MemStack::new(&mut memory),
            );
            assert!(outcome.is_err(), "faer stopped early");
            Ok(())
        })
    })?;
    ensure_close("x", expected, x.col_as_slice(0), 1e-7).map(|()| time / iterations as u32)
}
