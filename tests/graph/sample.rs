//! The shape of samples: cases worked by hand, and what must hold of every sample.

use crate::common::{assert_refused, dense, on_every_executor};
use crate::graph_of;
use sparsile::conformance::sample as conforms;
use sparsile::executor::Rayon;
use sparsile::graph::{Direction, Graph, Loader, Sample, SampleOptions, Sampler, added_edge_id};
use sparsile::{Dense, ErrorKind, Exec, Result, Vector};
use std::collections::BTreeSet;

crate::common::beside_the_reference!(conforms);
on_every_executor!(
    draws_are_as_documented,
    low_degrees_and_repeated_seeds,
    zero_weights_are_never_drawn,
    self_loops,
    layers,
    blocks_multiply,
    samples_are_parts_of_the_graph,
    bad_input,
);

const ALL: usize = SampleOptions::ALL;

pub fn sample(graph: &Graph, options: SampleOptions, seeds: &[i32]) -> Result<Sample> {
    Sampler::new(graph, &options)?.sample(&Vector::from_slice(graph.exec(), seeds)?, 0)
}

/// Edge `e` goes from node `e + 1` to node 0, with `weights[e]`.
pub fn star(exec: &Exec, weights: &[f64]) -> Result<Graph> {
    let edges = Vec::from_iter((1..=weights.len() as i32).map(|node| (node, 0)));
    graph_of(exec, weights.len() + 1, &edges)?.with_weights(Vector::from_slice(exec, weights)?)
}

fn first_edge_ids(sample: Sample) -> Result<Vec<i32>> {
    sample.blocks()[0].edge_ids().to_vec()
}

/// The answers are from a Python program written from the documentation of `Sampler`, in exact fractions.
fn draws_are_as_documented(exec: &Exec) -> Result<()> {
    let graph =
        star(exec, &Vec::from_iter((0..100).map(|edge| f64::from(edge % 10 + 1) / f64::from(1 << (edge % 3 * 2)))))?;
    let cases: [(_, &[i32]); 5] = [
        (SampleOptions::neighbours([5]), &[53, 77, 94, 7, 44]),
        (SampleOptions::neighbours([5]).replace(true), &[55, 80, 96, 7, 44]),
        (SampleOptions::neighbours([5]).weighted(true), &[66, 90, 36, 99, 39]),
        (SampleOptions::labor([5]), &[34, 37, 47, 60, 75, 87]),
        (SampleOptions::layer_wise([5]), &[34, 37, 47, 75, 87]),
    ];
    for (options, edges) in cases {
        let sampler = Sampler::new(&graph, &options.rng_seed(42))?;
        assert_eq!(first_edge_ids(sampler.sample(&Vector::from_slice(exec, &[0])?, 7)?)?, edges);
    }
    let loader =
        Loader::new(&Sampler::new(&graph, &SampleOptions::neighbours([]).rng_seed(42))?, Vec::from_iter(0..6), 6)?;
    assert_eq!(loader.epoch(3)?.next().expect("there is one batch")?.seeds().to_vec()?, [3, 0, 5, 4, 1, 2]);
    Ok(())
}

fn low_degrees_and_repeated_seeds(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 3, &[(2, 1), (1, 2), (0, 2)])?;
    let offsets = |options| sample(&graph, options, &[0, 1])?.blocks()[0].offsets().to_vec();
    assert_eq!(offsets(SampleOptions::neighbours([3]).replace(true))?, [0, 0, 3]);
    assert_eq!(offsets(SampleOptions::neighbours([3]))?, [0, 0, 1]);
    assert_eq!(offsets(SampleOptions::neighbours([3]).direction(Direction::Out))?, [0, 1, 2]);

    for options in [SampleOptions::neighbours([1 << 32]), SampleOptions::neighbours([ALL]).replace(true)] {
        let drawn = sample(&graph, options, &[2, 0, 2])?;
        assert_eq!((drawn.seeds().to_vec()?, drawn.seed_map().to_vec()?), (vec![2, 0], vec![0, 1, 0]));
        assert_eq!(drawn.inputs().to_vec()?, [2, 0, 1]);
        assert_eq!(drawn.blocks()[0].neighbours().to_vec()?, [1, 2]);
        assert_eq!(first_edge_ids(drawn)?, [2, 1]);
    }
    let nothing = sample(&graph_of(exec, 0, &[])?, SampleOptions::neighbours([2, ALL]).self_loops(true), &[])?;
    assert!(nothing.inputs().is_empty() && nothing.blocks()[1].pattern().rows() == 0);
    Ok(())
}

fn zero_weights_are_never_drawn(exec: &Exec) -> Result<()> {
    let ids = |weights: &[f64], fanout, replace| {
        let options = SampleOptions::neighbours([fanout]).weighted(true).replace(replace);
        first_edge_ids(sample(&star(exec, weights)?, options, &[0])?)
    };
    assert_eq!(ids(&[0.0, 1.0], 2, false)?, [1]);
    assert_eq!(ids(&[1.0, 0.0, 0.0, 0.0], 3, false)?, [0]);
    assert_eq!(ids(&[0.0, 5e-324, -0.0], 3, true)?, [1, 1, 1]);
    assert_eq!(ids(&[0.0, 2.0], ALL, false)?, [1]);
    assert_eq!(ids(&[0.0, 0.0], 2, true)?, [0; 0]);
    assert_eq!(ids(&[1e-300, f64::MAX, 5e-324, 1.0, f64::MAX], 4, false)?.iter().sum::<i32>(), 8);
    Ok(())
}

fn self_loops(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 2, &[(1, 0), (1, 1), (1, 1)])?.with_edge_ids(Vector::from_slice(exec, &[7, 8, 9])?)?;
    let drawn = sample(&graph, SampleOptions::neighbours([5]).self_loops(true), &[0, 1])?;
    let block = &drawn.blocks()[0];
    assert_eq!((block.offsets().to_vec()?, block.neighbours().to_vec()?), (vec![0, 2, 4], vec![0, 1, 1, 1]));
    assert_eq!(block.edge_ids().to_vec()?, [added_edge_id(), 7, 8, 9]);
    assert_refused(Vector::<f32>::zeros(exec, 10)?.select(block.edge_ids()), ErrorKind::OutOfRange, "id -1");

    assert_eq!(first_edge_ids(sample(&graph, SampleOptions::labor([0]).self_loops(true), &[1, 0])?)?, [8, -1]);
    let edgeless = graph_of(exec, 2, &[])?;
    assert_eq!(first_edge_ids(sample(&edgeless, SampleOptions::neighbours([2]).self_loops(true), &[1])?)?, [-1]);
    Ok(())
}

fn layers(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 6, &[(0, 3), (4, 3), (4, 1), (2, 1), (1, 2)])?;
    let drawn = sample(&graph, SampleOptions::layer_wise([1]), &[3, 1, 2])?;
    assert_eq!(drawn.seeds().to_vec()?, [3, 1, 2]);
    assert_eq!(drawn.blocks()[0].importance().expect("layers have weights").to_vec()?, [4.0]);
    let column = match drawn.inputs().to_vec()?[..] {
        [0] => [[4.0], [0.0], [0.0]],
        [4] => [[4.0], [4.0], [0.0]],
        [2] => [[0.0], [4.0], [0.0]],
        [1] => [[0.0], [0.0], [4.0]],
        ref other => panic!("{other:?} is not one candidate"),
    };
    assert_eq!(dense(&drawn.blocks()[0].sum::<f32>()?)?, column);

    let isolated = sample(&graph, SampleOptions::layer_wise([2, 2]), &[5])?;
    assert_eq!(Vec::from_iter(isolated.layers().iter().map(Vector::len)), [1, 0, 0]);
    Ok(())
}

fn blocks_multiply(exec: &Exec) -> Result<()> {
    let graph = graph_of(exec, 4, &[(1, 0), (3, 0), (1, 0), (1, 0), (2, 3)])?;
    let features = Dense::from_rows(4, 2, vec![0.0_f32, 0.0, 4.0, 40.0, 8.0, 80.0, 16.0, 160.0])?.to(exec)?;
    let drawn = sample(&graph, SampleOptions::neighbours([9, 9]), &[0])?;
    let (inputs, [near, far]) = (drawn.gather(&features)?, drawn.blocks()) else { panic!("two hops") };
    assert_eq!(inputs.to_vec()?, [0.0, 0.0, 4.0, 40.0, 16.0, 160.0, 8.0, 80.0]);
    assert_eq!(dense(&far.sum::<f32>()?)?, [[0.0, 3.0, 1.0, 0.0], [0.0; 4], [0.0, 0.0, 0.0, 1.0]]);
    let hidden = far.mean::<f32>()?.mul(&inputs)?;
    assert_eq!(hidden.to_vec()?, [7.0, 70.0, 0.0, 0.0, 8.0, 80.0]);
    assert_eq!(near.mean::<f32>()?.mul(&hidden)?.to_vec()?, [2.0, 20.0]);
    let wide = Dense::from_rows(4, 8, Vec::from_iter(0..32))?.to(exec)?;
    assert_eq!(drawn.gather(&wide)?.to_vec()?, Vec::from_iter((0..16).chain(24..32).chain(16..24)));
    assert_refused(near.mean::<i32>(), ErrorKind::Unsupported, "floating-point");
    assert_refused(drawn.gather(&inputs.t()), ErrorKind::Shape, "2 rows of features for 4 nodes");
    Ok(())
}

/// A graph with hubs, parallel edges and self loops, and its edges.
pub fn tangle(exec: &Exec, nodes: i32, edges: i64) -> Result<(Graph, Vec<(i32, i32)>)> {
    let end = |edge: i64, step: i64| (edge * edge / step % (1 + edge * step % i64::from(nodes))) as i32;
    let edges = Vec::from_iter((0..edges).map(|edge| (end(edge, 7), end(edge, 13))));
    let weights = Vector::from_iter((0..edges.len()).map(|edge| (1 + edge % 9) as f64)).to(exec)?;
    Ok((graph_of(exec, nodes as usize, &edges)?.with_weights(weights)?, edges))
}

fn samples_are_parts_of_the_graph(exec: &Exec) -> Result<()> {
    let (graph, edges) = tangle(exec, 300, 4000)?;
    let degree = |node: i32| edges.iter().filter(|edge| edge.1 == node).count();
    for (case, fanouts) in [[4, 2], [40, 1], [ALL, 3]].into_iter().cycle().take(6).enumerate() {
        let options = SampleOptions::neighbours(fanouts).weighted(case >= 3).rng_seed(case as u64);
        let drawn = sample(&graph, options, &[17, 0, 299, 5])?;
        for ((block, layers), fanout) in drawn.blocks().iter().zip(drawn.layers().windows(2)).zip(fanouts) {
            let (near, far) = (layers[0].to_vec()?, layers[1].to_vec()?);
            let (neighbours, ids) = (block.neighbours().to_vec()?, block.edge_ids().to_vec()?);
            assert!(far.starts_with(&near) && BTreeSet::from_iter(&far).len() == far.len());
            assert!((near.len()..far.len()).all(|place| neighbours.contains(&(place as i32))));
            assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
            for (&node, ends) in near.iter().zip(block.offsets().to_vec()?.windows(2)) {
                let row = ends[0] as usize..ends[1] as usize;
                assert_eq!(row.len(), degree(node).min(fanout));
                assert!(neighbours[row.clone()].is_sorted());
                row.for_each(|at| assert_eq!(edges[ids[at] as usize], (far[neighbours[at] as usize], node)));
            }
        }
    }
    Ok(())
}

fn bad_input(exec: &Exec) -> Result<()> {
    let (graph, options) = (star(exec, &[1.0, 2.0])?, || SampleOptions::neighbours([1]));
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        let result = Sampler::new(&star(exec, &[1.0, weight])?, &options().weighted(true));
        assert_refused(result, ErrorKind::Invalid, &format!("id 1 has the weight {weight}"));
    }
    assert_refused(sample(&graph.without_weights(), options().weighted(true), &[0]), ErrorKind::Invalid, "weights");
    assert_refused(sample(&graph, options(), &[0, 3]), ErrorKind::OutOfRange, "seed node 3 at position 1");
    assert_refused(sample(&graph, options(), &[-1]), ErrorKind::OutOfRange, "seed node -1");
    assert_refused(sample(&graph_of(exec, 0, &[])?, options(), &[0]), ErrorKind::OutOfRange, "seed node 0");
    assert_refused(
        sample(&graph, SampleOptions::labor([1]).replace(true), &[0]),
        ErrorKind::Unsupported,
        "replacement",
    );
    assert_refused(
        sample(&graph, SampleOptions::layer_wise([1]).self_loops(true), &[0]),
        ErrorKind::Unsupported,
        "loops",
    );

    let repeated = |fanout| SampleOptions::neighbours([fanout]).replace(true).direction(Direction::Out);
    assert_refused(sample(&graph, repeated(1 << 32), &[1]), ErrorKind::Overflow, "draws with replacement");
    assert_refused(sample(&graph, repeated(1 << 30), &[1, 2]), ErrorKind::Overflow, "64-bit");
    let wide = Sampler::new(&Graph::new(4, vec![0_i64, 1, 2, 3], vec![0; 4])?.to(exec)?, &repeated(1 << 62))?;
    assert_refused(wide.sample(&Vector::from_slice(exec, &[0, 1, 2, 3])?, 0), ErrorKind::Overflow, "overflow");
    if !exec.is_host() {
        assert_refused(Sampler::new(&graph, &options())?.sample(&[0], 0), ErrorKind::WrongDevice, "host");
    }
    Ok(())
}

#[test]
fn threads_and_index_width_change_nothing() -> Result<()> {
    let (graph, _) = tangle(&Exec::reference(), 20_000, 200_000)?;
    let widen = |ids: &Vector<i32>| Ok::<_, sparsile::Error>(Vec::from_iter(ids.to_vec()?.into_iter().map(i64::from)));
    let wide = Graph::new(20_000, widen(graph.sources())?, widen(graph.targets())?)?;
    let wide = wide.with_weights(graph.weights().expect("it has weights").clone())?;
    for options in [SampleOptions::neighbours([15, 10]).weighted(true), SampleOptions::labor([15, 10])] {
        let expected = sample(&graph, options.clone(), &Vec::from_iter(0..2000))?;
        for threads in [1, 2, 7] {
            let sampler = Sampler::new(&wide.to(&Rayon::with_threads(threads)?.into())?, &options)?;
            let found = sampler.sample(&Vector::from_iter(0..2000), 0)?;
            assert_eq!(found.inputs().to_vec()?, widen(expected.inputs())?);
            assert_eq!(found.blocks()[1].edge_ids().to_vec()?, widen(expected.blocks()[1].edge_ids())?);
        }
    }
    Ok(())
}
