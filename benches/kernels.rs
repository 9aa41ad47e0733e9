//! Criterion benchmarks of each kernel on small inputs, to see what a change does.
//!
//! `SPARSILE_BENCH_EXECUTOR` names the executor; the default is Rayon. One value and one index type
//! keep this quick to build. The comparisons with peers are in `scripts/compare`.

use criterion::{BenchmarkId, Criterion, Throughput};
use sparsile::generate::{Family, random_values};
use sparsile::{Csr, Dense, Exec, MulOptions, Result, SpgemmPlan, Strategy, Vector};
use std::time::Duration;

/// About a million entries.
const SCALE: f64 = 1.0 / 64.0;
const SPGEMM_SCALE: f64 = 1.0 / 1024.0;
const WIDTH: usize = 16;

/// Times `work` by the executor's own clock, in entries of `a` a second.
fn time(criterion: &mut Criterion, kernel: &str, family: Family, a: &Csr<f64>, work: &mut dyn FnMut() -> Result<()>) {
    let mut group = criterion.benchmark_group(kernel);
    group.throughput(Throughput::Elements(a.nnz() as u64));
    group.bench_function(BenchmarkId::from_parameter(family), |bencher| {
        bencher.iter_custom(|calls| a.exec().time(|| (0..calls).try_for_each(|_| work())).expect("the kernel runs"));
    });
}

fn dense_products(criterion: &mut Criterion, family: Family, a: &Csr<f64>) -> Result<()> {
    let exec = a.exec();
    let (x, mut y) =
        (Vector::from(random_values::<f64>(a.cols(), 2)?).to(exec)?, Vector::<f64>::zeros(exec, a.rows())?);
    for strategy in [Strategy::Automatic, Strategy::Classical, Strategy::LoadBalance, Strategy::MergePath] {
        let options = MulOptions::new().strategy(strategy);
        time(criterion, &format!("spmv-{strategy}"), family, a, &mut || a.mul_with(&x, &mut y, &options));
    }
    let mut packed = a.pack()?;
    time(criterion, "spmv-packed", family, a, &mut || packed.mul_into(&x, &mut y));
    time(criterion, "pack", family, a, &mut || a.pack().map(drop));
    time(criterion, "pack-update", family, a, &mut || packed.update(a));

    let x = Dense::from_rows(a.cols(), WIDTH, random_values::<f64>(a.cols() * WIDTH, 2)?)?.to(exec)?;
    let mut y = Dense::<f64>::zeros(exec, a.rows(), WIDTH)?;
    time(criterion, "spmm", family, a, &mut || a.mul_into(&x, &mut y));
    Ok(())
}

fn structure(criterion: &mut Criterion, family: Family, a: &Csr<f64>) -> Result<()> {
    let (triplets, transpose) = (a.t().to_triplets()?, a.transpose()?);
    time(criterion, "transpose", family, a, &mut || a.transpose().map(drop));
    time(criterion, "triplets", family, a, &mut || triplets.to_csr().map(drop));
    time(criterion, "spgeam", family, a, &mut || a.add(&transpose).map(drop));
    Ok(())
}

fn sparse_products(criterion: &mut Criterion, family: Family, a: &Csr<f64>) -> Result<()> {
    let (plan, mut c) = (SpgemmPlan::new(a.pattern(), a.pattern())?, a.multiply(a)?);
    time(criterion, "spgemm", family, a, &mut || a.multiply(a).map(drop));
    time(criterion, "spgemm-planned", family, a, &mut || plan.multiply_into(a, a, &mut c));
    Ok(())
}

fn main() -> Result<()> {
    let exec: Exec = std::env::var("SPARSILE_BENCH_EXECUTOR").as_deref().unwrap_or("rayon").parse()?;
    let quick = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(200));
    let mut criterion = quick.measurement_time(Duration::from_secs(1)).configure_from_args();
    for family in [Family::Stencil27, Family::Mesh, Family::Circuit, Family::Rmat] {
        let a = family.matrix(SCALE)?.to(&exec)?;
        dense_products(&mut criterion, family, &a)?;
        structure(&mut criterion, family, &a)?;
        sparse_products(&mut criterion, family, &family.matrix(SPGEMM_SCALE)?.to(&exec)?)?;
    }
    criterion.final_summary();
    Ok(())
}
