//! Walks, and the greatest of messages.

use super::sample::rows;
use super::{Ids, agree};
use crate::graph::{Aggregation, Graph, Messages, WalkOptions, Walker};
use crate::random::Stream;
use crate::{Dense, Exec, Index, Result, Value, Vector};

/// [`Walker`], and [`Aggregation::Max`].
#[inline]
pub fn learning(exec: &Exec) -> Result<()> {
    let plain = WalkOptions::new(12).rng_seed(5);
    let weighted = plain.clone().weighted(true);
    // With such a small `p`, nearly all proposals fail.
    let cases = [weighted.clone().restart(0.2).node2vec(2.0, 0.3), plain.clone().node2vec(1e-4, 3.0), plain, weighted];
    walks::<i32>(exec, &cases)?;
    walks::<u64>(exec, &cases[..1])?;
    greatest::<f32, i32>(exec, 19)?;
    greatest::<f64, u64>(exec, 1)
}

fn walks<I: Index>(exec: &Exec, cases: &[WalkOptions]) -> Result<()> {
    let (rows, mut random) = (rows::<I>()?, Stream::new(2));
    let weights = Vec::from_iter((0..rows.len()).map(|_| random.below(6) as f64 * random.fraction()));
    let graph = Graph::new(rows.rows(), rows.row_ids()?, rows.column_ids().clone())?.with_weights(weights)?;
    let seeds = Vector::from_iter((0..700).map(|at| I::from_usize(at * at % 300)));
    cases.iter().try_for_each(|options| {
        agree(exec, &format!("{options:?}"), |exec| {
            Ok(Ids(Walker::new(&graph.to(exec)?, options)?.walk(&seeds.to(exec)?, 3)?.to_vec()?))
        })
    })
}

fn greatest<T: crate::graph::Feature, I: Index>(exec: &Exec, width: usize) -> Result<()> {
    const RARE: [f64; 4] = [f64::NAN, f64::NEG_INFINITY, -0.0, f64::INFINITY];
    let (rows, mut random) = (rows::<I>()?, Stream::new(3));
    let mut values = |len: usize| {
        let value = |draw: u64| RARE.get(draw as usize).copied().unwrap_or((draw % 7) as f64 - 5.0).convert::<T>();
        Vector::from_iter((0..len).map(|_| value(random.below(200))))
    };
    let (x, weights) = (Dense::from_rows(rows.cols(), width, values(rows.cols() * width))?, values(rows.len()));
    [None, Some(weights)].iter().try_for_each(|weights| {
        agree(exec, &format!("the greatest of messages of {}", T::TYPE), |exec| {
            let weights = weights.as_ref().map(|weights| weights.to(exec)).transpose()?;
            let found = Messages::new(&rows.to(exec)?)?.aggregate(Aggregation::Max, &x.to(exec)?, weights.as_ref())?;
            Ok((found.values().to_vec()?, Ids(found.winners().map_or(Ok(Vec::new()), Dense::to_vec)?)))
        })
    })
}
