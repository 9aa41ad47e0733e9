//! `sparsile bench`

use crate::input::{MATRIX_HELP, MatrixName, with_types};
use crate::report::Report;
use crate::settings::Settings;
use crate::spmv::Method;
use clap::{Args, ValueEnum};
use sparsile::{Csr, Exec, Index, Result, Scalar, Vector, generate};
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
}

#[derive(Clone, Copy, ValueEnum)]
enum Operation {
    /// y = A x
    Spmv,
}

impl Bench {
    pub fn run(self, settings: &Settings, exec: &Exec) -> Result<Report> {
        let input = self.matrix.open(settings)?;
        with_types!(settings, input, input.is_complex(), |T, I| {
            let matrix = input.load::<T, I>(exec)?;
            let report = Report::of(&matrix).engine(&matrix);
            match self.operation {
                Operation::Spmv => self.spmv(&matrix, report),
            }
        })
    }

    fn spmv<T: Scalar, I: Index>(&self, matrix: &Csr<T, I>, report: Report) -> Result<Report> {
        let (exec, rows, cols, nnz) = (matrix.exec(), matrix.rows(), matrix.cols(), matrix.nnz());
        let x = Vector::from(generate::random_values::<T>(cols, 2)?).to(exec)?;
        let mut y = Vector::zeros(exec, rows)?;

        exec.wait()?;
        let start = Instant::now();
        let prepared = self.strategy.prepare(matrix)?;
        prepared.mul_into(&x, &mut y)?;
        exec.wait()?;
        let first = start.elapsed().as_secs_f64();
        let median = median_seconds(exec, &mut || prepared.mul_into(&x, &mut y))?;

        // What plain CSR must move, so that strategies compare; packing moves less than this.
        let bytes = (nnz + rows + 1) * size_of::<I>() + (nnz + rows + cols) * size_of::<T>();
        let flops = nnz * if T::TYPE.is_complex() { 8 } else { 2 };
        let per_nanosecond = |count: usize| count as f64 / median / 1e9;
        Ok(report
            .fact("strategy", self.strategy.name())
            .seconds("setup", (first - median).max(0.0))
            .seconds("median", median)
            .line("achieved", format!("{:.1} GB/s, {:.2} GFLOP/s", per_nanosecond(bytes), per_nanosecond(flops)))
            .key("gigabytes_per_second", per_nanosecond(bytes))
            .key("gigaflops", per_nanosecond(flops)))
    }
}

/// The median time of one call. Short calls are timed in batches, so that the clock does not show.
fn median_seconds(exec: &Exec, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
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
