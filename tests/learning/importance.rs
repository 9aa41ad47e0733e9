//! LABOR and layers by weight, nodes' probabilities, and layers with replacement.

use crate::common::{assert_refused, on_every_executor};
use crate::{assert_distributed, assert_likely, on, random_edges, rows_of, weighted};
use sparsile::ErrorKind::{Invalid, OutOfRange, Shape};
use sparsile::graph::{Graph, SampleOptions, Sampler};
use sparsile::{Exec, Result, Vector};

on_every_executor!(
    labor_by_weight,
    neighbours_by_probability,
    samples_are_the_same_everywhere,
    nothing_and_everything,
    bad_input
);

const STARS: usize = 4000;

/// Each of the first [`STARS`] nodes has edges of these weights, from neighbours of its own.
fn stars(exec: &Exec, weights: &[f64]) -> Result<Graph> {
    let edge = |at: usize| ((STARS + at) as i32, (at / weights.len()) as i32, weights[at % weights.len()]);
    weighted(exec, STARS * (1 + weights.len()), &Vec::from_iter((0..STARS * weights.len()).map(edge)))
}

fn labor_by_weight(exec: &Exec) -> Result<()> {
    let cases: [(&[f64], usize, &[f64]); 4] = [
        (&[1.0, 2.0, 3.0, 4.0], 2, &[0.2, 0.4, 0.6, 0.8]),
        (&[100.0, 1.0, 0.0, 20.0, 3.0], 3, &[1.0, 0.25, 0.0, 1.0, 0.75]),
        (&[f64::MAX, f64::MAX, 1e290, 3e290], 3, &[1.0, 1.0, 0.25, 0.75]),
        (&[5e-324, 0.0, 1.0], 2, &[1.0, 0.0, 1.0]),
    ];
    for (weights, fanout, chances) in cases {
        let sampler = Sampler::new(&stars(exec, weights)?, &SampleOptions::labor([fanout]).weighted(true))?;
        let sample = sampler.sample(&Vector::sequence(exec, STARS)?, 0)?;
        let kinds =
            Vec::from_iter(sample.blocks()[0].edge_ids().to_vec()?.iter().map(|&id| id as usize % weights.len()));
        for (kind, &chance) in chances.iter().enumerate() {
            assert_likely(kinds.iter().filter(|&&found| found == kind).count(), STARS, chance, (weights, kind));
        }
        // With these importances, no sum is biased.
        let importances = sample.blocks()[0].edge_importance::<f64>()?.to_vec()?;
        assert!(
            kinds.iter().zip(importances).all(|(&kind, importance)| (importance * chances[kind] - 1.0).abs() < 1e-12)
        );
    }
    // Equal weights give LABOR-0, whose edges share their neighbours' draws.
    let graph = weighted(exec, 50, &random_edges(1, 50, 800))?.with_weights(on(exec, &[0.3; 800])?)?;
    let rows = |is_weighted| {
        rows_of(
            &Sampler::new(&graph, &SampleOptions::labor([4]).weighted(is_weighted))?
                .sample(&Vector::sequence(exec, 50)?, 2)?,
        )
    };
    assert_eq!(rows(true)?, rows(false)?);
    Ok(())
}

fn neighbours_by_probability(exec: &Exec) -> Result<()> {
    let (graph, probabilities) = (stars(exec, &[2.0, 1.0, 1.0, 4.0])?, [0.1, 0.3, 0.0, 0.2].repeat(STARS / 4 + STARS));
    for options in [SampleOptions::neighbours([1]), SampleOptions::labor([1])] {
        for (is_weighted, odds) in [(false, [1.0, 3.0, 0.0, 2.0]), (true, [2.0, 3.0, 0.0, 8.0])] {
            let options = options.clone().weighted(is_weighted).node_probabilities(probabilities.clone());
            let rows = rows_of(&Sampler::new(&graph, &options)?.sample(&Vector::sequence(exec, STARS)?, 0)?)?;
            assert_distributed(rows.concat().iter().map(|id| id % 4), &Vec::from_iter((0..).zip(odds)));
        }
    }
    Ok(())
}

/// A layer is one trial, so this takes many batches. Other executors are held to the Reference's samples.
#[test]
fn layers_have_their_probabilities_and_no_bias() -> Result<()> {
    const TRIALS: usize = 1000;
    let edges = [(2, 0, 1.0), (3, 0, 1.0), (3, 1, 1.0), (4, 1, 3.0), (5, 0, 2.0), (5, 0, 4.0), (6, 7, 9.0)];
    let (graph, given) = (weighted(&Exec::default(), 8, &edges)?, vec![9.0, 9.0, 4.0, 1.0, 2.0, 1.0, 9.0, 9.0]);
    let kinds = [
        (false, false, [1.0; 4]),
        (true, false, [1.0, 2.0, 3.0, 6.0]),
        (false, true, [4.0, 1.0, 2.0, 1.0]),
        (true, true, [4.0, 2.0, 6.0, 6.0]),
    ];
    for (is_weighted, by_node, odds) in kinds {
        for (size, replace) in [(1, false), (2, false), (3, false), (2, true)] {
            let options = SampleOptions::layer_wise([size]).weighted(is_weighted).replace(replace);
            let sampler =
                Sampler::new(&graph, &if by_node { options.node_probabilities(given.clone()) } else { options })?;
            let (mut sets, mut estimates) = (Vec::new(), Vec::new());
            for batch in 0..TRIALS {
                let sample = sampler.sample(&[0, 1], batch as u64)?;
                let (block, nodes) = (&sample.blocks()[0], sample.inputs().to_vec()?);
                assert_eq!(
                    block.importance().map(|all| all.select(block.neighbours())?.to_vec()).transpose()?,
                    Some(block.edge_importance::<f64>()?.to_vec()?)
                );
                estimates.push(block.sum::<f64>()?.mul(&Vec::from_iter(nodes.iter().map(|&node| f64::from(node))))?);
                sets.push(nodes.iter().map(|node| 1 << (node - 2)).sum::<usize>());
            }
            let exact = (0..size).fold(vec![(0, 1.0)], |sets, _| {
                let draw = |(set, chance): (usize, f64)| {
                    let open = (0..4).filter(move |node| replace || set >> node & 1 == 0);
                    let total: f64 = open.clone().map(|node| odds[node]).sum();
                    open.map(move |node| (set | 1 << node, chance * odds[node] / total))
                };
                sets.into_iter().flat_map(draw).collect()
            });
            assert_distributed(sets, &exact);
            for (row, sum) in [15.0, 7.0].into_iter().enumerate() {
                let moment =
                    |power| estimates.iter().map(|each| (each[row] - sum).powi(power)).sum::<f64>() / TRIALS as f64;
                assert!(
                    moment(1).abs() <= 5.0 * (moment(2) / TRIALS as f64).sqrt(),
                    "{odds:?}, {size}: a bias of {}",
                    moment(1)
                );
            }
        }
    }
    Ok(())
}

fn kinds(size: usize, nodes: usize) -> [SampleOptions; 4] {
    let probabilities = Vec::from_iter((0..nodes).map(|node| 1.0 + (node % 4) as f64));
    [
        SampleOptions::labor([size; 2]).weighted(true).self_loops(true),
        SampleOptions::layer_wise([size; 2]).weighted(true),
        SampleOptions::layer_wise([size; 2]).weighted(true).replace(true),
        SampleOptions::layer_wise([size; 2]).node_probabilities(probabilities),
    ]
}

fn samples_are_the_same_everywhere(exec: &Exec) -> Result<()> {
    let edges = random_edges(5, 300, 9000);
    for options in kinds(7, 300) {
        let run = |exec: &Exec| {
            let sample =
                Sampler::new(&weighted(exec, 300, &edges)?, &options)?.sample(&on(exec, &[0, 9, 200, 9])?, 1)?;
            let (block, nodes) = (&sample.blocks()[1], sample.inputs().to_vec()?);
            Ok::<_, sparsile::Error>((
                nodes,
                block.neighbours().to_vec()?,
                block.edge_ids().to_vec()?,
                block.edge_importance::<f64>()?.to_vec()?,
            ))
        };
        assert_eq!(run(exec)?, run(&Exec::reference())?);
    }
    Ok(())
}

fn nothing_and_everything(exec: &Exec) -> Result<()> {
    let graph = weighted(exec, 4, &[(1, 0, 2.0), (2, 0, 1e-9), (2, 0, 1.0)])?;
    for (size, seeds, expected) in
        [(SampleOptions::ALL, &[0][..], &[0, 1, 2][..]), (0, &[0], &[]), (2, &[3], &[]), (2, &[], &[])]
    {
        for options in kinds(size, 4) {
            let sample = Sampler::new(&graph, &options)?.sample(&on(exec, seeds)?, 0)?;
            assert_eq!(
                Vec::from_iter(rows_of(&sample)?.concat().into_iter().filter(|&id| id >= 0)),
                expected,
                "{options:?}"
            );
            assert!(sample.blocks()[0].edge_importance::<f32>()?.to_vec()?.iter().all(|&importance| importance == 1.0));
        }
    }
    Ok(())
}

fn bad_input(exec: &Exec) -> Result<()> {
    let graph = weighted(exec, 3, &[(1, 0, 1.0), (2, 0, f64::INFINITY)])?;
    for options in [SampleOptions::neighbours([1]), SampleOptions::labor([1]), SampleOptions::layer_wise([1])] {
        let given = |probabilities: &[f64]| options.clone().node_probabilities(probabilities.to_vec());
        assert_refused(Sampler::new(&graph, &options.clone().weighted(true)), Invalid, "id 1 has the weight inf");
        assert_refused(
            Sampler::new(&graph, &given(&[1.0, 1.0, 0.0]).weighted(true)),
            Invalid,
            "id 1 has the weight inf",
        );
        assert_refused(Sampler::new(&graph, &given(&[1.0, f64::NAN, 1.0])), Invalid, "node 1 has the probability NaN");
        assert_refused(Sampler::new(&graph, &given(&[1.0])), Shape, "1 probabilities for 3 nodes");
        assert_refused(Sampler::new(&graph, &given(&[1.0; 3]))?.sample(&on(exec, &[3])?, 0), OutOfRange, "seed node 3");
    }
    Ok(())
}
