//! Trains a two-layer GraphSAGE network to predict links, and tests it on edges that it has never seen.
//!
//! `cargo run --release --features cuda --example graphsage -- EDGES.txt cuda 5` prints the losses that `rayon` prints.

#![forbid(unsafe_code)]

use sparsile::expr::{self, by_row};
use sparsile::graph::{Aggregate, Aggregation, EdgeBatch, EdgeLoader, Graph, Merge, NegativeOptions, Negatives};
use sparsile::graph::{Sample, SampleOptions, Sampler};
use sparsile::vector::IndexMap;
use sparsile::{Dense, Error, ErrorKind, Exec, Result, Vector, generate, io};
use std::time::Instant;

const WIDTH: usize = 32;
const BATCH: usize = 4096;
const FANOUTS: [usize; 2] = [10, 5];
const RATE: f32 = 0.01;

fn main() -> Result<()> {
    let (arguments, usage) = (Vec::from_iter(std::env::args()), || {
        Error::new(ErrorKind::Invalid, "usage: graphsage GRAPH [EXECUTOR] [EPOCHS]")
    });
    let exec: Exec = arguments.get(2).map_or("rayon", String::as_str).parse()?;
    let epochs = arguments.get(3).map_or(Ok(5), |epochs| epochs.parse().map_err(|_| usage()))?;
    let graph = io::read_graph(arguments.get(1).ok_or_else(usage)?)?.to_graph()?.to(&exec)?;
    train(&graph, epochs).map(drop)
}

/// Returns each epoch's mean loss, and its AUC on the held-out edges.
pub fn train(graph: &Graph, epochs: u64) -> Result<Vec<(f32, f64)>> {
    // Each pair of neighbours once, in a random direction. A tenth of them are held out.
    let whole = graph.without_weights().to_symmetric()?.simplify(Merge::First)?;
    let (for_training, for_testing) = expr::map((whole.sources(), whole.targets()), |(from, to)| {
        let coin = (from.min(to).hash() ^ from.max(to).convert::<u64>()).hash();
        let (is_chosen, is_held) = (from.lt(to) ^ (coin >> 63u64).eq(0u64), (coin % 10u64).eq(0u64));
        (is_chosen & !is_held, is_chosen & is_held)
    })?;
    let (known, held) = (whole.filter_edges(&for_training)?, whole.filter_edges(&for_testing)?);
    let (seen, exec) = (known.to_symmetric()?, graph.exec());
    let strangers = Negatives::new(&whole, &NegativeOptions::uniform().rng_seed(1))?.sample(held.sources(), 0)?;
    let everything = Sampler::new(&seen, &SampleOptions::neighbours([SampleOptions::ALL; 2]))?;
    let everything = everything.sample(&Vector::sequence(exec, seen.node_count())?, 0)?;

    let sampler = Sampler::new(&seen, &SampleOptions::neighbours(FANOUTS))?;
    let negatives = Negatives::new(&seen, &NegativeOptions::uniform())?;
    let loader =
        EdgeLoader::new(&sampler, Vector::sequence(exec, known.edge_count())?, BATCH)?.negatives(&negatives, 1);
    let (mut network, mut history) = (Network::new(exec, seen.node_count())?, Vec::new());
    for epoch in 0..epochs {
        let (start, mut loss) = (Instant::now(), 0.0);
        for batch in loader.epoch(epoch)? {
            loss += network.learn(&batch?)? / loader.batch_count() as f32;
        }
        let (time, (output, _)) = (start.elapsed(), network.forward(&everything)?);
        let score = |targets| dots(&output.select_rows(held.sources())?, &output.select_rows(targets)?)?.to_vec();
        let auc = auc(score(held.targets())?, score(&strangers)?);
        println!("epoch {epoch}: loss {loss}, AUC {auc:.4}, {time:.1?}");
        history.push((loss, auc));
    }
    Ok(history)
}

/// The graph has no features, so each node learns its own.
struct Network {
    features: Parameter,
    /// For each block, the weights of a node's own row and of its neighbours' mean.
    layers: Vec<[Parameter; 2]>,
}

impl Network {
    fn new(exec: &Exec, nodes: usize) -> Result<Self> {
        let layer = |seed| Ok([Parameter::new(exec, WIDTH, seed)?, Parameter::new(exec, WIDTH, seed + 1)?]);
        Ok(Self {
            features: Parameter::new(exec, nodes, 0)?,
            layers: [1, 3].into_iter().map(layer).collect::<Result<_>>()?,
        })
    }

    /// A row for each seed, and each layer's input and mean, from the last block to the first.
    fn forward(&self, sample: &Sample) -> Result<(Dense<f32>, Vec<Step>)> {
        let (mut hidden, mut steps) = (sample.gather(&self.features.value)?, Vec::new());
        for (hop, (block, [own, others])) in sample.blocks().iter().zip(&self.layers).enumerate().rev() {
            let mean = block.messages()?.aggregate(Aggregation::Mean, &hidden, None)?;
            let mut output = mean.values().mul(&others.value)?;
            hidden.view().block(0..output.rows(), 0..WIDTH)?.mul_add(1.0, &own.value, 1.0, &mut output)?;
            if hop > 0 {
                expr::update(&mut output, (), |x, ()| x.max(0.0))?;
            }
            steps.push((std::mem::replace(&mut hidden, output), mean));
        }
        Ok((hidden, steps))
    }

    /// One step down the gradient of the pairs' mean cross-entropy, which it returns.
    fn learn(&mut self, batch: &EdgeBatch) -> Result<f32> {
        let ((output, steps), exec) = (self.forward(batch.sample())?, batch.sources().exec());
        let (left, right) = (output.select_rows(batch.sources())?, output.select_rows(batch.targets())?);
        let (scores, labels, pairs) = (dots(&left, &right)?, batch.labels::<f32>()?, left.rows() as f32);
        let loss = expr::sum((&scores, &labels), |(x, label)| x.max(0.0) - x * label + ((-x.abs()).exp() + 1.0).ln())?;
        let by_scores = expr::map((&scores, &labels), |(x, label)| (1.0 / ((-x).exp() + 1.0) - label) / pairs)?;

        let mut gradient = Dense::zeros(exec, output.rows(), WIDTH)?;
        for (ends, other) in [(batch.sources(), &right), (batch.targets(), &left)] {
            let terms = expr::map((other, by_row(&by_scores)), |(other, by_score)| other * by_score)?;
            IndexMap::new(output.rows(), ends.clone())?.scatter_add(&terms, &mut gradient)?;
        }
        for (hop, ((input, mean), [own, others])) in steps.iter().rev().zip(&mut self.layers).enumerate() {
            let (rows, mut by_input) = (0..gradient.rows(), mean.feature_gradient(&gradient.mul(&others.value.t())?)?);
            gradient.mul_add(1.0, &own.value.t(), 1.0, &mut by_input.view_mut()?.block(rows.clone(), 0..WIDTH)?)?;
            own.descend(&input.view().block(rows, 0..WIDTH)?.t().mul(&gradient)?)?;
            others.descend(&mean.values().t().mul(&gradient)?)?;
            if hop + 1 < steps.len() {
                expr::update(&mut by_input, input, |by_input, input| input.gt(0.0).select(by_input, 0.0))?;
            }
            gradient = by_input;
        }
        let mut by_features = Dense::zeros(exec, self.features.value.rows(), WIDTH)?;
        IndexMap::new(by_features.rows(), batch.sample().inputs().clone())?.scatter(&gradient, &mut by_features)?;
        self.features.descend(&by_features)?;
        Ok(loss / pairs)
    }
}

type Step = (Dense<f32>, Aggregate<f32>);

/// Weights, and what Adam keeps for them.
struct Parameter {
    value: Dense<f32>,
    mean: Dense<f32>,
    square: Dense<f32>,
    /// How much of the two averages is still their start at zero.
    decays: (f32, f32),
}

impl Parameter {
    fn new(exec: &Exec, rows: usize, seed: u64) -> Result<Self> {
        let random = Dense::from_rows(rows, WIDTH, generate::random_values::<f32>(rows * WIDTH, seed)?)?.to(exec)?;
        let (value, zeros) = (expr::map(&random, |x| (x - 1.0) * 0.5)?, Dense::zeros(exec, rows, WIDTH)?);
        Ok(Self { value, mean: zeros.clone(), square: zeros, decays: (1.0, 1.0) })
    }

    fn descend(&mut self, gradient: &Dense<f32>) -> Result<()> {
        self.decays = (self.decays.0 * 0.9, self.decays.1 * 0.999);
        let rate = RATE * (1.0 - self.decays.1).sqrt() / (1.0 - self.decays.0);
        expr::update(
            (&mut self.value, &mut self.mean, &mut self.square),
            gradient,
            |(value, mean, square), gradient| {
                let (mean, square) = (mean * 0.9 + gradient * 0.1, square * 0.999 + gradient * gradient * 0.001);
                (value - mean * rate / (square.sqrt() + 1e-8), mean, square)
            },
        )
    }
}

fn dots(left: &Dense<f32>, right: &Dense<f32>) -> Result<Vector<f32>> {
    expr::row_sums((left, right), |(left, right)| left * right)
}

/// The chance that an edge scores higher than a negative pair. A tie counts as half.
fn auc(edges: Vec<f32>, mut negatives: Vec<f32>) -> f64 {
    negatives.sort_by(f32::total_cmp);
    let halves = |&edge: &f32| negatives.partition_point(|&x| x < edge) + negatives.partition_point(|&x| x <= edge);
    edges.iter().map(halves).sum::<usize>() as f64 / (2 * edges.len() * negatives.len()) as f64
}
