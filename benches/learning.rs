//! Walks, samples that leave edges out, and message passing, on a symmetric R-MAT graph.

mod host_peers;
mod support;

use clap::Parser;
use sparsile::graph::{self, Aggregation, Exclusion, Graph, NegativeOptions, Negatives, SampleOptions, Sampler};
use sparsile::graph::{WalkOptions, Walker};
use sparsile::{Csr, Dense, Exec, Pattern, Result, Vector, generate};
use std::time::Duration;
use support::{Cell, Table, median, once};

const BATCH: usize = 1024;
const FANOUTS: [usize; 3] = [15, 10, 5];
const STEPS: usize = 80;
const WIDTH: usize = 64;

#[derive(Parser)]
struct Args {
    /// The executors to time
    #[arg(long, value_delimiter = ',', default_value = "rayon")]
    executors: Vec<String>,
    /// What to time
    #[arg(long, value_delimiter = ',', default_value = "walks,links,importance,messages,algorithms")]
    parts: Vec<Part>,
    /// The graph has two to this power of nodes
    #[arg(long, default_value = "20")]
    levels: u32,
    /// The walks of one call
    #[arg(long, default_value = "16384")]
    walks: usize,
    /// Also time DGL's walks, from the Python environment that SPARSILE_PEERS names
    #[arg(long)]
    dgl: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Walks,
    Links,
    Importance,
    Messages,
    Algorithms,
}

fn main() -> Result<()> {
    let (args, mut random) = (Args::parse(), fastrand::Rng::with_seed(1));
    let directed: Csr<f64> = generate::with_random_values(&generate::rmat(args.levels)?)?;
    let matrix = directed.add(directed.t())?;
    let offsets = matrix.pattern().as_slices()?.0;
    let nodes =
        std::iter::repeat_with(|| random.usize(..matrix.rows())).filter(|&node| offsets[node] < offsets[node + 1]);
    let seeds = Vec::from_iter(nodes.take(args.walks.max(BATCH)).map(|node| node as i32));
    let peer = if args.dgl { dgl_steps(&matrix, &seeds)? } else { Vec::new() };
    for name in &args.executors {
        let exec: Exec = name.parse()?;
        let (graph, seeds) = (Graph::from_csr(&matrix.to(&exec)?)?, Vector::from_slice(&exec, &seeds)?);
        // The matrix is symmetric, so its rows are the in-edges too.
        let (inward, neighbours) = (graph.reversed(), SampleOptions::neighbours(FANOUTS));
        let (labor, layers) = (SampleOptions::labor(FANOUTS), SampleOptions::layer_wise([BATCH; 3]));
        for part in &args.parts {
            let table = match part {
                Part::Walks => walks(&graph, &seeds, &peer),
                Part::Links => links(
                    &inward,
                    21,
                    [
                        ("uniform", neighbours.clone()),
                        ("weighted", neighbours.clone().weighted(true)),
                        ("LABOR-0", labor.clone()),
                        ("layers", layers.clone()),
                    ],
                ),
                Part::Importance => links(
                    &inward,
                    7,
                    [
                        ("LABOR by weight", labor.clone().weighted(true)),
                        ("layers by weight", layers.clone().weighted(true)),
                        ("layers with replacement", layers.clone().replace(true)),
                    ],
                ),
                Part::Messages => messages(&inward, &seeds.view().slice(0..BATCH)?.to_vector()?),
                Part::Algorithms => algorithms(&directed.pattern().to(&exec)?),
            };
            println!("{name}\n{}", table?);
        }
    }
    Ok(())
}

/// Every node that a walk reaches has edges, so none ends early.
fn walks(graph: &Graph, seeds: &Vector<i32>, peer: &[f64]) -> Result<Table> {
    let (mut table, plain) =
        (Table::new("Walks, in million steps a second", ["set-up", "ours", "DGL", "ratio"]), WalkOptions::new(STEPS));
    let cases = [
        ("uniform", plain.clone()),
        ("weighted", plain.clone().weighted(true)),
        ("restarts of 0.15", plain.clone().restart(0.15)),
        ("node2vec, p = 2 and q = 0.5", plain.clone().node2vec(2.0, 0.5)),
        ("node2vec, p = 0.5 and q = 2", plain.node2vec(0.5, 2.0)),
    ];
    for (at, (case, options)) in cases.into_iter().enumerate() {
        // The first set-up compiles a device's kernels.
        Walker::new(graph, &options)?;
        let ((walker, set_up), mut batches) = (once(graph.exec(), || Walker::new(graph, &options))?, 0..);
        let time = median(graph.exec(), || walker.walk(seeds, batches.next().unwrap_or(0)).map(drop))?;
        let (ours, rate) =
            (time.as_secs_f64() / (seeds.len() * STEPS) as f64, |step: f64| Cell::Text(format!("{:.2}", 1e-6 / step)));
        let theirs = peer
            .get(at)
            .map_or([Cell::Text("".into()), Cell::Text("".into())], |&step| [rate(step), Cell::Ratio(step / ours)]);
        table.row(case, [Cell::Time(set_up), rate(ours)].into_iter().chain(theirs));
    }
    Ok(table)
}

fn dgl_steps(matrix: &Csr<f64>, seeds: &[i32]) -> Result<Vec<f64>> {
    let (offsets, columns) = matrix.pattern().as_slices()?;
    let sizes = [matrix.rows(), matrix.nnz(), seeds.len(), STEPS].map(|count| count as i32);
    let ids = sizes.iter().chain(offsets).chain(columns).chain(seeds).flat_map(|id| id.to_ne_bytes());
    let weights = matrix.values().as_slice()?.iter().flat_map(|&weight| (weight as f32).to_ne_bytes());
    let output = host_peers::scipy::python(include_str!("host_peers/walks.py"), &Vec::from_iter(ids.chain(weights)))?;
    // DGL's first import prints a greeting.
    let figures = &output[output.len().saturating_sub(5 * size_of::<f64>())..];
    Ok(figures.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect())
}

/// Samples from both ends of [`BATCH`] random edges, with those edges and without. The two take turns to go first.
fn links<const N: usize>(graph: &Graph, batches: usize, cases: [(&str, SampleOptions); N]) -> Result<Table> {
    let (exec, mut random) = (graph.exec(), fastrand::Rng::with_seed(2));
    let mut table = Table::new("Batches of edges", ["set-up", "plain", "edges left out", "over plain"]);
    for (case, options) in cases {
        let ((sampler, set_up), mut times) = (once(exec, || Sampler::new(graph, &options))?, [vec![], vec![]]);
        for batch in 0..=batches {
            for leaves_out in [batch % 2, 1 - batch % 2] {
                // New edges each time, so that neither finds the other's rows in the cache.
                let edges = Vector::from_iter((0..BATCH).map(|_| random.i32(0..graph.edge_count() as i32))).to(exec)?;
                let ends = [graph.sources().select(&edges)?.to_vec()?, graph.targets().select(&edges)?.to_vec()?];
                let seeds = Vector::from_slice(exec, &ends.concat())?;
                let sample = || match leaves_out {
                    0 => sampler.sample(&seeds, batch as u64),
                    _ => sampler.sample_without(&seeds, &edges, Exclusion::Pairs, batch as u64),
                };
                times[leaves_out].push(once(exec, sample)?.1);
            }
        }
        times.iter_mut().for_each(|times| times[1..].sort());
        let [plain, without] = times.map(|times| times[1 + batches / 2]);
        table.row(case, [set_up, plain, without].map(Cell::Time).into_iter().chain([Cell::speedup(without, plain)]));
    }
    Ok(table)
}

/// On the last block of a sample. A backward pass gives the gradients by all inputs.
fn messages(graph: &Graph, seeds: &Vector<i32>) -> Result<Table> {
    let (exec, sample) = (graph.exec(), Sampler::new(graph, &SampleOptions::neighbours(FANOUTS))?.sample(seeds, 0)?);
    let (block, nodes) = (&sample.blocks()[2], sample.inputs().len());
    let x = Dense::from_rows(nodes, WIDTH, generate::random_values::<f32>(nodes * WIDTH, 1)?)?.to(exec)?;
    let (messages, scores) =
        (block.messages()?, Vector::from_slice(exec, &generate::random_values::<f32>(block.edge_count(), 2)?)?);
    let title = format!("{} edges from {nodes} to {} nodes", block.edge_count(), block.pattern().rows());
    let mut table = Table::new(title, ["forward", "backward"]);
    let mut row = |name: &str, times: [Duration; 2]| table.row(name, times.map(Cell::Time));
    row(
        "softmax",
        [
            median(exec, || messages.softmax(&scores).map(drop))?,
            median(exec, || messages.softmax_gradient(&scores, &scores).map(drop))?,
        ],
    );
    for how in [Aggregation::Sum, Aggregation::Mean, Aggregation::Max] {
        let heard = messages.aggregate(how, &x, Some(&scores))?;
        let backward =
            || heard.feature_gradient(heard.values()).and_then(|_| heard.weight_gradient(&x, heard.values())).map(drop);
        row(
            &format!("{how:?}"),
            [median(exec, || messages.aggregate(how, &x, Some(&scores)).map(drop))?, median(exec, backward)?],
        );
    }
    let negatives = Negatives::new(&graph.reversed(), &NegativeOptions::by_degree(0.75))?;
    println!("{BATCH} negatives take {:.2?}", median(exec, || negatives.sample(seeds, 0).map(drop))?);
    Ok(table)
}

/// The second of two runs.
fn algorithms(edges: &Pattern) -> Result<Table> {
    let (mut table, exec) = (Table::new("Algorithms, on the directed graph", ["time"]), edges.exec());
    let source = edges.row_ids()?.get(edges.nnz() / 2)? as usize;
    let cases: [(&str, &dyn Fn() -> Result<()>); 3] = [
        ("BFS tree", &|| graph::bfs_predecessors(edges, &graph::bfs(edges, source)?).map(drop)),
        ("strong components", &|| graph::strong_components(edges).map(drop)),
        ("cores", &|| graph::core_numbers(edges).map(drop)),
    ];
    for (case, work) in cases {
        table.row(case, [Cell::Time(work().and_then(|()| once(exec, work))?.1)]);
    }
    Ok(table)
}
