//! Eigenpairs and singular values with no options, set-up included. `host_peers/eigen.py` times the peers on the files
//! that `--write` leaves.

use clap::Parser;
use sparsile::eigen::{Eigen, Method, Svd};
use sparsile::generate::{self, Family};
use sparsile::{Csr, Error, ErrorKind, Exec, Result, io};
use std::path::PathBuf;
use std::time::Instant;

#[derive(Parser)]
struct Args {
    /// square:SIDE, cube:SIDE, solid:SIDE, graph:FILE for a Laplacian, svd:SCALE for an R-MAT graph, or file:FILE
    #[arg(default_values = [
        "square:300", "cube:40", "solid:16", "file:../shared/data/matrices/bcsstk15.mtx.gz",
        "graph:../shared/data/graphs/4elt.graph.gz", "svd:16",
    ])]
    inputs: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "10,50")]
    counts: Vec<usize>,
    #[arg(long, value_delimiter = ',', default_value = "rayon")]
    executors: Vec<Exec>,
    /// lanczos, lobpcg or shift-invert [default: the automatic choice]
    #[arg(long)]
    method: Option<String>,
    /// Runs to take the median of
    #[arg(long, default_value = "3")]
    runs: usize,
    /// Writes the inputs into this folder, and times nothing
    #[arg(long)]
    write: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn input(kind: &str, detail: &str) -> Result<Csr<f64>> {
    let size = || detail.parse::<u32>().map_err(|cause| Error::new(ErrorKind::Invalid, format!("{detail}: {cause}")));
    match kind {
        "square" => {
            let side = size()? as usize;
            let mut line = sparsile::Triplets::new(side, side)?;
            line.extend((1..side).flat_map(|at| [(at, at - 1, -1.0), (at - 1, at, -1.0)]))?;
            let line: Csr<f64> = line.to_csr()?.plus_identity(2.0, 1.0)?;
            let identity = Csr::<f64>::identity(line.exec(), side)?;
            line.kron(&identity)?.add(&identity.kron(&line)?)
        }
        "cube" => Family::Poisson.matrix((f64::from(size()?) / 200.0).powi(3)),
        "solid" => Family::Solid.matrix((f64::from(size()?) / 80.0).powi(3)),
        "svd" => {
            let pattern = generate::rmat(size()?)?;
            Csr::from_pattern(&pattern, generate::random_values(pattern.nnz(), 1)?)
        }
        "graph" => {
            let edges: Csr<f64> = io::read_graph(detail)?.to_graph::<i32>()?.to_csr()?;
            let links = edges.add(edges.t())?.map(|_| (-1.0).into())?;
            links.add(&Csr::<f64>::from_diagonal(links.row_sums(-1.0)?)?)
        }
        _ => io::read(detail),
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let methods = [Method::Lanczos, Method::Lobpcg, Method::ShiftInvert];
    let method = methods.into_iter().find(|method| Some(method.to_string()) == args.method);
    let headers = "count | method | iterations | last value | residual over it | a device's peak over the vectors";
    println!("| input | executor | rows | {headers} | seconds |");
    for name in &args.inputs {
        let (kind, detail) = name.split_once(':').unwrap_or(("file", name));
        let (a, name) = (input(kind, detail)?, format!("{kind}-{}", detail.rsplit('/').next().unwrap_or(detail)));
        if let Some(folder) = &args.write {
            io::write(folder.join(format!("{name}.mtx")), &a)?;
            continue;
        }
        for (exec, &count) in args.executors.iter().flat_map(|exec| args.counts.iter().map(move |count| (exec, count)))
        {
            let (a, mut times, mut row) = (a.to(exec)?, Vec::new(), String::new());
            for _ in 0..args.runs {
                let before = exec.device().map(|device| (device.take_peak_memory(), device.memory_in_use()).1);
                let start = Instant::now();
                let (method, iterations, last, residuals) = if kind == "svd" {
                    let found = Svd::largest(count).solve(&a)?;
                    (Method::Lanczos, found.iterations(), found.values()[count - 1], found.residuals().to_vec())
                } else {
                    let found = method.into_iter().fold(Eigen::smallest(count), Eigen::method).solve(&a)?;
                    (found.method(), found.iterations(), found.values()[count - 1], found.residuals().to_vec())
                };
                times.push(exec.wait().map(|()| start.elapsed())?);
                let residual = residuals.into_iter().fold(0.0, f64::max) / last;
                let peak = exec.device().zip(before).map(|(device, before)| device.take_peak_memory() - before);
                let peak =
                    peak.map_or(String::new(), |bytes| format!("{:.1}", bytes as f64 / (8 * count * a.rows()) as f64));
                row = format!("{count} | {method} | {iterations} | {last:.8e} | {residual:.0e} | {peak}");
            }
            times.sort();
            println!("| {name} | {exec} | {} | {row} | {:.3} |", a.rows(), times[times.len() / 2].as_secs_f64());
        }
    }
    Ok(())
}
