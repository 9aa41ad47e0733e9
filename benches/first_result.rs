//! The time from the start of a program to its first product or solve on a GPU, with the kernel cache cold and warm.

mod support;

use clap::Parser;
use sparsile::generate::Family;
use sparsile::solve::{Jacobi, Method, Solver};
use sparsile::{Csr, Error, ErrorKind, Exec, Result, Vector};
use std::process::Command;
use std::time::{Duration, Instant};
use support::{Cell, Table, ensure_close};

const RUNS: usize = 5;
/// The caches that drivers keep beside ours.
const CACHE_FOLDERS: [&str; 3] = ["SPARSILE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"];

#[derive(Parser)]
struct Args {
    /// Each needs its feature: scripts/compare takes FEATURES from the environment
    #[arg(long, value_delimiter = ',', default_value = "cuda")]
    executors: Vec<String>,
    /// Measures in this process, and prints nanoseconds
    #[arg(long, hide = true)]
    child: Option<String>,
    /// Solves a Poisson problem by CG with Jacobi, in place of the product
    #[arg(long)]
    solve: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(name) = args.child {
        return first_result(&name, args.solve);
    }
    let mut table = Table::new(
        if args.solve { "The first solve" } else { "The first product" },
        ["opening", "then, cold", "then, warm"],
    );
    for name in &args.executors {
        let cache = tempfile::tempdir()?;
        let [_, cold] = in_new_process(name, cache.path())?;
        let runs = (0..RUNS).map(|_| in_new_process(name, cache.path())).collect::<Result<Vec<_>>>()?;
        let [opening, warm] = [0, 1].map(|step| {
            let mut times = Vec::from_iter(runs.iter().map(|run| run[step]));
            *times.select_nth_unstable(RUNS / 2).1
        });
        table.row(name, [opening, cold, warm].map(Cell::Time));
    }
    println!("{table}");
    Ok(())
}

/// Times opening the executor, and then sending a matrix, computing and reading the result.
fn first_result(name: &str, solves: bool) -> Result<()> {
    let a: Csr<f64> = if solves { Family::Poisson } else { Family::Mesh }.matrix(0.001)?;
    let compute = |exec: &Exec| {
        let (a, b) = (a.to(exec)?, Vector::from_slice(exec, &vec![1.0; a.cols()])?);
        if !solves {
            return a.mul(&b)?.to_vec();
        }
        let mut x = Vector::zeros(exec, a.cols())?;
        assert!(Solver::new(Method::Cg).preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?.converged());
        x.to_vec()
    };
    let start = Instant::now();
    let exec: Exec = name.parse()?;
    let opening = start.elapsed();
    let result = compute(&exec)?;
    println!("{} {}", opening.as_nanos(), (start.elapsed() - opening).as_nanos());
    ensure_close("the result", &result, &compute(&Exec::default())?, 0.0)
}

fn in_new_process(name: &str, cache: &std::path::Path) -> Result<[Duration; 2]> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command
        .args(std::env::args().skip(1))
        .args(["--child", name])
        .envs(CACHE_FOLDERS.map(|key| (key, cache)))
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let times = Vec::from_iter(text.split_whitespace().filter_map(|word| word.parse().ok().map(Duration::from_nanos)));
    (times.try_into().ok().filter(|_| output.status.success()))
        .ok_or_else(|| Error::new(ErrorKind::Io, String::from_utf8_lossy(&output.stderr)))
}
