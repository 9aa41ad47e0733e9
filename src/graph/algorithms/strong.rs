//! Strongly connected components.

use super::frontier::Search;
use super::paths::settle;
use super::{Components, all_nodes, node_count};
use crate::executor::zeroed;
use crate::expr::{self, by_column, by_row};
use crate::{Csr, CsrView, Index, Pattern, Result, Vector};

/// The components in which every node can reach every other.
///
/// The host runs Tarjan's algorithm on one thread. A GPU takes passes of two searches each, so a deep graph belongs on
/// the host.
///
/// ```
/// use sparsile::graph::{Graph, strong_components};
///
/// let graph = Graph::new(4, vec![0, 1, 3, 3], vec![1, 3, 1, 2])?;
/// assert_eq!(strong_components(&graph.to_pattern()?)?.labels().to_vec()?, [0, 1, 2, 1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn strong_components<I: Index>(adjacency: &Pattern<I>) -> Result<Components> {
    let (exec, _) = (adjacency.exec(), node_count(&adjacency.view())?);
    let labels = if exec.is_host() { Vector::from(depth_first(adjacency)?).to(exec)? } else { by_pivots(adjacency)? };
    let count = expr::count((&labels, expr::index()), |(label, node)| label.eq(node.convert::<i64>()))?;
    Ok(Components { labels, count })
}

/// Tarjan's algorithm, with no recursion.
fn depth_first<I: Index>(adjacency: &Pattern<I>) -> Result<Vec<i64>> {
    let ((offsets, columns), nodes) = (adjacency.as_slices()?, adjacency.rows());
    // A node's height on the stack of open ones: 0 before it is met, and the limit once it has its label.
    let (mut heights, mut labels, new) = (zeroed::<I>(nodes)?, zeroed::<i64>(nodes)?, I::default());
    let (mut open, mut path) = (Vec::<I>::new(), Vec::<[I; 3]>::new());
    for root in 0..nodes {
        let mut next = (heights[root] == new).then_some(I::from_usize(root));
        loop {
            if let Some(node) = next {
                open.push(node);
                heights[node.to_usize()] = I::from_usize(open.len());
                path.push([node, offsets[node.to_usize()], I::from_usize(open.len())]);
            }
            let Some([node, edge, lowest]) = path.last_mut() else { break };
            let (rest, mut low) = (&columns[edge.to_usize()..offsets[node.to_usize() + 1].to_usize()], *lowest);
            let unmet = rest.iter().position(|target| {
                let height = heights[target.to_usize()];
                low = if height == new { low } else { low.min(height) };
                height == new
            });
            next = unmet.map(|at| rest[at]);
            if let Some(at) = unmet {
                (*edge, *lowest) = (I::from_usize(edge.to_usize() + at + 1), low);
                continue;
            }
            if low == heights[node.to_usize()] {
                let least = open[low.to_usize() - 1..].iter().fold(*node, |least, &member| least.min(member));
                for member in open.drain(low.to_usize() - 1..).map(I::to_usize) {
                    (heights[member], labels[member]) = (I::from_usize(I::LIMIT), least.to_usize() as i64);
                }
            }
            path.pop();
            path.last_mut().into_iter().for_each(|[.., lowest]| *lowest = low.min(*lowest));
        }
    }
    Ok(labels)
}

/// Nodes get random ranks, and each learns the least that reaches it and the least that it reaches. Where the two
/// agree, it is in that pivot's component. No component holds an edge whose ends learn different things, so those go.
fn by_pivots<I: Index>(adjacency: &Pattern<I>) -> Result<Vector<i64>> {
    let (exec, nodes, mut edges) = (adjacency.exec(), adjacency.rows(), adjacency.clone());
    let (mut pivots, mask, mut round) =
        (Vector::<i64>::sequence(exec, nodes)?, nodes.next_power_of_two() as i64 - 1, 0);
    while edges.nnz() > 0 {
        round += nodes;
        let ranks = expr::map(expr::range(exec, nodes), |node| {
            (node.wrapping_add(round).hash() >> 2u64).convert::<i64>() & !mask | node.convert::<i64>()
        })?;
        let lengths = Csr::from_pattern(&edges, Vector::<i64>::zeros(exec, edges.nnz())?)?;
        let least = |lengths: CsrView<'_, i64, I>| {
            let mut search = Search {
                distances: ranks.clone(),
                frontier: Csr::from_pattern(&all_nodes(exec, nodes)?, ranks.clone())?,
            };
            settle(&mut search, &lengths).map(|()| search.distances)
        };
        let (from, to) = (least(lengths.view())?, least(lengths.t())?);
        expr::update(&mut pivots, (&from, &to, &ranks), |pivot, (from, to, own)| {
            (from.eq(to) & from.ne(own)).select(from & mask, pivot)
        })?;
        let ends = (&edges, by_row(&from), by_column(&from), by_row(&to), by_column(&to));
        let stays = expr::map(ends, |(_, from, from_too, to, to_too)| from.eq(from_too) & to.eq(to_too) & from.ne(to))?;
        edges = edges.filter(&stays)?.pattern().clone();
    }
    let mut least = Vector::filled(exec, nodes, i64::MAX)?;
    expr::scatter_min(&mut least, (&pivots, expr::index()), |(pivot, node)| (pivot, node.convert()))?;
    least.select(&pivots)
}
