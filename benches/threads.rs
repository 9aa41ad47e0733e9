//! Rayon's kernels on more and more threads, beside the memory bandwidth that those threads reach.

mod support;

use clap::Parser;
use sparsile::executor::Rayon;
use sparsile::generate::random_values;
use sparsile::{Csr, Dense, Exec, Result};
use support::{Cell, Table, host_bandwidth, median};

const COLUMNS: usize = 16;
/// The share of the rows that SpGEMM takes, since its result is many times as large.
const SPGEMM_SHARE: usize = 64;
const KERNELS: [&str; 5] = ["SpMV", "packed SpMV", "SpMM", "transpose", "SpGEMM"];

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    common: support::Args,
    /// The thread counts [default: powers of two, up to the number of cores]
    #[arg(long, value_delimiter = ',')]
    threads: Vec<usize>,
}

fn main() -> Result<()> {
    let Args { common: args, mut threads } = Args::parse();
    if threads.is_empty() {
        threads.extend((0..=Rayon::default().threads().ilog2()).map(|power| 1 << power));
    }
    let pools = threads.iter().map(|&count| Rayon::with_threads(count)).collect::<Result<Vec<_>>>()?;
    let bandwidths = pools.iter().map(|pool| pool.install(host_bandwidth)).collect::<Result<Vec<_>>>()?;
    for (count, bandwidth) in threads.iter().zip(&bandwidths) {
        println!(
            "Threads: {count}. They read {:.1} GB/s, {:.2} times the first.",
            bandwidth / 1e9,
            bandwidth / bandwidths[0]
        );
    }
    for &set in &args.sets {
        let gains = threads[1..].iter().map(|count| format!("gain on {count}"));
        let headers = Vec::from_iter([format!("time on {}", threads[0])].into_iter().chain(gains));
        let mut tables = KERNELS.map(|kernel| Table::new(format!("{kernel}, {set}"), &headers));
        let mut shares = Table::new(format!("SpMV's share of bandwidth, {set}"), threads.iter().map(usize::to_string));
        for input in args.inputs(set, 0.5) {
            let input = input?;
            let a = input.matrix::<f64>()?;
            let times = pools.iter().map(|pool| time_all(&a.to(&pool.clone().into())?)).collect::<Result<Vec<_>>>()?;
            for (kernel, table) in tables.iter_mut().enumerate() {
                let gains = times[1..].iter().map(|more| Cell::speedup(times[0][kernel], more[kernel]));
                table.row(&input.name, [Cell::Time(times[0][kernel])].into_iter().chain(gains));
            }
            let bytes = (12 * (a.nnz() + a.rows()) + 8 * a.cols()) as f64;
            let share = |(times, bandwidth): (&Times, &f64)| Cell::Share(bytes / times[0].as_secs_f64() / bandwidth);
            shares.row(&input.name, times.iter().zip(&bandwidths).map(share));
        }
        tables.iter().chain([&shares]).try_for_each(|table| args.show(table))?;
    }
    Ok(())
}

type Times = [std::time::Duration; KERNELS.len()];

fn time_all(a: &Csr<f64>) -> Result<Times> {
    let exec: &Exec = a.exec();
    let (x, mut y, packed) = (random_values::<f64>(a.cols(), 2)?, random_values::<f64>(a.rows(), 3)?, a.pack()?);
    let block = Dense::from_rows(a.cols(), COLUMNS, random_values::<f64>(a.cols() * COLUMNS, 4)?)?;
    let mut product = Dense::<f64>::zeros(exec, a.rows(), COLUMNS)?;
    let corner = a.select(..a.rows().div_ceil(SPGEMM_SHARE), ..a.cols().div_ceil(SPGEMM_SHARE))?;
    let corner_transposed = corner.transpose()?;
    Ok([
        median(exec, || a.mul_into(&x, &mut y))?,
        median(exec, || packed.mul_into(&x, &mut y))?,
        median(exec, || a.mul_into(&block, &mut product))?,
        median(exec, || a.transpose().map(drop))?,
        median(exec, || corner.multiply(&corner_transposed).map(drop))?,
    ])
}
