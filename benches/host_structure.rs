//! Rayon's transpose beside SciPy, faer and sprs, in `f64` with values.

mod host_peers;
mod support;

use clap::Parser;
use host_peers::scipy;
use sparsile::{Csr, Exec, Result};
use std::time::Duration;
use support::{Args, Cell, Table, ensure_close, median};

type Timer = fn(&Csr<f64>, &Csr<f64>) -> Result<Duration>;

/// These take long to build, so each is compared only with its feature.
const RUST_PEERS: &[(&str, Timer)] = &[
    #[cfg(feature = "faer")]
    ("faer ratio", time_faer),
    #[cfg(feature = "sprs")]
    ("sprs ratio", time_sprs),
];

fn main() -> Result<()> {
    let (args, exec) = (Args::parse(), Exec::default());
    println!("{} threads; {}\n", rayon::current_num_threads(), scipy::version()?);
    for &set in &args.sets {
        let headers =
            ["SciPy", "Rayon", "ratio"].into_iter().chain(RUST_PEERS.iter().map(|peer| peer.0)).chain(["new values"]);
        let mut table = Table::new(format!("Transpose, {set}"), headers);
        for input in args.inputs(set, 0.25) {
            let input = input?;
            let a = input.matrix::<f64>()?;
            let (time, mut ours) = (median(&exec, || a.transpose().map(drop))?, a.transpose()?);
            let (theirs, peer) = scipy::transpose(&a)?;
            assert!(ours.pattern().same_as(theirs.pattern())?, "SciPy's transpose has another pattern");
            ensure_close("SciPy", ours.values().as_slice()?, theirs.values().as_slice()?, 0.0)?;
            let mut ratios = vec![Cell::speedup(peer, time)];
            for (_, timer) in RUST_PEERS {
                ratios.push(Cell::speedup(timer(&a, &ours)?, time));
            }

            let map = a.pattern().transpose()?;
            ours = map.apply(&a)?;
            let reuse = Cell::Time(median(&exec, || map.apply_into(&a, &mut ours))?);
            table.row(&input.name, [peer, time].map(Cell::Time).into_iter().chain(ratios).chain([reuse]));
        }
        args.show(&table)?;
    }
    Ok(())
}

#[cfg(feature = "faer")]
fn time_faer(a: &Csr<f64>, ours: &Csr<f64>) -> Result<Duration> {
    use faer::sparse::{SparseRowMatRef, SymbolicSparseRowMatRef};
    let a = a.cast_index::<u32>()?;
    let (offsets, columns) = a.pattern().as_slices()?;
    let pattern = SymbolicSparseRowMatRef::new_checked(a.rows(), a.cols(), offsets, None, columns);
    let theirs = SparseRowMatRef::new(pattern, a.values().as_slice()?);
    let transpose = || theirs.to_col_major().expect("faer has the memory");
    ensure_close("faer", ours.values().as_slice()?, transpose().val(), 0.0)?;
    median(a.exec(), || {
        std::hint::black_box(transpose());
        Ok(())
    })
}

#[cfg(feature = "sprs")]
fn time_sprs(a: &Csr<f64>, ours: &Csr<f64>) -> Result<Duration> {
    let a = a.cast_index::<u32>()?;
    let (offsets, columns) = a.pattern().as_slices()?;
    let theirs = sprs::CsMatViewI::<f64, u32>::new((a.rows(), a.cols()), offsets, columns, a.values().as_slice()?);
    ensure_close("sprs", ours.values().as_slice()?, theirs.to_other_storage().data(), 0.0)?;
    median(a.exec(), || {
        std::hint::black_box(theirs.to_other_storage());
        Ok(())
    })
}
