//! Counting triangles with a masked product.

use super::{all_nodes, node_count};
use crate::{Csr, Index, Pattern, Result, SpgemmOptions, Triplets, Vector};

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
    let (exec, nodes) = (adjacency.exec(), node_count(&adjacency.view())?);
    let (both_ways, ones) = (adjacency.add(adjacency.transpose()?.pattern())?, Vector::filled(exec, nodes, 1i64)?);
    // Each edge is kept at its end of lower degree, which leaves even the hubs with short rows.
    let (degrees, ids) = (both_ways.mul(&ones)?, Vector::sequence(exec, nodes)?);
    let by_degree = Triplets::<(), i64>::from_arrays(nodes + 1, nodes, degrees, ids, Vector::zeros(exec, nodes)?)?;
    let order = by_degree.to_pattern()?.select(1.., ..)?.pattern().cast_index::<I>()?.column_ids();
    let upward = both_ways.select(&order, &order)?.pattern().upper(1)?.pattern().clone();

    let closing: Csr<i64, I> = upward.view().multiply_with(&upward, &SpgemmOptions::new().mask(&upward))?;
    Ok(all_nodes::<I>(exec, closing.nnz())?.mul(closing.values())?.get(0)? as u64)
}
