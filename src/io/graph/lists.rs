//! Files that go with a graph, and speak in its ids.

use super::fields::{Fields, is_remark, whole_number};
use super::ids::{as_name, is_bare_formula, to_indices, unguarded};
use super::sample::{self, Row, SEPARATORS};
use super::{NodeId, NodeIds, open};
use crate::error::{ensure, error};
use crate::io::assemble::reserve;
use crate::io::plain::is_label;
use crate::io::text::{Text, is_marked, quoted};
use crate::{Index, Result, Vector};
use std::path::Path;

/// Headers, as [`Row::column_called`] takes them. The first that a file has is used.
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
        let is_node = |text: &str| self.node(text).is_ok();
        let is_data = |row: &Row<'_>| {
            (row.filled() == 1 && is_node(row.cell(0))) || as_name(row.line.trim_ascii()).is_ok_and(is_node)
        };
        // Among names, an unknown word is more likely a mistake than a header.
        let list = List::open(path, self, &is_data, &|row| !self.are_names() && is_label(row.cell(0).as_bytes()))?;
        let (named, is_literal, mut nodes) =
            (list.node_column.filter(|_| list.header_width > 1), list.is_literal, Vec::new());
        list.for_each_row(&mut |line, fields| {
            let node_in = |at| self.listed_node(fields.column(at, "id")?, is_literal);
            // A name that is alone on its line may hold separators without quotes.
            let whole = || self.listed_node(line.trim_ascii(), is_literal);
            let node = match (named, fields.filled()) {
                (Some(at), 2..) => whole().or_else(|_| node_in(at)),
                (_, ..2) => node_in(named.unwrap_or(0)),
                (None, _) => whole().map_err(|cause| match node_in(0) {
                    Ok(_) => error!(Parse, "expected one id on the line, found {}", quoted(line)),
                    Err(_) => cause,
                }),
            };
            reserve(&mut nodes, 1)?;
            nodes.push(node?);
            Ok(())
        })?;
        Ok(nodes)
    }

    fn listed_node(&self, field: &[u8], is_literal: bool) -> Result<usize> {
        let id = as_name(field)?;
        self.node(if is_literal { id } else { unguarded(id) }).or_else(|_| self.node(id))
    }

    fn parts_in(&self, path: &Path) -> Result<Vec<usize>> {
        const NONE: usize = usize::MAX;
        let part_of = |row: &Row<'_>| row.cell(usize::from(row.filled() > 1)).as_bytes().to_vec();
        let is_data = |row: &Row<'_>| {
            whole_number(&part_of(row)).is_some() && (row.filled() == 1 || self.node(row.cell(0)).is_ok())
        };
        let list = List::open(path, self, &is_data, &|row| is_label(&part_of(row)))?;
        let is_literal = list.is_literal;
        let named = list.node_column.zip(list.part_column);
        let most_columns = if named.is_some() { list.header_width } else { 2 };

        let (mut parts, mut count, mut has_ids) = (Vec::new(), 0, None);
        reserve(&mut parts, self.len())?;
        parts.resize(self.len(), NONE);
        list.for_each_row(&mut |_, fields| {
            ensure!(
                fields.filled() <= most_columns || is_marked(fields.get(most_columns)),
                Parse,
                "the line has over {most_columns} columns; name them all in a header, with `node` and `part`"
            );
            let has_id = fields.filled() > 1;
            ensure!(*has_ids.get_or_insert(has_id) == has_id, Parse, "some lines have an id and a part, and some not");
            let (id_column, part_column) = named.unwrap_or((0, has_id.into()));
            let text = fields.column(part_column, "part")?;
            let part = whole_number(text).and_then(|part| usize::try_from(part).ok());
            let part = part.ok_or_else(|| error!(Parse, "expected a part, counted from 0, found {}", quoted(text)))?;
            let node = if has_id { self.listed_node(fields.column(id_column, "id")?, is_literal)? } else { count };
            ensure!(node < parts.len(), Shape, "there are more lines than the {} nodes", parts.len());
            ensure!(parts[node] == NONE, Invalid, "node {} has a part already", quoted(fields.get(id_column)));
            (parts[node], count) = (part, count + 1);
            Ok(())
        })?;
        let missing = parts.iter().position(|&part| part == NONE).and_then(|node| self.id(node));
        missing.map_or(Ok(parts), |id| {
            Err(error!(Shape, "{count} of {} nodes have a part; node {id} has none", self.len()))
        })
    }
}

/// A file that has been read up to its first row of data.
struct List {
    text: Text,
    fields: Fields,
    header_width: usize,
    node_column: Option<usize>,
    part_column: Option<usize>,
    /// Whether some node's name starts as a comment does.
    marks_are_data: bool,
    /// Whether a formula has no guard, so that an apostrophe is part of a name.
    is_literal: bool,
}

impl List {
    /// The header is the last line before the data that has known names, or else `looks_like_header`.
    /// What is above it are titles.
    fn open(
        path: &Path,
        ids: &NodeIds,
        is_data: &dyn Fn(&Row<'_>) -> bool,
        looks_like_header: &dyn Fn(&Row<'_>) -> bool,
    ) -> Result<Self> {
        let mut text = open(path)?;
        let find = |row: &Row<'_>, names: &[&str]| names.iter().find_map(|name| row.column_called(name));
        let is_named = |row: &Row<'_>| find(row, &NODES).or(find(row, &PARTS)).is_some();
        let marks_are_data =
            (0..ids.len()).any(|node| matches!(ids.id(node), Some(NodeId::Text(name)) if is_marked(name.as_bytes())));
        let (separator, mut rows) = sample::rows(text.peek()?, SEPARATORS, &|row| {
            is_data(row) && row.filled() > 1 || find(row, &NODES).and(find(row, &PARTS)).is_some()
        });
        rows.retain(|row| marks_are_data || !is_marked(row.line));
        let first_data = rows.iter().position(is_data);
        let above = &rows[..first_data.unwrap_or(rows.len())];
        let header = above
            .iter()
            .rfind(|row| is_named(row))
            .or(above.last().filter(|row| first_data.is_some() && looks_like_header(row)));
        let header = header.cloned().unwrap_or_default();
        let (node_column, part_column) = (find(&header, &NODES), find(&header, &PARTS));
        let header_width = header.width();
        let is_literal = rows.iter().any(|row| is_bare_formula(row.cell(node_column.unwrap_or(0))));
        for _ in 0..header.number {
            text.next_line(|_| Ok(()))?;
        }
        Ok(Self {
            text,
            fields: Fields::new(separator),
            header_width,
            node_column,
            part_column,
            marks_are_data,
            is_literal,
        })
    }

    /// Gives `visit` each line that has any fields, and those.
    fn for_each_row(mut self, visit: &mut dyn FnMut(&[u8], &Fields) -> Result<()>) -> Result<()> {
        self.text.for_each_line(&mut |line| {
            if is_remark(line) || (is_marked(line) && !self.marks_are_data) {
                return Ok(());
            }
            self.fields.split(line)?;
            if self.fields.filled() == 0 { Ok(()) } else { visit(line, &self.fields) }
        })
    }
}
