//! Reads edge lists: blocks of lines in parallel, then their ids become nodes.

use super::declared::{Declared, counts};
use super::fields::{BLANKS, Fields, is_remark, whole_number};
use super::ids::{Padded, as_name, is_bare_formula, unguarded};
use super::layout::{Layout, NAMES_MARK};
use super::names::Names;
use super::{GraphFile, GraphOptions, NodeId, NodeIds, sample};
use crate::Result;
use crate::error::{ensure, error};
use crate::io::assemble::{reserve, zeros};
use crate::io::number::scan_digits;
use crate::io::text::{Cursor, Text, is_marked, quoted};
use crate::io::{Field, foreign};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Starts a comment that names a node with no edges. Other programs pass over it.
pub(super) const ISOLATED_MARK: &str = "# isolated node:";

pub(super) fn read(mut text: Text, options: &GraphOptions) -> Result<GraphFile> {
    let start = text.peek()?;
    let first_line = sample::lines(start).next().unwrap_or_default().trim_ascii().to_ascii_lowercase();
    if options.format.is_none() && !first_line.starts_with(NAMES_MARK.as_bytes()) {
        let market = first_line
            .starts_with(b"%%matrixmarket")
            .then_some("Matrix Market; name it .mtx, or set the format option");
        if let Some(name) = market.or(foreign::format_of(start)) {
            return Err(error!(Unsupported, "this is not an edge list: it looks like {name}"));
        }
    }
    let layout = Layout::of(start, options)?;
    let mut declared = if options.as_listed { Declared::default() } else { Declared::of(start, layout.preamble)? };
    for _ in 0..layout.preamble {
        text.next_line(|_| Ok(()))?;
    }
    let seen = AtomicU64::new(0);
    let mut parts = text.parse_blocks(0, &|lines| {
        let part = Part::parse(lines, &layout, options)?;
        let count = part.edges.len() as u64;
        options.limits.ensure_few_enough(seen.fetch_add(count, Relaxed) + count)?;
        Ok(part)
    })?;
    let listed = seen.into_inner();
    declared.counts = declared.counts.or(counts_in(&layout.header, listed).filter(|_| !options.as_listed));
    if let Some([nodes, _]) = declared.counts.filter(|_| !layout.has_names) {
        add_unlisted(&mut parts, nodes, &|| options.limits.ensure_backed(2 * listed, nodes, "nodes"))?;
    }
    // The mark alone says that no name has a guard.
    let is_literal = first_line == NAMES_MARK.as_bytes();
    let ids = if layout.has_names { name_nodes(&mut parts, is_literal)? } else { number_nodes(&mut parts)? };

    let (mut edges, mut weights, mut two_way) = (Vec::new(), Vec::new(), Vec::new());
    reserve(&mut edges, listed as usize)?;
    reserve(&mut weights, parts.iter().map(|part| part.weights.len()).sum())?;
    reserve(&mut two_way, parts.iter().map(|part| part.two_way.len()).sum())?;
    for part in parts {
        edges.extend(part.edges);
        weights.extend(part.weights);
        two_way.extend(part.two_way);
    }
    declared.ensure_counts(ids.len(), &edges)?;
    if let Some(first) = layout.doubtful.as_ref().filter(|_| declared.counts.is_none()) {
        ensure_first_is_an_edge(first, &edges, &ids)?;
    }
    let mut mirrored = Vec::new();
    if declared.is_undirected || layout.kind.is_some() {
        reserve(&mut mirrored, edges.len())?;
        let is_two_way = |at: usize| declared.is_undirected || two_way[at];
        mirrored.extend((0..edges.len()).filter(|&at| edges[at][0] != edges[at][1] && is_two_way(at)));
    }
    let label = |&at: &usize| {
        let name = layout.header.get(at).filter(|name| !name.is_empty() && whole_number(name.as_bytes()).is_none());
        name.cloned().unwrap_or_else(|| at.saturating_add(1).to_string())
    };
    let columns = layout.ends.iter().chain(&layout.weight).map(label).collect();
    Ok(GraphFile { ids, edges, weights: layout.weight.map(|_| weights.into()), node_weights: None, mirrored, columns })
}

/// One block. Its ends are first numbers or places in `names`, and later nodes.
#[derive(Default)]
struct Part {
    edges: Vec<[i64; 2]>,
    weights: Vec<f64>,
    two_way: Vec<bool>,
    isolated: Vec<i64>,
    names: Names,
    padded: Padded,
}

impl Part {
    fn parse(lines: &mut Cursor<'_>, layout: &Layout, options: &GraphOptions) -> Result<Self> {
        let (mut part, mut fields) = (Self::default(), Fields::new(layout.separator));
        let fits = |row: &Fields| options.uneven || (row.len() >= layout.width.0 && row.filled() <= layout.width.1);
        let has_plain_rows = !layout.has_names
            && layout.kind.is_none()
            && layout.ends.iter().chain(&layout.weight).all(|&at| at < layout.width.0);
        while let Some(line) = lines.line() {
            if has_plain_rows && let Some((edge, weight)) = plain_row(line, layout) {
                part.push(edge, weight)?;
            } else if let Some(id) = line.strip_prefix(ISOLATED_MARK.as_bytes()) {
                let mut whole = Fields::new(0);
                whole.split(id.get(1..).filter(|id| !id.is_empty()).unwrap_or(b" "))?;
                let id = part.id(whole.column(0, "id")?, layout)?;
                reserve(&mut part.isolated, 1)?;
                part.isolated.push(id);
            } else if !is_remark(line) {
                let (split, row) = (fields.split(line), &fields);
                if is_marked(line) {
                    let is_row = split.is_ok() && row.filled() > 1 && (layout.separator != BLANKS || fits(row));
                    let advice = "put a space after the mark of a comment; for an edge, set the names option";
                    ensure!(
                        !is_row || layout.marks_are_data.is_some(),
                        Parse,
                        "{} may be an edge or a comment; {advice}",
                        quoted(line)
                    );
                    if !is_row || layout.marks_are_data == Some(false) {
                        continue;
                    }
                }
                split?;
                if row.filled() > 0 {
                    let ends = [row.column(layout.ends[0], "source")?, row.column(layout.ends[1], "target")?];
                    ensure!(
                        fits(row),
                        Parse,
                        "the rows are uneven: this one has {} fields and the first has {}; quote what holds a \
                         separator, or to pass over the extra fields set the uneven option; \
                         if the first is no edge, set the header option",
                        row.len(),
                        layout.width.1
                    );
                    part.add_row(row, ends, layout)?;
                }
            }
        }
        Ok(part)
    }

    fn add_row(&mut self, row: &Fields, ends: [&[u8]; 2], layout: &Layout) -> Result<()> {
        let is_header =
            |end: usize| layout.header.get(layout.ends[end]).is_some_and(|name| name.as_bytes() == ends[end]);
        let is_repeat = layout.has_names
            && is_header(0)
            && is_header(1)
            && (0..row.len()).all(|at| layout.header.get(at).is_none_or(|name| name.as_bytes() == row.get(at)));
        ensure!(!is_repeat, Parse, "the header is repeated; remove it, or if both are edges set the header option");
        let edge = [self.id(ends[0], layout)?, self.id(ends[1], layout)?];
        let weight = |at| {
            let mut text = Cursor::new(row.column(at, "weight")?);
            let (weight, rest) = (text.value(Field::Real)?, text.skip_line());
            ensure!(rest.is_empty(), Parse, "extra {} after the weight", quoted(rest));
            Ok(weight)
        };
        if let Some(kind) = layout.kind.map(|at| row.get(at)) {
            reserve(&mut self.two_way, 1)?;
            self.two_way.push(kind.eq_ignore_ascii_case(b"undirected") || kind.eq_ignore_ascii_case(b"mutual"));
        }
        self.push(edge, layout.weight.map(weight).transpose()?)
    }

    #[inline(always)]
    fn push(&mut self, edge: [i64; 2], weight: Option<f64>) -> Result<()> {
        reserve(&mut self.edges, 1).and(reserve(&mut self.weights, weight.is_some().into()))?;
        self.edges.push(edge);
        self.weights.extend(weight);
        Ok(())
    }

    fn id(&mut self, field: &[u8], layout: &Layout) -> Result<i64> {
        if layout.has_names {
            return self.names.node(as_name(field)?);
        }
        let number = whole_number(field).ok_or_else(|| {
            let advice = "start the line with # and a space if it is no edge, or set the names option";
            error!(Parse, "the id {} is not a whole number that fits i64, as others are; {advice}", quoted(field))
        })?;
        if field.len() > 1 && field[0] == b'0' && field.iter().all(u8::is_ascii_digit) {
            self.padded.entry(number).or_insert_with(|| String::from_utf8_lossy(field).into());
        }
        Ok(number)
    }

    fn ids(&self) -> impl Iterator<Item = i64> + Clone {
        self.edges.as_flattened().iter().chain(&self.isolated).copied()
    }
}

/// The fast path: a row with no quotes and no empty fields, whose ids are plain digits.
#[inline(always)]
fn plain_row(mut line: &[u8], layout: &Layout) -> Option<([i64; 2], Option<f64>)> {
    let (mut edge, mut weight, has_blanks) = ([0; 2], None, layout.separator == BLANKS);
    let is_separator = |byte: &u8| *byte == layout.separator || (has_blanks && *byte == b'\t');
    for column in 0..layout.width.0 {
        line = if column == 0 { line } else { line.split_first().filter(|(first, _)| is_separator(first))?.1 };
        line = &line[line.iter().take_while(|&&byte| byte == b' ' || (has_blanks && byte == b'\t')).count()..];
        let len = match (layout.ends.iter().position(|&end| end == column), layout.weight == Some(column)) {
            (Some(end), false) => {
                let (id, len) = scan_digits(line).filter(|&(_, len)| len == 1 || line[0] != b'0')?;
                edge[end] = id as i64;
                len
            }
            (None, true) => fast_float2::parse_partial(line).ok().inspect(|&(value, _)| weight = Some(value))?.1,
            (None, false) if line.starts_with(b"{'") && line.ends_with(b"}") => line.len(),
            (None, false) if !matches!(line.first()?, b'"' | b'#' | b'%') => {
                line.iter().take_while(|byte| !is_separator(byte)).count()
            }
            _ => return None,
        };
        line = &line[len..];
    }
    line.trim_ascii_start().is_empty().then_some((edge, weight))
}

/// Adds the nodes that only their declared count tells of, if the ids count from 0 or 1.
fn add_unlisted(parts: &mut Vec<Part>, nodes: u64, ensure_allowed: &dyn Fn() -> Result<()>) -> Result<()> {
    let first = i64::from(!parts.iter().flat_map(Part::ids).any(|id| id == 0));
    let all = first..first.saturating_add_unsigned(nodes);
    if parts.iter().flat_map(Part::ids).all(|id| all.contains(&id)) {
        ensure_allowed()?;
        let mut isolated = Vec::new();
        reserve(&mut isolated, nodes as usize)?;
        isolated.extend(all);
        parts.push(Part { isolated, ..Part::default() });
    }
    Ok(())
}

fn name_nodes(parts: &mut [Part], is_literal: bool) -> Result<NodeIds> {
    // Only if every formula has a guard can none of those be part of a name.
    let has_bare = |names: &Names| (0..names.len()).any(|at| is_bare_formula(names.name(at)));
    let (is_literal, mut all) = (is_literal || parts.iter().any(|part| has_bare(&part.names)), Names::default());
    for part in parts {
        let names = std::mem::take(&mut part.names);
        let name = |at| if is_literal { names.name(at) } else { unguarded(names.name(at)) };
        let nodes = (0..names.len()).map(|at| all.node(name(at))).collect::<Result<Vec<_>>>()?;
        part.edges.as_flattened_mut().iter_mut().for_each(|end| *end = nodes[*end as usize]);
    }
    Ok(NodeIds::names(all))
}

fn number_nodes(parts: &mut [Part]) -> Result<NodeIds> {
    let ids = parts.iter().flat_map(Part::ids);
    let (least, most, count) =
        ids.clone().fold((i64::MAX, i64::MIN, 0), |(least, most, count), id| (least.min(id), most.max(id), count + 1));
    let (mut numbers, mut table) = (Vec::new(), Vec::new());
    // Ids that lie close together are looked up in a table, which is no larger than the edges.
    if most.abs_diff(least) < count as u64 {
        table = zeros::<i64>(most.abs_diff(least) as usize + 1)?;
        ids.for_each(|id| table[(id - least) as usize] = 1);
        reserve(&mut numbers, table.iter().sum::<i64>() as usize)?;
        for (at, node) in table.iter_mut().enumerate().filter(|(_, is_used)| **is_used == 1) {
            *node = numbers.len() as i64;
            numbers.push(least + at as i64);
        }
    } else {
        reserve(&mut numbers, count)?;
        numbers.extend(ids);
        numbers.par_sort_unstable();
        numbers.dedup();
        numbers.shrink_to_fit();
    }
    let node = |id: i64| match table.is_empty() {
        true => numbers.partition_point(|&number| number < id) as i64,
        false => table[(id - least) as usize],
    };
    parts.par_iter_mut().for_each(|part| part.edges.as_flattened_mut().iter_mut().for_each(|end| *end = node(*end)));
    // In reverse, so that the first spelling wins.
    Ok(NodeIds::numbers(numbers, parts.iter_mut().rev().flat_map(|part| part.padded.drain()).collect()))
}

/// The counts of nodes and edges, if `row` holds them for so many `edges`, as a graph's or a square matrix's.
/// Each edge may be listed from both ends.
fn counts_in(row: &[String], edges: u64) -> Option<[u64; 2]> {
    let filled = Vec::from_iter(row.iter().filter(|cell| !cell.is_empty()));
    let ([nodes, last] | [nodes, _, last]) = filled[..] else { return None };
    let ([nodes, count], is_square) = (counts(nodes, last)?, filled.len() == 2 || filled[0] == filled[1]);
    (nodes > 0 && is_square && [count, count.saturating_mul(2)].contains(&edges)).then_some([nodes, edges])
}

/// Refuses a `first` row that the rest of the file shows may be a header, or a line of counts.
fn ensure_first_is_an_edge(first: &[String], edges: &[[i64; 2]], ids: &NodeIds) -> Result<()> {
    let Some((ends, rest @ [_, ..])) = edges.split_first() else { return Ok(()) };
    let nodes = counts_in(first, rest.len() as u64).map(|[nodes, _]| nodes);
    if nodes.is_none() && !ids.are_names() {
        return Ok(());
    }
    let mut degrees = zeros::<usize>(ids.len())?;
    rest.as_flattened().iter().for_each(|&node| degrees[node as usize] += 1);
    let used = (0..ids.len()).filter(|&node| degrees[node] > 0);
    let is_past = |node, nodes| matches!(ids.id(node), Some(NodeId::Number(id)) if id.unsigned_abs() > nodes);
    let count = used.clone().count() as u64;
    let doubt = if nodes
        .is_some_and(|nodes| count == nodes || (count < nodes && !used.clone().any(|node| is_past(node, nodes))))
    {
        "the numbers of nodes and edges"
    } else {
        // Among pairs that stand alone, one more is no sign. Above a third column of words, it is.
        let alone = rest.iter().filter(|edge| edge.iter().all(|&node| degrees[node as usize] == 1)).count();
        let is_wordy = first.get(2).is_some_and(|cell| cell.starts_with(char::is_alphabetic));
        let is_new = ids.are_names() && ends.iter().all(|&node| degrees[node as usize] == 0);
        if !is_new || !(is_wordy || 2 * alone < rest.len()) {
            return Ok(());
        }
        "a header, since neither name occurs again"
    };
    Err(error!(
        Parse,
        "the first line, {}, may be an edge or {doubt}; set the header option",
        quoted(first.join(" ").as_bytes())
    ))
}
