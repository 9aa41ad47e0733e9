//! Names, numbered as they first occur.

use crate::Result;
use crate::error::ensure;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// All names share one text, so that they are small, and a lack of memory is an error, not an abort.
#[derive(Clone, Default)]
pub(super) struct Names {
    text: String,
    /// Where each name ends in `text`.
    ends: Vec<usize>,
    nodes: HashTable<usize>,
    hasher: RandomState,
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn name(&self, node: usize) -> &str {
        name_in(&self.text, &self.ends, node)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes.find(self.hasher.hash_one(name), |&node| self.name(node) == name).copied()
    }

    /// The node of `name`, which is added if it is new.
    pub fn node(&mut self, name: &str) -> Result<i64> {
        if let Some(known) = self.find(name) {
            return Ok(known as i64);
        }
        let Self { text, ends, nodes, hasher } = self;
        let has_space = nodes.try_reserve(1, |&node| hasher.hash_one(name_in(text, ends, node))).is_ok()
            && text.try_reserve(name.len()).and(ends.try_reserve(1)).is_ok();
        ensure!(has_space, OutOfMemory, "not enough memory for the names");
        let node = ends.len();
        text.push_str(name);
        ends.push(text.len());
        nodes.insert_unique(hasher.hash_one(name), node, |&node| hasher.hash_one(name_in(text, ends, node)));
        Ok(node as i64)
    }
}

fn name_in<'a>(text: &'a str, ends: &[usize], node: usize) -> &'a str {
    &text[node.checked_sub(1).map_or(0, |before| ends[before])..ends[node]]
}
