//! Queries, slices and reorderings.

use crate::common::{assert_refused, on_every_executor};
use crate::graph_of;
use sparsile::ErrorKind::{OutOfRange, Shape};
use sparsile::graph::Direction::{In, Out};
use sparsile::graph::Graph;
use sparsile::{Exec, Pattern, Permutation, Result, Vector};

on_every_executor!(lookups, parallel_edges, degrees_and_neighbours, slices, reorderings, symmetry);

pub fn list(exec: &Exec, ids: &[i32]) -> Result<Vector<i32>> {
    Vector::from_slice(exec, ids)
}

/// The source, the target and the id of each edge.
pub fn edges(graph: &Graph) -> Result<Vec<(i32, i32, i32)>> {
    let (sources, targets, ids) = (graph.sources().to_vec()?, graph.targets().to_vec()?, graph.edge_ids()?.to_vec()?);
    Ok((0..ids.len()).map(|at| (sources[at], targets[at], ids[at])).collect())
}

/// Edges 10 to 15, of which 11, 13 and 15 are parallel. Node 3 is isolated.
fn multigraph(exec: &Exec) -> Result<Graph> {
    let graph = graph_of(exec, 4, &[(2, 0), (0, 1), (1, 1), (0, 1), (1, 0), (0, 1)])?;
    graph
        .with_edge_ids(list(exec, &[10, 11, 12, 13, 14, 15])?)?
        .with_weights(Vector::from_slice(exec, &[0., 1., 2., 3., 4., 5.])?)
}

fn lookups(exec: &Exec) -> Result<()> {
    let graph = Graph::from_pattern(&Pattern::new(2, 2, vec![0, 1, 3], vec![0, 0, 1])?.to(exec)?)?;
    let found = graph.edges_between(&list(exec, &[1])?, &list(exec, &[1])?)?;
    assert_eq!([found.sources().to_vec()?, found.targets().to_vec()?, found.edge_ids().to_vec()?], [[1], [1], [2]]);
    assert_eq!((graph.has_edge(1, 0)?, graph.has_edge(0, 1)?, graph.has_parallel_edges()?), (true, false, false));
    assert_eq!(graph.has_edges(&list(exec, &[0, 1])?, &list(exec, &[1])?)?.to_vec()?, [false, true]);
    assert_refused(graph.has_edges(&list(exec, &[0, 1, 1])?, &list(exec, &[0, 1])?), Shape, "only a list of one id");
    assert_refused(graph.edges_between(&list(exec, &[0])?, &list(exec, &[2])?), OutOfRange, "2 at position 0");
    assert_refused(graph.has_edge(2, 0), OutOfRange, "node 2");

    let full = graph_of(exec, 2, &[(0, 0), (0, 1), (1, 0), (1, 1)])?;
    let found = full.edges_between(&list(exec, &[1, 0, 1])?, &list(exec, &[0, 1, 0])?)?;
    assert_eq!(found.edge_ids().to_vec()?, [2, 1, 2]);
    Ok(())
}

fn parallel_edges(exec: &Exec) -> Result<()> {
    let graph = multigraph(exec)?;
    assert!(graph.has_parallel_edges()?);
    let found = graph.edges_between(&list(exec, &[1, 3, 0])?, &list(exec, &[1])?)?;
    assert_eq!(found.edge_ids().to_vec()?, [12, 11, 13, 15]);
    assert_eq!((found.sources().to_vec()?, found.pairs().to_vec()?), (vec![1, 0, 0, 0], vec![0, 2, 2, 2]));
    assert!(graph.edges_between(&list(exec, &[3])?, &list(exec, &[3])?)?.edge_ids().is_empty());
    Ok(())
}

fn degrees_and_neighbours(exec: &Exec) -> Result<()> {
    let graph = multigraph(exec)?;
    assert_eq!((graph.degrees(Out)?.to_vec()?, graph.degrees(In)?.to_vec()?), (vec![3, 2, 1, 0], vec![2, 4, 0, 0]));
    assert_eq!((graph.degree(1, In)?, graph.degrees_of(&list(exec, &[3, 0, 0])?, Out)?.to_vec()?), (4, vec![0, 3, 3]));
    assert_refused(graph.degrees_of(&list(exec, &[4])?, In), OutOfRange, "node 4");
    assert_refused(graph.neighbours(4, In), OutOfRange, "node 4");
    assert!(graph_of(exec, 0, &[])?.degrees(In)?.is_empty());

    let graph = graph_of(exec, 3, &[(2, 0), (0, 1), (1, 0)])?;
    let (neighbours, ids) = graph.neighbours(0, In)?;
    assert_eq!((neighbours.to_vec()?, ids.to_vec()?), (vec![1, 2], vec![2, 0]));
    let implicit = Graph::from_pattern(&Pattern::new(2, 2, vec![0, 2, 3], vec![0, 1, 1])?.to(exec)?)?;
    assert_eq!(implicit.neighbours(1, Out)?.1.to_vec()?, [2]);
    Ok(())
}

fn slices(exec: &Exec) -> Result<()> {
    let graph = multigraph(exec)?;
    let arrays = |slice: sparsile::graph::Adjacency| {
        Ok::<_, sparsile::Error>([slice.offsets().to_vec()?, slice.neighbours().to_vec()?, slice.edge_ids().to_vec()?])
    };
    let outgoing = graph.adjacency(Out)?;
    assert_eq!(arrays(outgoing.select(1..3, ..)?)?, [vec![0, 2, 3], vec![0, 1, 0], vec![14, 12, 10]]);
    assert_eq!(arrays(outgoing.select(&list(exec, &[3, 0])?, ..)?)?, [vec![0, 0, 3], vec![1, 1, 1], vec![11, 13, 15]]);
    let relabelled = graph.adjacency(In)?.select(&list(exec, &[1, 0])?, &list(exec, &[1, 0])?)?;
    assert_eq!(relabelled.positions().to_vec()?, [2, 1, 3, 5, 4]);
    assert_eq!(arrays(relabelled)?, [vec![0, 4, 5], vec![0, 1, 1, 1, 0], vec![12, 11, 13, 15, 14]]);
    assert!(outgoing.select(1.., ..)?.multi_pattern().groups().is_none());

    let induced = graph.subgraph(&list(exec, &[2, 0])?)?;
    assert_eq!((edges(induced.graph())?, induced.graph().node_count()), (vec![(0, 1, 10)], 2));
    Ok(())
}

fn reorderings(exec: &Exec) -> Result<()> {
    let graph = multigraph(exec)?;
    let reordered = graph.reorder_nodes(&Permutation::new(list(exec, &[1, 2, 3, 0])?)?)?;
    assert_eq!(edges(&reordered)?, [(1, 3, 10), (3, 0, 11), (0, 0, 12), (3, 0, 13), (0, 3, 14), (3, 0, 15)]);
    assert!(reordered.weights().is_some());
    assert_refused(graph.reorder_nodes(&Permutation::identity(exec, 3)?), Shape, "3 elements for 4 nodes");

    let (by_target, old_ids) = graph.renumber_edges(In)?;
    assert_eq!(edges(&by_target)?, [(1, 0, 0), (2, 0, 1), (0, 1, 2), (0, 1, 3), (0, 1, 4), (1, 1, 5)]);
    assert_eq!(old_ids.to_vec()?, [14, 10, 11, 13, 15, 12]);
    assert_eq!(by_target.weights().expect("weights stay").to_vec()?, [4., 0., 1., 3., 5., 2.]);
    assert_eq!(graph.renumber_edges(Out)?.1.to_vec()?, [11, 13, 15, 14, 12, 10]);
    Ok(())
}

fn symmetry(exec: &Exec) -> Result<()> {
    let graph = multigraph(exec)?;
    let symmetric = graph.to_symmetric()?;
    assert_eq!(edges(&symmetric)?, [edges(&graph)?, vec![(1, 0, 11), (1, 0, 13), (0, 2, 10)]].concat());
    assert_eq!(symmetric.weights().expect("weights stay").to_vec()?[6..], [1., 3., 0.]);
    assert_eq!(symmetric.to_symmetric()?.edge_count(), 9);
    let simple = graph_of(exec, 3, &[(0, 1), (1, 0), (1, 2)])?.to_symmetric()?;
    assert_eq!(edges(&simple)?, [(0, 1, 0), (1, 0, 1), (1, 2, 2), (2, 1, 2)]);
    assert_eq!(graph_of(exec, 2, &[])?.to_symmetric()?.edge_count(), 0);
    Ok(())
}
