//! Counting triangles with a masked product.

use super::{all_nodes, node_count};
use crate::{Csr, Index, Pattern, Result, SpgemmOptions, Triplets, Vector, expr};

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
    let upward = as_numbered(adjacency)?.map_or_else(|| by_degree(adjacency), Ok)?;
    let closing: Csr<i64, I> = upward.view().multiply_with(&upward, &SpgemmOptions::new().mask(&upward))?;
    Ok(all_nodes::<I>(adjacency.exec(), closing.nnz())?.mul(closing.values())?.get(0)? as u64)
}

/// Each edge once, at its lesser end, if that leaves all rows short. No order then gains what it costs.
fn as_numbered<I: Index>(adjacency: &Pattern<I>) -> Result<Option<Pattern<I>>> {
    const SHORT: u64 = 32;
    let is_thin = |edges: &Pattern<I>| {
        let (offsets, nodes) = (edges.offsets(), edges.rows());
        let ends = (&offsets.view().slice(0..nodes)?, &offsets.view().slice(1..nodes + 1)?);
        expr::count(ends, |(start, end)| end.convert::<u64>().wrapping_sub(start.convert::<u64>()).gt(SHORT))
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
