//! The graph algorithms, against answers made by hand, by plain loops and by SciPy.

use crate::common::{self, assert_refused};
use crate::graph_of;
use sparsile::executor::{Backend, Executor, op};
use sparsile::graph::{Graph, Levels, PageRankOptions, bfs, connected_components, count_triangles};
use sparsile::graph::{pagerank, shortest_paths};
use sparsile::{ErrorKind, Exec, Pattern, Result, Vector};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn pattern_of(exec: &Exec, nodes: usize, edges: &[(i32, i32)]) -> Result<Pattern> {
    graph_of(exec, nodes, edges)?.to_pattern()
}

fn weighted(exec: &Exec, nodes: usize, edges: &[(i32, i32, f64)]) -> Result<Graph> {
    let (ends, weights): (Vec<_>, Vec<_>) = edges.iter().map(|&(from, to, weight)| ((from, to), weight)).unzip();
    graph_of(exec, nodes, &ends)?.with_weights(Vector::from_slice(exec, &weights)?)
}

fn small_graphs_by_hand(exec: &Exec) -> Result<()> {
    // Two triangles on the edge 1 - 2, a self loop, a pair apart, and node 4 alone.
    let edges = pattern_of(exec, 7, &[(0, 1), (1, 2), (2, 0), (3, 1), (3, 2), (2, 1), (2, 2), (6, 5)])?;
    let (found, none) = (bfs(&edges, 0)?, Levels::UNREACHED);
    assert_eq!(found.levels().to_vec()?, [0, 1, 2, none, none, none, none]);
    assert_eq!((found.depth(), found.reached()), (2, 3));
    assert_eq!(bfs(edges.t(), 0)?.levels().to_vec()?, [0, 2, 1, 2, none, none, none]);
    assert_eq!(bfs(&edges, 4).map(|alone| (alone.depth(), alone.reached()))?, (0, 1));
    let components = connected_components(&edges)?;
    assert_eq!((components.labels().to_vec()?, components.count()), (vec![0, 0, 0, 0, 4, 5, 5], 3));
    assert_eq!(count_triangles(&edges)?, 2);

    for nodes in [0, 3] {
        let bare = pattern_of(exec, nodes, &[])?;
        assert_eq!((count_triangles(&bare)?, connected_components(&bare)?.count()), (0, nodes));
        assert_eq!(pagerank(&bare, &PageRankOptions::new())?.ranks().to_vec()?, vec![1.0 / 3.0; nodes]);
    }
    Ok(())
}

fn shortest_paths_by_hand(exec: &Exec) -> Result<()> {
    // The shorter of two parallel edges counts, and the way to 1 through 2 wins by a negative edge.
    let edges = [(0, 1, 2.0), (0, 2, 9.0), (0, 2, 4.0), (2, 1, -3.0), (1, 3, 0.0), (3, 4, f64::NAN), (4, 0, 1.0)];
    let graph = weighted(exec, 5, &edges)?;
    assert_eq!(shortest_paths(&graph.to_lengths()?, 0)?.to_vec()?, [0.0, 1.0, 4.0, 1.0, f64::INFINITY]);
    assert_eq!(shortest_paths(&graph.without_weights().to_lengths()?, 0)?.to_vec()?, [0.0, 1.0, 1.0, 2.0, 3.0]);

    let chain = weighted(exec, 3, &[(0, 1, -1.0), (1, 2, -1.0)])?.to_lengths()?;
    assert_eq!(shortest_paths(&chain, 0)?.to_vec()?, [0.0, -1.0, -2.0]);
    let cycle = weighted(exec, 3, &[(0, 1, 1.0), (1, 0, -2.0)])?.to_lengths()?;
    assert_refused(shortest_paths(&cycle, 0), ErrorKind::Invalid, "cycle of negative length");
    assert_eq!(shortest_paths(&cycle, 2)?.to_vec()?, [f64::INFINITY, f64::INFINITY, 0.0]);
    Ok(())
}

fn pagerank_by_hand(exec: &Exec) -> Result<()> {
    let options = PageRankOptions::new().damping(0.5).tolerance(1e-14);
    let assert_near = |found: &Vector<f64>, expected: &[f64]| {
        let found = found.to_vec().unwrap();
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13), "{found:?}, not {expected:?}");
    };
    // Node 0 gets only the jumps, j. Nodes 1 and 2 get those and their shares of j / 2, so 3.5 j = 1.
    let fork = weighted(exec, 3, &[(0, 1, 1.0), (0, 2, 3.0), (1, 0, 0.0)])?.to_csr::<f64>()?;
    assert_near(pagerank(&fork, &options)?.ranks(), &[2.0 / 7.0, 2.25 / 7.0, 2.75 / 7.0]);
    for scale in [1e-308, f64::from_bits(16), 5e307] {
        let fork = weighted(exec, 3, &[(0, 1, scale), (0, 2, 3.0 * scale), (1, 0, 0.0)])?.to_csr::<f64>()?;
        assert_near(pagerank(&fork, &options)?.ranks(), &[2.0 / 7.0, 2.25 / 7.0, 2.75 / 7.0]);
    }
    let fork = pattern_of(exec, 3, &[(0, 1), (0, 2)])?;
    let found = pagerank(&fork, &options)?;
    assert_near(found.ranks(), &[2.0 / 7.0, 2.5 / 7.0, 2.5 / 7.0]);
    let cut_short = pagerank(&fork, &options.max_iterations(2))?;
    assert!(found.converged() && !cut_short.converged() && cut_short.iterations() == 2);
    Ok(())
}

fn bad_arguments_are_refused(exec: &Exec) -> Result<()> {
    let (edge, wide, options) =
        (pattern_of(exec, 2, &[(0, 1)])?, Pattern::<i32>::empty(exec, 2, 3)?, PageRankOptions::new());
    assert_refused(bfs(&edge, 2), ErrorKind::OutOfRange, "node 2");
    assert_refused(bfs(&wide, 0), ErrorKind::Shape, "square");
    assert_refused(count_triangles(&wide), ErrorKind::Shape, "square");
    assert_refused(connected_components(&wide), ErrorKind::Shape, "square");
    assert_refused(pagerank(&wide, &options), ErrorKind::Shape, "square");
    assert_refused(pagerank(&edge, &options.damping(1.5)), ErrorKind::Invalid, "damping");
    assert_refused(pagerank(&edge, &options.tolerance(f64::NAN)), ErrorKind::Invalid, "tolerance");
    for (weight, words) in [(-1.0, "negative"), (f64::NAN, "finite"), (f64::INFINITY, "finite")] {
        let matrix = weighted(exec, 2, &[(0, 1, weight), (0, 0, 2.0)])?.to_csr::<f64>()?;
        assert_refused(pagerank(&matrix, &options), ErrorKind::Invalid, words);
    }
    Ok(())
}

/// Dense enough that searches meet small frontiers and large ones.
fn a_random_graph_agrees_with_plain_loops(exec: &Exec) -> Result<()> {
    const NODES: usize = 1500;
    let mut random = fastrand::Rng::with_seed(9);
    let edges =
        Vec::from_iter((0..4000).map(|_| (random.i32(0..NODES as i32), random.i32(0..NODES as i32), random.f64())));
    let (graph, source) = (weighted(exec, NODES, &edges)?, edges[0].0 as usize);
    type Offer<'a> = &'a dyn Fn(&mut [f64], usize, usize, f64);
    let settle = |mut values: Vec<f64>, offer: Offer<'_>| loop {
        let before = values.clone();
        edges.iter().for_each(|&(from, to, weight)| offer(&mut values, from as usize, to as usize, weight));
        if values == before {
            return values;
        }
    };
    let start = Vec::from_iter((0..NODES).map(|node| if node == source { 0.0 } else { f64::INFINITY }));
    let distances = settle(start.clone(), &|best, from, to, weight| best[to] = best[to].min(best[from] + weight));
    assert_eq!(shortest_paths(&graph.to_lengths()?, source)?.to_vec()?, distances);

    let (pattern, whole) =
        (graph.to_pattern()?, |values: Vec<f64>| Vec::from_iter(values.iter().map(|&value| value as i64)));
    let levels = settle(start, &|best, from, to, _| best[to] = best[to].min(best[from] + 1.0));
    assert_eq!(bfs(&pattern, source)?.levels().to_vec()?, whole(levels));
    let labels = settle((0..NODES).map(|node| node as f64).collect(), &|best, from, to, _| {
        let least = best[from].min(best[to]);
        (best[from], best[to]) = (least, least);
    });
    assert_eq!(connected_components(&pattern)?.labels().to_vec()?, whole(labels));

    let ranks = |pattern: &Pattern| pagerank(pattern, &PageRankOptions::new())?.ranks().to_vec();
    assert_eq!(ranks(&pattern)?, ranks(&pattern.to(&Exec::reference())?)?);
    Ok(())
}

fn public_graphs_give_their_expected_values(exec: &Exec) -> Result<()> {
    let Some(folder) = common::data("graphs") else { return Ok(()) };
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let (names, lines) = table.split_once('\n').unwrap();
    assert!(!lines.is_empty());
    for line in lines.lines() {
        let expected = |name| names.split('\t').zip(line.split('\t')).find(|&(column, _)| column == name).unwrap().1;
        let graph: Graph = sparsile::io::read_graph(folder.join(expected("file")))?.to_graph()?;
        let edges = graph.to_pattern()?.to(exec)?;
        // Nodes are numbered in the order of their ids.
        let search = bfs(&edges.add(edges.t())?, 0)?;
        for (name, found) in [
            ("components", connected_components(&edges)?.count()),
            ("triangles", count_triangles(&edges)? as usize),
            ("bfs_depth", search.depth()),
            ("bfs_reached", search.reached()),
        ] {
            assert_eq!(found.to_string(), expected(name), "{name} of {}", expected("file"));
        }
    }
    Ok(())
}

common::on_every_executor!(
    small_graphs_by_hand,
    shortest_paths_by_hand,
    pagerank_by_hand,
    bad_arguments_are_refused,
    a_random_graph_agrees_with_plain_loops,
    public_graphs_give_their_expected_values,
);

/// Counts the entries of the left factors and the matrices that it is given.
struct Counting(Arc<AtomicUsize>);

// SAFETY: every kernel is the Reference's.
unsafe impl Executor for Counting {
    fn name(&self) -> &str {
        "counting"
    }

    fn backend(&self) -> Backend<'_> {
        Backend::Reference
    }

    fn spmv(&self, op: op::Spmv<'_>) -> Result<()> {
        self.0.fetch_add(op.pattern().nnz(), Relaxed);
        op.run(self.backend())
    }

    fn spgemm(&self, op: op::Spgemm<'_>) -> Result<op::NewMatrix> {
        self.0.fetch_add(op.shape().a().nnz(), Relaxed);
        op.run(self.backend())
    }
}

#[test]
fn a_long_road_takes_little_work() -> Result<()> {
    let (work, mut towns) = (Arc::new(AtomicUsize::new(0)), Vec::from_iter(0..4096));
    fastrand::Rng::with_seed(1).shuffle(&mut towns);
    let edges = Vec::from_iter(towns.windows(2).map(|pair| (pair[0], pair[1])));
    let road = pattern_of(&Exec::new(Counting(work.clone())), towns.len(), &edges)?;
    assert_eq!(bfs(&road, towns[1] as usize).map(|found| (found.depth(), found.reached()))?, (4094, 4095));
    assert!(work.swap(0, Relaxed) < towns.len(), "no product takes all edges");
    assert_eq!(connected_components(&road)?.count(), 1);
    assert!(work.load(Relaxed) < 60 * edges.len(), "{work:?} entries");
    Ok(())
}
