//! Whole solves with multigrid, set-up included, of the five problems or of files.

use clap::Parser;
use sparsile::generate::Family;
use sparsile::solve::{Method, Multigrid, MultigridOptions, Solver};
use sparsile::{Csr, Exec, Result, Vector, io};
use std::time::{Duration, Instant};

#[derive(Parser)]
struct Args {
    /// Names of problems, or files [default: the five problems]
    inputs: Vec<String>,
    /// Points along a side of the grid; `solid` has 0.4 times as many
    #[arg(long, value_delimiter = ',', default_value = "100")]
    sides: Vec<usize>,
    #[arg(long, value_delimiter = ',', default_value = "rayon")]
    executors: Vec<Exec>,
    /// Runs to take the median of. With several, one more warms up
    #[arg(long, default_value = "3")]
    runs: usize,
    /// Also shows each level, with its share of the set-up and of a cycle
    #[arg(long)]
    levels: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn timed<R>(exec: &Exec, work: impl FnOnce() -> Result<R>) -> Result<(R, Duration)> {
    let start = exec.wait().map(|()| Instant::now())?;
    let done = work()?;
    exec.wait().map(|()| (done, start.elapsed()))
}

fn main() -> Result<()> {
    let mut args = Args::parse();
    if args.inputs.is_empty() {
        args.inputs = Family::PROBLEMS.map(|family| family.to_string()).into();
    }
    println!("| input | executor | rows | iterations | complexity | set-up, ms | solve | both | update | peak MB |");
    for (input, &side) in args.inputs.iter().flat_map(|input| args.sides.iter().map(move |side| (input, side))) {
        let (a, modes): (Csr<f64>, _) = match (input.parse::<Family>(), (side as f64 / 200.0).powi(3)) {
            (Ok(family), scale) => (family.matrix(scale)?, family.near_null(scale, 0..family.rows(scale)?)?),
            _ => (io::read(input)?, None),
        };
        let x = Vec::from_iter((0..a.rows()).map(|row| (row % 13) as f64));
        let is_symmetric = a.mul(&x)? == a.transpose()?.mul(&x)?;
        for exec in &args.executors {
            let (a, modes) = (a.to(exec)?, modes.as_ref().map(|modes| modes.to(exec)).transpose()?);
            let options = modes.iter().fold(MultigridOptions::new(), MultigridOptions::near_null);
            let method = if is_symmetric { Method::Cg } else { Method::BiCgStab };
            println!("| {input} | {exec} | {} | {}", a.rows(), measure(&args, &a, &options, method)?);
        }
    }
    Ok(())
}

fn measure(args: &Args, a: &Csr<f64>, options: &MultigridOptions<'_, f64>, method: Method) -> Result<String> {
    let (exec, warm_up, mut runs) = (a.exec(), usize::from(args.runs > 1), Vec::new());
    let b = Vector::filled(exec, a.rows(), 1.0)?;
    for _ in 0..warm_up + args.runs {
        let mut x = Vector::zeros(exec, a.rows())?;
        exec.device().map(|device| device.take_peak_memory());
        let (mut multigrid, set_up) = timed(exec, || Multigrid::with_options(a, options))?;
        let solver = Solver::new(method).max_iterations(200).preconditioner(&multigrid);
        let (report, solve) = timed(exec, || { solver }.solve(a, &b, &mut x))?;
        let peak = exec.device().map_or(String::new(), |device| (device.take_peak_memory() / 1_000_000).to_string());
        let mut levels = String::new();
        if args.levels {
            for (level, cycle) in multigrid.levels().iter().zip(multigrid.cycle_times()?) {
                let (rows, nnz, visits, set_up) = (level.rows(), level.nnz(), level.visits(), level.setup_time());
                levels += &format!(
                    "\n    {rows:9} rows {nnz:9} entries {visits} visits: set-up {set_up:9.2?}, cycle {cycle:9.2?}"
                );
            }
            levels += &format!("\n    {}", multigrid.to_string().lines().last().unwrap_or_default());
        }
        let ((), update) = timed(exec, || multigrid.update(a))?;
        let times = [set_up, solve, set_up + solve, update].map(|time| format!("{:.1}", time.as_secs_f64() * 1e3));
        let outcome = if report.converged() { report.iterations().to_string() } else { report.to_string() };
        let row =
            format!("{outcome} | {:.2} | {} | {peak} |{levels}", multigrid.operator_complexity(), times.join(" | "));
        runs.push((set_up + solve, row));
    }
    runs[warm_up..].sort();
    Ok(runs.swap_remove(warm_up + args.runs / 2).1)
}
