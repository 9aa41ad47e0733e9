//! The reverse Cuthill-McKee order.

use super::lists::{Lists, NONE};

/// Searches each component from an end of a long shortest path, which George and Liu's method finds.
pub(super) fn reverse_cuthill_mckee(graph: &Lists) -> Vec<u32> {
    /// Real graphs need two or three, and a bound keeps the time linear.
    const MOST_SEARCHES: usize = 8;
    let (mut order, mut levels) = (Vec::with_capacity(graph.len()), vec![NONE; graph.len()]);
    let degree = |&node: &u32| graph[node as usize].len();
    for mut root in 0..graph.len() as u32 {
        let (start, mut deepest) = (order.len(), 0);
        for _ in 0..if levels[root as usize] == NONE { MOST_SEARCHES } else { 0 } {
            order.drain(start..).for_each(|node| levels[node as usize] = NONE);
            levels[root as usize] = 0;
            order.push(root);
            let mut next = start;
            while let Some(&node) = order.get(next) {
                let (known, level) = (order.len(), levels[node as usize] + 1);
                for &neighbour in &graph[node as usize] {
                    if levels[neighbour as usize] == NONE {
                        levels[neighbour as usize] = level;
                        order.push(neighbour);
                    }
                }
                order[known..].sort_by_key(degree);
                next += 1;
            }
            let depth = levels[order[next - 1] as usize];
            if depth <= deepest {
                break;
            }
            let farthest = order[start..].iter().rev().copied().take_while(|&node| levels[node as usize] == depth);
            (deepest, root) = (depth, farthest.min_by_key(degree).unwrap_or(root));
        }
    }
    order.reverse();
    order
}
