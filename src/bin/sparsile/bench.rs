//! `sparsile bench`

use crate::bench_sample;
use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::multiply::ALGORITHM_HELP;
use crate::report::Report;
use crate::settings::Settings;
use crate::spmv::Method;
use clap::{Args, ValueEnum};
use sparsile::graph::Graph;
use sparsile::{Csr, Dense, Exec, Index, Result, Scalar, generate};
use sparsile::{SpgemmAlgorithm, SpgemmOptions, SpgemmPlan};
use std::time::{Duration, Instant};

#[derive(Args)]
pub struct Bench {
    /// What to time
    #[arg(value_name = "OP")]
    operation: Operation,
    #[arg(value_name = "A", help = MATRIX_HELP)]
    matrix: MatrixName,
    /// How the work is shared out
    #[arg(long, value_name = "S", default_value = "automatic")]
    strategy: Method,
    /// The dense columns of spmm, or the inner length of sddmm
    #[arg(long, value_name = "K", default_value = "16", value_parser = clap::value_parser!(u32).range(1..))]
    columns: u32,
    /// For sample: draw edges in proportion to their values
    #[arg(long)]
    weighted: bool,
    #[arg(long, value_name = "NAME", default_value_t, help = ALGORITHM_HELP)]
    algorithm: SpgemmAlgorithm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Operation {
    /// y = A x
    Spmv,
    /// Y = A X, for a dense X
    Spmm,
    /// U V at the entries of A
    Sddmm,
    /// The explicit transpose, with its values
    Transpose,
    /// Three hops (15, 10, 5) of in-neighbours from 1,024 random nodes, where entry (u, v) is an edge from u to v
    Sample,
    /// C = A A, or A times its transpose if it is not square
    Spgemm,
}

impl Bench {
    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        with_types!(settings, input, input.is_complex(), |T, I| {
            let matrix = input.load::<T, I>(exec)?;
            let report = Report::of(&matrix).engine(&matrix);
            match self.operation {
                Operation::Spmv => self.product(&matrix, 1, report),
                Operation::Spmm => self.product(&matrix, self.columns as usize, report),
                Operation::Sddmm => self.sddmm(matrix, report),
                Operation::Transpose => transpose(&matrix, report),
                Operation::Sample if self.weighted => bench_sample::run(&Graph::from_csr(&matrix)?, report),
                Operation::Sample => bench_sample::run(&Graph::from_pattern(matrix.pattern())?, report),
                Operation::Spgemm => self.spgemm(&matrix, report),
            }
        })
    }

    fn product<T: Scalar, I: Index>(&self, matrix: &Csr<T, I>, width: usize, report: Report) -> Result<Report> {
        let exec = matrix.exec();
        let (x, mut y) = (random_dense(exec, matrix.cols(), width)?, Dense::zeros(exec, matrix.rows(), width)?);
        let (start, prepared) = (exec.wait().map(|()| Instant::now())?, self.strategy.prepare(matrix)?);
        let report = report.fact("strategy", self.strategy.name());
        time_dense(matrix, width, report, start, &mut || prepared.mul_into(&x, &mut y))
    }

    /// The median is that of the whole product, and the set-up that of a plan for its values alone.
    fn spgemm<T: Scalar, I: Index>(&self, a: &Csr<T, I>, report: Report) -> Result<Report> {
        let (exec, options) = (a.exec(), SpgemmOptions::new().algorithm(self.algorithm));
        let b = if a.rows() == a.cols() { a.clone() } else { a.transpose()? };
        let median = median_seconds(exec, &mut || a.multiply_with(&b, &options).map(drop))?;

        let start = Instant::now();
        let plan = SpgemmPlan::with_options(a, &b, &options)?;
        exec.wait()?;
        let setup = start.elapsed().as_secs_f64();
        let mut c = plan.zeros::<T>()?;
        let planned = median_seconds(exec, &mut || plan.multiply_into(a, &b, &mut c))?;
        let report = report.fact("product_nnz", c.nnz()).fact("algorithm", self.algorithm.to_string());
        Ok(report.seconds("median", median).seconds("setup", setup).seconds("planned", planned))
    }

    fn sddmm<T: Scalar, I: Index>(&self, matrix: Csr<T, I>, report: Report) -> Result<Report> {
        let (exec, width, mut result) = (matrix.exec(), self.columns as usize, matrix.clone());
        let (u, v) = (random_dense::<T>(exec, matrix.rows(), width)?, random_dense(exec, matrix.cols(), width)?);
        // Copies the shared values before the clock starts.
        result.values_mut()?;
        let start = exec.wait().map(|()| Instant::now())?;
        time_dense(&matrix, width, report, start, &mut || result.sddmm::<T>(Scalar::ONE, &u, &v.t(), Scalar::ZERO))
    }
}

fn transpose<T: Scalar, I: Index>(matrix: &Csr<T, I>, report: Report) -> Result<Report> {
    let (exec, mut work) = (matrix.exec(), || matrix.transpose().map(drop));
    let start = exec.wait().map(|()| Instant::now())?;
    work().and_then(|()| exec.wait())?;
    let (first, median) = (start.elapsed().as_secs_f64(), median_seconds(exec, &mut work)?);

    // Both matrices, each moved once.
    let (nnz, offsets) = (matrix.nnz(), matrix.rows() + matrix.cols() + 2);
    let rate = ((2 * nnz + offsets) * size_of::<I>() + 2 * nnz * size_of::<T>()) as f64 / median / 1e9;
    Ok(report
        .seconds("setup", (first - median).max(0.0))
        .seconds("median", median)
        .line("achieved", format!("{rate:.1} GB/s"))
        .key("gigabytes_per_second", rate))
}

fn random_dense<T: Scalar>(exec: &Exec, rows: usize, cols: usize) -> Result<Dense<T>> {
    Dense::from_rows(rows, cols, generate::random_values::<T>(rows.saturating_mul(cols), 2)?)?.to(exec)
}

/// Times `work`, whose set-up began at `start`, on dense operands of `width` columns.
fn time_dense<T: Scalar, I: Index>(
    matrix: &Csr<T, I>,
    width: usize,
    report: Report,
    start: Instant,
    work: &mut dyn FnMut() -> Result<()>,
) -> Result<Report> {
    let (exec, rows, cols, nnz) = (matrix.exec(), matrix.rows(), matrix.cols(), matrix.nnz());
    work().and_then(|()| exec.wait())?;
    let first = start.elapsed().as_secs_f64();
    let median = median_seconds(exec, work)?;

    // What plain CSR must move, so that strategies compare; packing moves less than this.
    let bytes = (nnz + rows + 1) * size_of::<I>() + (nnz + (rows + cols) * width) * size_of::<T>();
    let flops = nnz * width * if T::TYPE.is_complex() { 8 } else { 2 };
    let per_nanosecond = |count: usize| count as f64 / median / 1e9;
    Ok(report
        .fact("columns", width)
        .seconds("setup", (first - median).max(0.0))
        .seconds("median", median)
        .line("achieved", format!("{:.1} GB/s, {:.2} GFLOP/s", per_nanosecond(bytes), per_nanosecond(flops)))
        .key("gigabytes_per_second", per_nanosecond(bytes))
        .key("gigaflops", per_nanosecond(flops)))
}

/// The median time of one call. Short calls are timed in batches, so that the clock does not show.
pub fn median_seconds(exec: &Exec, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    const BATCH: Duration = Duration::from_millis(1);
    const BUDGET: Duration = Duration::from_secs(1);
    const SAMPLES: std::ops::Range<usize> = 5..101;
    let mut time = |calls: u32| exec.time(|| (0..calls).try_for_each(|_| work()));

    let mut calls = 1;
    while time(calls)? < BATCH && calls < 1 << 12 {
        calls *= 2;
    }
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < SAMPLES.start || (samples.len() < SAMPLES.end && start.elapsed() < BUDGET) {
        samples.push(time(calls)?);
    }
    samples.sort();
    Ok(samples[samples.len() / 2].as_secs_f64() / f64::from(calls))
}
