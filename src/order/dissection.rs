//! Nested dissection: each half of a graph comes before the separator between them.

use super::lists::{Lists, select};
use super::minimum_degree::{Merged, amd, dense_degree};
use super::separator::{SEPARATOR, Weighted};
use crate::Result;
use crate::executor::Threads;
use std::sync::OnceLock;

/// A graph with no more nodes than this is ordered by minimum degree.
const LEAF: usize = 300;

pub(crate) fn nested_dissection(threads: &Threads, graph: &Lists) -> Result<Vec<u32>> {
    let merged = Merged::new(graph);
    let graph = merged.as_ref().map_or(graph, |merged| &merged.graph);
    let weight = |&node: &u32| merged.as_ref().map_or(1, |merged| merged.members[node as usize].len() as u32);
    let (sparse, dense): (Vec<u32>, Vec<u32>) =
        (0..graph.len() as u32).partition(|&node| graph[node as usize].len() <= dense_degree(graph.len()));
    let weights = Vec::from_iter(sparse.iter().map(weight));
    let order = threads.install(|| dissect(threads, &graph.induced(&sparse), &weights))?;
    let order = [select(&sparse, &order), dense].concat();
    Ok(merged.as_ref().map_or_else(|| order.clone(), |merged| merged.members.selected(&order).ids))
}

fn dissect(threads: &Threads, graph: &Lists, weights: &[u32]) -> Result<Vec<u32>> {
    if graph.len() <= LEAF {
        return amd(graph);
    }
    let sides = Weighted { graph, nodes: weights, edges: &[] }.separate();
    let parts = Lists::grouped(3, sides.iter().map(|&side| side.into()).zip(0..));
    if parts[0].len().min(parts[1].len()) < graph.len() / 32 {
        return amd(graph);
    }
    let halves = [OnceLock::new(), OnceLock::new()];
    threads.for_each(2, &|side| {
        let order = dissect(threads, &graph.induced(&parts[side]), &select(weights, &parts[side]));
        halves[side].get_or_init(|| order.map(|order| select(&parts[side], &order)));
    });
    let halves = halves.into_iter().filter_map(OnceLock::into_inner).collect::<Result<Vec<_>>>()?;
    Ok([&halves[0], &halves[1], &parts[usize::from(SEPARATOR)]].concat())
}
