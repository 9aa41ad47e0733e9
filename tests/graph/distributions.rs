//! How often things are drawn, against probabilities worked out from their definitions. The seeds
//! are fixed, and the bounds are five standard deviations.

use crate::common::assert_likely;
use crate::common::on_every_executor;
use crate::graph_of;
use crate::sample::{sample, star};
use sparsile::graph::{SampleOptions, Sampler};
use sparsile::{Exec, Result, Vector};
use std::collections::BTreeMap;

on_every_executor!(equal_weights, sets_without_replacement, draws_with_replacement, long_draws, labor);

/// For each of `trials` nodes that have the same weights on their edges, the sorted edges it drew.
fn trials(exec: &Exec, weights: &[f64], trials: usize, options: SampleOptions) -> Result<Vec<Vec<usize>>> {
    let degree = weights.len();
    let edges = Vec::from_iter((0..trials * degree).map(|edge| ((edge % degree) as i32, (edge / degree) as i32)));
    let weights = Vector::from(weights.repeat(trials)).to(exec)?;
    let graph = graph_of(exec, trials.max(degree), &edges)?.with_weights(weights)?;
    let drawn = sample(&graph, options, &Vec::from_iter(0..trials as i32))?;
    let (offsets, ids) = (drawn.blocks()[0].offsets().to_vec()?, drawn.blocks()[0].edge_ids().to_vec()?);
    let row = |ends: &[i32]| {
        let mut row = Vec::from_iter(ids[ends[0] as usize..ends[1] as usize].iter().map(|&id| id as usize % degree));
        row.sort();
        row
    };
    Ok(offsets.windows(2).map(row).collect())
}

fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// The probability of each edge in one draw from those not `taken`.
fn odds(weights: &[f64], taken: &[usize]) -> Vec<f64> {
    let left = Vec::from_iter((0..weights.len()).map(|edge| if taken.contains(&edge) { 0.0 } else { weights[edge] }));
    let greatest = left.iter().copied().fold(0.0, f64::max);
    let total: f64 = left.iter().map(|weight| weight / greatest).sum();
    left.iter().map(|weight| weight / greatest / total).collect()
}

/// The probability of each set of edges that `count` draws without replacement can give.
fn set_odds(weights: &[f64], count: usize) -> BTreeMap<Vec<usize>, f64> {
    (0..count).fold(BTreeMap::from([(Vec::new(), 1.0)]), |sets, _| {
        let mut larger = BTreeMap::new();
        for (set, before) in sets {
            for (edge, chance) in odds(weights, &set).into_iter().enumerate().filter(|&(_, chance)| chance > 0.0) {
                let mut set = [&set[..], &[edge]].concat();
                set.sort();
                *larger.entry(set).or_default() += before * chance;
            }
        }
        larger
    })
}

fn equal_weights(exec: &Exec) -> Result<()> {
    for weighted in [false, true] {
        let options = SampleOptions::neighbours([1_000_000]).replace(true).weighted(weighted);
        let counts = tally(sample(&star(exec, &[0.3; 1000])?, options, &[0])?.blocks()[0].edge_ids().to_vec()?);
        assert!(counts.len() == 1000 && counts.values().all(|count| count.abs_diff(1000) <= 160));
    }
    Ok(())
}

#[test]
fn batches_draw_independently() -> Result<()> {
    let graph = star(&Exec::default(), &[1.0; 1000])?;
    let (sampler, seeds) = (Sampler::new(&graph, &SampleOptions::neighbours([1]).weighted(true))?, [0]);
    let mut counts = [0_usize; 1000];
    for batch in 0..1_000_000 {
        counts[sampler.sample(&seeds, batch)?.blocks()[0].edge_ids().get(0)? as usize] += 1;
    }
    assert!(counts.iter().all(|count| count.abs_diff(1000) <= 160));
    Ok(())
}

fn sets_without_replacement(exec: &Exec) -> Result<()> {
    const TRIALS: usize = 20_000;
    let cases: [(&[f64], usize, bool); 7] = [
        (&[1.0; 6], 3, false),
        (&[1.0, 2.0, 3.0, 0.0, 4.0, 7.9], 3, true),
        (&[1e8, 1.0, 1.0], 2, true),
        (&[3e-300, 1e300, 1e-300, 1.0, 2e-300], 3, true),
        (&[f64::MAX, f64::MAX / 3.0, f64::MAX], 2, true),
        (&[5e-324, 1e-323, 1.5e-323, 2.5e-323], 2, true),
        (&[f64::MIN_POSITIVE, f64::MIN_POSITIVE * 0.7, f64::MIN_POSITIVE * 1.5], 1, true),
    ];
    for (weights, fanout, weighted) in cases {
        let mut counts = tally(trials(exec, weights, TRIALS, SampleOptions::neighbours([fanout]).weighted(weighted))?);
        for (set, probability) in set_odds(weights, fanout) {
            assert_likely(counts.remove(&set).unwrap_or(0), TRIALS, probability, (weights, &set));
        }
        assert!(counts.is_empty(), "{counts:?} cannot come from {weights:?}");
    }
    Ok(())
}

fn draws_with_replacement(exec: &Exec) -> Result<()> {
    let weights = [0.01, 5.0, 0.0, 1.0, 2.0, 0.26];
    let drawn = trials(exec, &weights, 10_000, SampleOptions::neighbours([20]).weighted(true).replace(true))?;
    let counts = tally(drawn.concat());
    for (edge, probability) in odds(&weights, &[]).into_iter().enumerate() {
        assert_likely(counts.get(&edge).copied().unwrap_or(0), 200_000, probability, edge);
    }
    Ok(())
}

/// Fanouts past those that have code of their own.
fn long_draws(exec: &Exec) -> Result<()> {
    for weighted in [false, true] {
        let drawn = trials(exec, &[0.7; 80], 1000, SampleOptions::neighbours([60]).weighted(weighted))?;
        assert!(drawn.iter().all(|row| row.len() == 60 && row.is_sorted_by(|a, b| a < b)));
        tally(drawn.concat()).into_iter().for_each(|(edge, count)| assert_likely(count, 1000, 0.75, edge));
    }
    Ok(())
}

/// Many edges that are each too light for a class of their own still get their share together.
#[test]
fn very_light_edges_keep_their_share() -> Result<()> {
    let mut weights = vec![0.75 / f64::from(1 << 26); 1 << 19];
    weights[5] = 1.0;
    let options = SampleOptions::neighbours([200_000]).weighted(true).replace(true);
    let ids = sample(&star(&Exec::default(), &weights)?, options, &[0])?.blocks()[0].edge_ids().to_vec()?;
    assert_likely(ids.iter().filter(|&&id| id == 5).count(), ids.len(), odds(&weights, &[])[5], "the heavy edge");
    Ok(())
}

fn labor(exec: &Exec) -> Result<()> {
    // Nodes with the same neighbours keep the same ones.
    let drawn = trials(exec, &[1.0; 200], 50, SampleOptions::labor([20]))?;
    assert!(drawn.iter().all(|row| *row == drawn[0]));
    assert_likely(drawn[0].len(), 200, 0.1, "the fanout");

    // Nodes with neighbours of their own keep each edge with the probability fanout / degree.
    let edges = Vec::from_iter((0..80_000).map(|edge| (edge, edge / 8)));
    let drawn = sample(&graph_of(exec, 80_000, &edges)?, SampleOptions::labor([3]), &Vec::from_iter(0..10_000))?;
    let counts = tally(drawn.blocks()[0].edge_ids().to_vec()?.into_iter().map(|id| id % 8));
    (0..8).for_each(|edge| assert_likely(counts[&edge], 10_000, 3.0 / 8.0, edge));
    Ok(())
}

#[test]
fn layers_estimate_sums_without_bias() -> Result<()> {
    const BATCHES: usize = 20_000;
    let graph = graph_of(&Exec::default(), 7, &[(2, 0), (3, 0), (3, 1), (4, 1), (5, 1), (6, 1), (6, 1)])?;
    let (sampler, features) =
        (Sampler::new(&graph, &SampleOptions::layer_wise([2]))?, [0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let (mut nodes, mut sums) = (Vec::new(), [0.0_f64; 2]);
    for batch in 0..BATCHES {
        let drawn = sampler.sample(&[0, 1], batch as u64)?;
        let estimates = drawn.blocks()[0].sum::<f64>()?.mul(drawn.gather(&features)?.elements())?.to_vec()?;
        sums = [0, 1].map(|seed| sums[seed] + estimates[seed] / BATCHES as f64);
        nodes.extend(drawn.inputs().to_vec()?);
    }
    let counts = tally(nodes);
    (2..7).for_each(|node| assert_likely(counts[&node], BATCHES, 0.4, node));
    assert!((sums[0] - 3.0).abs() < 0.1 && (sums[1] - 19.0).abs() < 0.4, "{sums:?}");
    Ok(())
}
