//! Files that go with a graph, and speak in its ids.

use super::fields::{Fields, Splitter, WHOLE_LINE, is_comment, whole_number};
use super::ids::as_name;
use super::{NodeIds, layout, open};
use crate::Result;
use crate::error::{ensure, error};
use crate::io::assemble::reserve;
use crate::io::text::quoted;
use std::path::Path;

impl NodeIds {
    /// Reads a file with an id on each line, such as seeds, and gives their nodes in order.
    pub fn read_nodes(&self, path: impl AsRef<Path>) -> Result<Vec<usize>> {
        const HEADERS: [&str; 6] = ["id", "ids", "node", "nodes", "seed", "seeds"];
        let mut nodes = Vec::new();
        for_each_row(path.as_ref(), Some(WHOLE_LINE), &mut |fields, is_first| {
            let id = as_name(&fields[0])?;
            match self.node(id) {
                Err(_) if is_first && HEADERS.contains(&&*id.to_lowercase()) => Ok(()),
                node => reserve(&mut nodes, 1).and(node).map(|node| nodes.push(node)),
            }
        })?;
        Ok(nodes)
    }

    /// Reads the part of each node, counted from 0. Each line holds an id and its part or, as METIS
    /// writes them, only the part of the next node.
    pub fn read_parts(&self, path: impl AsRef<Path>) -> Result<Vec<usize>> {
        const NONE: usize = usize::MAX;
        let (path, mut parts, mut count, mut width) = (path.as_ref(), Vec::new(), 0, None);
        reserve(&mut parts, self.len())?;
        parts.resize(self.len(), NONE);
        for_each_row(path, None, &mut |fields, is_first| {
            let text = &fields[fields.len().min(2) - 1];
            let part = match whole_number(text).map(usize::try_from) {
                Some(Ok(part)) => part,
                None if is_first && text.first().is_some_and(u8::is_ascii_alphabetic) => return Ok(()),
                _ => return Err(error!(Parse, "expected a part, counted from 0, found {}", quoted(text))),
            };
            let has_ids = fields.len() > 1;
            ensure!(*width.get_or_insert(has_ids) == has_ids, Parse, "some lines have an id and a part, and some not");
            let node = if has_ids { self.node(as_name(&fields[0])?)? } else { count };
            ensure!(node < parts.len(), Shape, "there are more lines than the {} nodes", parts.len());
            ensure!(parts[node] == NONE, Invalid, "node {} has a part already", quoted(&fields[0]));
            (parts[node], count) = (part, count + 1);
            Ok(())
        })?;
        let missing = parts.iter().position(|&part| part == NONE).and_then(|node| self.id(node));
        missing.map_or(Ok(parts), |id| {
            Err(error!(Shape, "{}: {count} of {} nodes have a part; node {id} has none", path.display(), self.len()))
        })
    }
}

/// Gives `visit` the fields of each line that has any, and whether it is the first.
fn for_each_row(
    path: &Path,
    separator: Option<u8>,
    visit: &mut dyn FnMut(&Fields<'_>, bool) -> Result<()>,
) -> Result<()> {
    let mut read = || {
        let (mut text, mut is_first) = (open(path)?, true);
        let start = text.peek()?;
        let mut splitter = Splitter::new(separator.unwrap_or_else(|| layout::separator(&layout::sample(start), false)));
        text.for_each_line(&mut |line| {
            let mut fields = Fields::new();
            if !is_comment(line) {
                splitter.split(line, &mut fields)?;
            }
            if fields.is_empty() { Ok(()) } else { visit(&fields, std::mem::take(&mut is_first)) }
        })
    };
    read().map_err(|cause| cause.within(path.display()))
}
