//! Halo subgraphs and partitions.

use crate::common::{assert_refused, on_every_executor};
use crate::graph_of;
use crate::query::{edges, list};
use sparsile::ErrorKind::{Invalid, OutOfRange, Shape};
use sparsile::generate::random_values;
use sparsile::graph::{Graph, Partition};
use sparsile::{Exec, Result, Vector};
use std::collections::BTreeSet;

on_every_executor!(deep_halos, halos, parts, one_owner_each, agrees_with_a_search, by_metis);

const CHAIN: [(i32, i32); 3] = [(0, 1), (1, 2), (2, 3)];

fn halos(exec: &Exec) -> Result<()> {
    let (chain, inner) = (graph_of(exec, 4, &CHAIN)?, list(exec, &[2, 3])?);
    let all = (vec![2, 3, 1, 0], vec![(3, 2, 0), (2, 0, 1), (0, 1, 2)]);
    for (hops, expected) in [
        (0, (vec![2, 3], vec![(0, 1, 2)])),
        (1, (vec![2, 3, 1], vec![(2, 0, 1), (0, 1, 2)])),
        (2, all.clone()),
        (1_000_000_000, all),
    ] {
        let part = chain.halo(&inner, hops)?;
        assert_eq!((part.nodes().to_vec()?, edges(part.graph())?), expected, "{hops} hops");
    }
    let part = chain.halo(&list(exec, &[3, 2])?, 2)?;
    assert_eq!((part.nodes().to_vec()?, part.inner_count()), (vec![3, 2, 1, 0], 2));
    assert_eq!(part.inner_node_flags()?.to_vec()?, [true, true, false, false]);
    assert_eq!(part.inner_edge_flags()?.to_vec()?, [false, true, true]);
    assert_refused(chain.subgraph(&list(exec, &[1, 2, 1])?), Invalid, "must all differ");
    assert_refused(chain.halo(&list(exec, &[4])?, 1), OutOfRange, "node 4");

    let wide = Graph::<u64>::new(4, vec![0, 1, 2], vec![1, 2, 3])?.to(exec)?;
    assert_eq!(wide.halo(&Vector::from_slice(exec, &[2, 3])?, 1)?.graph().edge_ids()?.to_vec()?, [1, 2]);
    Ok(())
}

fn parts(exec: &Exec) -> Result<()> {
    let (chain, partition) = (graph_of(exec, 4, &CHAIN)?, Partition::new(4, list(exec, &[0, 0, 2, 2])?)?);
    let nodes: Result<Vec<_>> = chain.split(&partition, 1)?.iter().map(|part| part.nodes().to_vec()).collect();
    assert_eq!(nodes?, [vec![0, 1], vec![], vec![2, 3, 1], vec![]]);
    assert_eq!((chain.edge_cut(&partition)?, chain.halo_sizes(&partition, 2)?), (1, vec![0, 0, 2, 0]));
    assert_refused(Partition::new(2, list(exec, &[0, 0, 2, 1])?), OutOfRange, "part 2");
    assert_refused(Partition::new(2, list(exec, &[0, -1])?), OutOfRange, "part -1");
    assert_refused(chain.split(&Partition::new(2, list(exec, &[0, 1, 1])?)?, 1), Shape, "3 elements for 4 nodes");
    assert!(graph_of(exec, 0, &[])?.split(&Partition::new(0, list(exec, &[])?)?, 1)?.is_empty());
    Ok(())
}

fn one_owner_each(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 4, &[(0, 1), (0, 1), (1, 1), (1, 2), (2, 3)])?;
    let (mut nodes, mut ids) = (Vec::new(), Vec::new());
    for part in graph.split(&Partition::new(2, list(exec, &[0, 1, 0, 1])?)?, 2)? {
        nodes.extend(part.nodes().select(&part.inner_node_flags()?.true_positions::<i32>()?)?.to_vec()?);
        ids.extend(part.graph().edge_ids()?.select(&part.inner_edge_flags()?.true_positions::<i32>()?)?.to_vec()?);
    }
    assert_eq!((nodes, ids), (vec![0, 2, 1, 3], vec![3, 0, 1, 2, 4]));
    Ok(())
}

fn agrees_with_a_search(exec: &Exec) -> Result<()> {
    let draw = |len, bound: i32, seed| {
        random_values::<f64>(len, seed)
            .map(|all| Vec::from_iter(all.iter().map(|value| (value.to_bits() >> 25) as u16 as i32 % bound)))
    };
    let mut pairs = Vec::from_iter(draw(250, 200, 1)?.into_iter().zip(draw(250, 200, 2)?));
    pairs.extend_from_within(..30);
    let (graph, assignment) = (graph_of(exec, 200, &pairs)?, draw(200, 5, 3)?);
    let partition = Partition::new(5, list(exec, &assignment)?)?;
    let cut = pairs.iter().filter(|&&(from, to)| assignment[from as usize] != assignment[to as usize]);
    assert_eq!(graph.edge_cut(&partition)?, cut.count());
    for hops in [0, 1, 3] {
        for (number, part) in (0..).zip(graph.split(&partition, hops)?) {
            let mut nodes = Vec::from_iter((0..200).filter(|&node| assignment[node as usize] == number));
            let mut receivers = nodes.clone();
            for _ in 0..hops {
                receivers = nodes.clone();
                let new = pairs.iter().filter(|(from, to)| receivers.contains(to) && !receivers.contains(from));
                nodes.extend(BTreeSet::from_iter(new.map(|pair| pair.0)));
            }
            let place = |node: i32, among: &[i32]| Some(among.iter().position(|&other| other == node)? as i32);
            let kept = (0..)
                .zip(&pairs)
                .filter_map(|(id, &(from, to))| Some((place(from, &nodes)?, place(to, &receivers)?, id)));
            assert_eq!(edges(part.graph())?, Vec::from_iter(kept), "part {number}, {hops} hops");
            assert_eq!(part.nodes().to_vec()?, nodes, "part {number}, {hops} hops");
        }
    }
    Ok(())
}

/// A two-way chain beside nodes that have no edges, so one part grows long after the others have stopped.
fn deep_halos(exec: &Exec) -> Result<()> {
    let chain = (1..700).flat_map(|node| [(node - 1, node), (node, node - 1), (699, node)]);
    let graph = graph_of(exec, 720, &Vec::from_iter(chain))?;
    let part = |node: i32| [1, 0][usize::from(node > 0)] + (node - 698).max(0) * i32::from(node >= 700);
    let partition = Partition::new(22, list(exec, &Vec::from_iter((0..720).map(part)))?)?;
    assert_eq!(graph.halo_sizes(&partition, usize::MAX)?, [&[1, 699][..], &[0; 20]].concat());
    // From node 0: node 1, and then one from each end of the chain.
    let inward = (2..351).flat_map(|node| [node, 701 - node]);
    assert_eq!(
        graph.halo(&list(exec, &[0])?, usize::MAX)?.nodes().to_vec()?,
        Vec::from_iter([0, 1].into_iter().chain(inward))
    );
    Ok(())
}

#[cfg(not(feature = "metis"))]
fn by_metis(_: &Exec) -> Result<()> {
    crate::common::skip("the metis feature is off");
    Ok(())
}

/// Two cliques of the even and of the odd nodes, with one edge between them, a loop and a repeat.
#[cfg(feature = "metis")]
fn by_metis(exec: &Exec) -> Result<()> {
    let options = sparsile::graph::MetisOptions::new();
    let cliques = (0..40).flat_map(|from| (from + 2..40).step_by(2).map(move |to| (from, to)));
    let graph = graph_of(exec, 40, &Vec::from_iter(cliques.chain([(0, 1), (5, 5), (0, 2)])))?;
    let halves = Partition::metis(&graph, 2, &options)?;
    assert_eq!((graph.edge_cut(&halves)?, halves.members().offsets().to_vec()?), (1, vec![0, 20, 40]));
    assert_eq!(graph.edge_cut(&Partition::metis(&graph, 1, &options)?)?, 0);
    assert_eq!(Partition::metis(&graph, 50, &options)?.part_count(), 50);
    let isolated = Partition::metis(&graph_of(exec, 40, &[])?, 2, &options)?;
    assert_eq!(isolated.members().offsets().to_vec()?, [0, 20, 40]);

    let weights = Vec::from_iter((0..40).map(|node| if node == 7 { 39 } else { 1 }));
    let weighted =
        Partition::metis(&graph_of(exec, 40, &[])?, 2, &options.node_weights(&weights))?.assignment().to_vec()?;
    assert!(weighted.iter().filter(|&&part| part == weighted[7]).count() <= 2);
    assert_refused(Partition::metis(&graph, 0, &options), Invalid, "at least one part");
    assert_refused(Partition::metis(&graph, 2, &options.node_weights(&[1])), Shape, "1 node weights for 40");
    Ok(())
}
