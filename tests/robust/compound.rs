//! Operations that launch no kernel of their own, but allocate at many points.

use crate::operands::{Bits, Inputs, ids, reals};
use crate::operations::Operation;
use sparsile::graph::{self, Aggregation, Direction, EdgeLoader, Graph, Merge, Messages, NegativeOptions, Negatives};
use sparsile::graph::{SampleOptions, Sampler, WalkOptions, Walker};
use sparsile::solve::{Auto, Cholesky, Incomplete, LinearOperator, Lu, Method, Multigrid, Solver};
use sparsile::{Csr, Result, Vector, expr};

type Operations = Vec<(&'static str, Operation<i32>)>;

pub fn applied(operator: &impl LinearOperator<f64>, x: &Vector<f64>) -> Result<Bits> {
    let mut y = Vector::zeros(x.exec(), x.len())?;
    operator.apply(x, &mut y).and_then(|()| reals(&y))
}

fn dominant(of: &Inputs<i32>) -> Result<Csr<f64>> {
    of.a.plus_identity(4.0, 1.0)
}

pub fn laplacian(of: &Inputs<i32>) -> Result<Csr<f64>> {
    expr::map((&of.a, expr::row(), expr::column()), |(_, row, col)| row.eq(col).select(4.0, -1.0))
}

pub fn factors() -> Operations {
    vec![
        ("LU", |of, _| reals(&Lu::new(&dominant(of)?)?.solve_transposed(&of.y)?)),
        ("Cholesky", |of, _| reals(&Cholesky::new(&laplacian(of)?)?.solve(&of.y)?)),
        ("IC(0)", |of, _| applied(&Incomplete::ic0().coloured(true).block_size(8).factor(&laplacian(of)?)?, &of.y)),
        ("SSOR", |of, _| applied(&sparsile::solve::adjoint(Incomplete::ssor(1.2).factor(&dominant(of)?)?), &of.y)),
        ("ILUT", |of, _| applied(&Incomplete::ilut().factor(&dominant(of)?)?, &of.y)),
        ("automatic, by factors", |of, _| reals(&dominant(of)?.solve(&of.y)?)),
        ("MINRES", |of, out| {
            let report = Solver::new(Method::Minres).max_iterations(2).solve(&laplacian(of)?, &of.y, &mut out.x)?;
            Ok(vec![report.residual().to_bits()])
        }),
        ("LSMR", |of, out| {
            let report = Solver::new(Method::Lsmr).max_iterations(2).solve(&of.a, &of.y, &mut out.x)?;
            Ok(vec![report.residual().to_bits()])
        }),
    ]
}

pub fn multigrid() -> Operations {
    vec![
        ("multigrid", |of, _| {
            let multigrid = Multigrid::new(&laplacian(of)?)?;
            assert_eq!(multigrid.levels().len(), 2);
            applied(&multigrid, &of.y)
        }),
        ("automatic, by iterating", |of, out| {
            let outcome = Auto::new().tolerance(0.01).solve(&dominant(of)?, &of.y, &mut out.x)?;
            assert!(outcome.solved() && outcome.method().is_some(), "{outcome}");
            Ok(vec![outcome.report().residual().to_bits()])
        }),
    ]
}

/// It has parallel edges and self loops.
fn weighted(of: &Inputs<i32>) -> Result<Graph> {
    let (sources, targets) = (of.a.pattern().row_ids()?, of.a.pattern().column_ids().select(&of.entry_order)?);
    Graph::new(of.a.rows(), sources, targets)?.with_weights(expr::map(of.a.values(), |value| value.abs())?)
}

pub fn graphs() -> Operations {
    vec![
        ("a batch of edges", |of, _| {
            let graph = weighted(of)?;
            let sampler = Sampler::new(&graph, &SampleOptions::neighbours([2]))?;
            let negatives = Negatives::new(&graph, &NegativeOptions::by_degree(0.75))?;
            let loader = EdgeLoader::new(&sampler, vec![1, 5, 8], 3)?.negatives(&negatives, 2);
            let batch = loader.epoch(0)?.next().expect("there is one")?;
            Ok([ids(batch.targets())?, ids(batch.sample().inputs())?].concat())
        }),
        ("walks", |of, _| {
            let walker = Walker::new(&weighted(of)?, &WalkOptions::new(3).weighted(true))?;
            ids(walker.walk(&of.row_order, 0)?.elements())
        }),
        ("attention", |of, _| {
            let messages = Messages::new(weighted(of)?.adjacency(Direction::In)?.multi_pattern())?;
            let attention = messages.softmax(&messages.dot(&of.ys, &of.xs)?)?;
            let heard = messages.aggregate(Aggregation::Max, &of.xs, Some(&attention))?;
            let by_scores = messages.softmax_gradient(&attention, &heard.weight_gradient(&of.xs, &of.ys)?)?;
            let (_, by_keys) = messages.dot_gradients(&of.ys, &of.xs, &by_scores)?;
            Ok([reals(by_keys.elements())?, reals(heard.feature_gradient(&of.ys)?.elements())?].concat())
        }),
        ("edits and components", |of, _| {
            let pattern = weighted(of)?.simplify(Merge::Sum)?.to_pattern()?;
            Ok([ids(graph::strong_components(&pattern)?.labels())?, ids(&graph::core_numbers(of.a.pattern())?)?]
                .concat())
        }),
    ]
}
