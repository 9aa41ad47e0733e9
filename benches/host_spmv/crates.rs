//! Products with a vector, against the other Rust crates on the same arrays.

use crate::Bench;
use crate::support::{Cell, Set, ensure_close, median, tolerance};
use faer::sparse::SparseRowMatRef;
use faer::sparse::linalg::matmul::sparse_dense_matmul;
use faer::{Accum, ColMut, ColRef, Par};
use sparsile::Result;
use sparsile::generate::random_values;
use sprs::CsMatViewI;
use std::hint::black_box;

pub fn against_crates(bench: &Bench, set: Set) -> Result<()> {
    bench.table("SpMV, f64, Rust crates", set, &["entries", "sprs", "faer", "in place", "ratio"], |input| {
        let (exec, a) = (&bench.exec, input.matrix::<f64>()?);
        let (x, mut y) = (random_values::<f64>(a.cols(), 2)?, vec![0.0; a.rows()]);
        let in_place = median(exec, || a.mul_into(&x, black_box(&mut y)))?;
        let ours = y.clone();

        // sprs only adds to `y`, and is not charged for clearing it.
        let view = CsMatViewI::try_from(&a)?;
        let add = |y: &mut [f64]| sprs::prod::mul_acc_mat_vec_csr(view, &x[..], black_box(y));
        y.fill(0.0);
        add(&mut y);
        ensure_close("sprs", &ours, &y, tolerance::<f64>())?;
        let sprs = median(exec, || {
            add(&mut y);
            Ok(())
        })?;

        let view = SparseRowMatRef::try_from(&a)?;
        let faer = median(exec, || {
            let (x, y) = (ColRef::from_slice(&x).as_mat(), ColMut::from_slice_mut(black_box(&mut y)).as_mat_mut());
            sparse_dense_matmul(y, Accum::Replace, view, x, 1.0, Par::rayon(0));
            Ok(())
        })?;
        ensure_close("faer", &ours, &y, tolerance::<f64>())?;
        let times = [sprs, faer, in_place].map(Cell::Time);
        Ok([Cell::Count(a.nnz())].into_iter().chain(times).chain([Cell::speedup(sprs.min(faer), in_place)]).collect())
    })
}
