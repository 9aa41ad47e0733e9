//! Message passing by hand, and its gradients against finite differences.

use crate::common::{assert_refused, on_every_executor};
use crate::{on, random_edges, weighted};
use sparsile::ErrorKind::Shape;
use sparsile::graph::{Aggregation, Direction, Messages, SampleOptions, Sampler};
use sparsile::{Dense, Exec, Result, Vector};

on_every_executor!(by_hand, gradients_match_differences);

fn by_hand(exec: &Exec) -> Result<()> {
    // Node 0 hears node 1 twice and node 2, node 1 hears node 2, and node 2 nothing.
    let graph = weighted(exec, 3, &[(1, 0, 1.0), (1, 0, 1.0), (2, 0, 1.0), (2, 1, 1.0)])?;
    let messages = Messages::new(graph.adjacency(Direction::In)?.multi_pattern())?;
    let (x, weights) =
        (Dense::from_columns(3, 2, on(exec, &[9.0, 1.0, 4.0, 9.0, -2.0, -5.0])?)?, on(exec, &[1.0, 5.0, 0.0, 2.0])?);
    let values = |how, weights| messages.aggregate(how, &x, weights)?.values().to_vec();
    assert_eq!(values(Aggregation::Sum, None)?, [6.0, -9.0, 4.0, -5.0, 0.0, 0.0]);
    assert_eq!(values(Aggregation::Mean, Some(&weights))?, [2.0, -4.0, 8.0, -10.0, 0.0, 0.0]);
    assert_eq!(values(Aggregation::Max, Some(&weights))?, [5.0, 0.0, 8.0, -10.0, 0.0, 0.0]);
    let greatest = messages.aggregate(Aggregation::Max, &x, None)?;
    assert_eq!(greatest.values().to_vec()?, [4.0, -2.0, 4.0, -5.0, 0.0, 0.0]);
    assert_eq!(greatest.winners().map(Dense::to_vec).transpose()?, Some(vec![2, 0, 3, 3, -1, -1]));
    assert_eq!(greatest.feature_gradient(&x)?.to_vec()?, [0.0, 0.0, 0.0, 9.0, 10.0, -2.0]);
    assert_eq!(messages.dot(&x, &x)?.to_vec()?, [-9.0, -9.0, -9.0, 14.0]);
    let never = f64::NEG_INFINITY;
    assert_eq!(messages.softmax(&on(exec, &[1e4, never, 1e4, never])?)?.to_vec()?, [0.5, 0.0, 0.5, 0.0]);

    assert_refused(messages.softmax(&on(exec, &[1.0; 3])?), Shape, "3 scores for 4 edges");
    assert_refused(messages.aggregate(Aggregation::Max, &x.t(), None), Shape, "must be 3x3, not 2x3");
    assert_refused(greatest.feature_gradient(&x.t()), Shape, "must be 3x2");
    let none = Dense::<f64>::zeros(exec, 3, 0)?;
    assert_eq!(messages.aggregate(Aggregation::Max, &none, None)?.weight_gradient(&none, &none)?.to_vec()?, [0.0; 4]);
    Ok(())
}

/// A layer of attention, whose loss is a random weighted sum of its results.
fn gradients_match_differences(exec: &Exec) -> Result<()> {
    let graph = weighted(exec, 12, &random_edges(6, 11, 30))?;
    let sample =
        Sampler::new(&graph, &SampleOptions::neighbours([4]).replace(true))?.sample(&on(exec, &[0, 11, 3, 5])?, 0)?;
    let (messages, edges, mut random) =
        (sample.blocks()[0].messages()?, sample.blocks()[0].edge_count(), fastrand::Rng::with_seed(1));
    let mut values = |len: usize| Vec::from_iter((0..len).map(|_| 2.0 * random.f64() - 1.0));
    let (rows, cols) = (4 * 3, sample.inputs().len() * 3);
    // Queries, keys, features, and a bias of each score that keeps repeated draws from tying.
    let (inputs, by_result) = ([values(rows), values(cols), values(cols), values(edges)], values(rows));
    let dense = |values: &[f64]| Dense::from_rows(values.len() / 3, 3, on(exec, values)?);
    for (how, attends) in
        [Aggregation::Sum, Aggregation::Mean, Aggregation::Max].into_iter().flat_map(|how| [(how, true), (how, false)])
    {
        let forward = |[queries, keys, features, bias]: &[Vec<f64>; 4]| {
            let scores = messages.dot(&dense(queries)?, &dense(keys)?)?.to_vec()?;
            let weights =
                messages.softmax(&Vector::from_iter(scores.iter().zip(bias).map(|(a, b)| a + b)).to(exec)?)?;
            messages.aggregate(how, &dense(features)?, attends.then_some(&weights)).map(|heard| (heard, weights))
        };
        let ((heard, weights), upstream) = (forward(&inputs)?, dense(&by_result)?);
        let by_scores = messages.softmax_gradient(&weights, &heard.weight_gradient(&dense(&inputs[2])?, &upstream)?)?;
        let (by_queries, by_keys) = messages.dot_gradients(&dense(&inputs[0])?, &dense(&inputs[1])?, &by_scores)?;
        let gradients = [
            by_queries.to_vec()?,
            by_keys.to_vec()?,
            heard.feature_gradient(&upstream)?.to_vec()?,
            by_scores.to_vec()?,
        ];
        for (input, gradient) in gradients.iter().enumerate().filter(|&(input, _)| attends || input == 2) {
            assert!(gradient.len() == inputs[input].len() && gradient.iter().any(|slope| slope.abs() > 1e-3));
            for (at, slope) in gradient.iter().enumerate() {
                let loss = |step: f64| {
                    let mut moved = inputs.clone();
                    moved[input][at] += step;
                    forward(&moved)?
                        .0
                        .values()
                        .to_vec()
                        .map(|all| all.iter().zip(&by_result).map(|(a, b)| a * b).sum::<f64>())
                };
                let difference = (loss(1e-6)? - loss(-1e-6)?) / 2e-6;
                assert!((difference - slope).abs() < 1e-8, "{how:?}, input {input} at {at}: {slope}, not {difference}");
            }
        }
    }
    Ok(())
}
