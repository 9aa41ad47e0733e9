//! Three hops (15, 10, 5) from 1,024 seeds of a symmetric R-MAT graph, relabelling included.

mod host_peers;
mod support;

use clap::Parser;
use sparsile::graph::{Graph, Loader, Sample, SampleOptions, Sampler};
use sparsile::{Csr, Error, ErrorKind, Exec, Result, Vector, generate};
use std::time::Duration;
use support::{Cell, Table, once};

const BATCH: usize = 1024;
const FANOUTS: [usize; 3] = [15, 10, 5];
/// The first warms up. DGL gets the first twelve.
const BATCHES: usize = 64;

#[derive(Parser)]
struct Args {
    /// The executors to time
    #[arg(long, value_delimiter = ',', default_value = "rayon")]
    executors: Vec<String>,
    /// The graph has two to this power of nodes
    #[arg(long, default_value = "20")]
    levels: u32,
    /// Only the first so many cases
    #[arg(long, default_value = "7", value_parser = clap::value_parser!(u8).range(2..))]
    cases: u8,
    /// Also time DGL, from the Python environment that SPARSILE_PEERS names
    #[arg(long)]
    dgl: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let directed: Csr<f64> = generate::with_random_values(&generate::rmat(args.levels)?)?;
    let matrix = directed.add(directed.t())?;
    let offsets = matrix.pattern().as_slices()?.0;
    let keys = generate::random_values::<f64>(matrix.rows(), 5)?;
    let mut seeds = Vec::from_iter((0..matrix.rows()).filter(|&node| offsets[node] < offsets[node + 1]));
    seeds.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    let seeds = Vec::from_iter(seeds.iter().cycle().take(BATCH * BATCHES).map(|&node| node as i32));
    // From 1e-30 to 1e30, evenly on a logarithmic scale.
    let spread =
        Vector::from_iter(generate::random_values::<f64>(matrix.nnz(), 6)?.iter().map(|x| 1e60_f64.powf(x - 1.0)));
    println!("{} nodes, {} edges, {} threads\n", matrix.rows(), matrix.nnz(), rayon::current_num_threads());

    let mut ours = Vec::new();
    for name in &args.executors {
        let exec: Exec = name.parse()?;
        // The matrix is symmetric, so its rows are the in-edges too.
        let graph = Graph::from_csr(&matrix.to(&exec)?)?.reversed();
        let (far_apart, neighbours) = (graph.with_weights(spread.to(&exec)?)?, SampleOptions::neighbours(FANOUTS));
        let mut table = Table::new(name, ["set-up", "a batch", "in a loader", "edges", "nodes"]);
        let cases = [
            ("uniform", &graph, neighbours.clone()),
            ("weighted", &graph, neighbours.clone().weighted(true)),
            ("weights from 1e-30 to 1e30", &far_apart, neighbours.clone().weighted(true)),
            ("with replacement", &graph, neighbours.clone().replace(true)),
            ("with self loops", &graph, neighbours.clone().self_loops(true)),
            ("LABOR-0", &graph, SampleOptions::labor(FANOUTS)),
            ("layers of 1,024", &graph, SampleOptions::layer_wise([BATCH; 3])),
        ];
        for (case, graph, options) in cases.into_iter().take(args.cases.into()) {
            let timed = time(graph, &options, &seeds)?;
            let times = [timed.set_up, timed.batch, timed.in_loader].map(Cell::Time);
            table.row(case, times.into_iter().chain([timed.edges, timed.nodes].map(Cell::Count)));
            ours.push(timed);
        }
        println!("{table}");
    }
    if args.dgl {
        println!("{}", beside_dgl(&args.executors[0], &matrix, &seeds[..12 * BATCH], &ours)?);
    }
    Ok(())
}

struct Timed {
    set_up: Duration,
    /// The median by the host's clock, waits included, of one batch after the other.
    batch: Duration,
    in_loader: Duration,
    /// Means over the batches.
    edges: usize,
    nodes: usize,
}

fn time(graph: &Graph, options: &SampleOptions, seeds: &[i32]) -> Result<Timed> {
    let exec = graph.exec();
    // The first set-up compiles a device's kernels.
    Sampler::new(graph, options)?;
    let (sampler, set_up) = once(exec, || Sampler::new(graph, options))?;
    let (mut times, mut edges, mut nodes) = (Vec::new(), 0, 0);
    for (batch, seeds) in seeds.chunks(BATCH).enumerate() {
        let seeds = Vector::from_slice(exec, seeds)?;
        let (sample, time) = once(exec, || sampler.sample(&seeds, batch as u64))?;
        times.push(time);
        edges += sample.blocks().iter().map(|block| block.edge_count()).sum::<usize>();
        nodes += sample.inputs().len();
    }
    times[1..].sort();
    let loader = Loader::new(&sampler, seeds.to_vec(), BATCH)?;
    let run_epoch = |epoch| loader.epoch(epoch)?.try_for_each(|sample: Result<Sample>| sample.map(drop));
    run_epoch(0)?;
    let in_loader = once(exec, || run_epoch(1))?.1 / BATCHES as u32;
    Ok(Timed { set_up, batch: times[BATCHES / 2], in_loader, edges: edges / BATCHES, nodes: nodes / BATCHES })
}

/// `ours` starts with the uniform and the weighted case.
fn beside_dgl(name: &str, matrix: &Csr<f64>, seeds: &[i32], ours: &[Timed]) -> Result<Table> {
    let (offsets, columns) = matrix.pattern().as_slices()?;
    let sizes = [matrix.rows(), matrix.nnz(), seeds.len()].map(|count| count as i32);
    let ids = sizes.iter().chain(offsets).chain(columns).chain(seeds).flat_map(|id| id.to_ne_bytes());
    let weights = matrix.values().as_slice()?.iter().flat_map(|&weight| (weight as f32).to_ne_bytes());
    let output =
        host_peers::scipy::python(include_str!("host_peers/sampling.py"), &Vec::from_iter(ids.chain(weights)))?;

    let output = String::from_utf8_lossy(&output);
    let (version, figures) = output.trim().lines().last().and_then(|line| line.split_once(';')).unwrap_or_default();
    let figures = Vec::from_iter(figures.split_whitespace().filter_map(|figure| figure.parse::<f64>().ok()));
    if figures.len() != 8 {
        return Err(Error::new(ErrorKind::Parse, format!("DGL's script printed {output:?}")));
    }
    let mut table = Table::new(format!("{name} beside {version}"), ["ours", "NeighborSampler", "GraphBolt", "ratio"]);
    for ((case, ours), theirs) in ["uniform", "weighted"].into_iter().zip(ours).zip(figures.chunks(4)) {
        support::ensure_close("edges in a batch", &[ours.edges as f64; 2], &[theirs[1], theirs[3]], 0.05)?;
        let [classic, fused] = [theirs[0], theirs[2]].map(Duration::from_secs_f64);
        let times = [ours.batch, classic, fused].map(Cell::Time);
        table.row(case, times.into_iter().chain([Cell::speedup(classic.min(fused), ours.batch)]));
    }
    Ok(table)
}
