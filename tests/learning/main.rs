//! Graph learning, on every executor. Seeds are fixed, and the bounds of counts are five standard deviations.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/graphsage.rs"]
mod graphsage;

mod algorithms;
mod edit;
mod importance;
mod links;
mod messages;
mod semirings;
mod walks;

use common::assert_likely;
use sparsile::conformance::learning as conforms;
use sparsile::graph::{Graph, Sample};
use sparsile::{Element, Exec, Result, Vector, io};
use std::collections::BTreeMap;

common::beside_the_reference!(conforms);
common::on_every_executor!(training_has_the_same_losses);

fn on<T: Element>(exec: &Exec, elements: &[T]) -> Result<Vector<T>> {
    Vector::from_slice(exec, elements)
}

/// The graph with these edges, each a source, a target and a weight.
fn weighted(exec: &Exec, nodes: usize, edges: &[(i32, i32, f64)]) -> Result<Graph> {
    let (sources, targets, weights): (Vec<_>, Vec<_>, Vec<_>) = edges.iter().copied().collect();
    Graph::new(nodes, sources, targets)?.with_weights(weights)?.to(exec)
}

/// With hubs, parallel edges, self loops and weights of zero.
fn random_edges(seed: u64, nodes: i32, count: usize) -> Vec<(i32, i32, f64)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut edge = |_| {
        let reach = random.i32(0..nodes);
        (random.i32(0..nodes), random.i32(0..=reach), f64::from(random.u8(0..5)))
    };
    (0..count).map(&mut edge).collect()
}

/// For each row of a sample's first block, the sorted ids of its edges.
fn rows_of(sample: &Sample) -> Result<Vec<Vec<i32>>> {
    let (offsets, ids) = (sample.blocks()[0].offsets().to_vec()?, sample.blocks()[0].edge_ids().to_vec()?);
    let mut rows = Vec::from_iter(offsets.windows(2).map(|ends| ids[ends[0] as usize..ends[1] as usize].to_vec()));
    rows.iter_mut().for_each(|row| row.sort());
    Ok(rows)
}

/// Asserts that `outcomes` come up in proportion to their `odds`, and that no others do.
#[track_caller]
fn assert_distributed<T: Ord + Clone + std::fmt::Debug>(outcomes: impl IntoIterator<Item = T>, odds: &[(T, f64)]) {
    let mut tally = BTreeMap::<T, (usize, f64)>::new();
    outcomes.into_iter().for_each(|outcome| tally.entry(outcome).or_default().0 += 1);
    odds.iter().for_each(|(outcome, odds)| tally.entry(outcome.clone()).or_default().1 += odds);
    let (trials, total) = tally.values().fold((0, 0.0), |sums, each| (sums.0 + each.0, sums.1 + each.1));
    assert!(trials > 0);
    for (outcome, (count, odds)) in tally {
        assert_likely(count, trials, odds / total, outcome);
    }
}

fn training_has_the_same_losses(exec: &Exec) -> Result<()> {
    let edges = random_edges(1, 150, 600);
    let history = graphsage::train(&weighted(exec, 150, &edges)?, 3)?;
    assert_eq!(history, graphsage::train(&weighted(&Exec::reference(), 150, &edges)?, 3)?);
    assert!(history[2].0 < history[0].0);
    Ok(())
}

#[test]
fn the_example_predicts_the_links_of_a_real_graph() -> Result<()> {
    let Some(folder) = common::data("graphs") else { return Ok(()) };
    let graph = io::read_graph(folder.join("musae_facebook_edges.csv.gz"))?.to_graph()?;
    let history = graphsage::train(&graph, 1)?;
    assert!(history[0].1 > 0.85, "{history:?}");
    Ok(())
}
