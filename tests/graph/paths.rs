//! Shortest paths at the limits of their types, and on graphs that defeat Bellman and Ford's rounds.

use crate::common::{assert_refused, on_every_executor};
use sparsile::ErrorKind::{Invalid, Overflow};
use sparsile::conformance::dijkstra;
use sparsile::graph::shortest_paths;
use sparsile::{Csr, Exec, Ordered, Result, Triplets, Widest};

crate::common::beside_the_reference!(dijkstra);
on_every_executor!(
    sums_never_wrap,
    cycles_have_their_exact_length,
    shortcuts_that_mislead,
    random_lengths,
    random_signed_lengths
);

fn matrix<T: Ordered>(exec: &Exec, nodes: usize, edges: &[(usize, usize, T)]) -> Result<Csr<T>> {
    let mut list = Triplets::new(nodes, nodes)?;
    list.extend(edges.iter().copied())?;
    list.to_csr()?.to(exec)
}

/// From node 0, to all up to the last that an edge names.
fn distances<T: Ordered + Widest<T, T, Arithmetic = T>>(exec: &Exec, edges: &[(usize, usize, T)]) -> Result<Vec<T>> {
    let nodes = edges.iter().map(|edge| edge.0.max(edge.1) + 1).max().unwrap();
    shortest_paths(&matrix(exec, nodes, edges)?, 0)?.to_vec()
}

fn sums_never_wrap(exec: &Exec) -> Result<()> {
    const G: i32 = 1_000_000_000;
    // Nodes enough for the search to start with rounds.
    for last in [3, 9000] {
        let far = [(0, 1, 2 * G), (1, 2, 2 * G), (last, 0, 1)];
        assert_refused(distances(exec, &far), Overflow, "node 2 overflows i32");
        assert_eq!(distances(exec, &[&far[..], &[(0, 2, 7)]].concat())?[..4], [0, 2 * G, 7, i32::MAX]);
        let two_way = [(0, 1, G + G / 10), (1, 0, G + G / 10), (1, last, i32::MAX)];
        assert_eq!(distances(exec, &two_way)?[..2], [0, G + G / 10]);
    }
    assert_refused(distances(exec, &[(0, 1, 1e308), (1, 2, 1e308)]), Overflow, "node 2 overflows f64");
    assert_refused(distances(exec, &[(0, 1, -1e308), (1, 2, -1e308)]), Overflow, "node 2 overflows f64");
    assert_refused(distances(exec, &[(0, 1, -2 * G), (1, 2, -2 * G)]), Overflow, "node 2 overflows i32");
    assert_refused(distances(exec, &[(0, 1, -2 * G), (1, 0, -2 * G)]), Invalid, "cycle of negative length");
    assert_refused(distances(exec, &[(0, 1, f64::NEG_INFINITY)]), Invalid, "minus infinity");
    // The first path to node 2 overflows, but the shortest does not.
    let big = i64::MAX - 1;
    let edges = [(0, 1, big), (1, 2, big), (1, 3, i64::MIN), (3, 2, 1), (3, 4, i64::MAX)];
    assert_eq!(distances(exec, &edges)?, [0, big, -1, -2, i64::MAX]);
    Ok(())
}

fn cycles_have_their_exact_length(exec: &Exec) -> Result<()> {
    assert_eq!(distances(exec, &[(0, 1, 0.1), (1, 2, 0.7), (2, 1, -0.7)])?, [0.0, 0.1, 0.1 + 0.7]);
    assert_eq!(distances(exec, &[(0, 1, 0.1f32), (1, 2, 3.3), (2, 1, -3.3)])?, [0.0, 0.1, 0.1 + 3.3]);
    for (far, near) in [(1e17, 1.0), (1e308, 5e-324)] {
        assert_refused(
            distances(exec, &[(0, 1, far), (1, 2, near), (2, 1, -2.0 * near)]),
            Invalid,
            "cycle of negative",
        );
        assert_eq!(distances(exec, &[(0, 1, far), (1, 2, 2.0 * near), (2, 1, -near)])?, [0.0, far, far]);
    }
    assert_refused(distances(exec, &[(0, 0, -1e-300)]), Invalid, "cycle of negative length");
    // This needs no round for each node.
    let star = (1..10_000).flat_map(|node| [(0, node, 1.0), (node, 0, if node == 9 { -1.5 } else { 1.0 })]);
    assert_refused(distances(exec, &Vec::from_iter(star)), Invalid, "cycle of negative length");
    Ok(())
}

/// Rounds alone would lower each distance once for every node before it.
fn shortcuts_that_mislead(exec: &Exec) -> Result<()> {
    const NODES: usize = 10_000;
    let edges = (1..NODES).map(|node| (node - 1, node, 1.0)).chain((2..NODES).map(|node| (0, node, 2.0 * node as f64)));
    assert!(distances(exec, &Vec::from_iter(edges))? == Vec::from_iter((0..NODES).map(|node| node as f64)));
    Ok(())
}

/// Edges that mostly lead to near nodes, with no repeats.
fn random_edges(random: &mut fastrand::Rng, nodes: usize, reach: usize) -> Vec<(usize, usize)> {
    let mut edge = |from: usize| (from / 4, (from / 4 + nodes - reach / 2 + random.usize(..reach)) % nodes);
    std::collections::BTreeSet::from_iter((0..4 * nodes).map(&mut edge)).into_iter().collect()
}

/// Lowers distances edge by edge, until none falls or for a pass for each node.
fn by_passes<T: Ordered>(nodes: usize, edges: &[(usize, usize, T)]) -> Option<Vec<T>> {
    let mut best = Vec::from_iter((0..nodes).map(|node| if node == 0 { T::ZERO } else { T::GREATEST }));
    for _ in 0..=nodes {
        let before = best.clone();
        for &(from, to, length) in edges {
            if best[from] < T::GREATEST && best[from].saturating_plus(length) < best[to] {
                best[to] = best[from].saturating_plus(length);
            }
        }
        if best == before {
            return Some(best);
        }
    }
    None
}

/// Deep graphs end in Dijkstra's algorithm, and shallow ones take dense rounds.
fn random_lengths(exec: &Exec) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    for (nodes, reach) in [(50, 50), (3000, 40), (9000, 9000)] {
        let edges = random_edges(&mut random, nodes, reach).into_iter();
        let edges = Vec::from_iter(
            edges.map(|(from, to)| (from, to, [0.0, random.f32(), random.f32() * 1e4][random.usize(..3)])),
        );
        let (lengths, expected) = (matrix(exec, nodes, &edges)?, by_passes(nodes, &edges).unwrap());
        assert!(shortest_paths(&lengths, 0)?.to_vec()? == expected, "{nodes} nodes");
        assert!(shortest_paths(lengths.transpose()?.t(), 0)?.to_vec()? == expected, "{nodes} nodes, as a view");
    }
    Ok(())
}

/// Differences of potentials make many cycles of length zero, and one more edge may make one negative.
fn random_signed_lengths(exec: &Exec) -> Result<()> {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(5), 0);
    for round in 0..12 {
        let potentials = Vec::from_iter((0..30).map(|_| random.i64(-(1 << 61)..1 << 61)));
        let edges = random_edges(&mut random, 30, 30).into_iter();
        let mut edges =
            Vec::from_iter(edges.map(|(from, to)| (from, to, potentials[to] - potentials[from] + random.i64(0..3))));
        edges[random.usize(..20)].2 -= round % 2 * 4;
        let found = shortest_paths(&matrix(exec, 30, &edges)?, 0);
        match by_passes(30, &edges) {
            Some(expected) => assert_eq!(found?.to_vec()?, expected),
            None => {
                assert_refused(found, Invalid, "cycle of negative length");
                refused += 1;
            }
        }
    }
    assert!((1..12).contains(&refused), "{refused} were refused");
    Ok(())
}
