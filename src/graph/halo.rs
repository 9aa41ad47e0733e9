//! Breadth-first search along in-edges, from several sets of nodes at once.

use super::{Direction, Graph};
use crate::{Index, Lookup, LookupKind, Pattern, Result, SpgemmOptions, Vector, VectorView, expr};
use std::ops::Range;

/// The nodes that each hop adds to each of several sets.
pub(super) struct Halos<I: Index> {
    /// For each hop, the new nodes of one set after another.
    hops: Vec<Vector<I>>,
    /// For each set, its part of each hop that gave it a node.
    parts: Vec<Vec<Range<usize>>>,
}

impl<I: Index> Halos<I> {
    /// `sets` has a row for each set. One masked product takes a hop for all that still grow.
    pub fn new(graph: &Graph<I>, sets: &Pattern<I>, hops: usize) -> Result<Self> {
        let incoming = graph.adjacency(Direction::In)?.pattern();
        let mut halos = Self { hops: Vec::new(), parts: vec![Vec::new(); sets.rows()] };
        let (mut frontier, mut visited, mut set_of_row) =
            (sets.clone(), Visited::default(), Vec::from_iter(0..sets.rows()));
        while halos.hops.len() < hops && frontier.nnz() > 0 {
            visited.insert(frontier.clone())?;
            frontier = visited.new_neighbours(&frontier, incoming)?;
            halos.hops.push(frontier.column_ids());
            let (offsets, mut growing) = (frontier.offsets().to_vec()?, Vec::new());
            for (row, ends) in offsets.windows(2).enumerate().filter(|(_, ends)| ends[0] != ends[1]) {
                halos.parts[set_of_row[row]].push(ends[0].to_usize()..ends[1].to_usize());
                growing.push(I::from_usize(row));
            }
            // Even an empty row costs something in each hop.
            if (1..frontier.rows() / 2).contains(&growing.len()) {
                set_of_row = growing.iter().map(|row| set_of_row[row.to_usize()]).collect();
                let rows = Vector::from_slice(graph.exec(), &growing)?;
                for pattern in visited.0.iter_mut().chain([&mut frontier]) {
                    *pattern = pattern.select(&rows, ..)?.pattern().clone();
                }
            }
        }
        Ok(halos)
    }

    /// The number of nodes in the halo of one set.
    pub fn size(&self, set: usize) -> usize {
        self.parts[set].iter().map(Range::len).sum()
    }

    /// The nodes that each hop added to one set.
    pub fn rings(&self, set: usize) -> Result<Vec<VectorView<'_, I>>> {
        self.hops.iter().zip(&self.parts[set]).map(|(nodes, part)| nodes.view().slice(part.clone())).collect()
    }
}

/// A set of entries as patterns of steeply falling size, as in a log-structured merge tree. A single
/// pattern would be copied whole in every hop.
#[derive(Default)]
struct Visited<I: Index>(Vec<Pattern<I>>);

impl<I: Index> Visited<I> {
    fn insert(&mut self, mut entries: Pattern<I>) -> Result<()> {
        while let Some(older) = self.0.pop_if(|older| older.nnz() <= 16 * entries.nnz().max(32)) {
            entries = older.add(&entries)?;
        }
        self.0.push(entries);
        Ok(())
    }

    /// The entries of `frontier` times `edges` that are not in the set.
    fn new_neighbours(&self, frontier: &Pattern<I>, edges: &Pattern<I>) -> Result<Pattern<I>> {
        // A mask may be read whole, so only the smallest is one, and the others are searched.
        let (smallest, others) = self.0.split_last().expect("the frontier has been inserted");
        let mut found = frontier.multiply_with(edges, &SpgemmOptions::new().mask_complement(smallest))?;
        for older in others {
            let lookup = Lookup::with_kinds(older, &[LookupKind::Full])?;
            let is_old = lookup.contains_all(&found.row_ids()?, &found.column_ids())?;
            found = found.filter(&expr::map(&is_old, |is_old| !is_old)?)?.pattern().clone();
        }
        Ok(found)
    }
}
