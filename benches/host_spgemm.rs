//! Rayon's sparse product beside MKL, GraphBLAS, faer and sprs, in `f64` with sorted output.

mod host_peers;
mod spgemm_support;
mod support;

use clap::Parser;
use host_peers::graphblas::MATERIALIZE;
use host_peers::mkl::{Handle, PLAIN};
use host_peers::{GraphBlas, Mkl, call};
use sparsile::{Csr, Exec, Result};
use spgemm_support::{Products, ensure_agrees};
use std::ptr::null_mut;
use std::time::Duration;
use support::{Cell, Table};

type Factors = [Csr<f64>; 2];
type Timer = fn(&Factors, &Csr<f64>) -> Result<Duration>;

/// These take long to build, so each is compared only with its feature.
const RUST_PEERS: &[(&str, Timer)] = &[
    #[cfg(feature = "faer")]
    ("faer ratio", time_faer),
    #[cfg(feature = "sprs")]
    ("sprs ratio", time_sprs),
];

fn main() -> Result<()> {
    let Products { args, products } = Products::parse();
    let (exec, mkl, graphblas) = (Exec::default(), Mkl::load()?, GraphBlas::load()?);
    println!("{} threads; {}; {}\n", rayon::current_num_threads(), mkl.version()?, graphblas.version()?);
    let headers = ["terms", "entries", "MKL", "GraphBLAS", "Rayon", "ratio"];
    let headers = [&headers[..], &Vec::from_iter(RUST_PEERS.iter().map(|peer| peer.0))].concat();
    for (&set, product) in args.sets.iter().flat_map(|set| products.iter().map(move |product| (set, product))) {
        let mut table = Table::new(
            format!("SpGEMM, {product:?}, {set}"),
            headers.iter().copied().chain(["plan", "numeric", "full / numeric"]),
        );
        for input in spgemm_support::inputs(&args, set, 1.0 / 64.0) {
            let input = input?;
            let Some(factors) = product.factors(&input)? else { continue };
            let Some(c) = spgemm_support::product(&input.name, &factors)? else { continue };
            let ours = support::median(&exec, || factors[0].multiply(&factors[1]).map(drop))?;
            let planned = spgemm_support::planned(&exec, &factors, ours)?;
            let (by_mkl, by_graphblas) = (time_mkl(&mkl, &factors, &c)?, time_graphblas(&graphblas, &factors, &c)?);
            let counts = [spgemm_support::terms(&factors)?, c.nnz()].map(Cell::Count);
            let times = [by_mkl, by_graphblas, ours].map(Cell::Time);
            let mut ratios = vec![Cell::speedup(by_mkl.min(by_graphblas), ours)];
            for (_, time) in RUST_PEERS {
                ratios.push(Cell::speedup(time(&factors, &c)?, ours));
            }
            table.row(&input.name, counts.into_iter().chain(times).chain(ratios).chain(planned));
        }
        args.show(&table)?;
    }
    Ok(())
}

/// A peer's arrays as a matrix shaped like `ours`. This also checks that the columns are sorted.
fn like<I: Copy + TryInto<i32>>(ours: &Csr<f64>, offsets: &[I], columns: &[I], values: &[f64]) -> Result<Csr<f64>> {
    let narrow = |ids: &[I]| Vec::from_iter(ids.iter().map(|&id| id.try_into().unwrap_or(-1)));
    Csr::new(ours.rows(), ours.cols(), narrow(offsets), narrow(columns), values.to_vec())
}

fn time_mkl(mkl: &Mkl, [a, b]: &Factors, ours: &Csr<f64>) -> Result<Duration> {
    let (library, a, b) = (mkl.library, mkl.matrix(a)?, mkl.matrix(b)?);
    let with_product = |inspect: &dyn Fn(Handle) -> Result<()>| {
        let mut c: Handle = null_mut();
        // SAFETY: these are the functions' types, and the handles are live.
        unsafe {
            call!(library, "mkl_sparse_spmm", PLAIN => i32, a.handle => Handle, b.handle => Handle, &mut c => *mut Handle)?;
            call!(library, "mkl_sparse_order", c => Handle)?;
            inspect(c)?;
            call!(library, "mkl_sparse_destroy", c => Handle)
        }
    };
    with_product(&|c| {
        let (mut base, mut rows, mut cols) = (0, 0, 0);
        let (mut starts, mut ends, mut columns, mut values) = (null_mut(), null_mut(), null_mut(), null_mut());
        // SAFETY: this is the function's type, and it gives arrays of these lengths that live with `c`.
        unsafe {
            call!(library, "mkl_sparse_d_export_csr", c => Handle, &mut base => *mut i32, &mut rows => *mut i32,
                &mut cols => *mut i32, &mut starts => *mut *mut i32, &mut ends => *mut *mut i32,
                &mut columns => *mut *mut i32, &mut values => *mut *mut f64)?;
            let offsets = [&[0], std::slice::from_raw_parts(ends, rows as usize)].concat();
            let nnz = offsets[rows as usize] as usize;
            let (columns, values) = (std::slice::from_raw_parts(columns, nnz), std::slice::from_raw_parts(values, nnz));
            ensure_agrees("MKL", ours, &like(ours, &offsets, columns, values)?)
        }
    })?;
    host_peers::median(|| with_product(&|_| Ok(())))
}

fn time_graphblas(graphblas: &GraphBlas, [a, b]: &Factors, ours: &Csr<f64>) -> Result<Duration> {
    let (library, a, b) = (graphblas.library, graphblas.matrix(a)?, graphblas.matrix(b)?);
    let (element, semiring) = (graphblas.builtin("GrB_FP64")?, graphblas.builtin("GrB_PLUS_TIMES_SEMIRING_FP64")?);
    let with_product = |inspect: &dyn Fn(Handle) -> Result<()>| {
        let mut c: Handle = null_mut();
        // SAFETY: these are the functions' types, and the objects are live.
        unsafe {
            call!(library, "GrB_Matrix_new", &mut c => *mut Handle, element => Handle, ours.rows() as u64 => u64,
                ours.cols() as u64 => u64)?;
            call!(library, "GrB_mxm", c => Handle, null_mut() => Handle, null_mut() => Handle, semiring => Handle,
                a.handle => Handle, b.handle => Handle, null_mut() => Handle)?;
            call!(library, "GrB_Matrix_wait", c => Handle, MATERIALIZE => i32)?;
            inspect(c)?;
            call!(library, "GrB_Matrix_free", &mut c => *mut Handle)
        }
    };
    with_product(&|c| {
        let (mut offsets, mut columns, mut values) =
            (vec![0u64; ours.rows() + 1], vec![0; ours.nnz()], vec![0.0; ours.nnz()]);
        let mut lengths = [offsets.len(), columns.len(), values.len()].map(|len| len as u64);
        let [for_offsets, for_columns, for_values] = &mut lengths;
        // SAFETY: this is the function's type, and it refuses arrays that are too short. Format 0 is CSR.
        unsafe {
            call!(library, "GrB_Matrix_export_FP64", offsets.as_mut_ptr() => *mut u64, columns.as_mut_ptr() => *mut u64,
                values.as_mut_ptr() => *mut f64, for_offsets => *mut u64, for_columns => *mut u64,
                for_values => *mut u64, 0 => i32, c => Handle)?;
        }
        ensure_agrees("GraphBLAS", ours, &like(ours, &offsets, &columns, &values)?)
    })?;
    host_peers::median(|| with_product(&|_| Ok(())))
}

/// The offsets, the columns and the values, with the unsigned indices that the Rust peers want.
#[cfg(any(feature = "faer", feature = "sprs"))]
fn arrays(matrix: &Csr<f64>) -> Result<(Vec<u32>, Vec<u32>, Vec<f64>)> {
    let (offsets, columns, values) = matrix.cast_index::<u32>()?.into_arrays();
    Ok((offsets.to_vec()?, columns.to_vec()?, values.to_vec()?))
}

/// faer stores by columns, so it takes the same arrays as the transposes, in the other order.
#[cfg(feature = "faer")]
fn time_faer([a, b]: &Factors, ours: &Csr<f64>) -> Result<Duration> {
    use faer::sparse::{SparseColMat, SymbolicSparseColMat, linalg::matmul::sparse_sparse_matmul};
    let transposed = |matrix: &Csr<f64>| {
        let (offsets, columns, values) = arrays(matrix)?;
        let pattern = SymbolicSparseColMat::new_checked(matrix.cols(), matrix.rows(), offsets, None, columns);
        Ok::<_, sparsile::Error>(SparseColMat::new(pattern, values))
    };
    let (a, b) = (transposed(a)?, transposed(b)?);
    let multiply =
        || sparse_sparse_matmul(b.as_ref(), a.as_ref(), 1.0, faer::Par::rayon(0)).expect("faer has the memory");
    let c = multiply();
    ensure_agrees("faer", ours, &like(ours, c.col_ptr(), c.row_idx(), c.val())?)?;
    support::median(ours.exec(), || {
        std::hint::black_box(multiply());
        Ok(())
    })
}

#[cfg(feature = "sprs")]
fn time_sprs([a, b]: &Factors, ours: &Csr<f64>) -> Result<Duration> {
    let convert = |matrix: &Csr<f64>| {
        arrays(matrix).map(|(offsets, columns, values)| {
            sprs::CsMatI::new((matrix.rows(), matrix.cols()), offsets, columns, values)
        })
    };
    let (a, b) = (convert(a)?, convert(b)?);
    let c: sprs::CsMatI<f64, u32> = &a * &b;
    ensure_agrees("sprs", ours, &like(ours, &c.proper_indptr(), c.indices(), c.data())?)?;
    support::median(ours.exec(), || {
        std::hint::black_box(&a * &b);
        Ok(())
    })
}
