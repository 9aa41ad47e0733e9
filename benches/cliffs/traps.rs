//! Inputs on which a simple method takes quadratic time or memory, at one and ten times the size.

use crate::support::{Cell, Table, median, once};
use sparsile::generate::random_values;
use sparsile::graph::{Direction, Graph, shortest_paths};
use sparsile::{Csr, Exec, Pattern, Result, Triplets, Vector};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

/// Our time, and that of a plain Dijkstra on the host where it applies.
type Case = fn(&Exec, usize) -> Result<(Duration, Option<Duration>)>;

pub fn table(exec: &Exec, scale: f64) -> Result<Table> {
    let headers = ["nodes", "time", "at ten times", "growth", "plain Dijkstra at ten times"];
    let mut table = Table::new(format!("Traps on {exec}"), headers);
    let cases: [(&str, usize, Case); 5] = [
        ("halo of a chain", 10_000, halo),
        ("paths, chain with shortcuts", 3_000, |exec, nodes| {
            let shortcuts = (2..nodes).map(|node| (0, node, 2.0 * node as f64));
            paths(exec, nodes, (1..nodes).map(|node| (node - 1, node, 1.0)).chain(shortcuts))
        }),
        ("paths, grid", 100_000, |exec, nodes| {
            let side = nodes.isqrt();
            random_paths(exec, nodes, 4, |node, way| (node + [1, side, nodes - 1, nodes - side][way]) % nodes)
        }),
        ("paths, random graph", 100_000, |exec, nodes| {
            let mut random = fastrand::Rng::with_seed(1);
            random_paths(exec, nodes, 8, |_, _| random.usize(..nodes))
        }),
        ("100 rows of `a.t()`", 100_000, rows_of_a_view),
    ];
    for (name, nodes, case) in cases {
        let nodes = (nodes as f64 * scale) as usize;
        let ((small, _), (large, plain)) = (case(exec, nodes)?, case(exec, 10 * nodes)?);
        let plain = plain.map_or(Cell::Text(String::new()), Cell::Time);
        table.row(name, [Cell::Count(nodes), Cell::Time(small), Cell::Time(large), Cell::speedup(large, small), plain]);
    }
    if exec.device().is_some() {
        let (few, many) = (after_siblings(exec, 10)?, after_siblings(exec, 100)?);
        let megabytes = [few, many].map(|bytes| Cell::Text(format!("{:.1} MB", bytes / 1e6)));
        let blanks = [(); 2].map(|()| Cell::Text(String::new()));
        table.row("left by dropped siblings", [Cell::Count(10)].into_iter().chain(megabytes).chain(blanks));
    }
    Ok(table)
}

fn chain(exec: &Exec, nodes: usize) -> Result<Graph> {
    Graph::new(nodes, Vec::from_iter(0..nodes as i32 - 1), Vec::from_iter(1..nodes as i32))?.to(exec)
}

fn halo(exec: &Exec, nodes: usize) -> Result<(Duration, Option<Duration>)> {
    let (graph, last) = (chain(exec, nodes)?, Vector::filled(exec, 1, nodes as i32 - 1)?);
    graph.adjacency(Direction::In)?;
    graph.halo(&last, 1000)?;
    let (found, time) = once(exec, || graph.halo(&last, usize::MAX))?;
    assert_eq!(found.nodes().len(), nodes);
    Ok((time, None))
}

fn random_paths(
    exec: &Exec,
    nodes: usize,
    degree: usize,
    mut target: impl FnMut(usize, usize) -> usize,
) -> Result<(Duration, Option<Duration>)> {
    let mut random = fastrand::Rng::with_seed(2);
    paths(exec, nodes, (0..nodes * degree).map(|at| (at / degree, target(at / degree, at % degree), random.f64())))
}

fn paths(
    exec: &Exec,
    nodes: usize,
    edges: impl Iterator<Item = (usize, usize, f64)>,
) -> Result<(Duration, Option<Duration>)> {
    let mut list = Triplets::new(nodes, nodes)?;
    list.extend(edges)?;
    let host: Csr<f64> = list.to_csr()?;
    let (lengths, start) = (host.to(exec)?, Instant::now());
    let (expected, plain) = (dijkstra(&host)?, start.elapsed());
    assert!(shortest_paths(&lengths, 0)?.to_vec()? == expected);
    Ok((once(exec, || shortest_paths(&lengths, 0))?.1, Some(plain)))
}

fn dijkstra(lengths: &Csr<f64>) -> Result<Vec<f64>> {
    let ((offsets, targets), values) = (lengths.pattern().as_slices()?, lengths.values().as_slice()?);
    let (mut best, mut heap) = (vec![f64::INFINITY; lengths.rows()], BinaryHeap::from([(Reverse(0), 0)]));
    best[0] = 0.0;
    while let Some((Reverse(bits), node)) = heap.pop() {
        if bits != best[node].to_bits() {
            continue;
        }
        for at in offsets[node]..offsets[node + 1] {
            let (target, offer) = (targets[at as usize] as usize, f64::from_bits(bits) + values[at as usize]);
            if offer < best[target] {
                best[target] = offer;
                heap.push((Reverse(offer.to_bits()), target));
            }
        }
    }
    Ok(best)
}

fn band(exec: &Exec, nodes: usize) -> Result<Csr<f64>> {
    let edges: Pattern = chain(exec, nodes)?.to_pattern()?;
    let band = edges.add(edges.t())?;
    Csr::from_pattern(&band, Vector::from_slice(exec, &random_values(band.nnz(), 1)?)?)
}

fn rows_of_a_view(exec: &Exec, nodes: usize) -> Result<(Duration, Option<Duration>)> {
    let (a, rows) = (band(exec, nodes)?, Vector::from_iter((0..100).map(|row| row * (nodes / 100) as i32)).to(exec)?);
    Ok((median(exec, || a.t().select(&rows, ..).map(drop))?, None))
}

/// What the process has grown by after siblings have each read one matrix. It takes Linux to tell.
fn after_siblings(exec: &Exec, count: usize) -> Result<f64> {
    let resident = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status
            .split_once("VmRSS:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
            .map(|kibibytes| kibibytes * 1024.0)
    };
    let (a, x) = (band(exec, 1000)?, Vector::filled(exec, 1000, 1.0)?);
    let read = |exec: &Exec| a.to(exec)?.mul(&x)?.to_vec().map(drop);
    read(exec).and_then(|()| read(&exec.sibling()?))?;
    let before = resident();
    (0..count).try_for_each(|_| read(&exec.sibling()?))?;
    Ok(resident().zip(before).map_or(f64::NAN, |(after, before)| after - before))
}
