//! Writes edge lists.

use super::edge_list::ISOLATED_MARK;
use super::ids::is_formula;
use super::layout::NAMES_MARK;
use super::{NodeId, NodeIds};
use crate::error::ensure;
use crate::graph::Graph;
use crate::io::assemble::zeros;
use crate::io::file::{has_extension, unzipped};
use crate::io::market::{LONGEST_ENTRY, write_lines};
use crate::io::number::push_value;
use crate::io::{Content, write_whole};
use crate::{Exec, Index, Result};
use std::path::Path;

/// Writes a line for each edge, in order: its source, its target, and its weight if it has one.
///
/// Fields are separated by tabs, or by commas for `.csv`. A node with no edges gets a comment that
/// [`read_graph`](super::read_graph) understands. Given edge ids are not written.
pub fn write_edge_list<I: Index>(path: impl AsRef<Path>, graph: &Graph<I>) -> Result<()> {
    write_edge_list_with_ids(path, graph, &NodeIds::counted(0, graph.node_count())?)
}

/// As [`write_edge_list`], calling the nodes by `ids`.
pub fn write_edge_list_with_ids<I: Index>(path: impl AsRef<Path>, graph: &Graph<I>, ids: &NodeIds) -> Result<()> {
    ensure!(ids.len() == graph.node_count(), Shape, "there are {} ids for {} nodes", ids.len(), graph.node_count());
    let (sources, targets) = (graph.sources().to(Exec::host())?, graph.targets().to(Exec::host())?);
    let weights = graph.weights().map(|weights| weights.to(Exec::host())).transpose()?;
    let (sources, targets) = (sources.as_slice()?, targets.as_slice()?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    write(path.as_ref(), sources.len(), &|edge| [sources[edge].to_usize(), targets[edge].to_usize()], weights, ids)
}

fn write(
    path: &Path,
    edges: usize,
    ends: &(dyn Fn(usize) -> [usize; 2] + Sync),
    weights: Option<&[f64]>,
    ids: &NodeIds,
) -> Result<()> {
    Content::Table.ensure_named(path)?;
    let separator = if has_extension(unzipped(path), "csv") { b',' } else { b'\t' };
    let mut has_edges = zeros::<bool>(ids.len())?;
    (0..edges).flat_map(ends).for_each(|node| has_edges[node] = true);
    let push_id = |text: &mut Vec<u8>, node: usize| match ids.id(node).expect("there is an id for each node") {
        NodeId::Number(number) => push_value(text, number),
        name => text.extend(name.to_string().into_bytes()),
    };
    let text = |node| if let Some(NodeId::Text(text)) = ids.id(node) { text } else { "" };
    let may_be_counts = || {
        let last = weights
            .map_or_else(|| ids.id(ends(0)[1]).and_then(|id| id.to_string().parse().ok()), |weights| Some(weights[0]));
        last.is_some_and(|last| [last, 2.0 * last].contains(&((edges - 1) as f64)))
    };
    // Quoting can double a name.
    let longest = LONGEST_ENTRY + 4 * (0..ids.len()).map(|node| text(node).len()).max().unwrap_or(0);
    write_whole(path, |out| {
        if ids.are_names() {
            let has_guards = (0..ids.len()).any(|node| is_formula(text(node)));
            writeln!(out, "{NAMES_MARK}{}", if has_guards { " and ' guards a formula" } else { "" })?;
        } else if edges > 1 && may_be_counts() {
            let header = &["# source", "target", "weight"][..2 + usize::from(weights.is_some())];
            writeln!(out, "{}", header.join(&char::from(separator).to_string()))?;
        }
        write_lines(out, edges, longest, &|edges, text| {
            for edge in edges {
                let [source, target] = ends(edge);
                push_id(text, source);
                text.push(separator);
                push_id(text, target);
                if let Some(weights) = weights {
                    text.push(separator);
                    push_value(text, weights[edge]);
                }
                text.push(b'\n');
            }
        })?;
        write_lines(out, ids.len(), longest, &|nodes, text| {
            for node in nodes.filter(|&node| !has_edges[node]) {
                text.extend(ISOLATED_MARK.as_bytes());
                // A spreadsheet sees quotes only at the start of a field.
                let is_quoted = ids.id(node).is_some_and(|id| id.to_string().starts_with('"'));
                text.push(if is_quoted { separator } else { b' ' });
                push_id(text, node);
                text.push(b'\n');
            }
        })
    })
}
