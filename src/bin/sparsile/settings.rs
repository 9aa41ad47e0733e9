//! The options that every command takes.

use clap::{Args, ValueEnum};
use sparsile::io::{ReadOptions, Reader};
use sparsile::{Error, ErrorKind, Exec, Result};
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Settings {
    /// reference, rayon, cuda[:N] or opencl[:N]
    #[arg(long, global = true, default_value = "rayon", value_name = "NAME", value_parser = ExecutorName::parse)]
    executor: ExecutorName,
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

/// An unknown name is bad usage, while a missing device is a failure to report later.
#[derive(Clone)]
enum ExecutorName {
    Open(Exec),
    Missing(ErrorKind, String),
}

impl ExecutorName {
    fn parse(name: &str) -> Result<Self> {
        match name.parse() {
            Ok(exec) => Ok(Self::Open(exec)),
            Err(cause) if cause.kind() == ErrorKind::Invalid => Err(cause),
            Err(cause) => Ok(Self::Missing(cause.kind(), cause.to_string())),
        }
    }
}

impl Settings {
    /// Starts the threads, which reading and writing files use too, and returns the executor.
    pub fn start(&self) -> Result<Exec> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.build_global()
            .map_err(|cause| Error::new(ErrorKind::Unavailable, format!("cannot start the threads: {cause}")))?;
        match &self.executor {
            ExecutorName::Open(exec) => Ok(exec.clone()),
            ExecutorName::Missing(kind, cause) => Err(Error::new(*kind, cause)),
        }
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
