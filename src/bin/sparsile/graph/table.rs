//! Tables under a header: with commas for `.csv`, and otherwise with tabs.

use super::id_of;
use sparsile::Result;
use sparsile::io::{Draft, NodeIds};
use std::fmt::Display;
use std::io;
use std::path::Path;

/// Takes one row. An id quotes itself.
pub type Row<'a> = &'a mut dyn FnMut(&[&dyn Display]) -> io::Result<()>;

pub fn draft(path: &Path, header: &[&str], rows: impl FnOnce(Row<'_>) -> io::Result<()>) -> Result<Draft> {
    let name = path.to_string_lossy().to_lowercase();
    let separator = if name.trim_end_matches(".gz").ends_with(".csv") { "," } else { "\t" };
    Draft::new(path, |out| {
        writeln!(out, "{}", header.join(separator))?;
        rows(&mut |cells| {
            write!(out, "{}", cells[0])?;
            cells[1..].iter().try_for_each(|cell| write!(out, "{separator}{cell}"))?;
            writeln!(out)
        })
    })
}

/// A row for each node: its id, and its value under the header `name`.
pub fn of_nodes(path: &Path, ids: &NodeIds, name: &str, values: impl Iterator<Item: Display>) -> Result<Draft> {
    draft(path, &["node", name], |row| {
        values.enumerate().try_for_each(|(node, value)| row(&[&id_of(ids, node), &value]))
    })
}
