//! The elimination tree, and the fill that it predicts.

use super::lists::{Lists, NONE, inverse};

/// An order for a graph's nodes in which every subtree is consecutive. All ids but those of `order` are places in it.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub order: Vec<u32>,
    pub parents: Vec<u32>,
    /// The entries in each column of the Cholesky factor, with the diagonal.
    pub counts: Vec<u32>,
}

impl Tree {
    /// Rearranges `order` in a way that keeps its fill, and the order of the roots.
    pub fn new(graph: &Lists, order: &[u32]) -> Self {
        let (len, parents) = (order.len(), elimination_tree(graph, order));
        let (places, firsts) = postorder(&parents);
        let mut tree = Self { order: vec![0; len], parents: vec![NONE; len], counts: Vec::new() };
        for (old, &new) in places.iter().enumerate() {
            tree.order[new as usize] = order[old];
            tree.parents[new as usize] = *places.get(parents[old] as usize).unwrap_or(&NONE);
        }
        tree.counts = tree.column_counts(graph, &firsts);
        tree
    }

    /// The entries of the Cholesky factor.
    pub fn entries(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    /// The additions and multiplications of a real Cholesky factorization.
    pub fn flops(&self) -> f64 {
        self.counts.iter().map(|&count| f64::from(count) * f64::from(count)).sum()
    }

    /// Gilbert, Ng and Peyton's method: a row's entries are a subtree, which counts at each of its leaves, and is
    /// taken off again where the paths from two leaves meet. `firsts` has the first descendant of each node.
    fn column_counts(&self, graph: &Lists, firsts: &[u32]) -> Vec<u32> {
        let (len, places) = (self.order.len(), inverse(&self.order, self.order.len()));
        let mut counts = Vec::from_iter((0..len).map(|node| u32::from(firsts[node] as usize == node)));
        let (mut sets, mut last_leaves) = (Vec::from_iter(0..len as u32), vec![NONE; len]);
        let mut found = Vec::new();
        for (col, &parent) in self.parents.iter().enumerate() {
            for &row in graph.placed(self.order[col], &places, &mut found, |row| row > col as u32) {
                let row = row as usize;
                // Only the first of a row's entries in a subtree is a leaf.
                if last_leaves[row].wrapping_add(1) <= firsts[col] {
                    counts[col] = counts[col].wrapping_add(1);
                    let mut meeting = std::mem::replace(&mut last_leaves[row], col as u32) as usize;
                    if meeting != NONE as usize {
                        while sets[meeting] as usize != meeting {
                            sets[meeting] = sets[sets[meeting] as usize];
                            meeting = sets[meeting] as usize;
                        }
                        counts[meeting] = counts[meeting].wrapping_sub(1);
                    }
                }
            }
            if parent != NONE {
                sets[col] = parent;
                counts[parent as usize] = counts[parent as usize].wrapping_add(counts[col]).wrapping_sub(1);
            }
        }
        counts
    }
}

fn elimination_tree(graph: &Lists, order: &[u32]) -> Vec<u32> {
    let (places, mut found) = (inverse(order, order.len()), Vec::new());
    let (mut parents, mut ancestors) = (vec![NONE; order.len()], vec![NONE; order.len()]);
    for (&node, row) in order.iter().zip(0..) {
        for mut col in graph.placed(node, &places, &mut found, |col| col < row).iter().copied() {
            while col < row {
                let above = std::mem::replace(&mut ancestors[col as usize], row);
                if above == NONE {
                    parents[col as usize] = row;
                }
                col = above;
            }
        }
    }
    parents
}

/// The new place of each node, and for each place the first one of its subtree.
fn postorder(parents: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let len = parents.len();
    let (mut sizes, slot) = (vec![1; len + 1], |node: usize| len.min(parents[node] as usize));
    (0..len).for_each(|node| sizes[slot(node)] += sizes[node]);
    let (mut places, mut firsts, mut ends) = (vec![0; len], vec![0; len], vec![len as u32; len + 1]);
    for node in (0..len).rev() {
        places[node] = ends[slot(node)] - 1;
        ends[slot(node)] -= sizes[node];
        (ends[node], firsts[places[node] as usize]) = (places[node], ends[slot(node)]);
    }
    (places, firsts)
}
