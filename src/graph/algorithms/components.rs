//! Connected components, by hooking trees onto each other and flattening them, after Shiloach and Vishkin.

use super::node_count;
use crate::{Index, Pattern, Result, Vector, expr};

/// What [`connected_components`] or [`strong_components`](super::strong_components) found.
#[derive(Clone, Debug)]
pub struct Components {
    pub(super) labels: Vector<i64>,
    pub(super) count: usize,
}

impl Components {
    /// For each node, the least node of its component.
    pub fn labels(&self) -> &Vector<i64> {
        &self.labels
    }

    /// The number of components. A node with no edges is one.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// The components of a graph whose edges count in both directions.
///
/// The number of passes over the edges follows the logarithm of the number of nodes, not the
/// length of the paths.
///
/// ```
/// use sparsile::graph::{Graph, connected_components};
///
/// let graph = Graph::new(4, vec![3, 2], vec![1, 1])?;
/// assert_eq!(connected_components(&graph.to_pattern()?)?.labels().to_vec()?, [0, 1, 1, 1]);
/// # Ok::<(), sparsile::Error>(())
/// ```
pub fn connected_components<I: Index>(adjacency: &Pattern<I>) -> Result<Components> {
    let nodes = Vector::<I>::sequence(adjacency.exec(), node_count(&adjacency.view())?)?;
    let (mut parents, differ) = (nodes.clone(), |a: &Vector<I>, b: &Vector<I>| expr::count((a, b), |(a, b)| a.ne(b)));
    loop {
        // Each root hooks onto the least root that its tree touches.
        let roots = parents.clone();
        let ends = (adjacency, expr::by_row(&roots), expr::by_column(&roots));
        expr::scatter_min(&mut parents, ends, |(_, from, to)| (from.max(to), from.min(to)))?;
        if differ(&parents, &roots)? == 0 {
            let count = nodes.len() - differ(&roots, &nodes)?;
            return Ok(Components { labels: expr::map(&roots, |root| root.convert())?, count });
        }
        loop {
            let grandparents =
                expr::map((&parents, expr::table(&parents)), |(parent, all)| all.get_or(parent, parent))?;
            if differ(&std::mem::replace(&mut parents, grandparents), &parents)? == 0 {
                break;
            }
        }
    }
}
