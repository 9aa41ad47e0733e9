//! SpMM and SDDMM on a GPU, beside cuSPARSE.

mod gpu_support;
mod support;

use clap::Parser;
use gpu_support::{Gpu, address, call, data_type};
use sparsile::generate::random_values;
use sparsile::{Csr, Dense, Exec, Result, Scalar, Vector, f16};
use std::time::Duration;
use support::{Args, Cell, Table, ensure_close, median, once, tolerance};

#[derive(Parser)]
struct DenseArgs {
    #[command(flatten)]
    common: Args,
    /// The cases: dense columns, then `c` for operands stored by columns or `h` for f16
    #[arg(long, value_delimiter = ',', default_value = "8,64,3,100,256,8c,64c,64h")]
    cases: Vec<String>,
}

const HEADERS: [&str; 9] = [
    "cuSPARSE SpMM",
    "SpMM",
    "of bandwidth",
    "OpenCL",
    "cuSPARSE SDDMM",
    "SDDMM",
    "of bandwidth",
    "OpenCL",
    "SDDMM set-up",
];

// cuSPARSE's numbers for operations and algorithms.
const PLAIN: i32 = 0;
const TRANSPOSED: i32 = 1;
const SPMM_ALGORITHMS: [i32; 3] = [4, 6, 12];

fn main() -> Result<()> {
    let (args, gpu) = (DenseArgs::parse(), Gpu::new()?);
    let bandwidth = gpu.bandwidth()?;
    println!(
        "A copy moves {:.2} TB/s. OpenCL is against our CUDA, and other ratios against cuSPARSE.\n",
        bandwidth / 1e12
    );
    for &set in &args.common.sets {
        let mut tables = Vec::from_iter(args.cases.iter().map(|case| Table::new(format!("{set:?}, {case}"), HEADERS)));
        for input in args.common.inputs(set, 1.0) {
            let input = input?;
            let single = Problem::<f32>::pair(&gpu, &input.matrix()?)?;
            for (table, case) in tables.iter_mut().zip(&args.cases) {
                let width = case.trim_end_matches(['c', 'h']).parse().expect("a case starts with a number");
                let by_columns = case.contains('c');
                let cells = match case.contains('h') {
                    true => {
                        compare::<f16>(&gpu, &Problem::pair(&gpu, &input.matrix()?)?, width, by_columns, bandwidth)?
                    }
                    false => compare(&gpu, &single, width, by_columns, bandwidth)?,
                };
                table.row(&input.name, cells);
            }
        }
        tables.iter().try_for_each(|table| args.common.show(table))?;
    }
    Ok(())
}

/// A matrix on one executor, and random numbers there to fill dense operands with.
struct Problem<T> {
    a: Csr<T>,
    noise: Vector<T>,
}

/// A prime, so that no two rows or columns of an operand are alike.
const NOISE: usize = 1_000_003;
/// The elements of each result that are checked.
const CHECKED: usize = 100_000;

impl<T: Scalar<Compute = f32>> Problem<T> {
    fn pair(gpu: &Gpu, host: &Csr<T>) -> Result<[Self; 2]> {
        // Small, so that the longest row's sum fits f16.
        let noise = Vec::from_iter(
            random_values::<f32>(NOISE, 2)?.into_iter().map(|value| sparsile::Value::convert::<T>(value / 16.0)),
        );
        let on = |exec: &Exec| {
            Ok::<_, sparsile::Error>(Self { a: host.to(exec)?, noise: Vector::from_slice(exec, &noise)? })
        };
        Ok([on(&gpu.cuda)?, on(&gpu.opencl)?])
    }

    fn dense(&self, rows: usize, cols: usize, by_columns: bool) -> Result<Dense<T>> {
        let mut elements = Vector::zeros(self.a.exec(), rows * cols)?;
        let (copies, rest) = (rows * cols / NOISE, rows * cols % NOISE);
        let repeated = self.noise.view().into_matrix(copies, NOISE, (0, 1))?;
        elements.view_mut()?.into_matrix(copies, NOISE, (NOISE, 1))?.copy_from(&repeated)?;
        elements.view_mut()?.slice(copies * NOISE..rows * cols)?.copy_from(&self.noise.view().slice(0..rest)?)?;
        if by_columns { Dense::from_columns(rows, cols, elements) } else { Dense::from_rows(rows, cols, elements) }
    }

    /// Our times for both products, the set-up of the second, and samples of both results.
    fn run(&self, width: usize, by_columns: bool) -> Result<([Duration; 3], [Vec<T>; 2])> {
        let (a, exec) = (&self.a, self.a.exec());
        let (x, mut y) = (self.dense(a.cols(), width, by_columns)?, self.dense(a.rows(), width, by_columns)?);
        let mut c = a.clone();
        let sddmm = median(exec, || c.sddmm::<T>(1.0, &y, &x.t(), 0.0))?;
        let (offsets, columns) = (a.pattern().offsets(), a.pattern().column_ids());
        c = Csr::new(a.rows(), a.cols(), offsets, columns, c.into_arrays().2)?;
        let (_, first_call) = once(exec, || c.sddmm::<T>(1.0, &y, &x.t(), 0.0))?;
        let spmm = median(exec, || a.mul_into(&x, &mut y))?;
        Ok(([spmm, sddmm, first_call.saturating_sub(sddmm)], [sample(y.elements())?, sample(c.values())?]))
    }
}

/// Evenly spaced elements, since whole results would take most of the time to fetch.
fn sample<T: Scalar>(result: &Vector<T>) -> Result<Vec<T>> {
    let step = (result.len() / CHECKED) | 1;
    result.view().into_matrix(result.len() / step, 1, (step, 1))?.to_vec()
}

fn compare<T: Scalar<Compute = f32>>(
    gpu: &Gpu,
    [cuda, opencl]: &[Problem<T>; 2],
    width: usize,
    by_columns: bool,
    bandwidth: f64,
) -> Result<Vec<Cell>> {
    let (([spmm, sddmm, set_up], results), (opencl_times, opencl_results)) =
        (cuda.run(width, by_columns)?, opencl.run(width, by_columns)?);
    ensure_close("OpenCL", &opencl_results.concat(), &results.concat(), 0.0)?;
    gpu.opencl.device().expect("OpenCL is a device").release_spare_memory();

    let a = &cuda.a;
    let (x, y) = (cuda.dense(a.cols(), width, by_columns)?, cuda.dense(a.rows(), width, by_columns)?);
    let c = Csr::from_pattern(a.pattern(), Vector::<T>::zeros(&gpu.cuda, a.nnz())?)?;
    let peer_sddmm = cusparse_sddmm(gpu, &y, &x, &c)?;
    ensure_close("SDDMM", &results[1], &sample(c.values())?, tolerance::<T>())?;
    let mut peer_spmm = Duration::MAX;
    for algorithm in SPMM_ALGORITHMS {
        // Not every algorithm takes every layout and type.
        peer_spmm = peer_spmm.min(cusparse_spmm(gpu, a, &x, &y, algorithm).unwrap_or(Duration::MAX));
        // cuSPARSE sums the parts of a long row in the output's type, which f16 cannot hold.
        if algorithm == SPMM_ALGORITHMS[1] && size_of::<T>() > 2 {
            ensure_close("SpMM", &results[0], &sample(y.elements())?, tolerance::<T>())?;
        }
    }

    let bytes = a.nnz() * (size_of::<T>() + 4) + a.rows() * 4 + (a.rows() + a.cols()) * width * size_of::<T>();
    let cells = |peer, ours: Duration, opencl| {
        [
            Cell::Time(peer),
            Cell::speedup(peer, ours),
            Cell::Share(bytes as f64 / bandwidth / ours.as_secs_f64()),
            Cell::speedup(ours, opencl),
        ]
    };
    let (spmm, sddmm) = (cells(peer_spmm, spmm, opencl_times[0]), cells(peer_sddmm, sddmm, opencl_times[1]));
    Ok(spmm.into_iter().chain(sddmm).chain([Cell::Time(set_up)]).collect())
}

/// The time of one algorithm, with its buffer made and its preprocessing done.
fn cusparse_spmm<T: Scalar>(gpu: &Gpu, a: &Csr<T>, x: &Dense<T>, y: &Dense<T>, algorithm: i32) -> Result<Duration> {
    let (a, x, y, compute, mut bytes) = (gpu.csr(a)?, gpu.dense(x)?, gpu.dense(y)?, data_type::<f32>(), 0usize);
    let (one, zero) = (&1f32 as *const f32, &0f32 as *const f32);
    call!(
        gpu,
        cusparseSpMM_bufferSize(gpu.handle, PLAIN, PLAIN, one, a, x, zero, y, compute, algorithm, &raw mut bytes)
    )?;
    let workspace = gpu.workspace(bytes)?;
    let buffer = address(&workspace);
    call!(gpu, cusparseSpMM_preprocess(gpu.handle, PLAIN, PLAIN, one, a, x, zero, y, compute, algorithm, buffer))?;
    median(&gpu.cuda, || {
        call!(gpu, cusparseSpMM(gpu.handle, PLAIN, PLAIN, one, a, x, zero, y, compute, algorithm, buffer))
    })
}

/// The time of `C = U V^T`. cuSPARSE has one algorithm for it.
fn cusparse_sddmm<T: Scalar>(gpu: &Gpu, u: &Dense<T>, v: &Dense<T>, c: &Csr<T>) -> Result<Duration> {
    let (u, v, c, compute, mut bytes) = (gpu.dense(u)?, gpu.dense(v)?, gpu.csr(c)?, data_type::<f32>(), 0usize);
    let (one, zero) = (&1f32 as *const f32, &0f32 as *const f32);
    call!(
        gpu,
        cusparseSDDMM_bufferSize(gpu.handle, PLAIN, TRANSPOSED, one, u, v, zero, c, compute, 0i32, &raw mut bytes)
    )?;
    let workspace = gpu.workspace(bytes)?;
    let buffer = address(&workspace);
    call!(gpu, cusparseSDDMM_preprocess(gpu.handle, PLAIN, TRANSPOSED, one, u, v, zero, c, compute, 0i32, buffer))?;
    median(&gpu.cuda, || {
        call!(gpu, cusparseSDDMM(gpu.handle, PLAIN, TRANSPOSED, one, u, v, zero, c, compute, 0i32, buffer))
    })
}
