//! Core numbers, by peeling off the nodes of least degree.

use super::{node_count, node_set};
use crate::expr::{self, table};
use crate::{Csr, Index, Lookup, Pattern, Result, SpgemmOptions, Vector};

/// For each node, the greatest `k` for which it is in the *k-core*: the largest subgraph whose nodes all have `k`
/// neighbours or more. The edges' directions and all self loops are ignored.
///
/// The host peels off nodes one by one, on one thread. A GPU takes rounds, and for a chain one for every two nodes.
///
/// ```
/// use sparsile::graph::{Graph, core_numbers};
///
/// let graph = Graph::new(5, vec![0, 1, 2, 2], vec![1, 2, 0, 3])?;
/// assert_eq!(core_numbers(&graph.to_pattern()?)?.to_vec()?, [2, 2, 2, 1, 0]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn core_numbers<I: Index>(adjacency: &Pattern<I>) -> Result<Vector<i64>> {
    let (exec, nodes) = (adjacency.exec(), node_count(&adjacency.view())?);
    let (edges, ids) = (adjacency.add(adjacency.t())?, Vector::<I>::sequence(exec, nodes)?);
    let (loops, offsets) = (Lookup::with_kinds(&edges, &[])?.contains_all(&ids, &ids)?, edges.offsets());
    let (starts, ends) = (offsets.view().slice(0..nodes)?, offsets.view().slice(1..nodes + 1)?);
    // A node's degree falls no further than the level at which it goes, and so ends as its core number.
    let mut degrees = expr::map((&starts, &ends, &loops), |(start, end, own)| end - start - own.convert::<I>())?;
    if exec.is_host() { peel_singly(&edges, degrees.as_mut_slice()?) } else { peel_in_rounds(&edges, &mut degrees) }?;
    expr::map(&degrees, |degree| degree.convert())
}

fn peel_singly<I: Index>(edges: &Pattern<I>, degrees: &mut [I]) -> Result<()> {
    let ((offsets, columns), mut left) = (edges.as_slices()?, Vec::from_iter((0..degrees.len()).map(I::from_usize)));
    while let Some(level) = left.iter().map(|node| degrees[node.to_usize()]).min() {
        let mut going = Vec::from_iter(left.iter().copied().filter(|node| degrees[node.to_usize()] == level));
        while let Some(node) = going.pop().map(I::to_usize) {
            for &neighbour in &columns[offsets[node].to_usize()..offsets[node + 1].to_usize()] {
                let degree = &mut degrees[neighbour.to_usize()];
                if degree.to_usize() == level.to_usize() + 1 {
                    going.push(neighbour);
                }
                *degree = I::from_usize(degree.to_usize() - usize::from(*degree > level));
            }
        }
        left.retain(|node| degrees[node.to_usize()] > level);
    }
    Ok(())
}

/// A round costs what the edges of its own nodes do.
fn peel_in_rounds<I: Index>(edges: &Pattern<I>, degrees: &mut Vector<I>) -> Result<()> {
    let (none, mut floor) = (I::from_usize(I::LIMIT), I::default());
    while let Some((level, _)) =
        expr::min(&*degrees, |degree| degree.ge(floor).select(degree, none))?.filter(|least| least.0 < none)
    {
        let mut going: Vector<I> = expr::map(&*degrees, |degree| degree.eq(level))?.true_positions()?;
        while !going.is_empty() {
            let losses: Csr<f64, I> =
                node_set(edges.rows(), going)?.view().multiply_with(edges, &SpgemmOptions::new())?;
            let neighbours = losses.column_ids();
            let (left, goes) = expr::map((&neighbours, losses.values(), table(&*degrees)), |(node, loss, degrees)| {
                let degree = degrees.get_or(node, level);
                let left = (degree.convert::<f64>() - loss).max(level.to_usize() as f64).convert::<I>();
                (left, degree.gt(level) & left.eq(level))
            })?;
            expr::scatter_min(degrees, (&neighbours, &left), |pair| pair)?;
            going = neighbours.select_trusted(&goes.true_positions::<I>()?)?;
        }
        floor = I::from_usize(level.to_usize() + 1);
    }
    Ok(())
}
