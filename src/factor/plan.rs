//! The symbolic phase of a multifrontal factorization: the fronts, their rows, and where everything is added.

use super::Budget;
use crate::Result;
use crate::order::lists::{Lists, NONE, grouped, inverse, select};
use crate::order::tree::Tree;

/// An entry of the matrix, by its position among the values and its place in a front.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub source: usize,
    pub row: u32,
    pub col: u32,
}

/// Fronts are numbered so that every subtree is consecutive, and rows and columns front by front.
pub(super) struct Plan {
    /// The node of the graph at each place.
    pub order: Vec<u32>,
    /// Where each front's own columns start.
    pub firsts: Vec<u32>,
    pub parents: Vec<u32>,
    pub children: Lists,
    /// The later rows of each front, ascending.
    pub rows: Lists,
    /// Beside those, the place of each in the parent's front.
    pub relative: Vec<u32>,
    pub entry_starts: Vec<usize>,
    /// Those of singletons keep their rows and columns in the whole matrix.
    pub entries: Vec<Entry>,
    /// Where each front's part of the factors starts.
    pub offsets: Vec<usize>,
    /// The memory that factorizing takes.
    pub elements: u64,
}

/// Columns that are eliminated together.
#[derive(Clone, Copy)]
struct Supernode {
    cols: u64,
    /// The rows below them.
    below: u64,
    /// The zeros that are stored to make the block dense.
    zeros: u64,
}

impl Supernode {
    fn block(&self, is_lu: bool) -> u64 {
        self.cols * (self.cols + self.below * if is_lu { 2 } else { 1 })
    }

    /// Takes in a child, if the zeros cost less than a front and its update would.
    fn absorb(&mut self, child: Self) -> bool {
        let extra = child.cols * (self.cols + self.below - child.below);
        let merged = Self { cols: self.cols + child.cols, below: self.below, zeros: self.zeros + child.zeros + extra };
        let entries = merged.cols * (merged.cols + 1) / 2 + merged.cols * merged.below;
        let percent = match merged.cols {
            ..=4 => 40,
            5..=16 => 25,
            17..=48 => 10,
            _ => 4,
        };
        let pays = extra == 0 || merged.zeros <= entries * percent / 100;
        *self = if pays { merged } else { *self };
        pays
    }
}

/// The front of each column, the fronts, and their parents.
fn supernodes(Tree { parents, counts, .. }: &Tree) -> (Vec<u32>, Vec<Supernode>, Vec<u32>) {
    let single = |&count: &u32| Supernode { cols: 1, below: u64::from(count) - 1, zeros: 0 };
    let (len, mut nodes) = (parents.len(), Vec::from_iter(counts.iter().map(single)));
    // First what adds no zeros, so that the others meet whole supernodes.
    let (mut tops, mut is_absorbed) = (Vec::from_iter(0..len as u32), vec![false; len]);
    for col in (0..len).filter(|&col| parents[col] != NONE) {
        let (parent, child) = (parents[col] as usize, nodes[col]);
        is_absorbed[col] = child.below == nodes[parent].cols + nodes[parent].below && nodes[parent].absorb(child);
    }
    (0..len).rev().filter(|&col| is_absorbed[col]).for_each(|col| tops[col] = tops[parents[col] as usize]);
    let is_child = |&col: &usize| !is_absorbed[col] && parents[col] != NONE;
    let mut children =
        Lists::grouped(len, (0..len).filter(is_child).map(|col| (tops[parents[col] as usize], col as u32)));
    for top in 0..len {
        let range = children.range(top);
        children.ids[range].sort_by_key(|&child| std::cmp::Reverse(nodes[child as usize].below));
        for &child in &children[top] {
            let node = nodes[child as usize];
            is_absorbed[child as usize] = nodes[top].absorb(node);
        }
    }
    let kept = Vec::from_iter((0..len as u32).filter(|&col| !is_absorbed[col as usize]));
    let mut fronts = inverse(&kept, len);
    (0..len).rev().filter(|&col| is_absorbed[col]).for_each(|col| fronts[col] = fronts[parents[col] as usize]);
    let parents = kept.iter().map(|&top| *fronts.get(parents[top as usize] as usize).unwrap_or(&NONE)).collect();
    (fronts, select(&nodes, &kept), parents)
}

/// The elements of the factors and their lists of rows, and of the most updates that wait at one time.
fn elements(nodes: &[Supernode], parents: &[u32], is_lu: bool) -> u64 {
    let (mut kept, mut waiting, mut peak, mut freed) = (0u128, 0u128, 0, vec![0u128; nodes.len() + 1]);
    for (front, node) in nodes.iter().enumerate() {
        kept += u128::from(node.block(is_lu) + 2 * node.below);
        waiting += u128::from(node.below.pow(2));
        (peak, waiting) = (peak.max(waiting), waiting - freed[front]);
        freed[nodes.len().min(parents[front] as usize)] += u128::from(node.below.pow(2));
    }
    u64::try_from(kept + peak).unwrap_or(u64::MAX)
}

impl Plan {
    pub fn elements(tree: &Tree, is_lu: bool) -> u64 {
        let (_, nodes, parents) = supernodes(tree);
        elements(&nodes, &parents, is_lu)
    }

    /// `pattern` has the entries of row `row_of[node]` in the row of each node of `graph`. The first `singletons`
    /// nodes of the tree have no edges there. For Cholesky there is no `row_of`, and only one triangle is used.
    pub fn new(
        (pattern, row_of): (&Lists, Option<&[u32]>),
        (graph, tree, singletons): (&Lists, &Tree, usize),
        budget: &Budget,
    ) -> Result<Self> {
        let (len, (front_of, nodes, parents)) = (graph.len(), supernodes(tree));
        let columns = Lists::grouped(nodes.len(), front_of.iter().copied().zip(0..));
        let children = Lists::grouped(nodes.len(), parents.iter().copied().zip(0..).filter(|pair| pair.0 != NONE));
        let elements = elements(&nodes, &parents, row_of.is_some());
        budget.ensure(elements)?;
        let (mut offsets, mut starts) = (vec![0usize], vec![0]);
        for (front, node) in nodes.iter().enumerate() {
            offsets.push(offsets[front].saturating_add(node.block(row_of.is_some()) as usize));
            starts.push(starts[front] + node.below as usize);
        }

        let order = Vec::from_iter(columns.ids.iter().map(|&col| tree.order[col as usize]));
        let (places, firsts) = (inverse(&order, len), Vec::from_iter(columns.starts.iter().map(|&first| first as u32)));
        let owners = Vec::from_iter(columns.ids.iter().map(|&col| front_of[col as usize]));
        // A row lies in the fronts on the paths up from its entries.
        let (mut ends, mut last_rows, mut found) = (starts.clone(), vec![NONE; nodes.len()], Vec::new());
        let mut rows = Lists { ids: vec![0; starts[nodes.len()]], starts };
        for (&node, row) in order.iter().zip(0..) {
            last_rows[owners[row as usize] as usize] = row;
            for &col in graph.placed(node, &places, &mut found, |col| col < row) {
                let mut front = owners[col as usize] as usize;
                while last_rows[front] != row {
                    (last_rows[front], rows.ids[ends[front]]) = (row, row);
                    ends[front] += 1;
                    front = parents[front] as usize;
                }
            }
        }

        let (places, owners) = (&places, &owners);
        let entries = (0..len).flat_map(|node| {
            let (row, mut sources) = (places[node], pattern.range(row_of.map_or(node, |rows| rows[node] as usize)));
            if row_of.is_none() {
                sources.end = sources.start + pattern[node].partition_point(|&col| col as usize <= node);
            }
            let entries = sources.map(move |source| Entry { source, row, col: places[pattern.ids[source] as usize] });
            entries.map(|entry| (owners[entry.row.min(entry.col) as usize], entry))
        });
        let (entry_starts, mut entries) = grouped(nodes.len(), entries);
        let (mut local, mut relative) = (vec![0; len], vec![0; rows.ids.len()]);
        for front in singletons..nodes.len() {
            let all = (firsts[front]..firsts[front + 1]).chain(rows[front].iter().copied());
            all.zip(0..).for_each(|(row, place)| local[row as usize] = place);
            for entry in &mut entries[entry_starts[front]..entry_starts[front + 1]] {
                (entry.row, entry.col) = (local[entry.row as usize], local[entry.col as usize]);
            }
            for at in children[front].iter().flat_map(|&child| rows.range(child as usize)) {
                relative[at] = local[rows.ids[at] as usize];
            }
        }
        Ok(Self { order, firsts, parents, children, rows, relative, entry_starts, entries, offsets, elements })
    }

    #[inline]
    pub fn entries(&self, front: usize) -> &[Entry] {
        &self.entries[self.entry_starts[front]..self.entry_starts[front + 1]]
    }

    #[inline]
    pub fn columns(&self, front: usize) -> std::ops::Range<u32> {
        self.firsts[front]..self.firsts[front + 1]
    }
}
