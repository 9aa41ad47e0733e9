//! Counting triangles with a masked product.

use super::{all_nodes, node_count};
use crate::executor::Backend;
use crate::{Csr, Index, Pattern, Result, SpgemmOptions, Triplets, Vector, expr};
use rayon::prelude::*;

/// The most entries of a short row.
const SHORT: usize = 32;

/// The number of triangles, with the edges' directions and all self loops ignored.
///
/// ```
/// use sparsile::graph::{Graph, count_triangles};
///
/// let graph = Graph::new(4, vec![0, 1, 2, 3, 3], vec![1, 2, 0, 0, 1])?;
/// assert_eq!(count_triangles(&graph.to_pattern()?)?, 2);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn count_triangles<I: Index>(adjacency: &Pattern<I>) -> Result<u64> {
    node_count(&adjacency.view())?;
    if let Backend::Rayon(threads) = adjacency.exec().backend()
        && adjacency.nnz() <= 3 * adjacency.rows()
    {
        let (offsets, columns) = adjacency.as_slices()?;
        if let Some(count) = threads.install(|| by_paths(offsets, columns)) {
            return Ok(count);
        }
    }
    let upward = as_numbered(adjacency)?.map_or_else(|| by_degree(adjacency), Ok)?;
    let closing: Csr<i64, I> = upward.view().multiply_with(&upward, &SpgemmOptions::new().mask(&upward))?;
    Ok(all_nodes::<I>(adjacency.exec(), closing.nnz())?.mul(closing.values())?.get(0)? as u64)
}

/// However its edges point, a triangle holds a path of two of them. This counts the least such path of each, unless a
/// row is long. A graph as thin as a road network has so few paths that following all costs less than any preparation.
fn by_paths<I: Index>(offsets: &[I], columns: &[I]) -> Option<u64> {
    let row = |node: I| &columns[offsets[node.to_usize()].to_usize()..offsets[node.to_usize() + 1].to_usize()];
    let leads = |from: I, to: I| row(from).contains(&to);
    let is_least = |path @ [a, b, c]: [I; 3]| {
        let others = [[a, c, b], [b, a, c], [b, c, a], [c, a, b], [c, b, a]];
        !others.into_iter().any(|other| other < path && leads(other[0], other[1]) && leads(other[1], other[2]))
    };
    let starting_at = |a: I| {
        let mut count = 0;
        // An edge back to `a` from a lesser `b` or `c` would start a lesser path.
        for &b in row(a).iter().filter(|&&b| b > a || (b < a && !leads(b, a))) {
            for &c in row(b).iter().filter(|&&c| c != a && c != b) {
                count += u64::from((leads(a, c) || (c > a && leads(c, a))) && is_least([a, b, c]));
            }
        }
        count
    };
    let is_thin = offsets.iter().zip(&offsets[1..]).all(|(start, end)| end.to_usize() - start.to_usize() <= SHORT);
    let nodes = (0..offsets.len() - 1).into_par_iter().with_min_len(4096);
    is_thin.then(|| nodes.map(|node| starting_at(I::from_usize(node))).sum())
}

/// Each edge once, at its lesser end, if that leaves all rows short. No order then gains what it costs.
fn as_numbered<I: Index>(adjacency: &Pattern<I>) -> Result<Option<Pattern<I>>> {
    let is_thin = |edges: &Pattern<I>| {
        let (offsets, nodes) = (edges.offsets(), edges.rows());
        let ends = (&offsets.view().slice(0..nodes)?, &offsets.view().slice(1..nodes + 1)?);
        expr::count(ends, |(start, end)| end.convert::<u64>().wrapping_sub(start.convert::<u64>()).gt(SHORT as u64))
            .map(|long| long == 0)
    };
    if !is_thin(adjacency)? {
        return Ok(None);
    }
    let upward = adjacency.upper(1)?.pattern().add(adjacency.lower(-1)?.pattern().t())?;
    Ok(is_thin(&upward)?.then_some(upward))
}

/// Each edge once, at its end of lower degree, which leaves even the hubs with short rows.
fn by_degree<I: Index>(adjacency: &Pattern<I>) -> Result<Pattern<I>> {
    let (exec, nodes) = (adjacency.exec(), adjacency.rows());
    let (both_ways, ones) = (adjacency.add(adjacency.transpose()?.pattern())?, Vector::filled(exec, nodes, 1i64)?);
    let (degrees, ids) = (both_ways.mul(&ones)?, Vector::sequence(exec, nodes)?);
    let by_degree = Triplets::<(), i64>::from_arrays(nodes + 1, nodes, degrees, ids, Vector::zeros(exec, nodes)?)?;
    let order = by_degree.to_pattern()?.select(1.., ..)?.pattern().cast_index::<I>()?.column_ids();
    Ok(both_ways.select(&order, &order)?.pattern().upper(1)?.pattern().clone())
}
