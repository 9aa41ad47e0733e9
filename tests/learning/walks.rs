//! Random walks, against the probabilities of whole paths.

use crate::common::{assert_refused, on_every_executor};
use crate::{assert_distributed, on, weighted};
use sparsile::ErrorKind::{Invalid, OutOfRange, Overflow};
use sparsile::graph::{Direction, WalkOptions, Walker};
use sparsile::{Exec, Result, Vector};

on_every_executor!(paths_have_their_probabilities, dead_ends, bad_input);

/// With parallel edges, a loop, a weight of zero, and the dead end 4.
const EDGES: [(i32, i32, f64); 11] = [
    (0, 1, 3.0),
    (0, 2, 1.0),
    (1, 0, 0.5),
    (1, 2, 2.0),
    (1, 3, 1.0),
    (1, 3, 4.0),
    (2, 2, 1.0),
    (2, 3, 2.0),
    (2, 1, 0.0),
    (3, 4, 1e-300),
    (3, 1, 2e-300),
];

/// Every walk of three steps from node 0, and its probability.
fn paths(is_weighted: bool, restart: f64, (p, q): (f64, f64)) -> Vec<(Vec<i32>, f64)> {
    let edges = EDGES.map(|(from, to, weight)| (from, to, if is_weighted { weight } else { 1.0 }));
    let has_edge = |from: i32, to: i32| edges.iter().any(|edge| (edge.0, edge.1) == (from, to) && edge.2 > 0.0);
    let mut walks = vec![(vec![0], None, 1.0)];
    for _ in 0..3 {
        for (walk, previous, chance) in std::mem::take(&mut walks) {
            let (node, then) = (walk[walk.len() - 1], |next: i32| [&walk[..], &[next]].concat());
            let divisor = |to| {
                previous.map_or(1.0, |from| {
                    if to == from {
                        p
                    } else if has_edge(from, to) {
                        1.0
                    } else {
                        q
                    }
                })
            };
            let ways = Vec::from_iter(
                edges.iter().filter(|edge| edge.0 == node).map(|edge| (edge.1, edge.2 / divisor(edge.1))),
            );
            let total: f64 = ways.iter().map(|way| way.1).sum();
            walks.push(if ways.is_empty() { (then(-1), None, chance) } else { (then(0), None, chance * restart) });
            walks.extend(
                ways.iter().map(|&(to, odds)| (then(to), Some(node), chance * (1.0 - restart) * (odds / total))),
            );
        }
    }
    walks.into_iter().map(|(walk, _, chance)| (walk, chance)).collect()
}

fn paths_have_their_probabilities(exec: &Exec) -> Result<()> {
    let (graph, seeds) = (weighted(exec, 5, &EDGES)?, Vector::zeros(exec, 40_000)?);
    // With the last two, most proposals fail.
    let biases = [(1.0, 1.0), (0.5, 3.0), (4.0, 0.25), (0.02, 2.0), (30.0, 50.0)];
    for (is_weighted, restart) in [(false, 0.0), (true, 0.0), (false, 0.3), (true, 0.6)] {
        for (p, q) in biases {
            let options = WalkOptions::new(3).weighted(is_weighted).restart(restart).node2vec(p, q);
            let walks = Walker::new(&graph, &options)?.walk(&seeds, 0)?.to_vec()?;
            assert_distributed(walks.chunks(4).map(<[i32]>::to_vec), &paths(is_weighted, restart, (p, q)));
        }
    }
    let walk = |seed, batch| Walker::new(&graph, &WalkOptions::new(3).rng_seed(seed))?.walk(&seeds, batch)?.to_vec();
    assert!(walk(0, 0)? == walk(0, 0)? && walk(0, 0)? != walk(0, 1)? && walk(0, 0)? != walk(1, 0)?);
    Ok(())
}

fn dead_ends(exec: &Exec) -> Result<()> {
    let chain = weighted(exec, 4, &[(0, 1, 1.0), (1, 2, 0.0)])?;
    let walk =
        |options: WalkOptions, seeds: &[i32]| Walker::new(&chain, &options)?.walk(&on(exec, seeds)?, 0)?.to_vec();
    assert_eq!(walk(WalkOptions::new(3), &[0, 3])?, [0, 1, 2, -1, 3, -1, -1, -1]);
    assert_eq!(walk(WalkOptions::new(3).weighted(true), &[0])?, [0, 1, -1, -1]);
    assert_eq!(walk(WalkOptions::new(3).direction(Direction::In), &[2])?, [2, 1, 0, -1]);
    assert_eq!(walk(WalkOptions::new(2).restart(1.0), &[0, 2])?, [0, 0, 0, 2, -1, -1]);
    assert_eq!(walk(WalkOptions::new(2).node2vec(1e-320, 1e300), &[0])?, [0, 1, 2]);
    assert_eq!((walk(WalkOptions::new(0), &[1, 1])?, walk(WalkOptions::new(5), &[])?), (vec![1, 1], vec![]));
    let bare = Walker::new(&weighted(exec, 2, &[])?, &WalkOptions::new(1).weighted(true))?;
    assert_eq!(bare.walk(&on(exec, &[1])?, 0)?.to_vec()?, [1, -1]);
    Ok(())
}

fn bad_input(exec: &Exec) -> Result<()> {
    let (graph, options) =
        (weighted(exec, 3, &[(0, 1, 1.0), (0, 2, -1.0)])?.with_edge_ids(on(exec, &[5, 7])?)?, || WalkOptions::new(2));
    assert_refused(Walker::new(&graph, &options().weighted(true)), Invalid, "id 7 has the weight -1");
    assert_refused(Walker::new(&graph.without_weights(), &options().weighted(true)), Invalid, "weights");
    assert_refused(Walker::new(&graph, &options().restart(f64::NAN)), Invalid, "restart probability is NaN");
    assert_refused(Walker::new(&graph, &options().node2vec(1.0, 0.0)), Invalid, "q is 0");
    assert_refused(Walker::new(&graph, &options())?.walk(&on(exec, &[0, 3])?, 0), OutOfRange, "seed node 3");
    assert_refused(Walker::new(&graph, &WalkOptions::new(usize::MAX))?.walk(&on(exec, &[0])?, 0), Overflow, "steps");
    Ok(())
}
