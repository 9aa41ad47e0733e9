//! Rayon's products beside MKL and GraphBLAS.

#[path = "../host_peers/mod.rs"]
mod host_peers;
#[path = "../support/mod.rs"]
mod support;

#[cfg(all(feature = "faer", feature = "sprs"))]
mod crates;
mod spmm;
mod spmv;

use clap::Parser;
use host_peers::{GraphBlas, Mkl};
use sparsile::executor::Rayon;
use sparsile::{Exec, Result};
use support::{Cell, Input, Precision, Set, Table};

/// The scale of the inputs, unless `--scale` gives another.
const SCALE: f64 = 0.25;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    common: support::Args,
    /// What to compare
    #[arg(long, value_delimiter = ',', default_value = "spmv")]
    kernels: Vec<Kernel>,
    /// Our vector instructions: portable, avx2 or avx512 [default: the processor's best]
    #[arg(long)]
    instructions: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kernel {
    /// In place and packed, against MKL and GraphBLAS
    Spmv,
    /// In place in f64, against sprs and faer, which need their features
    #[cfg(all(feature = "faer", feature = "sprs"))]
    Crates,
    /// 16 columns in f64, against MKL
    Spmm,
    /// Other widths, layouts and types, against our own 16 columns in f64
    SpmmShapes,
}

/// What every comparison needs.
struct Bench {
    args: support::Args,
    exec: Exec,
    mkl: Mkl,
    graphblas: GraphBlas,
    /// Bytes a second that all threads together read from memory.
    bandwidth: f64,
}

impl Bench {
    /// Prints a table with a row for each input of `set`.
    fn table(&self, title: &str, set: Set, headers: &[&str], row: impl Fn(&Input) -> Result<Vec<Cell>>) -> Result<()> {
        self.fill(Table::new(format!("{title}, {set}"), headers.iter().copied()), set, row)
    }

    fn fill(&self, mut table: Table, set: Set, row: impl Fn(&Input) -> Result<Vec<Cell>>) -> Result<()> {
        for input in self.args.inputs(set, SCALE) {
            let input = input?.to(&self.exec)?;
            table.row(&input.label(), row(&input).map_err(|cause| cause.within(&input.name))?);
        }
        self.args.show(&table)
    }
}

fn main() -> Result<()> {
    let Args { common: args, kernels, instructions } = Args::parse();
    let rayon = instructions.map_or(Ok(Rayon::default()), |name| Rayon::default().with_instructions(&name))?;
    let (mkl, graphblas, bandwidth) = (Mkl::load()?, GraphBlas::load()?, support::host_bandwidth()?);
    println!(
        "{} threads with {} instructions read {:.1} GB/s. {}, {}.\n",
        rayon.threads(),
        rayon.instructions(),
        bandwidth / 1e9,
        mkl.version()?,
        graphblas.version()?
    );
    let bench = Bench { args, exec: rayon.into(), mkl, graphblas, bandwidth };
    for &set in &bench.args.sets {
        for kernel in &kernels {
            let mut precisions = bench.args.precision.iter();
            match kernel {
                Kernel::Spmv => precisions.try_for_each(|precision| match precision {
                    Precision::F64 => spmv::against_peers::<f64>(&bench, set),
                    Precision::F32 => spmv::against_peers::<f32>(&bench, set),
                }),
                #[cfg(all(feature = "faer", feature = "sprs"))]
                Kernel::Crates => crates::against_crates(&bench, set),
                Kernel::Spmm => spmm::against_mkl(&bench, set),
                Kernel::SpmmShapes => spmm::shapes(&bench, set),
            }?;
        }
    }
    Ok(())
}
