//! Building graphs, and the agreement of their edge lists, adjacencies and matrices.

use crate::common::{assert_refused, dense, on_every_executor, sparse};
use crate::graph_of;
use sparsile::graph::{Direction, Graph};
use sparsile::{ErrorKind, Exec, Index, Pattern, Result, Vector};

on_every_executor!(
    a_subgraphs_edges_have_their_own_weights,
    neighbours_are_sorted_with_their_edge_ids,
    adjacencies_list_every_edge,
    matrices,
    bad_lists
);

fn neighbours_are_sorted_with_their_edge_ids(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 3, &[(2, 0), (0, 1), (1, 0)])?;
    let incoming = graph.adjacency(Direction::In)?;
    assert_eq!(incoming.offsets().to_vec()?, [0, 2, 3, 3]);
    assert_eq!(incoming.neighbours().to_vec()?, [1, 2, 0]);
    assert_eq!(incoming.edge_ids().to_vec()?, [2, 0, 1]);

    let named = graph.with_edge_ids(Vector::from_slice(exec, &[70, 80, 90])?)?;
    for named in [named.to(&Exec::reference())?, named] {
        assert_eq!(named.adjacency(Direction::In)?.edge_ids().to_vec()?, [90, 70, 80]);
        assert_eq!(named.adjacency(Direction::Out)?.edge_ids().to_vec()?, [80, 90, 70]);
        assert_eq!(named.reversed().adjacency(Direction::Out)?.positions().to_vec()?, [2, 0, 1]);
    }
    assert_eq!(graph.edge_ids()?.to_vec()?, [0, 1, 2]);
    Ok(())
}

fn adjacencies_list_every_edge(exec: &Exec) -> Result<()> {
    fn check<I: Index>(exec: &Exec, nodes: usize, edges: usize) -> Result<()> {
        let ends = |step: usize| Vec::from_iter((0..edges).map(|edge| I::from_usize(edge * edge / step % nodes)));
        let (sources, targets) = (ends(7), ends(3));
        let graph = Graph::new(nodes, sources.clone(), targets.clone())?.to(exec)?;
        for (direction, near, far) in [(Direction::Out, &sources, &targets), (Direction::In, &targets, &sources)] {
            let mut expected = Vec::from_iter((0..edges).map(|edge| (near[edge], far[edge], I::from_usize(edge))));
            expected.sort();
            let adjacency = graph.adjacency(direction)?;
            let (neighbours, ids) = (adjacency.neighbours().to_vec()?, adjacency.edge_ids().to_vec()?);
            let mut found = Vec::new();
            for (node, ends) in adjacency.offsets().to_vec()?.windows(2).enumerate() {
                let row = ends[0].to_usize()..ends[1].to_usize();
                found.extend(row.map(|at| (I::from_usize(node), neighbours[at], ids[at])));
            }
            assert_eq!(found, expected);
            expected.dedup_by_key(|edge| (edge.0, edge.1));
            assert_eq!(adjacency.pattern().nnz(), expected.len());
        }
        Ok(())
    }
    check::<i32>(exec, 0, 0)?;
    check::<i32>(exec, 4, 0)?;
    check::<i32>(exec, 61, 5000)?;
    check::<u64>(exec, 5003, 900)
}

fn matrices(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 3, &[(1, 2), (0, 1), (1, 1), (0, 1)])?;
    assert_eq!(dense(&graph.to_csr::<f64>()?)?, [[0.0, 2.0, 0.0], [0.0, 1.0, 1.0], [0.0; 3]]);
    let weighted = graph.with_weights(Vector::from_slice(exec, &[1.0, 2.0, 4.0, 8.0])?)?;
    assert_eq!(dense(&weighted.reversed().to_csr::<f64>()?)?, [[0.0; 3], [10.0, 4.0, 0.0], [0.0, 1.0, 0.0]]);
    assert_eq!(Graph::from_triplets(&weighted.to_triplets::<f64>()?)?.targets().to_vec()?, [2, 1, 1, 1]);

    let graph = Graph::from_csr(&sparse(exec, &[[5.0, 6.0], [0.0, 7.0]])?)?;
    assert_eq!((graph.sources().to_vec()?, graph.targets().to_vec()?), (vec![0, 0, 1], vec![0, 1, 1]));
    assert_eq!(graph.adjacency(Direction::Out)?.edge_ids().to_vec()?, [0, 1, 2]);
    assert_eq!(dense(&graph.reversed().to_csr::<f64>()?)?, [[5.0, 0.0], [6.0, 7.0]]);
    Ok(())
}

fn bad_lists(exec: &Exec) -> Result<()> {
    let ids = |ids: &[i32]| Vector::from_slice(exec, ids);
    assert_refused(Graph::new(2, ids(&[0, 1])?, ids(&[1])?), ErrorKind::Shape, "1 targets for 2 edges");
    assert_refused(Graph::new(2, ids(&[0, 2])?, ids(&[1, 1])?), ErrorKind::OutOfRange, "source node 2 at position 1");
    assert_refused(Graph::new(2, ids(&[0])?, ids(&[-1])?), ErrorKind::OutOfRange, "target node -1");
    assert_refused(Graph::new(1 << 31, ids(&[])?, ids(&[])?), ErrorKind::Overflow, "64-bit");
    assert_refused(Graph::from_pattern(&Pattern::<i32>::empty(exec, 2, 3)?), ErrorKind::Shape, "square");
    let graph = graph_of(exec, 2, &[(0, 1), (1, 0)])?;
    assert_refused(graph.with_weights(Vector::from_slice(exec, &[1.0])?), ErrorKind::Shape, "1 weights for 2 edges");
    assert_refused(graph.with_edge_ids(ids(&[3, -1])?), ErrorKind::OutOfRange, "edge id -1");
    if !exec.is_host() {
        assert_refused(graph.with_weights(vec![1.0, 2.0]), ErrorKind::WrongDevice, "weights is on the host");
    }
    Ok(())
}

fn a_subgraphs_edges_have_their_own_weights(exec: &Exec) -> Result<()> {
    use sparsile::graph::{SampleOptions, Sampler};
    let list = |ids: &[i32]| sparsile::Vector::from_slice(exec, ids);
    let weights = sparsile::Vector::from_slice(exec, &[99.0, 10.0, 20.0, 30.0])?;
    let whole = graph_of(exec, 4, &[(3, 3), (0, 1), (1, 2), (2, 0)])?.with_weights(weights)?;
    let graph = whole.subgraph(&list(&[0, 1, 2])?)?.graph().clone();
    for weighted in [false, true] {
        let options = SampleOptions::neighbours([5]).self_loops(true).weighted(weighted);
        let block = Sampler::new(&graph, &options)?.sample(&list(&[1])?, 0)?.blocks()[0].clone();
        assert_eq!((block.edge_ids().to_vec()?, block.edge_positions().to_vec()?), (vec![-1, 1], vec![-1, 0]));
        assert_eq!(block.weights()?.unwrap().to_vec()?, [1.0, 10.0]);
    }
    let found = graph.edges_between(&list(&[2, 0])?, &list(&[0, 1])?)?;
    assert_eq!((found.edge_ids().to_vec()?, found.edge_positions().to_vec()?), (vec![3, 1], vec![2, 0]));
    assert_eq!(found.weights()?.unwrap().to_vec()?, [30.0, 10.0]);
    assert!(graph.without_weights().edges_between(&list(&[2])?, &list(&[0])?)?.weights()?.is_none());
    Ok(())
}
