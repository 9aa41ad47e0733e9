//! The options that every command takes.

use clap::{Args, ValueEnum};
use sparsile::io::{ReadOptions, Reader};
use sparsile::{Error, ErrorKind, Exec, Result};
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Settings {
    /// reference, rayon, cuda[:N] or opencl[:N]
    #[arg(long, global = true, default_value = "rayon", value_name = "NAME", value_parser = executor_name)]
    pub executor: String,
    /// Threads on the host [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// The type of real values, and of both parts of complex ones
    #[arg(long, global = true, default_value = "f64")]
    pub precision: Precision,
    /// Bits in an index [default: the narrowest that fits]
    #[arg(long, global = true, value_name = "BITS")]
    pub index: Option<IndexWidth>,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// The most entries that a file may list [default: 2^32]
    #[arg(long, global = true, value_name = "N")]
    max_entries: Option<u64>,
    /// By how many a file's rows or columns may outnumber its entries [default: 2^24]
    #[arg(long, global = true, value_name = "N")]
    max_empty: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    F64,
    F32,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum IndexWidth {
    #[value(name = "32")]
    Narrow,
    #[value(name = "64")]
    Wide,
}

/// The options of the commands that can run under `mpirun`.
#[derive(Args)]
pub struct Spread {
    /// Spread the rows over the ranks of an MPI job
    #[arg(long)]
    pub distributed: bool,
    /// The rank of each row, as METIS writes parts [default: consecutive rows, by their entries]
    #[arg(long, value_name = "FILE", requires = "distributed")]
    pub assignment: Option<PathBuf>,
}

/// An unknown name is bad usage. A device is not opened yet: a rank may choose another, and a missing
/// one is a failure to report later.
fn executor_name(name: &str) -> Result<String> {
    let (kind, ordinal) = name.split_once(':').unwrap_or((name, "0"));
    if !(matches!(kind, "cuda" | "opencl") && ordinal.parse::<usize>().is_ok()) {
        name.parse::<Exec>()?;
    }
    Ok(name.into())
}

impl Settings {
    /// Starts the threads, which reading and writing files use too, and returns the executor.
    pub fn start(&self) -> Result<Exec> {
        self.start_threads(0)?;
        self.executor.parse()
    }

    /// Starts as many threads as were asked for, or else `default`, where 0 is one for each core.
    pub fn start_threads(&self, default: usize) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(default, usize::from));
        pool.build_global()
            .map_err(|cause| Error::new(ErrorKind::Unavailable, format!("cannot start the threads: {cause}")))
    }

    /// Opens the file of a vector, if one was named.
    pub fn open(&self, path: &Option<PathBuf>) -> Result<Option<Reader>> {
        path.as_ref().map(|path| Reader::open_with(path, &self.read_options())).transpose()
    }

    pub fn read_options(&self) -> ReadOptions {
        let options = ReadOptions::new();
        let options = self.max_entries.map_or(options, |limit| options.max_entries(limit));
        self.max_empty.map_or(options, |limit| options.max_empty(limit))
    }
}
