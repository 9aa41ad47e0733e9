//! An iteration of CG on a GPU, beside a loop of cuSPARSE and cuBLAS calls.

mod gpu_support;
mod support;

use clap::Parser;
use gpu_support::{Blas, Gpu, address, call, data_type};
use sparsile::solve::Jacobi;
use sparsile::{Csr, Result, Vector};
use std::time::Duration;
use support::{Cell, Table, ensure_close, once, poisson};

#[derive(Parser)]
struct Args {
    /// Unknowns along a side of each grid
    #[arg(long, value_delimiter = ',', default_value = "20,50,100,200")]
    sides: Vec<usize>,
    #[arg(long, default_value = "200")]
    iterations: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let (Args { sides, iterations, .. }, gpu) = (Args::parse(), Gpu::new()?);
    let blas = Blas::new(&gpu)?;
    let headers =
        ["vendor", "in place", "packed", "OpenCL packed", "vendor over in place", "vendor over packed", "packing"];
    let mut table = Table::new("CG", headers);
    for side in sides {
        let host = poisson::matrix(side)?;
        let (a, other) = (host.to(&gpu.cuda)?, host.to(&gpu.opencl)?);
        a.pack()?;
        let ((packed, packing), other_packed) = (once(&gpu.cuda, || a.pack())?, other.pack()?);
        for has_jacobi in [false, true] {
            let jacobi = |a: &Csr<f64>| has_jacobi.then(|| Jacobi::new(a)).transpose();
            let (in_place, x) = poisson::iteration(&poisson::in_place(&a), jacobi(&a)?.as_ref(), iterations)?;
            let (fast, packed_x) = poisson::iteration(&packed, jacobi(&a)?.as_ref(), iterations)?;
            let (opencl, opencl_x) = poisson::iteration(&other_packed, jacobi(&other)?.as_ref(), iterations)?;
            assert!(x == packed_x && x == opencl_x, "the bits differ");

            let vendor = |algorithm| vendor_iteration(&gpu, &blas, &a, algorithm, has_jacobi, iterations, &x);
            let peer = vendor(CSR_ALGORITHMS[0])?.min(vendor(CSR_ALGORITHMS[1])?);
            let times = [peer, in_place, fast, opencl].map(Cell::Time).into_iter();
            let cells =
                times.chain([in_place, fast].map(|ours| Cell::speedup(peer, ours))).chain([Cell::Time(packing)]);
            table.row(&format!("{side}^3{}", if has_jacobi { ", Jacobi" } else { "" }), cells);
        }
    }
    println!("{table}");
    Ok(())
}

const CSR_ALGORITHMS: [i32; 2] = [2, 3];
const PLAIN: i32 = 0;

/// The fewest calls that do an iteration: `geam` updates `p` in one pass, and `dgmm` is Jacobi.
fn vendor_iteration(
    gpu: &Gpu,
    blas: &Blas,
    a: &Csr<f64>,
    algorithm: i32,
    has_jacobi: bool,
    iterations: usize,
    expected: &[f64],
) -> Result<Duration> {
    let (n, handle, one, zero, kind) = (a.rows() as i32, blas.1, &1f64, &0f64, data_type::<f64>());
    let new = || Vector::<f64>::zeros(&gpu.cuda, a.rows());
    let (mut vectors, inverse) = ([new()?, new()?, new()?, new()?], a.diagonal()?.reciprocal()?);
    let ([x, r, p, q], d) = (vectors.each_ref().map(address), address(&inverse));
    let (matrix, input, output, mut bytes) = (gpu.csr(a)?, gpu.vector(&vectors[2])?, gpu.vector(&vectors[3])?, 0usize);
    call!(
        gpu,
        cusparseSpMV_bufferSize(gpu.handle, PLAIN, one, matrix, input, zero, output, kind, algorithm, &raw mut bytes)
    )?;
    let workspace = gpu.workspace(bytes)?;
    let spare = address(&workspace);
    call!(gpu, cusparseSpMV_preprocess(gpu.handle, PLAIN, one, matrix, input, zero, output, kind, algorithm, spare))?;

    let dot = |x: u64, y: u64| {
        let mut sum = 0f64;
        call!(blas, cublasDdot_v2(handle, n, x, 1i32, y, 1i32, &raw mut sum)).map(|()| sum)
    };
    let axpy = |alpha: f64, x: u64, y: u64| call!(blas, cublasDaxpy_v2(handle, n, &raw const alpha, x, 1i32, y, 1i32));
    let time = poisson::median_solve(|| {
        for (vector, value) in vectors.iter_mut().zip([0.0, 1.0, 0.0]) {
            vector.view_mut()?.fill(value)?;
        }
        let mut before = f64::INFINITY;
        let mut iterate = || {
            // The residual's norm is what a solver tests for convergence.
            let (mut rz, mut z) = (dot(r, r)?, r);
            if has_jacobi {
                call!(blas, cublasDdgmm(handle, 0i32, n, 1i32, r, n, d, 1i32, q, n))?;
                (rz, z) = (dot(r, q)?, q);
            }
            let beta = rz / std::mem::replace(&mut before, rz);
            call!(blas, cublasDgeam(handle, PLAIN, PLAIN, n, 1i32, &raw const beta, p, n, one, z, n, p, n))?;
            call!(gpu, cusparseSpMV(gpu.handle, PLAIN, one, matrix, input, zero, output, kind, algorithm, spare))?;
            let alpha = rz / dot(p, q)?;
            axpy(alpha, p, x).and(axpy(-alpha, q, r))
        };
        gpu.cuda.time(|| (0..iterations).try_for_each(|_| iterate()))
    })?;
    ensure_close("x", expected, &vectors[0].to_vec()?, 1e-6).map(|()| time / iterations as u32)
}
