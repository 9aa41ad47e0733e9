//! Adding and removing edges and nodes.

use crate::common::{assert_refused, on_every_executor};
use crate::{on, weighted};
use sparsile::ErrorKind::{Invalid, OutOfRange, Overflow, Shape};
use sparsile::graph::{Graph, Merge};
use sparsile::{Exec, Result};

on_every_executor!(edges_keep_their_ids_and_weights, parallel_edges_merge);

const EDGES: [(i32, i32, f64); 6] = [(2, 3, 4.0), (0, 1, 5.0), (1, 1, 6.0), (2, 3, 1.0), (1, 0, 2.0), (2, 3, 8.0)];

/// Each edge as `id:source>target=weight`.
fn listed(graph: &Graph) -> Result<String> {
    let (ids, sources, targets) = (graph.edge_ids()?.to_vec()?, graph.sources().to_vec()?, graph.targets().to_vec()?);
    let weights = graph.weights().map(|weights| weights.to_vec()).transpose()?;
    let weight = |at: usize| weights.as_ref().map_or(String::new(), |weights| format!("={}", weights[at]));
    Ok(Vec::from_iter((0..ids.len()).map(|at| format!("{}:{}>{}{}", ids[at], sources[at], targets[at], weight(at))))
        .join(" "))
}

fn edges_keep_their_ids_and_weights(exec: &Exec) -> Result<()> {
    let (graph, more) = (weighted(exec, 4, &EDGES)?, weighted(exec, 6, &[(5, 0, 9.0)])?);
    let fewer = graph.remove_edges(&on(exec, &[3, 0, 3])?)?;
    assert_eq!(listed(&fewer)?, "1:0>1=5 2:1>1=6 4:1>0=2 5:2>3=8");
    let grown = fewer.remove_edges(&on(exec, &[4])?)?.add_edges(&more)?.add_nodes(2)?;
    assert_eq!((listed(&grown)?.as_str(), grown.node_count()), ("1:0>1=5 2:1>1=6 5:2>3=8 6:5>0=9", 8));
    assert_eq!(listed(&grown.to_symmetric()?.remove_edges(&on(exec, &[1, 6])?)?)?, "2:1>1=6 5:2>3=8 5:3>2=8");
    assert_eq!(listed(&grown.isolate_nodes(&on(exec, &[1])?)?)?, "5:2>3=8 6:5>0=9");
    let part = grown.remove_nodes(&on(exec, &[1, 4, 1])?)?;
    assert_eq!((listed(part.graph())?.as_str(), part.nodes().to_vec()?), ("5:1>2=8 6:3>0=9", vec![0, 2, 3, 5, 6, 7]));
    assert_eq!(listed(&weighted(exec, 0, &[])?.without_weights().add_edges(&more)?)?, "0:5>0=9");
    assert_eq!(listed(&more.remove_edges(&on(exec, &[])?)?)?, "0:5>0=9");
    assert_eq!(graph.remove_nodes(&on(exec, &[0, 1, 2, 3])?)?.graph().node_count(), 0);
    let far = more.with_edge_ids(on(exec, &[i32::MAX])?)?;
    assert_eq!(listed(&graph.add_edges(&far)?.remove_edges(&on(exec, &[0, 1, 2, 3, 4, i32::MAX])?)?)?, "5:2>3=8");

    assert_refused(fewer.remove_edges(&on(exec, &[1, 3])?), OutOfRange, "no edge has the id 3");
    assert_refused(fewer.remove_edges(&on(exec, &[-1])?), OutOfRange, "no edge has the id -1");
    assert_refused(graph.remove_nodes(&on(exec, &[4])?), OutOfRange, "node 4");
    assert_refused(graph.add_edges(&more.without_weights()), Invalid, "only one of the two graphs has weights");
    assert_refused(graph.filter_edges(&on(exec, &[true])?), Shape, "1 flags for 6 edges");
    assert_refused(graph.add_nodes(usize::MAX), Overflow, "nodes");
    assert_refused(far.add_edges(&more), Overflow, "edge ids");
    Ok(())
}

fn parallel_edges_merge(exec: &Exec) -> Result<()> {
    let graph = weighted(exec, 4, &EDGES)?;
    for (merge, weight) in [(Merge::First, 4), (Merge::Sum, 13), (Merge::Min, 1), (Merge::Max, 8)] {
        assert_eq!(listed(&graph.simplify(merge)?)?, format!("0:2>3={weight} 1:0>1=5 4:1>0=2"));
        assert_eq!(weighted(exec, 2, &[])?.simplify(merge)?.edge_count(), 0);
    }
    assert_eq!(listed(&graph.without_weights().merge_parallel_edges(Merge::Sum)?)?, "0:2>3=3 1:0>1=1 2:1>1=1 4:1>0=1");
    assert_eq!(listed(&graph.without_weights().simplify(Merge::Max)?)?, "0:2>3 1:0>1 4:1>0");
    Ok(())
}
