//! The command line. Each command has a file with its arguments and a `run` that returns a report.

mod bench;
mod bench_sample;
mod convert;
mod devices;
#[cfg(feature = "mpi")]
mod distributed;
mod eigen;
mod files;
mod graph;
mod history;
mod info;
mod input;
mod multiply;
mod reorder;
mod report;
mod settings;
mod solve;
mod spmv;
mod spy;

use clap::{Parser, Subcommand};
use files::Files;
use settings::Settings;
use sparsile::{ErrorKind, Result};
use std::io::Write;
use std::process::ExitCode;

/// Sparse linear algebra with the same bits on CPUs, CUDA and OpenCL
#[derive(Parser)]
#[command(name = "sparsile", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// List the executors, and how to get the missing ones
    Devices,
    /// Show a matrix's shape, row lengths and symmetry
    Info(info::Info),
    /// Rewrite a matrix in another format
    Convert(convert::Convert),
    /// Multiply a matrix by a vector: y = A x
    Spmv(spmv::Spmv),
    /// Solve A x = b, or least squares
    Solve(Box<solve::Solve>),
    /// Find a few eigenpairs of a Hermitian matrix
    Eigen(Box<eigen::Eigen>),
    /// Find the largest singular values
    Svd(eigen::Svd),
    /// Renumber rows and columns, for a narrow band or little fill
    Reorder(reorder::Reorder),
    /// Multiply two sparse matrices: C = A B
    Multiply(multiply::Multiply),
    /// Work on a graph
    #[command(subcommand)]
    Graph(Box<graph::GraphCommand>),
    /// Time an operation
    Bench(bench::Bench),
}

impl Command {
    fn files(&self) -> Files {
        match self {
            Self::Devices | Self::Bench(_) => Files::default(),
            Self::Info(info) => info.files(),
            Self::Convert(convert) => convert.files(),
            Self::Spmv(spmv) => spmv.files(),
            Self::Solve(solve) => solve.files(),
            Self::Eigen(eigen) => eigen.files(),
            Self::Svd(svd) => svd.files(),
            Self::Reorder(reorder) => reorder.files(),
            Self::Multiply(multiply) => multiply.files(),
            Self::Graph(graph) => graph.files(),
        }
    }
}

fn run(Arguments { command, settings }: Arguments) -> Result<()> {
    let (outputs, exec) = (command.files().check()?, settings.start()?);
    let report = match command {
        Command::Devices => devices::run(),
        Command::Info(info) => info.run(&settings, &exec)?,
        Command::Convert(convert) => convert.run(&settings, &exec)?,
        Command::Spmv(spmv) => spmv.run(&settings, &exec)?,
        Command::Solve(solve) => solve.run(&settings, &exec)?,
        Command::Eigen(eigen) => eigen.run(&settings, &exec)?,
        Command::Svd(svd) => svd.run(&settings, &exec)?,
        Command::Reorder(reorder) => reorder.run(&settings, &exec)?,
        Command::Multiply(multiply) => multiply.run(&settings, &exec)?,
        Command::Graph(graph) => graph.run(&settings, &exec)?,
        Command::Bench(bench) => bench.run(&settings, &exec)?,
    };
    report.print(settings.json, &outputs)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let is_distributed = match &arguments.command {
        Command::Spmv(spmv) => spmv.spread.distributed,
        Command::Solve(solve) => solve.spread.distributed,
        _ => false,
    };
    if !is_distributed {
        return exit(run(arguments));
    }
    #[cfg(feature = "mpi")]
    return distributed::main(arguments.command, &arguments.settings);
    #[cfg(not(feature = "mpi"))]
    exit(Err(sparsile::Error::new(ErrorKind::Unavailable, "this build has no MPI; enable sparsile's `mpi` feature")))
}

fn exit(outcome: Result<()>) -> ExitCode {
    let Err(cause) = outcome else {
        return ExitCode::SUCCESS;
    };
    let mut line = Vec::from_iter(cause.to_string().lines().map(str::trim)).join(" ");
    if cause.kind() == ErrorKind::Limit {
        line = line.replace("raise max_", "raise --max-");
    }
    for (option, flag) in [
        ("names option", "--names"),
        ("header option", "--header yes|no"),
        ("format option", "--format"),
        ("uneven option", "--uneven"),
        ("as_listed option", "--as-listed"),
        ("source_column and target_column options", "--source-column and --target-column"),
    ] {
        line = line.replace(&format!("set the {option}"), &format!("pass {flag}"));
    }
    // With standard error closed, the status is all that can be told.
    let _ = writeln!(std::io::stderr(), "error: {line}");
    ExitCode::FAILURE
}
