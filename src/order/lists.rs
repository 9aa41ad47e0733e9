//! Lists of ids: the rows of a pattern, the neighbours in a graph, the children in a tree.

use std::borrow::Cow;
use std::ops::{Index, Range};

/// Marks an id that does not exist.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Lists {
    pub starts: Vec<usize>,
    pub ids: Vec<u32>,
}

impl Lists {
    pub fn with_capacity(lists: usize, ids: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self { starts, ids: Vec::with_capacity(ids) }
    }

    /// Puts the second of each pair, in their order, in the list that the first names.
    pub fn grouped(len: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let (starts, ids) = grouped(len, pairs);
        Self { starts, ids }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    /// Ends a list with the ids pushed since the last one.
    #[inline]
    pub fn close(&mut self) {
        self.starts.push(self.ids.len());
    }

    pub fn transposed(&self, cols: usize) -> Self {
        Self::grouped(cols, (0..self.len()).flat_map(|row| self[row].iter().map(move |&col| (col, row as u32))))
    }

    /// The lists in another order.
    pub fn selected(&self, order: &[u32]) -> Self {
        let mut selected = Self::with_capacity(order.len(), self.ids.len());
        for &list in order {
            selected.ids.extend_from_slice(&self[list as usize]);
            selected.close();
        }
        selected
    }

    /// The graph of a sorted square pattern and its transpose, without loops.
    pub fn united(&self, transposed: &Self) -> Self {
        let mut graph = Self::with_capacity(self.len(), self.ids.len());
        for node in 0..self.len() {
            let (row, column, mut i, mut j) = (&self[node], &transposed[node], 0, 0);
            if std::ptr::eq(self, transposed) {
                graph.ids.extend_from_slice(&row[..row.partition_point(|&col| col < node as u32)]);
                graph.ids.extend_from_slice(&row[row.partition_point(|&col| col <= node as u32)..]);
                (i, j) = (row.len(), row.len());
            }
            while i < row.len() || j < column.len() {
                let (a, b) = (*row.get(i).unwrap_or(&NONE), *column.get(j).unwrap_or(&NONE));
                (i, j) = (i + usize::from(a <= b), j + usize::from(b <= a));
                if a.min(b) != node as u32 {
                    graph.ids.push(a.min(b));
                }
            }
            graph.close();
        }
        graph
    }

    /// Whether a sorted square pattern is symmetric, and `agree` holds for the positions of each two mirror images.
    #[inline]
    pub fn is_mirrored(&self, agree: impl Fn(usize, usize) -> bool) -> bool {
        // Mirror images turn up in the order that they are stored in.
        let mut cursors = self.starts.clone();
        (0..self.len()).all(|row| {
            (cursors[row]..self.starts[row + 1]).fold(true, |all, at| {
                let col = self.ids[at] as usize;
                let mirror = cursors[col];
                cursors[col] += 1;
                all & (mirror < self.starts[col + 1] && self.ids[mirror] as usize == row && agree(at, mirror))
            })
        })
    }

    /// The transpose of a sorted square pattern.
    pub fn mirrored(&self) -> Cow<'_, Self> {
        if self.is_mirrored(|_, _| true) { Cow::Borrowed(self) } else { Cow::Owned(self.transposed(self.len())) }
    }

    pub fn graph(&self) -> Self {
        self.united(&self.mirrored())
    }

    /// The `places` of a node's neighbours, as far as they are `wanted`. Branching on that would mostly be mispredicted.
    #[inline]
    pub fn placed<'a>(
        &self,
        node: u32,
        places: &[u32],
        found: &'a mut Vec<u32>,
        wanted: impl Fn(u32) -> bool,
    ) -> &'a [u32] {
        let (list, mut len) = (&self[node as usize], 0);
        found.resize(found.len().max(list.len()), 0);
        for &next in list {
            found[len] = places[next as usize];
            len += usize::from(wanted(places[next as usize]));
        }
        &found[..len]
    }

    /// The subgraph on `nodes`, which are numbered in their order.
    pub fn induced(&self, nodes: &[u32]) -> Self {
        let (places, mut found) = (inverse(nodes, self.len()), Vec::new());
        let mut graph = Self::with_capacity(nodes.len(), self.ids.len() / 2);
        for &node in nodes {
            graph.ids.extend_from_slice(self.placed(node, &places, &mut found, |place| place != NONE));
            graph.close();
        }
        graph
    }
}

impl Index<usize> for Lists {
    type Output = [u32];

    #[inline]
    fn index(&self, list: usize) -> &[u32] {
        &self.ids[self.range(list)]
    }
}

/// A stable counting sort: where each key's items start, and the items.
pub(crate) fn grouped<T: Clone + Default>(
    keys: usize,
    pairs: impl Iterator<Item = (u32, T)> + Clone,
) -> (Vec<usize>, Vec<T>) {
    let mut starts = vec![0; keys + 2];
    pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
    (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut items = vec![T::default(); starts[keys + 1]];
    pairs.for_each(|(key, item)| {
        let next = &mut starts[key as usize + 1];
        items[*next] = item;
        *next += 1;
    });
    starts.pop();
    (starts, items)
}

/// The place in `order` of each number below `len`.
pub(crate) fn inverse(order: &[u32], len: usize) -> Vec<u32> {
    let mut places = vec![NONE; len];
    order.iter().zip(0..).for_each(|(&id, place)| places[id as usize] = place);
    places
}

/// The elements of `list` at `ids`.
pub(crate) fn select<T: Copy>(list: &[T], ids: &[u32]) -> Vec<T> {
    ids.iter().map(|&id| list[id as usize]).collect()
}
