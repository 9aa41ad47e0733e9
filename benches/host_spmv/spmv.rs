//! Products with a vector.

use crate::Bench;
use crate::host_peers::{self, Real};
use crate::support::{Cell, Set, Table, ensure_close, median, once, tolerance};
use sparsile::generate::random_values;
use sparsile::{Csr, Result, Vector};
use std::time::Duration;

pub fn against_peers<T: Real>(bench: &Bench, set: Set) -> Result<()> {
    let headers = [
        "entries",
        "MKL",
        "GraphBLAS",
        "in place",
        "ratio",
        "bandwidth",
        "first call",
        "MKL optimized",
        "packed",
        "ratio",
        "bandwidth",
        "MKL set-up",
        "pack",
        "new values",
    ];
    let charted = [(4, "CSR in place, against MKL and GraphBLAS"), (9, "packed, against optimized MKL too")];
    bench.fill(Table::new(format!("SpMV on the host, {}, {set}", T::TYPE), headers).charting(&charted), set, |input| {
        let (exec, a) = (&bench.exec, input.matrix::<T>()?);
        let (x, mut y) = (random_values::<T>(a.cols(), 2)?, Vector::<T>::filled(exec, a.rows(), T::ZERO)?.into_vec()?);
        let ((), first_call) = once(exec, || a.mul_into(&x, &mut y))?;
        let in_place = median(exec, || a.mul_into(&x, &mut y))?;
        let ours = y.clone();
        let check = |what: &str, y: &mut [T], tolerance: f64| {
            ensure_close(what, &ours, y, tolerance)?;
            y.fill(T::ZERO);
            Ok::<_, sparsile::Error>(())
        };
        y.fill(T::ZERO);

        let (mut packed, pack) = once(exec, || a.pack())?;
        let ((), update) = once(exec, || packed.update(&a))?;
        let fast = median(exec, || packed.mul_into(&x, &mut y))?;
        check("packed", &mut y, 0.0)?;

        let mut handle = bench.mkl.matrix(&a)?;
        let mkl = host_peers::median(handle.spmv(&x, &mut y)?)?;
        check("MKL", &mut y, tolerance::<T>())?;
        let ((), set_up) = once(exec, || handle.optimize_spmv())?;
        let optimized = host_peers::median(handle.spmv(&x, &mut y)?)?;
        check("optimized MKL", &mut y, tolerance::<T>())?;
        let graphblas = graphblas(bench, &a, &x, &ours)?;

        // What CSR must move, so a packed matrix can pass 100%.
        let bytes = (a.nnz() + a.rows()) * (size_of::<T>() + size_of::<i32>()) + size_of_val(&x[..]);
        let share = |time: Duration| Cell::Share(bytes as f64 / time.as_secs_f64() / bench.bandwidth);
        Ok(vec![
            Cell::Count(a.nnz()),
            Cell::Time(mkl),
            Cell::Time(graphblas),
            Cell::Time(in_place),
            Cell::speedup(mkl.min(graphblas), in_place),
            share(in_place),
            Cell::Time(first_call),
            Cell::Time(optimized),
            Cell::Time(fast),
            Cell::speedup(optimized.min(mkl).min(graphblas), fast),
            share(fast),
            Cell::Time(set_up),
            Cell::Time(pack),
            Cell::Time(update),
        ])
    })
}

/// The faster of `y = A x` and `y += A x`. The second is not charged for clearing `y`.
fn graphblas<T: Real>(bench: &Bench, a: &Csr<T>, x: &[T], ours: &[T]) -> Result<Duration> {
    let peer = &bench.graphblas;
    let (a, x, mut best) = (peer.matrix(a)?, peer.vector(x)?, Duration::MAX);
    for adds in [false, true] {
        let y = peer.vector(&vec![T::ZERO; ours.len()])?;
        let mut job = peer.spmv::<T>(&a, &x, &y, adds)?;
        job()?;
        ensure_close("GraphBLAS", ours, &peer.elements(&y, ours.len())?, tolerance::<T>())?;
        best = best.min(median(&bench.exec, job)?);
    }
    host_peers::settle();
    Ok(best)
}
