//! Approximate minimum degree (Amestoy, Davis and Duff), from a library.

use super::lists::{Lists, NONE};
use super::separator::{Weighted, number_groups};
use crate::Result;
use crate::error::error;
use crate::random::Stream;

/// Nodes with more neighbours than this are ordered last, unseen.
pub(super) fn dense_degree(nodes: usize) -> usize {
    (10 * nodes.isqrt()).max(16)
}

/// A graph in which the nodes that had the same neighbours, such as the unknowns at a point of a mesh, are one.
pub(super) struct Merged {
    pub graph: Lists,
    pub members: Lists,
}

impl Merged {
    /// `None` if that would not save a third of the nodes.
    pub fn new(graph: &Lists) -> Option<Self> {
        // The unknowns at a point have all those at several points for neighbours.
        if graph.ids.len() <= 8 * graph.len() {
            return None;
        }
        let hashes = Vec::from_iter((0..graph.len()).map(|node| Stream::new(node as u64).next()));
        let sum =
            |node: usize| graph[node].iter().fold(hashes[node], |sum, &next| sum.wrapping_add(hashes[next as usize]));
        let sums = Vec::from_iter((0..graph.len()).map(sum));
        // A collision would only make the order worse.
        let twin = |node: usize| graph[node].iter().copied().find(|&next| sums[next as usize] == sums[node]);
        let (groups, count) = number_groups((0..graph.len()).map(|node| twin(node).unwrap_or(NONE)).collect());
        (3 * count <= 2 * graph.len()).then(|| {
            let (merged, ..) = Weighted { graph, nodes: &vec![1; graph.len()], edges: &[] }.contracted(&groups, count);
            Self { graph: merged.transposed(count), members: Lists::grouped(count, groups.into_iter().zip(0..)) }
        })
    }
}

/// The graph's lists must be sorted.
pub(crate) fn amd(graph: &Lists) -> Result<Vec<u32>> {
    if let Some(Merged { graph, members }) = Merged::new(graph) {
        return Ok(members.selected(&amd(&graph)?).ids);
    }
    let too_large = || error!(Overflow, "a graph with {} edges is too large to order", graph.ids.len() / 2);
    i32::try_from(graph.ids.len().max(graph.len())).map_err(|_| too_large())?;
    let starts = Vec::from_iter(graph.starts.iter().map(|&start| start as i32));
    let ids = Vec::from_iter(graph.ids.iter().map(|&id| id as i32));
    let pattern = feral_amd::CscPattern { n: graph.len(), col_ptr: &starts, row_idx: &ids };
    Ok(feral_amd::amd_order(&pattern).map_err(|_| too_large())?.into_iter().map(|node| node as u32).collect())
}

/// Orders the columns by their degrees in `A^T A`. As in COLAMD, dense rows are left out of that.
///
/// The `colamd` crate would not form the product, but its version 0.1 panics on ordinary matrices.
pub(crate) fn column_amd(pattern: &Lists, cols: usize) -> Result<Vec<u32>> {
    // A row joins all its columns. The longest go first, to keep the graph within a multiple of the pattern.
    let mut lens = Vec::from_iter((0..pattern.len()).map(|row| pattern[row].len()));
    lens.sort_unstable();
    let mut room = 200 * pattern.ids.len();
    let too_long = lens.into_iter().find(|&len| room.checked_sub(len * len).map(|left| room = left).is_none());
    let longest = too_long.map_or(usize::MAX, |len| len - 1).min(dense_degree(cols));
    let (by_cols, mut graph, mut seen) = (pattern.transposed(cols), Lists::with_capacity(cols, 0), vec![NONE; cols]);
    for col in 0..cols as u32 {
        seen[col as usize] = col;
        for row in by_cols[col as usize].iter().map(|&row| &pattern[row as usize]).filter(|row| row.len() <= longest) {
            graph.ids.extend(row.iter().filter(|&&other| std::mem::replace(&mut seen[other as usize], col) != col));
        }
        graph.close();
    }
    amd(&graph.transposed(cols))
}
