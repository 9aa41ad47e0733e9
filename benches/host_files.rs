//! Reading a large Matrix Market file to CSR, beside SciPy. Each read has a process of its own, so
//! that its peak memory can be told. This needs Linux.

#[path = "host_peers/mod.rs"]
mod host_peers;
#[path = "support/mod.rs"]
mod support;

use clap::Parser;
use host_peers::scipy;
use sparsile::generate::{Family, random_values};
use sparsile::{Csr, Exec, io};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;
use support::{Cell, Table, ensure_close, once};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;

#[derive(Parser)]
struct Args {
    /// The scale of the `mesh` matrix; the default makes a file of 1 GB
    #[arg(long, default_value_t = 0.52)]
    scale: f64,
    /// The orders of the file's entries
    #[arg(long, value_delimiter = ',', default_value = "rows,columns,random")]
    orders: Vec<Order>,
    /// Read this file, and print the measurement
    #[arg(long, hide = true)]
    read: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Order {
    Rows,
    Columns,
    Random,
}

fn write(path: &Path, a: &Csr<f64>, order: Order) -> Result<()> {
    let mut entries = Vec::from_iter(a.entries()?);
    match order {
        Order::Rows => {}
        Order::Columns => entries = Vec::from_iter(a.to_csc()?.entries()?),
        Order::Random => fastrand::Rng::with_seed(1).shuffle(&mut entries),
    }
    Ok(io::write_whole(path, |out| {
        writeln!(out, "%%MatrixMarket matrix coordinate real general\n{} {} {}", a.rows(), a.cols(), a.nnz())?;
        entries.iter().try_for_each(|(row, col, value)| writeln!(out, "{} {} {value}", row + 1, col + 1))
    })?)
}

/// Prints what `read.py` prints.
fn read(path: &Path) -> Result<()> {
    let (a, time) = once(&Exec::default(), || io::read::<f64, i32>(path))?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).ok_or("no peak memory")?;
    let y = a.mul(&Vec::from_iter((0..a.cols()).map(|col| col as f64)))?;
    println!("{} {} {}", time.as_secs_f64(), 1024 * peak.parse::<u64>()?, y.iter().map(|y| y * y).sum::<f64>().sqrt());
    Ok(())
}

/// The seconds, peak bytes and check sum of the run with the median time.
fn median(printed: Vec<Vec<u8>>) -> Result<Vec<f64>> {
    let parse = |text: Vec<u8>| Ok(str::from_utf8(&text)?.split_whitespace().flat_map(str::parse).collect());
    let mut runs: Vec<Vec<f64>> = printed.into_iter().map(parse).collect::<Result<_>>()?;
    if runs.iter().any(|figures| figures.len() != 3) {
        return Err("a read failed".into());
    }
    runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    Ok(runs.swap_remove(RUNS / 2))
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(path) = args.read {
        return read(&path);
    }
    let (pattern, folder) = (Family::Mesh.pattern(args.scale)?, tempfile::tempdir()?);
    let (a, path) = (Csr::from_pattern(&pattern, random_values(pattern.nnz(), 1)?)?, folder.path().join("a.mtx"));
    let bytes = 12 * a.nnz() + 4 * a.rows();
    let title = format!("Reading {} entries, {} threads, {}", a.nnz(), rayon::current_num_threads(), scipy::version()?);
    let mut table =
        Table::new(title, ["file, MB", "SciPy", "ours", "ratio", "SciPy's peak / result", "our peak / result"]);
    for order in args.orders {
        write(&path, &a, order)?;
        // In turns, so that a slow spell of the machine meets both.
        let (mut ours, mut peer) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(std::process::Command::new(std::env::current_exe()?).arg("--read").arg(&path).output()?.stdout);
            peer.push(scipy::python(include_str!("host_peers/read.py"), path.as_os_str().as_encoded_bytes())?);
        }
        let (ours, peer) = (median(ours)?, median(peer)?);
        ensure_close("SciPy", &ours[2..], &peer[2..], 1e-10)?;
        let ([theirs, time], size) = ([peer[0], ours[0]].map(Duration::from_secs_f64), path.metadata()?.len() as usize);
        let cells = [Cell::Count(size / 1_000_000), Cell::Time(theirs), Cell::Time(time), Cell::speedup(theirs, time)];
        let peaks = [peer[1], ours[1]].map(|peak| Cell::Ratio(peak / bytes as f64));
        table.row(&format!("{order:?}").to_lowercase(), cells.into_iter().chain(peaks));
    }
    println!("{table}");
    Ok(())
}
