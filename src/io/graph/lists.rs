//! Files that go with a graph, and speak in its ids.

use super::fields::{Fields, Splitter, column, column_called, is_comment, whole_number};
use super::ids::{as_name, to_indices};
use super::{NodeIds, layout, open};
use crate::error::{ensure, error};
use crate::io::assemble::reserve;
use crate::io::text::{Text, quoted};
use crate::{Index, Result, Vector};
use std::path::Path;

/// Headers, as [`column_called`] takes them. The first that a file has is used.
const NODES: [&str; 9] = ["node", "nodes", "nodeid", "seed", "seeds", "vertex", "id", "ids", "name"];
const PARTS: [&str; 3] = ["part", "parts", "partition"];

impl NodeIds {
    /// Reads a file with an id on each line, such as seeds, and gives their nodes in order.
    pub fn read_nodes<I: Index>(&self, path: impl AsRef<Path>) -> Result<Vector<I>> {
        let path = path.as_ref();
        self.nodes_in(path).and_then(|nodes| to_indices(nodes, "nodes")).map_err(|cause| cause.within(path.display()))
    }

    /// Reads the part of each node, counted from 0. Each line holds an id and its part or, as METIS
    /// writes them, only the part of the next node.
    pub fn read_parts<I: Index>(&self, path: impl AsRef<Path>) -> Result<Vector<I>> {
        let path = path.as_ref();
        self.parts_in(path).and_then(|parts| to_indices(parts, "parts")).map_err(|cause| cause.within(path.display()))
    }

    fn nodes_in(&self, path: &Path) -> Result<Vec<usize>> {
        let is_data = |line: &[u8], fields: &Fields<'_>| self.only_node(line, fields, None).is_ok();
        // Among names, an unknown word is more likely a mistake than a header.
        let list = List::open(path, self, &is_data, &|fields| !self.are_names() && is_words(&fields[0]))?;
        let (named, mut nodes) = (list.node_column.filter(|_| list.header_width > 1), Vec::new());
        list.for_each_row(&mut |line, fields| {
            reserve(&mut nodes, 1)?;
            nodes.push(self.only_node(line, fields, named)?);
            Ok(())
        })?;
        Ok(nodes)
    }

    /// The node of a row, whose ids may be in a column that the header has `named`.
    fn only_node(&self, line: &[u8], fields: &Fields<'_>, named: Option<usize>) -> Result<usize> {
        if fields.len() == 1 {
            return self.node_in(fields, named.unwrap_or(0));
        }
        // A name that is alone on its line may hold separators without quotes.
        as_name(line.trim_ascii()).and_then(|name| self.node(name)).or_else(|cause| match named {
            Some(at) => self.node_in(fields, at),
            None if self.node_in(fields, 0).is_err() => Err(cause),
            None => Err(error!(Parse, "expected one id on the line, found {}", quoted(line))),
        })
    }

    fn node_in(&self, fields: &Fields<'_>, at: usize) -> Result<usize> {
        self.node(as_name(column(fields, at, "id")?)?)
    }

    fn parts_in(&self, path: &Path) -> Result<Vec<usize>> {
        const NONE: usize = usize::MAX;
        let is_data = |_: &[u8], fields: &Fields<'_>| match &fields[..] {
            [part] => whole_number(part).is_some(),
            _ => whole_number(&fields[1]).is_some() && self.node_in(fields, 0).is_ok(),
        };
        let list = List::open(path, self, &is_data, &|fields| is_words(&fields[fields.len().min(2) - 1]))?;
        let named = list.node_column.zip(list.part_column);
        let most_columns = if named.is_some() { list.header_width } else { 2 };

        let (mut parts, mut count, mut has_ids) = (Vec::new(), 0, None);
        reserve(&mut parts, self.len())?;
        parts.resize(self.len(), NONE);
        list.for_each_row(&mut |_, fields| {
            ensure!(
                fields.get(most_columns).is_none_or(|extra| is_comment(extra)),
                Parse,
                "the line has over {most_columns} columns; name them all in a header, with `node` and `part`"
            );
            let has_id = fields.len() > 1;
            ensure!(*has_ids.get_or_insert(has_id) == has_id, Parse, "some lines have an id and a part, and some not");
            let (id_column, part_column) = named.unwrap_or((0, has_id.into()));
            let text = column(fields, part_column, "part")?;
            let part = whole_number(text).and_then(|part| usize::try_from(part).ok());
            let part = part.ok_or_else(|| error!(Parse, "expected a part, counted from 0, found {}", quoted(text)))?;
            let node = if has_id { self.node_in(fields, id_column)? } else { count };
            ensure!(node < parts.len(), Shape, "there are more lines than the {} nodes", parts.len());
            ensure!(parts[node] == NONE, Invalid, "node {} has a part already", quoted(&fields[id_column]));
            (parts[node], count) = (part, count + 1);
            Ok(())
        })?;
        let missing = parts.iter().position(|&part| part == NONE).and_then(|node| self.id(node));
        missing.map_or(Ok(parts), |id| {
            Err(error!(Shape, "{count} of {} nodes have a part; node {id} has none", self.len()))
        })
    }
}

/// Whether a field cannot be a mistyped or missing number.
fn is_words(field: &[u8]) -> bool {
    let is_missing = ["na", "nan", "null", "none"].iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes()));
    field.first().is_some_and(u8::is_ascii_alphabetic) && !field.iter().any(u8::is_ascii_digit) && !is_missing
}

/// Spreadsheets write an empty row as its separators.
fn is_passed_over(line: &[u8]) -> bool {
    is_comment(line) || line.iter().all(|byte| byte.is_ascii_whitespace() || b",;".contains(byte))
}

/// A file that has been read up to its first row of data.
struct List {
    text: Text,
    splitter: Splitter,
    header_width: usize,
    node_column: Option<usize>,
    part_column: Option<usize>,
}

impl List {
    /// The header is the last line before the data that has known names, or else `looks_like_header`.
    /// What is above it are titles.
    fn open(
        path: &Path,
        ids: &NodeIds,
        is_data: &dyn Fn(&[u8], &Fields<'_>) -> bool,
        looks_like_header: &dyn Fn(&Fields<'_>) -> bool,
    ) -> Result<Self> {
        let mut text = open(path)?;
        let mut sample = layout::sample(text.peek()?);
        sample.retain(|(_, line)| !is_passed_over(line));
        let mut splitter = Splitter::new(layout::separator(&sample, ids.are_names()));
        // A line that cannot be split is refused later, with its number.
        let rows = Vec::from_iter(sample.into_iter().filter_map(|(number, line)| {
            let mut fields = Fields::new();
            (splitter.split(line, &mut fields).is_ok() && !fields.is_empty()).then_some((number, line, fields))
        }));
        let first_data = rows.iter().position(|(_, line, fields)| is_data(line, fields));
        let above = &rows[..first_data.unwrap_or(rows.len())];
        let find = |fields: &Fields<'_>, names: &[&str]| names.iter().find_map(|name| column_called(fields, name));
        let named = above.iter().rfind(|(.., fields)| find(fields, &NODES).or(find(fields, &PARTS)).is_some());
        let header = named.or(above.last().filter(|(.., fields)| first_data.is_some() && looks_like_header(fields)));

        let (lines, names) = header.map_or((0, Fields::new()), |(number, _, fields)| (*number, fields.clone()));
        let (header_width, node_column, part_column) = (names.len(), find(&names, &NODES), find(&names, &PARTS));
        for _ in 0..lines {
            text.next_line(|_| Ok(()))?;
        }
        Ok(Self { text, splitter, header_width, node_column, part_column })
    }

    /// Gives `visit` each line that has any fields, and those.
    fn for_each_row(mut self, visit: &mut dyn FnMut(&[u8], &Fields<'_>) -> Result<()>) -> Result<()> {
        self.text.for_each_line(&mut |line| {
            let mut fields = Fields::new();
            if !is_passed_over(line) {
                self.splitter.split(line, &mut fields)?;
            }
            if fields.is_empty() { Ok(()) } else { visit(line, &fields) }
        })
    }
}
