//! Direct solves beside faer, SuperLU and SuiteSparse, and the automatic solve beside every explicit choice.

#[path = "../host_peers/mod.rs"]
mod host_peers;
#[path = "../support/mod.rs"]
mod support;

mod automatic;

use clap::Parser;
use faer::linalg::solvers::Solve;
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use faer::{MatMut, Par, Side};
use sparsile::io::{Field, Reader};
use sparsile::solve::{Cholesky, Lu};
use sparsile::{Complex, Csr, Float, Result, vector};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use support::{Cell, Table};

#[derive(Parser)]
struct Args {
    /// Files of `systems` or `matrices` in the public data, or grids such as 40x40x40; `-lu` after one skips Cholesky
    #[arg(long, value_delimiter = ',', default_value = INPUTS)]
    only: Vec<String>,
    /// Times the automatic solve instead
    #[arg(long)]
    automatic: bool,
    /// Leaves out the peers
    #[arg(long)]
    alone: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

const INPUTS: &str = "cvxbqp1,Dubcova1,bcsstk16,nos7,wang4,sherman3,add32,orsreg_1,nnc1374,aug3dcqp,helmholtz_2D,\
    young3c,500x500,300x300-lu,28x28x28,24x24x24-lu,adder_dcop_05,memplus";

fn main() -> Result<()> {
    let args = Args::parse();
    let headers =
        ["factors", "whole", "faer", "SuperLU", "UMFPACK", "CHOLMOD", "fill over SuperLU's", "refactor", "KLU's"];
    let mut table = match args.automatic {
        true => automatic::table(),
        false => Table::new(format!("Direct solves on {} threads", rayon::current_num_threads()), headers),
    };
    for name in &args.only {
        let (input, is_lu) = name.strip_suffix("-lu").map_or((&name[..], false), |input| (input, true));
        let cells = match input.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>() {
            Ok(sides) => row(&args, &grid(&sides)?, is_lu)?,
            Err(_) => {
                let root = std::env::var_os("SPARSILE_TEST_DATA").map_or("../shared/data".into(), PathBuf::from);
                let paths = ["systems", "matrices"].map(|folder| root.join(format!("{folder}/{input}.mtx.gz")));
                let file = Reader::open(&paths[usize::from(!paths[0].exists())])?;
                match file.header().field() {
                    Field::Complex => row::<Complex<f64>>(&args, &file.read()?, is_lu)?,
                    _ => row::<f64>(&args, &file.read()?, is_lu)?,
                }
            }
        };
        table.row(name, cells);
    }
    println!("{table}");
    Ok(())
}

/// Poisson's matrix.
fn grid(sides: &[usize]) -> Result<Csr<f64>> {
    let (len, mut step) = (sides.iter().product(), 1);
    let mut list = sparsile::Triplets::new(len, len)?;
    for &side in sides {
        list.extend((0..len).map(|at| (at, at, 2.0)))?;
        let inner = (0..len).filter(|at| at / step % side + 1 < side);
        list.extend(inner.flat_map(|at| [(at, at + step, -1.0), (at + step, at, -1.0)]))?;
        step *= side;
    }
    list.to_csr()
}

/// The median of the runs that fit in a moment, as for the peers in Python.
fn median(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut times = Vec::new();
    while times.iter().sum::<Duration>() < Duration::from_millis(250) && times.len() < 21 {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[(times.len() - 1) / 2])
}

fn row<T: Float + ComplexField>(args: &Args, a: &Csr<T>, is_lu: bool) -> Result<Vec<Cell>> {
    if args.automatic {
        return automatic::row(a);
    }
    let b = a.mul(&vec![T::ONE; a.rows()])?;
    macro_rules! ours {
        ($kind:ident, $factors:expr, $fill:expr) => {{
            let mut factors = $factors;
            let refactor = median(|| factors.refactor(a))?;
            let fill = $fill(factors.nnz() as u64);
            drop(factors);
            (stringify!($kind), median(|| verify(a, &$kind::new(a)?.solve(&b)?, &b))?, refactor, fill)
        }};
    }
    let (kind, whole, refactor, fill) = match Cholesky::new(a).ok().filter(|_| !is_lu) {
        Some(factors) => ours!(Cholesky, factors, |entries| 2 * entries),
        None => ours!(Lu, Lu::new(a)?, |entries| entries + a.rows() as u64),
    };
    let mut peers = if args.alone { serde_json::json!({}) } else { in_python(a, kind == "Cholesky")? };
    if !args.alone {
        peers["faer"] = with_faer(a, &b, kind == "Cholesky")?.as_secs_f64().into();
    }
    let cell = |peer: &str, ratio: &dyn Fn(f64) -> f64| {
        peers[peer].as_f64().map_or(Cell::Text(String::new()), |found| Cell::Ratio(ratio(found)))
    };
    let times = ["faer", "superlu", "umfpack", "cholmod"].map(|peer| cell(peer, &|time| time / whole.as_secs_f64()));
    let fill = cell("superlu_fill", &|theirs| fill as f64 / theirs);
    let klu = cell("klu_refactor", &|time| time / refactor.as_secs_f64());
    Ok([Cell::Text(kind.into()), Cell::Time(whole)]
        .into_iter()
        .chain(times)
        .chain([fill, Cell::Time(refactor), klu])
        .collect())
}

fn verify<T: Float>(a: &Csr<T>, x: &[T], b: &[T]) -> Result<()> {
    let mut r = a.mul(x)?;
    vector::axpy(-T::ONE, b, &mut r)?;
    let (residual, size): (f64, f64) = (vector::norm(&r)?.into(), vector::norm(b)?.into());
    assert!(residual <= 1e-6 * size, "the residual is {residual:e}");
    Ok(())
}

/// With one thread or all, whichever is faster.
fn with_faer<T: Float + ComplexField>(a: &Csr<T>, b: &[T], is_definite: bool) -> Result<Duration> {
    let (columns, len) = (a.transpose()?.cast_index::<u32>()?, a.rows());
    let (offsets, rows) = columns.pattern().as_slices()?;
    let pattern = SymbolicSparseColMatRef::new_checked(len, len, offsets, None, rows);
    let matrix = SparseColMatRef::new(pattern, columns.values().as_slice()?);
    let time = |threads| {
        faer::set_global_parallelism(threads);
        median(|| {
            let mut x = b.to_vec();
            let target = MatMut::from_column_major_slice_mut(&mut x, len, 1);
            match is_definite {
                true => matrix.sp_cholesky(Side::Lower).expect("it is definite").solve_in_place(target),
                false => matrix.sp_lu().expect("it is not singular").solve_in_place(target),
            }
            verify(a, &x, b)
        })
    };
    Ok(time(Par::Seq)?.min(time(Par::rayon(0))?))
}

fn in_python<T: Float>(a: &Csr<T>, is_definite: bool) -> Result<serde_json::Value> {
    let (offsets, columns) = a.pattern().as_slices()?;
    let ids =
        [a.rows() as i32, a.nnz() as i32, is_definite.into()].into_iter().chain(offsets.iter().chain(columns).copied());
    let parts = a.values().as_slice()?.iter().map(|value| value.to_number().parts());
    let parts = parts.flat_map(|(re, im)| [re, im].into_iter().take(size_of::<T>() / 8));
    let input = Vec::from_iter(ids.flat_map(|id| i64::from(id).to_ne_bytes()).chain(parts.flat_map(f64::to_ne_bytes)));
    let output = host_peers::scipy::python(include_str!("peers.py"), &input)?;
    Ok(serde_json::from_slice(&output).map_err(std::io::Error::other)?)
}
