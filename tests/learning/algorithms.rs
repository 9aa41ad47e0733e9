//! Strong components, cores, predecessors and triangles, against their definitions.

use crate::common::{assert_refused, on_every_executor};
use crate::{on, random_edges, weighted};
use sparsile::ErrorKind::{Invalid, Shape};
use sparsile::graph::{Levels, bfs, bfs_predecessors, core_numbers, count_triangles, path_predecessors};
use sparsile::graph::{shortest_paths, strong_components};
use sparsile::{Exec, Pattern, Result};

on_every_executor!(components_cores_and_triangles, predecessors, long_chains);

fn components_cores_and_triangles(exec: &Exec) -> Result<()> {
    for (nodes, count) in [(0, 0), (3, 0), (30, 40), (50, 110), (60, 900)] {
        let (edges, all) = (random_edges(count as u64, nodes, count), || 0..nodes as usize);
        let (pattern, mut linked) =
            (weighted(exec, nodes as usize, &edges)?.to_pattern()?, vec![vec![false; nodes as usize]; nodes as usize]);
        edges.iter().for_each(|&(from, to, _)| linked[from as usize][to as usize] = true);
        let mut reaches = linked.clone();
        for (via, from, to) in all().flat_map(|via| all().flat_map(move |from| all().map(move |to| (via, from, to)))) {
            reaches[from][to] |= reaches[from][via] && reaches[via][to];
        }
        let least =
            |node: usize| all().position(|other| other == node || (reaches[node][other] && reaches[other][node]));
        let (found, labels) =
            (strong_components(&pattern)?, Vec::from_iter(all().flat_map(least).map(|node| node as i64)));
        assert_eq!(found.count(), (0..).zip(&labels).filter(|(node, label)| node == *label).count());
        assert_eq!(found.labels().to_vec()?, labels);

        let (touch, mut cores) =
            (|a: usize, b: usize| a != b && (linked[a][b] || linked[b][a]), vec![0; nodes as usize]);
        for k in 1..nodes as usize {
            let mut core = Vec::from_iter(all());
            while let Some(at) =
                core.iter().position(|&node| core.iter().filter(|&&other| touch(node, other)).count() < k)
            {
                core.remove(at);
            }
            core.iter().for_each(|&node| cores[node] = k as i64);
        }
        assert_eq!(core_numbers(&pattern)?.to_vec()?, cores);
        let triples = all().flat_map(|a| (0..a).flat_map(move |b| (0..b).map(move |c| (a, b, c))));
        assert_eq!(
            count_triangles(&pattern)?,
            triples.filter(|&(a, b, c)| touch(a, b) && touch(b, c) && touch(a, c)).count() as u64
        );
    }
    assert_refused(strong_components(&Pattern::<i32>::empty(exec, 2, 3)?), Shape, "square");
    Ok(())
}

fn predecessors(exec: &Exec) -> Result<()> {
    let edges = random_edges(8, 60, 200);
    let pattern = weighted(exec, 60, &edges)?.to_pattern()?;
    let found = bfs(pattern.t(), 0)?;
    let levels = found.levels().to_vec()?;
    let is_before = |from: i32, to: i32| {
        levels[to as usize] != Levels::UNREACHED && levels[from as usize] == levels[to as usize] - 1
    };
    let least = |node| {
        edges.iter().filter(|edge| edge.0 == node && is_before(edge.1, node)).map(|edge| i64::from(edge.1)).min()
    };
    assert_eq!(
        bfs_predecessors(pattern.t(), &found)?.to_vec()?,
        Vec::from_iter((0..60).map(|node| least(node).unwrap_or(-1)))
    );

    // Cycles of length zero; none; lengths that rounding swallows; and negative ones.
    let changes: [fn(i32, i32, f64) -> f64; 4] = [
        |_, _, x| (x / 3.0).floor(),
        |_, _, x| x + 0.1,
        |from, _, x| if from == 59 { 1e17 } else { x },
        |from, to, x| x + 0.1 + f64::from(from - to) / 7.0,
    ];
    for change in changes {
        let edges =
            Vec::from_iter(edges.iter().chain(&[(59, 3, 1.0)]).map(|&(from, to, x)| (from, to, change(from, to, x))));
        let lengths = weighted(exec, 60, &edges)?.to_lengths()?;
        let distances = shortest_paths(&lengths, 59)?;
        let (before, lengths) =
            (path_predecessors(&lengths, 59, &distances)?.to_vec()?, lengths.to(&Exec::reference())?);
        for (node, distance) in distances.to_vec()?.into_iter().enumerate() {
            let path = Vec::from_iter(std::iter::successors(Some(node), |&node| before[node].try_into().ok()).take(61));
            let steps =
                path.windows(2).rev().map(|ends| lengths.get(ends[1], ends[0]).unwrap().expect("it is an edge"));
            match distance.is_finite() {
                true => assert_eq!((path[path.len() - 1], steps.fold(0.0, |sum, step| sum + step)), (59, distance)),
                false => assert_eq!(path, [node]),
            }
        }
    }
    let lengths = weighted(exec, 2, &[(0, 1, 1.0)])?.to_lengths()?;
    assert_refused(path_predecessors(&lengths, 1, &on(exec, &[0.0, 1.0])?), Invalid, "not from node 1");
    assert_refused(bfs_predecessors(lengths.pattern(), &found), Shape, "60 levels for 2 nodes");
    Ok(())
}

/// On the host, quadratic work would take hours, and recursion would overflow the stack.
fn long_chains(exec: &Exec) -> Result<()> {
    let nodes = if exec.is_host() { 200_000 } else { 300 };
    let mut edges = Vec::from_iter((1..nodes).map(|node| (node - 1, node, 0.0)));
    for (components, core) in [(nodes as usize, 1), (1, 2)] {
        let lengths = weighted(exec, nodes as usize, &edges)?.to_lengths()?;
        assert_eq!(strong_components(lengths.pattern())?.count(), components);
        assert_eq!(core_numbers(lengths.pattern())?.to_vec()?, vec![core; nodes as usize]);
        let before = path_predecessors(&lengths, 0, &shortest_paths(&lengths, 0)?)?;
        assert_eq!(before.to_vec()?, Vec::from_iter(-1..i64::from(nodes) - 1));
        edges.push((nodes - 1, 0, 0.0));
    }
    Ok(())
}
