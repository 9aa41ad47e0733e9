//! Connected components, by hooking trees onto each other and shortening them (FastSV).

use super::{count, node_count};
use crate::semiring::{Semiring, Source};
use crate::{Index, MulOptions, Pattern, Result, Vector};

/// What [`connected_components`] found.
#[derive(Clone, Debug)]
pub struct Components {
    labels: Vector<i64>,
    count: usize,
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
    let nodes = Vector::<i64>::sequence(adjacency.exec(), node_count(&adjacency.view())?)?;
    let (mut parents, lowering) = (nodes.clone(), MulOptions::new().semiring(MinSecond).beta(MinSecond::ONE));
    loop {
        let (hooks, grandparents) = (parents.clone(), parents.select(&parents)?);
        let mut least = grandparents.clone();
        for edges in [adjacency.view(), adjacency.t()] {
            edges.mul_with(&grandparents, &mut least, &lowering)?;
        }
        if count(&parents.scatter_min(&nodes, &least)?)? == 0 {
            let followers = count(&nodes.clone().scatter_min(&nodes, &parents)?)?;
            return Ok(Components { labels: parents, count: nodes.len() - followers });
        }
        parents.scatter_min(&hooks, &least)?;
    }
}

/// The least of the neighbours' values.
struct MinSecond;

impl Semiring<i64> for MinSecond {
    const ZERO: i64 = i64::MAX;
    const ONE: i64 = 0;
    // SAFETY: both expressions only choose between `a` and `b`.
    const SOURCE: Option<Source> = Some(unsafe { Source::new("b < a ? b : a", "b") });

    #[inline(always)]
    fn add(a: i64, b: i64) -> i64 {
        a.min(b)
    }

    #[inline(always)]
    fn mul(_: i64, b: i64) -> i64 {
        b
    }
}
